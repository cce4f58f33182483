import uuid

import psutil
import pytest

from runner.protocol import Stop
from tests.support.waiting import wait_for
from tests.support.wine import end, windows_path
from tests.windows.stand_ins import ACCOUNTING

pytestmark = [pytest.mark.slow, pytest.mark.once]

# Its parent is gone, and it has neither the run's environment nor its console.
ORPHAN = """
import os, subprocess, sys, time
orphan = [sys.executable, "-c", "import time; time.sleep(600)", os.environ["TAG"]]
parent = f"import subprocess; subprocess.Popen({orphan!r}, env={{'SYSTEMROOT': 'C:/windows'}}, creationflags=8)"
subprocess.run([sys.executable, "-c", parent], check=True)
print("ready")
"""


def tagged(tag):
    return [process for process in psutil.process_iter(["cmdline"]) if tag in (process.info["cmdline"] or [])]


def begin_with_orphan(console, then="time.sleep(600)", **fields):
    tag = uuid.uuid4().hex
    key = console.begin(ORPHAN + then, type="python", env={"TAG": tag}, **fields)
    wait_for(lambda: b"ready\r\n" in console.output[key] and tagged(tag))
    return key, tag


def test_stop_ends_an_orphan_with_a_cleared_environment_and_no_other_run(shared):
    (key, tag), (other, other_tag) = begin_with_orphan(shared), begin_with_orphan(shared)
    shared.send(Stop(key))
    assert shared.result(key).outcome == "stopped"
    wait_for(lambda: not tagged(tag))
    assert tagged(other_tag) and other not in shared.results
    shared.send(Stop(other))
    shared.result(other)


def test_stop_first_lets_a_job_clean_up(shared):
    source = "import time\ntry:\n    print('ready')\n    time.sleep(600)\nfinally:\n    print('cleaned up')"
    key = shared.begin(source, type="python")
    wait_for(lambda: b"ready" in shared.output[key])
    shared.send(Stop(key))
    assert shared.result(key).outcome == "stopped"
    assert b"cleaned up" in shared.output[key]


def test_a_stopped_batch_file_does_not_go_on(shared, wine):
    source = f'"{windows_path(wine.python)}" -uc "import time; print(\'ready\'); time.sleep(600)"\necho next line'
    key = shared.begin(source, type="cmd")
    wait_for(lambda: b"ready" in shared.output[key])
    shared.send(Stop(key))
    assert shared.result(key).outcome == "stopped"
    assert b"next line" not in shared.output[key]


def test_the_timeout_ends_a_job_that_ignores_ctrl_c(shared):
    source = "import signal, time; signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(600)"
    assert shared.run(source, type="python", timeout=2)[0].outcome == "timeout"


def test_a_stop_that_comes_with_the_start_is_reported(shared):
    keys = [shared.begin("import time; time.sleep(600)", type="python", timeout=0.001) for _ in range(4)]
    assert {shared.result(key).outcome for key in keys} == {"timeout"}


def test_a_killed_agents_runs_end_with_it_but_not_a_finished_runs_daemon(launch):
    first = launch()
    finished, daemon = begin_with_orphan(first, then="")
    assert first.result(finished).outcome == "completed"
    key, tag = begin_with_orphan(first)
    end(first.agent)
    wait_for(lambda: not tagged(tag))
    second = launch()
    assert "was restarted" in second.result(key).reason
    assert second.output[key] == b"ready\r\n"
    assert tagged(daemon)


def test_the_job_objects_figures_are_reported(launch):
    result, _ = launch(prelude=ACCOUNTING).run("", type="cmd")
    assert (result.cpu_seconds, result.peak_memory_bytes) == (3.0, 123_456_789)
