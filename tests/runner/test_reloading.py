"""An agent replaces its own program while its jobs go on."""

import os
import signal
from pathlib import Path

import filelock
import psutil
import pytest

from runner.protocol import Hello, Leaving, Reload, ReloadFailed, Reloading, Sighted, Stop, Watch, Watches
from tests.runner.mock import TOKEN, alive
from tests.support.waiting import wait_for

pytestmark = pytest.mark.once
slow = pytest.mark.slow


def test_ten_printing_jobs_lose_no_byte_through_two_upgrades(installed, mock):
    source = f"n=0; until [ -e {installed.folder}/go ]; do echo $((n+=1)); sleep 0.02; done; echo end $n; exit 3"
    keys = [mock.begin(source) for _ in range(10)]
    wait_for(lambda: all(mock.output[key] for key in keys))
    for version in ("one", "two"):
        installed.add(f"# {version}")
        installed.reload()
        assert mock.run("echo new")[1] == "new\n"
    installed.touch("go")

    for key in keys:
        assert mock.result(key).exit_code == 3
        *lines, last = mock.output[key].decode().splitlines()
        assert lines == [str(n) for n in range(1, int(last.removeprefix("end ")) + 1)]
    first, second, third = mock.received(Hello)
    assert len({first.build, second.build, third.build}) == 3
    assert (second.previous_life, third.previous_life, third.journal) == (first.life, second.life, first.journal)
    assert not psutil.Process(installed.agent.process.pid).children()


@slow
def test_what_happens_between_the_two_programs_is_not_missed(installed, mock):
    ending = mock.begin(f"echo $$; echo $0; {installed.until('paused')}; echo last; exit 7")
    [pid] = mock.pids(ending)
    installed.pause_the_next_program()
    wait_for(lambda: not alive(pid))
    with pytest.raises(filelock.Timeout):
        filelock.FileLock(installed.agent.data / "agent.lock").acquire(timeout=0)
    installed.agent.process.terminate()
    installed.touch("resume")

    assert installed.agent.exit_code() == 0
    assert mock.result(ending).exit_code == 7
    _, script, last = mock.output[ending].decode().split()
    assert last == "last"
    wait_for(lambda: not Path(script).parent.exists(), "the script to be removed")


@slow
def test_a_secret_that_is_printed_across_the_handover_is_masked_and_is_nowhere_to_be_read(installed, mock):
    source = f'printf "a hunt"; {installed.until("paused")}; echo "er2-secret b $KEY"'
    key = mock.begin(source, env={"KEY": "hunter2-secret"}, secrets=["hunter2-secret"])
    wait_for(lambda: mock.output[key])
    installed.pause_the_next_program()
    process = psutil.Process(installed.agent.process.pid)
    assert not [
        text for text in (*process.cmdline(), *process.environ().values()) if "hunter2" in text or TOKEN in text
    ]
    assert not [path for path in installed.agent.data.rglob("*") if path.is_file() and b"hunt" in path.read_bytes()]
    installed.resume()
    assert mock.result(key).outcome == "completed" and mock.output[key] == b"a *** b ***\n"


@slow
def test_the_end_of_long_output_and_the_figures_of_use_are_kept(installed, mock):
    orphan = "import time; held = b'x' * 150_000_000\nwhile time.process_time() < 1: pass\ntime.sleep(1.5)"
    source = f'(python3 -c "{orphan}" &) | cat; seq 3000; touch {installed.folder}/printed'
    source += f"; {installed.until('go')}; echo end"
    key = mock.begin(source, output_limit=1000)
    wait_for((installed.folder / "printed").exists)
    installed.reload()
    installed.touch("go")
    result, whole = mock.result(key), "".join(f"{n}\n" for n in range(1, 3001)) + "end\n"
    cut = f"\n[... {len(whole) - 1000:,} bytes cut here: the output is limited to 1,000 bytes ...]\n"
    assert mock.output[key].decode() == whole[:900] + cut + whole[-100:]
    assert result.cpu_seconds > 0.5 and result.peak_memory_bytes > 150_000_000


