"""`queueconsole serve` with real processes."""

import signal
import stat

import pytest

from tests.support.waiting import wait_for


def gate(path):
    """Shell source that waits until the file exists."""
    return f"while [ ! -e {path} ]; do sleep 0.05; done"


@pytest.mark.parametrize("sig", [signal.SIGKILL, signal.SIGTERM])
def test_a_job_is_undisturbed_by_a_restart_of_the_console(start_console, tmp_path, sig):
    console = start_console()
    run = console.submit(console.job(f"echo before; {gate(tmp_path / 'go')}; echo after"))
    wait_for(lambda: console.output(run) == b"before\n")
    [local] = console.local_agents()
    console.stop(sig)
    console.start()
    assert console.local_agents() == [local]
    (tmp_path / "go").touch()
    assert (console.wait(run)["status"], console.output(run)) == ("Completed", b"before\nafter\n")


def test_local_outlives_the_console_only_until_its_jobs_end_and_no_result_is_lost(start_console, tmp_path):
    console = start_console()
    run = console.submit(console.job(f"echo before; {gate(tmp_path / 'go')}; echo after; exit 3"))
    wait_for(lambda: console.output(run))
    console.kill()
    (tmp_path / "go").touch()
    wait_for(lambda: not console.local_agents(), "Local to exit")
    console.start()
    assert (console.wait(run)["exit_code"], console.output(run)) == (3, b"before\nafter\n")


def test_a_killed_local_is_started_again(start_console):
    console = start_console()
    console.local_agents()[0].kill()
    console.wait_online("Local", False)
    assert console.wait(console.submit(console.job("true")))["status"] == "Completed"


def test_limits_and_order_hold_for_real_processes(console, tmp_path):
    queue, log = console.queue(job_limit=1, started=False), tmp_path / "log"
    job = console.job(f'echo "in $QC_VAR_N" >> {log}; sleep 0.05; echo out >> {log}', queue=queue)
    runs = [console.submit(job, priority=each, variables={"n": str(n)}) for n, each in enumerate((0, 5, 5, 9))]
    console.post(f"queues/{queue}/start/")
    console.wait(runs[0])
    assert log.read_text().splitlines() == [line for n in (3, 1, 2, 0) for line in (f"in {n}", "out")]


def test_override_names_make_real_jobs_take_turns(start_console, tmp_path):
    console = start_console()
    console.apply(queues=[{"name": "Default", "job_limit": 1}])
    overrides = {"A": "", "B": "", "C": "My Queue Y", "D": "My Queue Y", "E": "My Queue Z"}
    for name, override in overrides.items():
        console.job(gate(tmp_path / name), path=f"/{name}", override_queue_name=override)
    runs = dict(zip(overrides, console.post("runs/", [{"job": f"/{name}"} for name in overrides]), strict=True))
    for ending, expected in ((None, "ACE"), ("A", "BCE"), ("C", "BDE")):
        if ending:
            (tmp_path / ending).touch()
            console.wait(runs[ending]["id"])
        console.wait(runs[expected[0]]["id"], "Processing")
        assert sorted(run["job"][1] for run in console.get("runs/?status=Processing")["results"]) == list(expected)


def test_the_data_directory_is_private_and_the_password_is_shown_once(first_console, console):
    assert stat.S_IMODE(first_console.data.stat().st_mode) == 0o700
    assert len(first_console.password) >= 20 and first_console.password not in console.log.read_text()


def test_another_secret_key_and_a_short_one_are_refused(start_console):
    console = start_console("--engines", "0")
    console.stop()
    for key, reason in {"other" * 8: "another secret key", "short": "at least 32"}.items():
        result = console.command("serve", "--bind", "127.0.0.1:0", env={"QUEUECONSOLE_SECRET_KEY": key}, check=False)
        assert result.returncode and reason in result.stderr and "Traceback" not in result.stderr
