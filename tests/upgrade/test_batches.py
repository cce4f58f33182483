"""Chains that the released version had begun, before there were batches and dates, go on after the upgrade."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.waiting import wait_for
from tests.upgrade.released import CHECKOUT
from tests.upgrade.well_used import runs_of

pytestmark = [pytest.mark.slow, pytest.mark.once, pytest.mark.timeout(600)]

# A job fails while there is a file `fail` for it, and a run lasts as long as there is a file `hold`.
SOURCE = """
file="{home}/$(echo "$QC_JOB" | tr / _)"
[ ! -e "$file.fail" ]
while [ -e "$file.hold" ]; do sleep 0.1; done
"""
NEVER = "0 0 29 2 *"
ZONES = {"America/New_York": "2026-05-31", "Asia/Tokyo": "2026-06-02", "UTC": "2026-06-01"}
DUE = {"America/New_York": "2026-06-01T02:00:00Z", "Asia/Tokyo": "2026-06-01T20:00:00Z", "UTC": "2026-06-01T23:30:00Z"}


class Jobs:
    def __init__(self, console):
        self.console = console

    def define(self, path, **fields):
        self.console.job(SOURCE.format(home=self.console.home), path=path, **fields)

    def file(self, path, kind):
        return self.console.home / f"{path.replace('/', '_')}.{kind}"

    def run(self, path, status="Completed", **options):
        return self.console.wait(self.console.submit(path, **options), status)

    def nth(self, path, number, status):
        """The job's run of that number, from 1, once it has the status."""
        runs = wait_for(lambda: runs_of(self.console, path)[number - 1 :], f"run {number} of {path}")
        return self.console.wait(runs[0]["id"], status)

    def statuses(self, path):
        return [run["status"] for run in runs_of(self.console, path)]

    def diamond(self, folder):
        """With one good night behind it."""
        loads = [f"{folder}/Load A", f"{folder}/Load B"]
        for load in loads:
            self.define(load)
        self.define(f"{folder}/Extract", triggers=[{"run": load} for load in loads])
        self.define(f"{folder}/Post", after=loads)
        self.run(f"{folder}/Extract")
        self.nth(f"{folder}/Post", 1, "Completed")

    def fall_due(self, path, **fields):
        at = f"{datetime.now(UTC) + timedelta(seconds=2):%Y-%m-%d %H:%M:%S}"
        self.define(path, schedules=[{"at": at, "time_zone": "UTC"}], **fields)


def leave_diamonds_half_done(jobs):
    for folder, step, fault in [
        ("/Busy", "Load B", "hold"),
        ("/Failed", "Load B", "fail"),
        ("/Early", "Extract", "hold"),
    ]:
        jobs.diamond(folder)
        jobs.file(f"{folder}/{step}", fault).touch()
        jobs.console.submit(f"{folder}/Extract")
        jobs.nth(f"{folder}/{step}", 2, "Processing" if fault == "hold" else "Failed")
    for folder in ("/Busy", "/Failed"):
        jobs.nth(f"{folder}/Load A", 2, "Completed")


def leave_scheduled_runs_waiting(jobs):
    jobs.define("/Unscheduled/Daily")
    jobs.define("/Unscheduled/Close", after=["/Unscheduled/Daily"])
    jobs.run("/Unscheduled/Daily")
    jobs.nth("/Unscheduled/Close", 1, "Completed")
    jobs.file("/Scheduled/Daily", "fail").touch()
    jobs.file("/Tried/Daily", "hold").touch()
    for folder in ("/Scheduled", "/Tried"):
        jobs.fall_due(f"{folder}/Daily")
    jobs.nth("/Scheduled/Daily", 1, "Failed")
    jobs.nth("/Tried/Daily", 1, "Processing")
    jobs.define("/Tried/Close")
    jobs.run("/Tried/Close")
    for folder in ("/Unscheduled", "/Scheduled", "/Tried"):
        jobs.fall_due(f"{folder}/Close", after=[f"{folder}/Daily"])
    for folder, number in [("/Unscheduled", 2), ("/Scheduled", 1), ("/Tried", 2)]:
        jobs.nth(f"{folder}/Close", number, "Added")


def mend_a_failure(jobs):
    """Its retry fails too, and the rerun of its first attempt Completes."""
    jobs.file("/Mended", "fail").touch()
    jobs.fall_due("/Mended", retries={"count": 1})
    first, _ = jobs.nth("/Mended", 1, "Failed"), jobs.nth("/Mended", 2, "Failed")
    jobs.file("/Mended", "fail").unlink()
    jobs.console.wait(jobs.console.post(f"runs/{first['id']}/rerun/")["id"], "Completed")


