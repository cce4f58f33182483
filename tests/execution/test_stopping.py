from datetime import datetime

import psutil

from tests.execution.parts import printed_pids
from tests.runner.mock import alive
from tests.support.waiting import wait_for


def test_both_timeouts_end_their_runs_and_free_the_slot(console, tmp_path):
    stopped, single = console.queue(started=False), console.queue(job_limit=1)
    never = console.submit(console.job(f"touch {tmp_path}/ran", queue=stopped), wait_timeout=2)
    overdue = console.submit(console.job("echo $$; sleep 30", queue=single, job_timeout=2))
    following = console.submit(console.job("true", queue=single))
    console.wait(never, "WaitTimeout")
    console.wait(overdue, "JobTimeout")
    console.wait(following, "Completed")
    console.post(f"queues/{stopped}/start/")
    console.wait(console.submit(console.job("true", queue=stopped)), "Completed")
    assert not (tmp_path / "ran").exists() and not alive(*printed_pids(console, overdue))


def test_the_next_run_starts_only_once_a_grandchild_that_ignores_the_signal_is_gone(console):
    queue = console.queue(job_limit=1)
    run = console.submit(
        console.job("(setsid sh -c 'trap \"\" TERM; echo $$; exec sleep 60' &); sleep 60", queue=queue)
    )
    [pid] = printed_pids(console, run)
    following = console.submit(console.job(f"! grep -s '^State:.*[RS] ' /proc/{pid}/status", queue=queue))
    console.post(f"runs/{run}/stop/")
    assert console.run(run)["status"] == "Processing"
    ended = console.wait(run, "Cancelled")
    assert not alive(pid)
    started = console.wait(following, "Completed")["started_at"]
    assert datetime.fromisoformat(started) >= datetime.fromisoformat(ended["finished_at"])


def test_a_gigabyte_of_output_is_cut_in_flat_memory_and_stop_still_works(console, tmp_path):
    processes = [psutil.Process(console.process.pid), *console.local_agents()]
    before = sum(process.memory_info().rss for process in processes)
    source = f"echo first; head -c 1000000000 /dev/zero; echo last; touch {tmp_path}/printed; sleep 60"
    run = console.submit(console.job(source))
    wait_for((tmp_path / "printed").exists)
    console.post(f"runs/{run}/stop/")
    console.wait(run, "Cancelled")
    assert sum(process.memory_info().rss for process in processes) - before < 100_000_000
    output = console.output(run)
    assert output.startswith(b"first\n") and output.endswith(b"last\n") and output.count(b"bytes cut here") == 1
    assert 0 < len(output) - 50 * 2**20 < 200
