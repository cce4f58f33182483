"""No later edit changes what the Day says of a date that has passed."""

from datetime import timedelta

import pytest

from jobs.catalog.folders import save_folder
from jobs.catalog.jobs import delete_job, set_job_held
from jobs.catalog.schedules import save_calendar
from jobs.day import recording
from jobs.models import DayPlan, DayPlanState, DeletedJob
from jobs.reports.report import NO_OLD_DEADLINES
from jobs.retention import prune
from jobs.runs.batch_actions import stop_batch
from tests.api.calling import Caller
from tests.batches.shop import daily, december
from tests.batches.test_runs_from_before_batches import as_after_the_upgrade
from tests.day.test_states import day, jobs, states
from tests.support.clock import utc

WEEK = (22, 23, 24)


@pytest.fixture
def calendar(shop):
    return save_calendar(shop.admin, None, {"name": "Bank", "exclude": ["2026-12-25"]})


@pytest.fixture
def week(shop, api, calendar):
    """A good night, one with a failure that blocks a join, and a hold from the 24th to the 26th."""
    shop.world.folder("/F")
    sales = shop.job("F/Sales", schedules=daily("01:00", calendar=calendar), triggers=[{"run": shop.job("F/Load")}])
    stock = shop.job("F/Stock", schedules=daily("02:00", calendar=calendar))
    shop.job("F/Report", after=[sales, stock], deadline={"at": "06:00"})
    shop.fail("F/Sales", 23)
    shop.until("23 12:00")
    set_job_held(shop.admin, sales, True)
    shop.until("28 12:00")
    set_job_held(shop.admin, sales, False)
    assert states(api, 23) == {"F/Sales": "failed", "F/Load": "blocked", "F/Report": "blocked", "F/Stock": "done"}
    assert states(api, 24) == {"F/Sales": "skipped", "F/Load": "skipped", "F/Report": "skipped", "F/Stock": "done"}
    assert states(api, 25) == {}
    return days(api)


def days(api):
    return [day(api, number) for number in range(21, 29)]


