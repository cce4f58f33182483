"""Two real agents that write in one folder keep their runs' files apart."""

import os
import signal

import pytest

from runner.protocol import WAITING_FOR_TURN, Stop
from runner.turn_tickets import POLL_SECONDS, PREFIX, Ticket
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


# A working directory, the pattern that is kept, and the same file as the job writes it.
WAYS = {
    "its own folder": ("share/out", "a.csv", "a.csv"),
    "a folder above": ("share", "out/*.csv", "out/a.csv"),
    "any folder below": ("share", "*/a.csv", "out/a.csv"),
    "a folder beside": ("one", "../share/out/a.csv", "../share/out/a.csv"),
    "a link": ("two", "reports/a.csv", "reports/a.csv"),
    "a link that a wildcard finds": ("two", "*/a.csv", "reports/a.csv"),
    "a link to the file": ("three", "*.txt", "alias.txt"),
    "a pattern that only overlaps": ("share/out", "a*", "a.csv"),
}


@pytest.fixture
def write(begin, tmp_path):
    for folder in ("share/out", "one", "two", "three"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "two/reports").symlink_to(tmp_path / "share/out")
    (tmp_path / "three/alias.txt").symlink_to("../share/out/a.csv")

    def write(console, way, text, then=""):
        directory, pattern, file = WAYS[way]
        return begin(console, f"echo {text} > {file}; {then}", pattern, tmp_path / directory)

    return write


@pytest.mark.parametrize("first_way", WAYS)
def test_they_take_turns_from_any_working_directories(mock, launch, shared, write, tmp_path, first_way):
    launch()
    for way in WAYS:
        first = write(mock, first_way, "first", f"echo $$; until [ -e {tmp_path}/go ]; do sleep 0.01; done")
        mock.pids(first)
        second = write(shared, way, "second")
        wait_for(lambda: shared.output[second] == WAITING_FOR_TURN)  # noqa: B023
        (tmp_path / "go").touch()
        assert list(files_of(mock, mock.result(first)).values()) == [b"first\n"]
        assert list(files_of(shared, shared.result(second)).values()) == [b"second\n"]
        (tmp_path / "go").unlink()
    wait_for(lambda: not list((tmp_path / "share").rglob(f"{PREFIX}*")))


def test_one_agent_s_runs_take_turns_through_a_link_and_mark_no_folder_of_the_job_s(shared, write, tmp_path):
    first = write(shared, "a folder above", "first", "echo $$; until [ -e go ]; do sleep 0.01; done")
    shared.pids(first)
    assert (len(tickets(tmp_path / "share")), tickets(tmp_path / "share/out")) == (1, [])
    second = write(shared, "a link", "second")
    wait_for(lambda: shared.output[second] == WAITING_FOR_TURN)
    (tmp_path / "share/go").touch()
    assert list(files_of(shared, shared.result(first)).values()) == [b"first\n"]
    assert list(files_of(shared, shared.result(second)).values()) == [b"second\n"]


def test_many_runs_that_come_at_once_go_one_at_a_time(mock, launch, shared, write):
    launch()
    arrivals = [(console, f"{way} {console is mock}", way) for way in WAYS for console in (mock, shared)]
    keys = [write(console, way, text, "sleep 0.1") for console, text, way in arrivals]
    for key, (console, text, _) in zip(keys, arrivals, strict=True):
        assert list(files_of(console, console.result(key)).values()) == [f"{text}\n".encode()]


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


def test_a_job_that_outlives_its_agent_keeps_its_turn(mock, launch, shared, begin, tmp_path):
    agent = launch()
    mock.pids(begin(mock, f"{FIRST}; echo first >> a.csv"))
    second = begin(shared, "echo second > a.csv; touch ran")
    wait_for(lambda: shared.output[second] == WAITING_FOR_TURN)
    agent.kill()
    shared.result(begin(shared, f"sleep {5 * POLL_SECONDS}", "other.pdf"))
    assert not (tmp_path / "ran").exists()
    (tmp_path / "go").touch()
    assert files_of(shared, shared.result(second)) == {"a.csv": b"second\n"}


def test_a_ticket_from_a_machine_that_crashed_expires(shared, begin, tmp_path):
    left = tmp_path / Ticket(1, "other", "0", "*.csv").name
    left.mkdir()
    key = begin(shared, "echo mine > a.csv")
    wait_for(lambda: shared.output[key] == WAITING_FOR_TURN)
    os.utime(left, (0, 0))
    assert files_of(shared, shared.result(key)) == {"a.csv": b"mine\n"}
    wait_for(lambda: not tickets(tmp_path))
