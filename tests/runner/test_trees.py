import subprocess

import pytest

from runner.journal import Entry, Journal
from runner.protocol import Stop
from tests.runner.mock import alive
from tests.support.waiting import wait_for

pytestmark = pytest.mark.once

STUBBORN = "sh -c 'trap \"\" TERM; echo $$; exec sleep 60'"
FAMILY = f"""
echo $$
{STUBBORN} &
(setsid {STUBBORN} &)
(env -i {STUBBORN} &)
setsid env -i {STUBBORN} &
wait
"""


def test_stop_ends_every_kind_of_descendant_before_it_reports(shared):
    bystander = shared.begin("echo $$; exec sleep 60")
    key = shared.begin(FAMILY)
    pids = shared.pids(key, 5)
    shared.send(Stop(key), Stop(key))
    assert shared.result(key).outcome == "stopped"
    assert not any(map(alive, pids))
    assert alive(*shared.pids(bystander))
    shared.send(Stop(bystander))
    shared.result(bystander)


def test_a_stopped_job_gets_one_polite_signal_and_time_to_clean_up(shared):
    key = shared.begin("trap 'sleep 0.1; echo tidy; exit 0' TERM; sleep 60 & echo $$; wait")
    shared.pids(key)
    shared.send(Stop(key))
    assert shared.result(key).outcome == "stopped"
    assert shared.output[key].split()[1:] == [b"tidy"]


def test_a_job_past_its_timeout_is_ended(shared):
    result, _ = shared.run("sleep 60", timeout=0.2)
    assert (result.outcome, result.reason) == ("timeout", "Ran past its job timeout of 0.2 s")


@pytest.mark.parametrize("source", [FAMILY, "exec env -i sh -c 'for i in 1 2 3 4 5; do echo $$; done; sleep 60'"])
def test_a_restarted_agent_ends_what_it_left_and_then_reports_it_failed(mock, launch, source):
    first = launch()
    key = mock.begin(source)
    pids = mock.pids(key, 5)
    mock.run()  # the journal's next write takes the process id along
    first.kill()
    spooled = mock.output.pop(key)
    assert all(map(alive, pids))

    launch(prelude="import runner.protocol; runner.protocol.GRACE_SECONDS = 0.2")
    result = mock.result(key)
    assert not any(map(alive, pids))
    assert result.outcome == "failed" and "restarted" in result.reason and mock.output[key] == spooled


def test_a_restarted_agent_spares_a_stranger_that_got_the_same_process_id(mock, launch, tmp_path):
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as stranger:
        (tmp_path / "agent").mkdir()
        journal = Journal(tmp_path / "agent" / "journal.sqlite3")
        journal.note("old", Entry(at=1_700_000_000, pid=stranger.pid))
        journal.close()
        launch()
        wait_for(lambda: "old" in mock.results)
        assert stranger.poll() is None
        stranger.kill()