EDITS = {
    "another hour": lambda shop, _: shop.edit("F/Sales", schedules=daily("03:00")),
    "every hour": lambda shop, _: shop.edit("F/Sales", schedules=[{"cron": "0 * * * *"}]),
    "no schedule": lambda shop, _: [shop.edit(name, schedules=[]) for name in ("F/Sales", "F/Stock")],
    "other holidays": lambda shop, calendar: save_calendar(shop.admin, calendar, {"exclude": ["2026-12-24"]}),
    "no links": lambda shop, _: (shop.edit("F/Sales", triggers=[]), shop.edit("F/Report", after=[])),
    "a new follower": lambda shop, _: shop.job("F/Audit", after=[shop["F/Sales"]]),
    "another deadline": lambda shop, _: shop.edit("F/Report", deadline={"at": "09:00"}),
    "a first deadline": lambda shop, _: shop.edit("F/Stock", deadline={"at": "09:00"}),
    "a link turned round": lambda shop, _: (
        shop.edit("F/Report", after=[], schedules=daily("23:00")),
        shop.edit("F/Report", triggers=[{"run": shop["F/Stock"]}]),
    ),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_leaves_past_dates_as_they_were(shop, api, calendar, week, edit):
    edit(shop, calendar)
    assert days(api)[:-1] == week[:-1]
    assert jobs(api, 28)["F/Load" if "F/Load" in jobs(api, 28) else "F/Sales"]["counts"]["skipped"] == 1
    shop.wait(1)
    shop.job("Other")  # so that the edit is read from the record too
    assert days(api)[:-1] == week[:-1]


def test_a_new_business_day_moves_only_the_times_to_come(shop, api, week):
    save_folder(shop.admin, shop["F/Sales"].folder, {"business_day": {"starts": "07:00"}})
    assert days(api)[:-1] == week[:-1]


def test_a_date_has_the_old_times_before_an_edit_and_the_new_ones_after(shop, api):
    poll = shop.job("Poll", schedules=[{"cron": "0 * * * *"}], triggers=[{"run": shop.job("Then")}])
    set_job_held(shop.admin, poll, True)
    shop.until("21 15:30")
    set_job_held(shop.admin, poll, False)
    shop.edit("Poll", schedules=[{"cron": "45 18,20 * * *"}])
    assert jobs(api, 21)["Poll"]["counts"] == jobs(api, 21)["Then"]["counts"] == {"skipped": 3, "due": 2}
    shop.until("22 12:00")
    shop.edit("Poll", schedules=[])
    assert jobs(api, 21)["Poll"]["counts"] == jobs(api, 21)["Then"]["counts"] == {"skipped": 3, "done": 2}


def test_a_job_that_is_linked_or_unlinked_while_its_upstream_runs_is_not_due(shop, api):
    links = [shop.job("Sales", schedules=daily("13:00")), shop.job("Stock", schedules=daily("12:30"))]
    shop.job("Old", after=links)
    shop.until("21 13:01")
    assert states(api, 21)["Old"] == "due"
    shop.edit("Old", after=[])
    shop.job("New", after=links[:1])
    shop.edit("Sales", triggers=[{"run": shop.job("Too late for this run")}])
    assert states(api, 21) == {"Sales": "running", "Stock": "done"}
    shop.until("21 14:00")
    assert states(api, 21) == {"Sales": "done", "Stock": "done"}


def shown(api, number):
    keys = ("state", "counts", "late", "reason", "due_at", "ended_at", "deadline")
    return {name: [job[key] for key in keys] for name, job in jobs(api, number).items()}


def test_deleted_jobs_keep_their_past_and_bring_it_back(shop, api, world, visit, week):
    before = [shown(api, number) for number in WEEK]
    report, sales = shop["F/Report"].pk, shop["F/Sales"].pk
    history = api.get(f"jobs/{report}/verdicts/"), api.get(f"jobs/{sales}/skips/")
    assert [page["results"] != [] for page in history] == [True, True]
    for name in ("Report", "Sales", "Load"):
        delete_job(shop.admin, shop[f"F/{name}"])
    assert [shown(api, number) for number in WEEK] == before
    assert day(api, 23, "&folder=/F")["totals"] == week[2]["totals"]

    viewer = world.user("viewer", "monitor", "monitor_jobs")
    world.grant(viewer, shop["F/Stock"], "inquire")
    page = visit(viewer).open("day", date="2026-12-24").text
    assert [name for name in ("Sales", "Load", "Stock") if name in page] == ["Stock"]

    shop.wait(60)
    for gone in list(DeletedJob.objects.order_by("-deleted_at", "pk")):
        api.post(f"deleted-jobs/{gone.pk}/restore/")
    assert days(api)[:-1] == week[:-1]
    assert (api.get(f"jobs/{report}/verdicts/"), api.get(f"jobs/{sales}/skips/")) == history


def test_the_dates_of_an_outage_are_recorded_afterwards(shop, api):
    shop.job("Close", schedules=daily("20:00", missed="none"))
    shop.until("21 13:00")
    shop.clock.tick("2026-12-30 12:00")
    shop.edit("Close", schedules=daily("21:00"))
    assert [states(api, number) for number in range(21, 30)] == [{"Close": "skipped"}] * 9


def forget_the_record():
    DayPlan.objects.all().delete()
    DayPlanState.objects.all().delete()


def test_a_step_that_was_stopped_before_it_ran_keeps_its_line_when_its_job_is_deleted(shop, api):
    shop.job("Load", after=[shop.job("Sales")])
    stop_batch(shop.admin, shop.submit("Sales", 18).batch_id)
    shop.wait(60)
    before = shown(api, 18)
    for name in ("Load", "Sales"):
        delete_job(shop.admin, shop[name])
    assert (shown(api, 18), before["Load"][:2]) == (before, ["cancelled", {"cancelled": 1}])


def test_whoever_loses_sight_of_a_deleted_job_s_runs_is_told_so(shop, api, world, week):
    viewer = world.user("viewer", "monitor", "monitor_jobs")
    world.grant(viewer, shop["F/Report"].folder, "inquire")
    shop.job("Elsewhere")
    delete_job(shop.admin, shop["Elsewhere"])

    def notes(caller):
        return [len(caller.get(path)["notes"]) for path in ("day/?date=2026-12-22", "report/?period=week")]

    assert notes(Caller(world.fresh(viewer))) == [0, 0]
    delete_job(shop.admin, shop["F/Report"])
    assert (notes(Caller(world.fresh(viewer))), notes(api)) == ([1, 1], [0, 0])


def test_the_times_and_skips_of_version_0_1_0_follow_its_runs_to_their_new_dates(shop, api):
    shop.world.folder("/F")
    sales = shop.job("F/Sales", schedules=daily("02:00"), deadline={"at": "06:00"})
    shop.until("24 12:00")
    set_job_held(shop.admin, sales, True)
    shop.until("25 12:00")
    set_job_held(shop.admin, sales, False)
    assert api.get("report/?period=week")["notes"] == []
    as_after_the_upgrade()
    forget_the_record()
    shop.wait(1)
    save_folder(shop.admin, sales.folder, {"business_day": {"starts": "07:00"}})
    shop.until("26 12:00")
    lines = {number: jobs(api, number)["F/Sales"] for number in range(22, 26)}
    assert {number: (line["counts"], line["due_at"][8:13]) for number, line in lines.items()} == {
        22: ({"done": 1}, "23T02"),
        23: ({"done": 1}, "24T02"),
        24: ({"skipped": 1}, "25T02"),
        25: ({"done": 1}, "26T02"),
    }
    assert api.get("report/?period=week")["notes"] == [NO_OLD_DEADLINES]


def test_a_date_from_before_the_record_began_keeps_its_skips_and_blames_no_follower(shop, api):
    sales = shop.job("Sales", schedules=daily("01:00"))
    shop.fail("Sales", 22)
    shop.until("22 12:00")
    set_job_held(shop.admin, sales, True)
    shop.until("28 12:00")
    forget_the_record()
    shop.job("Audit", after=[sales])
    shop.wait(1)
    shop.edit("Sales", schedules=daily("02:00"))
    assert (states(api, 22), states(api, 23)) == ({"Sales": "failed"}, {"Sales": "skipped"})


def test_a_run_by_hand_still_makes_up_for_a_time_that_is_not_on_record(shop, api):
    shop.job("Sales", schedules=daily("01:00"))
    shop.fail("Sales", 22)
    shop.until("22 12:00")
    shop.submit("Sales", 22)
    shop.until("28 12:00")
    shop.edit("Sales", schedules=daily("02:00"))
    forget_the_record()
    assert states(api, 22) == {"Sales": "done"}


def test_a_clock_that_was_ahead_leaves_no_plan_behind(shop, api):
    shop.until("21 13:00")
    shop.clock.tick("2027-03-01 12:00")
    shop.job("Other")
    shop.clock.tick("2026-12-21 14:00")
    shop.job("Close", schedules=daily("20:00"))
    shop.wait(1)
    assert DayPlan.objects.latest("business_date").business_date == december(23)
    assert states(api, 21) == states(api, 31) == {"Close": "due"}


def test_plans_are_recorded_after_an_edit_and_each_day_and_kept_as_long_as_history(shop, django_assert_num_queries):
    shop.wait(1)
    with django_assert_num_queries(1):
        assert not recording.is_due(shop.world.now)
    assert recording.is_due(utc("2026-12-22 00:00"))
    shop.job("Close")
    assert recording.is_due(shop.world.now)
    prune(utc("2026-12-22 12:00") + timedelta(days=400))
    assert DayPlan.objects.earliest("business_date").business_date == december(22)