@pytest.fixture(scope="module")
def jobs(released_console):
    jobs = Jobs(released_console)
    released_console.apply(queues=[{"name": "Default", "job_limit": 10}])
    leave_diamonds_half_done(jobs)
    leave_scheduled_runs_waiting(jobs)
    jobs.diamond("/Done")
    mend_a_failure(jobs)
    for zone, due in DUE.items():
        jobs.define(f"/{zone}/Follower")
        schedules = [{"cron": NEVER, "time_zone": zone}]
        jobs.define(f"/{zone}/First", schedules=schedules, triggers=[{"run": f"/{zone}/Follower"}])
        jobs.run(f"/{zone}/First", start_at=due)
        jobs.nth(f"/{zone}/Follower", 1, "Completed")
    released_console.upgrade(CHECKOUT)
    released_console.wait_online("Local")
    return jobs


def assert_posts_once_more(jobs, folder):
    post = jobs.nth(f"{folder}/Post", 2, "Completed")
    loads = [runs_of(jobs.console, f"{folder}/Load {name}")[-1] for name in "AB"]
    assert sorted(post["inputs"]) == sorted(load["id"] for load in loads)
    assert {load["business_date"] for load in loads} == {post["business_date"]}
    assert jobs.statuses(f"{folder}/Post") == ["Completed"] * 2


@pytest.mark.parametrize(("folder", "step"), [("/Busy", "Load B"), ("/Early", "Extract")])
def test_a_diamond_that_was_running_posts_once_and_the_next_is_a_batch(jobs, folder, step):
    assert jobs.statuses(f"{folder}/{step}") == ["Completed", "Processing"]
    assert jobs.statuses(f"{folder}/Post") == ["Completed"]
    jobs.file(f"{folder}/{step}", "hold").unlink()
    assert_posts_once_more(jobs, folder)
    batch = jobs.run(f"{folder}/Extract")["batch"]
    assert jobs.nth(f"{folder}/Post", 3, "Completed")["batch"] == batch
    assert len(jobs.statuses(f"{folder}/Post")) == 3


def test_a_diamond_that_had_failed_posts_once_after_the_rerun(jobs):
    jobs.file("/Failed/Load B", "fail").unlink()
    jobs.console.post(f"runs/{jobs.nth('/Failed/Load B', 2, 'Failed')['id']}/rerun/")
    assert_posts_once_more(jobs, "/Failed")


def test_the_day_counts_only_the_last_of_a_failure_s_retries_and_reruns(jobs):
    runs = runs_of(jobs.console, "/Mended")
    assert [run["replaced"] for run in runs] == [True, True, False]
    lines = jobs.console.get(f"day/?date={runs[0]['business_date']}")["jobs"]
    assert [line["state"] for line in lines if line["job"] == "/Mended"] == ["done"]


def test_a_completion_from_before_its_follower_last_started_makes_no_join(jobs):
    jobs.run("/Done/Load A")
    assert jobs.statuses("/Done/Post") == ["Completed"]
    jobs.run("/Done/Load B")
    assert_posts_once_more(jobs, "/Done")


@pytest.mark.parametrize("zone", ZONES)
def test_a_stored_run_has_the_date_of_its_due_time_in_its_jobs_zone(jobs, zone):
    for name in ("First", "Follower"):
        assert [run["business_date"] for run in runs_of(jobs.console, f"/{zone}/{name}")] == [ZONES[zone]]


def test_a_waiting_run_is_released_by_a_new_run_of_an_unscheduled_job(jobs):
    old = jobs.nth("/Unscheduled/Daily", 1, "Completed")
    jobs.console.wait(jobs.console.post(f"runs/{old['id']}/rerun/")["id"], "Completed")
    jobs.run("/Unscheduled/Daily", business_date="2026-06-01")
    assert jobs.statuses("/Unscheduled/Close") == ["Completed", "Added"]
    new = jobs.run("/Unscheduled/Daily")
    assert jobs.nth("/Unscheduled/Close", 2, "Completed")["inputs"] == [new["id"]]


def test_a_waiting_run_is_released_by_the_rerun_of_its_own_days_failure(jobs):
    jobs.file("/Scheduled/Daily", "fail").unlink()
    jobs.run("/Scheduled/Daily", start_at=f"{datetime.now(UTC) - timedelta(days=1):%FT%TZ}")
    assert jobs.statuses("/Scheduled/Close") == ["Added"]
    again = jobs.console.post(f"runs/{jobs.nth('/Scheduled/Daily', 1, 'Failed')['id']}/rerun/")
    assert jobs.nth("/Scheduled/Close", 1, "Completed")["inputs"] == [again["id"]]


def test_a_waiting_run_is_released_though_its_job_was_tried_by_hand_while_the_upstream_ran(jobs):
    jobs.file("/Tried/Daily", "hold").unlink()
    daily = jobs.nth("/Tried/Daily", 1, "Completed")
    assert jobs.nth("/Tried/Close", 2, "Completed")["inputs"] == [daily["id"]]
