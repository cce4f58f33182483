import json
import signal
from datetime import datetime, timedelta

import pytest

from tests.support.waiting import wait_for


def test_submit_prints_the_id_of_a_run_with_the_given_options(admin, console):
    job, queue = console.job('echo "$QC_VAR_REGION"'), console.queue()
    printed = admin.ok("submit", job, "--queue", queue, "--priority", "-3", "--var", "region=a=b é")

    run = console.wait(int(printed), "Completed")
    assert (run["queue"], run["priority"]) == (queue, -3)
    assert admin.ok("logs", run["id"]) == "a=b é\n"
    assert admin.ok("rerun", run["id"], "--wait") == "a=b é\n"


@pytest.mark.parametrize(
    ("source", "options", "code", "said"),
    [
        ("exit 0", [], 0, ""),
        ("exit 7", [], 7, "Failed"),
        ("kill -9 $$", [], 137, "Failed"),
        ("trap 'exit 0' TERM; sleep 60 & wait", ["--job-timeout", "1s"], 1, "JobTimeout"),
    ],
)
def test_wait_prints_the_output_byte_for_byte_and_exits_as_the_job_did(admin, console, source, options, code, said):
    result = admin("submit", console.job(f"printf 'a\\377\\000b'\n{source}"), "--wait", *options)
    assert result.stdout.encode(errors="surrogateescape") == b"a\xff\0b"
    assert result.returncode == code
    assert said in result.stderr and bool(said) == bool(result.stderr)


def test_a_time_without_a_zone_is_local_going_in_and_coming_out(admin, console):
    admin.env["TZ"] = "Asia/Tokyo"
    job = console.job("true")
    run = console.run(int(admin.ok("submit", job, "--start-at", "2097-01-18 17:00")))
    assert run["start_at"].startswith("2097-01-18T08:00")
    added = datetime.fromisoformat(run["added_at"]) + timedelta(hours=9)
    assert f"{added:%Y-%m-%d %H:%M:%S}" in admin.ok("runs", "--job", job)


def test_a_bad_submission_names_the_cause_and_makes_no_run(admin, console):
    job = console.job("true")
    assert "Nowhere" in admin.fails("submit", job, "--queue", "Nowhere")
    assert "soon" in admin.fails("submit", job, "--job-timeout", "soon")
    assert "NAME=VALUE" in admin.fails("submit", job, "--var", "region")
    assert "/No/Such" in admin.fails("submit", "/No/Such")
    assert console.api.get("runs/", params={"job": job}).json()["results"] == []


def test_a_waiting_run_can_be_explained_held_released_and_deleted(admin, console):
    queue = console.queue(started=False)
    run_id = console.submit(console.job("true", queue=queue))

    admin.ok("hold", run_id)
    explained = admin.ok("why", run_id)
    assert queue in explained and "held" in explained.lower()
    admin.ok("release", run_id)
    assert [cause["code"] for cause in json.loads(admin.ok("why", run_id, "--json"))["waiting"]] == ["queue_stopped"]
    admin.ok("delete", run_id)
    assert "is Deleted" in admin.ok("why", run_id)
    assert "Deleted" in admin.fails("stop", run_id)


def test_follow_shows_output_as_it_comes_until_the_run_is_stopped(admin, console, gate):
    run_id = console.submit(console.job(f"echo started\n{gate.wait}"))
    following = admin.start("logs", run_id, "--follow")
    assert following.stdout.readline() == "started\n"

    admin.ok("stop", run_id)
    assert following.wait(60) == 0
    assert console.run(run_id)["status"] == "Cancelled"


def test_ctrl_c_ends_the_waiting_and_not_the_run(admin, console, gate):
    waiting = admin.start("submit", console.job(f"echo $QC_RUN_ID\n{gate.wait}"), "--wait")
    run_id = int(waiting.stdout.readline())
    waiting.send_signal(signal.SIGINT)

    assert waiting.wait(60) == 130
    assert waiting.stderr.read().startswith(f"Run {run_id} goes on.")
    gate.open()
    console.wait(run_id, "Completed")


def test_a_reader_that_goes_away_ends_the_command_quietly(admin, console):
    run_id = console.submit(console.job("seq 200000"))
    console.wait(run_id)
    logs = admin.start("logs", run_id)
    assert logs.stdout.readline() == "1\n"
    logs.stdout.close()
    assert (logs.wait(60), logs.stderr.read()) == (141, "")


def test_runs_lists_the_newest_that_match_across_pages(admin, console):
    job = console.job("true", queue=console.queue(started=False))
    ids = [run["id"] for run in console.post("runs/", [{"job": job}] * 1002)]
    console.call("DELETE", f"runs/{ids[-1]}/")

    listed = json.loads(admin.ok("runs", "--job", job, "--status", "added", "--limit", 5000, "--json"))
    assert [run["id"] for run in listed] == ids[-2::-1]
    heading, *rows = (line.split() for line in admin.ok("runs", "--job", job, "--limit", 2).splitlines())
    assert [(row[0], row[1], row[4]) for row in rows] == [(str(ids[-1]), job, "Deleted"), (str(ids[-2]), job, "Added")]
    assert heading[:2] == ["ID", "JOB"]


def test_a_job_sets_its_variables_with_no_set_up(admin, console):
    run = console.wait(console.submit(console.job("queueconsole set flags --all\nqueueconsole set '#queue' 'A b'")))
    assert run["variables"] == {"flags": "--all", "#queue": "A b"}
    assert "only inside a job" in admin.fails("set", "a", "b")


def test_a_job_and_whoever_waits_for_it_ride_out_a_kill_of_the_console(cli, start_console, gate):
    console = start_console()
    job = console.job(f"echo 0\n{gate.wait}\nseq 50000\ntouch {cli.home}/far\nqueueconsole set a b 2>/dev/null\nexit 3")
    waiting = cli.start("submit", job, "--wait", QUEUECONSOLE_URL=console.url, QUEUECONSOLE_TOKEN=console.token)
    assert waiting.stdout.readline() == "0\n"

    console.kill()
    assert "Trying again" in waiting.stderr.readline()
    gate.open()
    wait_for((cli.home / "far").exists)
    console.start()

    assert waiting.stdout.read().split() == [str(n) for n in range(1, 50001)]
    assert waiting.wait(60) == 3
    assert console.get("runs/")["results"][0]["variables"] == {"a": "b"}