@slow
def test_timeouts_and_stop_still_end_jobs_and_a_daemon_keeps_its_pipe(installed, mock):
    daemon = f"({installed.until('go')}; echo late; touch {installed.folder}/survived) &"
    assert mock.run(daemon)[0].outcome == "completed"
    timed, stopped = mock.begin("echo $$; sleep 100", timeout=6), mock.begin("echo $$; exec sleep 100 >&- 2>&-")
    pids = mock.pids(timed) + mock.pids(stopped)
    installed.reload()
    descriptors = mock.run("ls /proc/self/fd")[1].split()
    mock.send(Stop(stopped))
    installed.touch("go")
    assert (mock.result(timed).outcome, mock.result(stopped).outcome) == ("timeout", "stopped")
    assert not any(map(alive, pids)) and descriptors == ["0", "1", "2", "3"]
    wait_for((installed.folder / "survived").exists)


@slow
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("def (", "SyntaxError"),
        ("import no_such_library", "no_such_library"),
        ("sys.exit(0)", "exited with code 0"),
        ("from runner import features; features.FEATURES.clear()", "older version"),
    ],
)
def test_a_program_that_cannot_take_over_costs_no_job(installed, mock, fault, words):
    key = mock.begin(f"echo $$; {installed.until('go')}; echo end")
    mock.pids(key)
    sound = (installed.code / "main.py").read_text()
    installed.add(fault)
    mock.send(Reload())
    [failure] = wait_for(lambda: mock.received(ReloadFailed))
    assert words in failure.reason and len(mock.received(Hello)) == 1

    (installed.code / "main.py").write_text(sound)
    installed.reload()
    installed.touch("go")
    assert mock.result(key).outcome == "completed" and mock.output[key].endswith(b"end\n")


@slow
def test_a_detached_agent_stays_the_same_process(launch, mock):
    assert launch(detach=True).exit_code() == 0
    pid = int(mock.run("echo $PPID")[1])
    try:
        connection = mock.connection
        mock.send(Reload())
        wait_for(lambda: mock.connection not in (None, connection))
        assert int(mock.run("echo $PPID")[1]) == pid
    finally:
        os.kill(pid, signal.SIGKILL)


@slow
def test_a_runs_outcome_rules_and_files_to_keep_still_hold(installed, mock):
    wait = installed.until("go")
    split = mock.begin(f"printf 'ORA-'; {wait}; echo 00600 here", fail_on_output=["ORA-00600"])
    coded = mock.begin(f"echo .; {wait}; exit 4", success_codes=[4])
    source = f"echo .; echo 7 > rows.txt; {wait}"
    keeping = mock.begin(source, keep_files=["*.txt"], working_directory=str(installed.folder))
    wait_for(lambda: all(mock.output[key] for key in (split, coded, keeping)))
    installed.reload()
    installed.touch("go")
    assert (mock.result(split).outcome, mock.result(split).matched_line) == ("failed", "ORA-00600 here")
    assert mock.result(coded).outcome == "completed"
    assert mock.result(keeping).kept.files[0].name == "rows.txt" and mock.files[keeping] == b"7\n"


@slow
def test_the_process_that_watched_for_files_does_not_stay_behind(installed, mock):
    watches = Watches(add=[Watch("w", pattern=f"{installed.folder}/*.csv")])
    mock.send(watches)
    wait_for(lambda: mock.received(Sighted))
    installed.reload()
    wait_for(lambda: not psutil.Process(installed.agent.process.pid).children())
    installed.touch("rates.csv")
    mock.send(watches)
    wait_for(lambda: mock.received(Sighted)[-1].state == "settled")


@slow
def test_closing_its_terminal_still_ends_the_agent(launch, mock):
    terminal, device = os.openpty()
    agent = launch(prelude=f"import os; os.setsid(); os.dup2(os.open('{os.ttyname(device)}', os.O_RDWR), 2)")
    wait_for(lambda: mock.connection)
    os.close(device)
    os.close(terminal)
    agent.exit_code()
    assert len(mock.received(Hello)) == len(mock.received(Leaving)) == 1


@slow
def test_stop_works_while_the_installed_program_is_broken(installed, mock):
    key = mock.begin("echo $$; sleep 100")
    [pid] = mock.pids(key)
    for module in installed.code.rglob("*.py"):
        module.write_text("def (")
    mock.send(Stop(key))
    assert mock.result(key).outcome == "stopped" and not alive(pid)


@pytest.mark.slow
@pytest.mark.parametrize("hears", [True, False])
def test_sighup_is_announced_to_a_console_that_would_understand(mock, launch, hears):
    mock.hears_reloading = hears
    agent = launch(local=True)
    wait_for(lambda: mock.connection)
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: len(mock.received(Hello)) == 2)
    assert mock.received(Reloading) == ([Reloading()] if hears else [])
