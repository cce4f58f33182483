"""How the report counts. The shop opens on the 21st at noon, and a job takes 5 minutes."""

import pytest

from jobs.catalog.jobs import delete_job
from jobs.models import Run
from jobs.reports.periods import Period
from jobs.reports.report import Report
from jobs.runs import actions
from jobs.runs.batch_actions import pass_over
from jobs.runs.rerunning import treat_as_completed
from tests.batches.shop import MINUTE, daily
from tests.support.clock import utc

COUNTS = ("completed", "failed", "retried", "reruns", "trials", "cancelled", "passed_over", "deleted")


def report(shop, since="21 12:00", until=None, folder=None, actor=None):
    end = utc(f"2026-12-{until}") if until else shop.world.now
    return Report(actor or shop.admin, folder, Period(utc(f"2026-12-{since}"), end))


def counts(figures):
    found = {name: getattr(figures, name) for name in COUNTS if getattr(figures, name)}
    assert sum(found.values()) == figures.runs
    return found


def states(rows):
    return [(row.job, row.state, row.latest_run) for row in rows]


def test_work_counts_once_by_its_last_attempt(shop):
    for name, failures in (("Flaky", 2), ("Broken", 3)):
        shop.job(name, retry_count=2, retry_delay=MINUTE)
        shop.fail(name, 21, failures)
        shop.submit(name)
    shop.wait(30 * MINUTE)
    found = report(shop)
    assert counts(found.totals) == {"completed": 1, "failed": 1, "retried": 4}
    assert found.totals.success_rate == 0.5
    assert [(failure.job, failure.attempts, failure.state) for failure in found.failures] == [("/Broken", 3, "open")]


def test_a_failure_stands_while_its_retry_waits_and_if_that_is_deleted(shop):
    shop.job("Load", retry_count=1, retry_delay=60 * MINUTE)
    shop.fail("Load", 21)
    shop.submit("Load")
    shop.wait(10 * MINUTE)
    retry = shop.last("Load", 21)
    assert states(report(shop).failures) == [("/Load", "under_way", retry.pk)]
    actions.delete_runs(shop.admin, retry.pk)
    shop.wait(MINUTE)
    assert states(report(shop).failures) == [("/Load", "open", None)]
    assert counts(report(shop).totals) == {"failed": 1, "deleted": 1}


def test_reruns_mend_a_failure_without_counting_again(shop):
    shop.job("Load", retry_count=1, retry_delay=MINUTE)
    shop.fail("Load", 21, 5)
    shop.submit("Load")
    shop.until("21 13:00")
    shop.rerun("Load", 21)
    shop.until("21 14:00")
    assert states(report(shop).failures) == [("/Load", "open", shop.last("Load", 21).pk)]
    shop.rerun("Load", 21)
    shop.until("21 15:00")
    mended = [("/Load", "completed", shop.last("Load", 21).pk)]
    assert states(report(shop).failures) == states(report(shop, until="21 13:00").failures) == mended
    assert counts(report(shop).totals) == {"failed": 1, "retried": 3, "reruns": 2}


def test_a_step_is_mended_by_a_rerun_before_it_but_not_by_this_job_only(shop):
    shop.diamond()
    shop.fail("Load A", 21)
    shop.submit("Extract")
    shop.until("21 13:00")
    shop.rerun("Load A", 21, chain=False)
    shop.until("21 14:00")
    assert states(report(shop).failures) == [("/Load A", "open", None)]
    shop.rerun("Extract", 21)
    shop.until("21 15:00")
    assert states(report(shop).failures) == [("/Load A", "completed", shop.last("Load A", 21).pk)]


def test_a_run_by_hand_mends_only_the_same_work_and_the_next_scheduled_time_does_not(shop):
    shop.job("Load", schedules=daily("13:00") + daily("14:00"))
    shop.fail("Load", 21)
    shop.until("21 15:00")
    shop.submit("Load", 20)
    shop.submit("Load", variables={"region": "emea"})
    shop.until("21 16:00")
    assert states(report(shop).failures) == [("/Load", "open", None)]
    again = shop.submit("Load")
    shop.until("21 17:00")
    assert states(report(shop).failures) == [("/Load", "completed", again.pk)]


def test_trials_and_what_people_called_off_are_not_in_the_rate(shop):
    shop.diamond()
    shop.job("Nightly", schedules=daily("23:00"))
    shop.job("Stopped")
    shop.fail("Nightly", 21)
    shop.fail("Load A", 21)
    shop.submit("Nightly")
    actions.stop_runs(shop.admin, shop.submit("Stopped").pk)
    pass_over(shop.admin, shop.submit("Extract").batch_id, shop["Load B"].pk, "No data")
    shop.until("21 13:00")
    treat_as_completed(shop.admin, shop.last("Load A", 21).pk, "Loaded by hand")
    shop.until("21 14:00")
    found = report(shop)
    assert counts(found.totals) == {"completed": 2, "failed": 1, "trials": 1, "cancelled": 1, "passed_over": 1}
    assert [(each.job, each.state, each.trial) for each in found.failures] == [
        ("/Load A", "treated", False),
        ("/Nightly", "open", True),
    ]


