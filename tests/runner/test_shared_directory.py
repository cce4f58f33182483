"""Two real agents with one working directory keep their runs' files apart."""

import os
import signal

import pytest

from runner.protocol import WAITING_FOR_TURN, Stop
from runner.turn_tickets import PREFIX, Ticket
from tests.runner.test_keeping import files_of
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.once, pytest.mark.slow]
FIRST = "echo first > a.csv; echo $$; until [ -e go ]; do sleep 0.01; done"


@pytest.fixture
def begin(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)

    def begin(console, source, pattern="a.csv", directory=tmp_path):
        return console.begin(source, working_directory=str(directory), keep_files=[pattern])

    return begin


def tickets(directory):
    return list(directory.glob(f"{PREFIX}*"))


@pytest.mark.parametrize("reloaded", [False, True])
def test_each_keeps_its_own(mock, launch, shared, begin, tmp_path, reloaded):
    agent = launch(local=True)
    first = begin(mock, FIRST)
    mock.pids(first)
    if reloaded:
        connection = mock.connection
        agent.process.send_signal(signal.SIGHUP)
        wait_for(lambda: mock.connection not in (None, connection))
    second = begin(shared, "echo second > a.csv", f"{tmp_path}/link/*.csv", tmp_path / "link")
    wait_for(lambda: shared.output[second] == WAITING_FOR_TURN)
    begin(shared, "touch go", "other.pdf")  # it waits for neither
    assert files_of(mock, mock.result(first)) == {"a.csv": b"first\n"}
    assert list(files_of(shared, shared.result(second)).values()) == [b"second\n"]
    wait_for(lambda: not tickets(tmp_path))


def test_a_stopped_run_and_a_killed_agent_leave_no_ticket(mock, launch, shared, begin, tmp_path):
    agent = launch()
    mock.pids(begin(mock, FIRST))
    stopped = begin(shared, "touch ran")
    wait_for(lambda: shared.output[stopped] == WAITING_FOR_TURN)
    shared.send(Stop(stopped))
    assert shared.result(stopped).outcome == "stopped"
    agent.kill()
    (tmp_path / "go").touch()
    wait_for(lambda: not tickets(tmp_path))
    assert not (tmp_path / "ran").exists()


def test_a_ticket_from_a_machine_that_crashed_expires(shared, begin, tmp_path):
    left = tmp_path / Ticket(1, "other", "0", "*.csv").name
    left.mkdir()
    key = begin(shared, "echo mine > a.csv")
    wait_for(lambda: shared.output[key] == WAITING_FOR_TURN)
    os.utime(left, (0, 0))
    assert files_of(shared, shared.result(key)) == {"a.csv": b"mine\n"}
    wait_for(lambda: not tickets(tmp_path))