def test_a_missed_deadline_says_how_its_work_stands(shop):
    for name in ("Prompt", "Late", "Failing"):
        shop.job(name, schedules=daily("13:00"), deadline={"after": 10 * MINUTE})
    shop.takes["Late"] = 20 * MINUTE
    shop.fail("Failing", 21)
    shop.until("21 14:00")
    found = report(shop)
    assert (found.totals.deadlines_met, found.totals.deadlines_missed) == (1, 2)
    assert [(row.job, row.state, row.mended_at) for row in found.missed_deadlines] == [
        ("/Failing", "open", None),
        ("/Late", "completed", utc("2026-12-21 13:20")),
    ]
    assert report(shop, since="21 13:30").totals.deadlines_missed == 0


def test_a_step_whose_turn_came_after_its_deadline_shows_its_run(shop):
    shop.diamond(post={"deadline": {"after": 10 * MINUTE}}, schedules=daily("13:00"))
    shop.until("21 13:15")
    assert states(report(shop).missed_deadlines) == [("/Post", "open", None)]
    shop.until("21 14:00")
    assert states(report(shop).missed_deadlines) == [("/Post", "completed", shop.last("Post", 21).pk)]


def test_a_long_run_is_judged_by_what_was_usual_before_the_period(shop):
    job = shop.job("Load")
    for minutes in (5, 6, 4, 9, 30):
        shop.takes["Load"] = minutes * MINUTE
        run = shop.submit("Load")
        shop.wait(2 * MINUTE)
        shop.wait(18 * MINUTE)
        hanging = [(long.status, long.seconds) for long in report(shop).long_runs]
        assert hanging == ([("Processing", 20 * MINUTE)] if minutes == 30 else [])
        shop.wait(40 * MINUTE)
    last_hour = report(shop, since="21 16:00")
    assert [(long.run, long.seconds, long.usual_seconds) for long in last_hour.long_runs] == [(run.pk, 1800, 330)]
    assert last_hour.trends(last_hour.jobs) == [([300, 360, 240, 540], [1800])]
    earlier = report(shop, since="21 13:00", until="21 14:00")
    assert earlier.trends(earlier.jobs) == [([300], [360])]

    Run.objects.update(usual_seconds=None)  # as an earlier version stored them
    whole = report(shop)
    assert [(long.run, long.usual_seconds) for long in whole.long_runs] == [(run.pk, 360)]
    assert [(row.job_id, row.median_seconds, row.p95_seconds) for row in whole.jobs] == [(job.pk, 360, 1800)]


def test_a_queues_use_counts_only_the_time_inside_the_period(shop):
    shop.job("Load", queue=shop.world.queue("Pair", job_limit=2))
    shop.takes["Load"] = 20 * MINUTE
    for _ in range(3):
        shop.submit("Load")
    for now in ("21 12:30", "21 13:00"):  # the third is still running, and then has ended
        shop.until(now)
        [queue] = report(shop, since="21 12:10", until="21 12:30").queues
        assert (queue.runs, queue.median_wait_seconds, queue.longest_wait_seconds) == (3, 0, 20 * MINUTE)
        assert (queue.most_running, queue.limit_use) == (2, pytest.approx(0.75))


def test_it_counts_a_run_that_ended_days_after_the_period(shop):
    shop.job("Load", queue=shop.world.queue("Pair", job_limit=2))
    shop.takes["Load"] = 72 * 60 * MINUTE
    shop.submit("Load")
    shop.until("25 12:00")
    [queue] = report(shop, since="21 13:00", until="21 14:00").queues
    assert (queue.most_running, queue.limit_use) == (1, pytest.approx(0.5))


@pytest.mark.parametrize("others", [0, 5], ids=["found by time", "found by job"])
def test_a_folder_holds_all_below_it_and_its_deleted_jobs(shop, others):
    folder = shop.world.folder("/Finance")
    for name in ("Finance/Close", "Finance/EU/Load", "Finance/Gone", "Finance 2/Load"):
        shop.job(name)
        shop.submit(name)
    shop.submit("Finance/Close", held=True)
    for _ in range(others):
        shop.submit("Finance 2/Load")
    shop.until("21 13:00")
    delete_job(shop.admin, shop["Finance/Gone"])
    found = report(shop, folder=folder)
    assert sorted(row.job for row in found.jobs) == ["/Finance/Close", "/Finance/EU/Load", "/Finance/Gone"]


def test_nothing_hidden_is_counted(shop):
    queue, member = shop.world.queue("Shared", job_limit=4), shop.world.user("member", "monitor_jobs")
    for name in ("Ours", "Theirs"):
        shop.job(name, queue=queue, schedules=daily("13:00"), deadline={"after": MINUTE})
        shop.fail(name, 21)
    shop.world.grant(member, shop["Ours"], "inquire")
    shop.until("21 14:00")
    found = report(shop, actor=shop.world.fresh(member))
    assert [row.job for row in (*found.failures, *found.missed_deadlines, *found.jobs)] == ["/Ours"] * 3
    assert (found.totals.runs, found.totals.deadlines_missed) == (1, 1)
    assert [(row.runs, row.most_running, row.job_limit) for row in found.queues] == [(1, 1, None)]
