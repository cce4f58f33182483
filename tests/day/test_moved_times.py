"""Moving a job's daily time neither repeats a date nor loses one, and all that follows the job agrees."""

from itertools import permutations

import pytest

from jobs.catalog.folders import save_folder
from jobs.catalog.jobs import set_job_held
from jobs.catalog.schedules import save_calendar
from jobs.catalog.skipping import skip
from jobs.models import Verdict
from queueconsole.definitions import applying
from tests.batches.shop import daily, december
from tests.day.test_states import jobs, states
from tests.support.clock import utc


def chain(shop, time, report_at="23:45"):
    """It has run on the 21st, and it is 21:00 on the 22nd."""
    head = shop.job("Head", schedules=daily(time), deadline={"after": 1800})
    shop.job("Step", after=[head], deadline={"at": "06:00"})
    shop.job("Report", schedules=daily(report_at), after=[head])
    shop.until("22 21:00")
    return head


def move(shop, time, **more):
    shop.edit("Head", schedules=daily(time, **more))


def missed():
    return sorted(Verdict.objects.filter(met=False).values_list("job__path", "business_date__day"))


@pytest.mark.parametrize("first", ["20:00", "23:00"])
@pytest.mark.parametrize("second", ["19:00", "20:30", "22:00", "23:30"])
def test_each_date_runs_once_and_is_judged(shop, api, first, second):
    chain(shop, first)
    move(shop, second)
    assert len(shop.admin.warnings) == ((first < "21:00") != (second < "21:00"))
    due = first if min(first, second) < "21:00" else second
    assert jobs(api, 22)["Head"]["due_at"][11:16] == due
    shop.until("24 12:00")
    assert shop.days("Head") == shop.days("Step") == shop.days("Report") == [21, 22, 23]
    assert [f"{run.started_at:%H:%M}" for run in shop.started("Head")] == [first, due, second]
    assert [(job["counts"], job["reason"]) for job in jobs(api, 22).values()] == [({"done": 1}, "")] * 3
    assert (missed(), Verdict.objects.filter(business_date=december(22)).count()) == ([], 2)


@pytest.mark.parametrize("second", ["20:00", "21:30", "23:00"])
def test_a_run_that_already_waits_for_the_time_is_released(shop, second):
    chain(shop, "22:00", report_at="20:00")
    move(shop, second)
    shop.until("23 12:00")
    assert shop.inputs(shop.last("Report", 22)) == [("Head", 22)]


@pytest.mark.parametrize(("first", "second"), [("20:00", "23:00"), ("23:00", "20:00"), ("23:00", "01:00")])
def test_a_failure_on_that_night_misses_its_deadlines(shop, first, second):
    shop.fail("Head", 22)
    chain(shop, first)
    move(shop, second)
    shop.until("23 00:30")
    assert missed() == [("/Head", 22)]
    shop.rerun("Head", 22)
    shop.until("23 00:59")
    assert shop.days("Step") == shop.days("Report") == [21, 22]


@pytest.mark.parametrize("skips_first", [False, True])
def test_the_kept_time_can_be_skipped(shop, api, skips_first):
    head = chain(shop, "23:00")
    acts = [lambda: move(shop, "20:00"), lambda: skip(shop.admin, head, "Closed", day=december(22))]
    for act in reversed(acts) if skips_first else acts:
        act()
    shop.until("23 12:00")
    assert (states(api, 22)["Head"], missed()) == ("skipped", [("/Head", 22), ("/Step", 22)])


@pytest.mark.parametrize("order", list(permutations(["Head", "Report", "Mail"])), ids="-".join)
def test_a_chain_that_is_moved_earlier_keeps_its_order_today(shop, api, visit, order):
    chain(shop, "22:00", report_at="23:00")
    shop.job("Mail", schedules=daily("23:30"), after=[shop["Report"]])
    shop.until("23 15:00")
    for name in order:
        shop.edit(name, schedules=daily({"Head": "14:00", "Report": "16:00", "Mail": "16:30"}[name]))
    assert sorted(path for path, _ in shop.admin.warnings) == ["/Head", "/Mail", "/Report"]
    assert [jobs(api, 23)[name]["due_at"][11:16] for name in ("Head", "Report", "Mail")] == ["22:00", "23:00", "23:30"]
    assert "keeps the time from before" in visit(shop.admin).get(f"/jobs/{shop['Report'].pk}/schedules/").text
    shop.until("24 17:00")
    assert [f"{run.started_at:%d %R}" for run in shop.started("Report")][-2:] == ["23 23:00", "24 16:00"]
    assert shop.inputs(shop.last("Report", 23)) == [("Head", 23)]
    assert shop.inputs(shop.last("Mail", 23)) == [("Report", 23)]


@pytest.mark.parametrize(
    ("first", "second", "edited"), [("15:30", "16:00", "23 15:00"), ("23:00", "16:00", "22 15:00")]
)
def test_a_follower_that_was_moved_later_or_on_an_earlier_day_keeps_its_new_time(shop, api, first, second, edited):
    head = shop.job("Head", schedules=daily("22:00"))
    shop.job("Report", schedules=daily(first), after=[head])
    shop.until(edited)
    shop.edit("Report", schedules=daily(second))
    shop.until("23 15:01")
    move(shop, "14:00")
    assert jobs(api, 23)["Report"]["due_at"][11:16] == second


@pytest.mark.parametrize(("time", "zone"), [("20:00", "America/Noronha"), ("22:00", "Africa/Lagos")])
def test_another_zone_with_the_same_date_moves_the_time(shop, api, time, zone):
    shop.fail("Head", 22)
    chain(shop, time)
    shop.edit("Head", schedules=daily(time, zone))
    shop.until("23 12:00")
    assert (shop.days("Head"), jobs(api, 22)["Head"]["due_at"][11:16]) == ([21, 22], time)
    assert missed() == [("/Head", 22), ("/Step", 22)]


def test_a_schedule_that_replaces_a_deleted_one_does_not_repeat_today(shop):
    chain(shop, "20:00")
    shop.edit("Head", schedules=[])
    move(shop, "23:00")
    shop.until("24 12:00")
    assert shop.days("Head") == shop.days("Step") == shop.days("Report") == [21, 22, 23]


@pytest.mark.parametrize(("first", "second"), [("20:00", "23:00"), ("23:00", "20:00")])
def test_a_schedule_that_is_added_before_the_old_one_is_deleted_moves_the_time(shop, first, second):
    chain(shop, first)
    shop.edit("Head", schedules=daily(first) + daily(second))
    move(shop, second)
    shop.until("24 12:00")
    assert [f"{run.started_at:%d %R}" for run in shop.started("Head")] == [f"21 {first}", f"22 {first}", f"23 {second}"]
    assert shop.days("Step") == shop.days("Report") == [21, 22, 23]


def test_deleting_one_of_two_schedules_in_use_leaves_the_other_its_time(shop):
    shop.job("Head", schedules=daily("20:00") + daily("23:00"))
    shop.until("22 21:00")
    move(shop, "23:00")
    shop.until("23 12:00")
    assert (shop.days("Head"), shop.admin.warnings) == ([21, 21, 22, 22], [])


def test_a_hold_during_the_move_and_later_edits_lose_nothing(shop):
    head = chain(shop, "23:00")
    set_job_held(shop.admin, head, True)
    for time in ("20:00", "22:00", "19:00", "18:00"):
        move(shop, time)
    move(shop, "18:00", missed="all")
    set_job_held(shop.admin, head, False)
    shop.until("22 22:30")
    for time in ("23:00", "23:30"):
        move(shop, time)
    move(shop, "23:30", missed="none")
    shop.until("24 12:00")
    assert [f"{run.started_at:%d %R}" for run in shop.started("Head")] == ["21 23:00", "22 22:00", "23 23:30"]


def test_a_time_that_passed_without_a_run_can_be_moved_to_later(shop):
    head = shop.job("Head", schedules=daily("20:00"))
    set_job_held(shop.admin, head, True)
    shop.until("21 21:00")
    set_job_held(shop.admin, head, False)
    move(shop, "23:00")
    shop.until("22 12:00")
    assert shop.days("Head") == [21]


def test_a_job_that_has_never_run_takes_its_new_time_at_once(shop):
    shop.job("Head", schedules=daily("23:00"))
    move(shop, "09:00")
    shop.until("22 12:00")
    assert (shop.days("Head"), shop.admin.warnings) == ([22], [])


def test_a_calendar_s_job_moves_past_midnight(shop):
    calendar = save_calendar(shop.admin, None, {"name": "Bank"})
    shop.job("F/Head", schedules=daily("22:00", calendar=calendar))
    save_folder(shop.admin, shop["F/Head"].folder, {"business_day": {"starts": "07:00"}})
    shop.until("22 23:00")
    shop.edit("F/Head", schedules=daily("01:00", calendar=calendar))
    shop.until("24 12:00")
    assert shop.days("F/Head") == [21, 22, 23]
    assert "01:00 (UTC) applies from its next date" in shop.admin.warnings[0][1]


def test_a_join_goes_by_the_new_time_afterwards(shop):
    shop.job("Post", after=[shop.job("Head", schedules=daily("23:00")), shop.job("Rates", schedules=daily("02:00"))])
    shop.until("22 21:00")
    move(shop, "01:00")
    assert any("one night has two runs or none" in text for _, text in shop.admin.warnings)
    shop.until("25 12:00")
    assert shop.inputs(shop.last("Post", 25)) == [("Head", 25), ("Rates", 25)]
    assert shop.last("Post", 25).due_at == utc("2026-12-25 02:00")


@pytest.mark.parametrize("limit", [50, 0], ids=["locked", "drafted"])
def test_apply_says_so_and_a_dry_run_only_says_so(shop, monkeypatch, limit):
    monkeypatch.setattr(applying, "MAX_UNDER_LOCK", limit)
    head = chain(shop, "20:00")
    file = {"jobs": [{"path": "/Head", "source": head.source, "schedules": [{"cron": "0 23 * * *"}]}]}
    for dry_run, next_at in ((True, "23 20:00"), (False, "23 23:00")):
        [change] = applying.apply_definitions(shop.admin, file, dry_run)
        assert "already has a run for 2026-12-22" in change["warnings"][0]
        assert head.schedules.get().next_at == utc(f"2026-12-{next_at}")


def test_apply_tells_of_a_follower_that_is_not_in_the_file(shop):
    chain(shop, "22:00", report_at="23:00")
    shop.edit("Report", schedules=daily("21:30"))
    file = {"jobs": [{"path": "/Head", "source": "true", "schedules": [{"cron": "0 20 * * *"}]}]}
    [change] = applying.apply_definitions(shop.admin, file)
    assert change["warnings"] == [
        "20:00 (UTC) has passed, so its time for 2026-12-22 stays 22:00.",
        "/Report: Its time for 2026-12-22 stays 23:00, since a job that it is after keeps its old time too.",
    ]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"cron": "0 */6 * * *"}, {"cron": "0 23 * * *"}),
        ({"cron": "0 20 * * *"}, {"cron": "0 20,23 * * *"}),
        ({"at": "2026-12-22 20:00"}, {"at": "2026-12-22 23:00"}),
    ],
)
def test_other_edits_apply_at_once(shop, first, second):
    shop.job("Head", schedules=[first])
    shop.until("22 21:00")
    shop.edit("Head", schedules=[second])
    shop.until("22 23:30")
    assert shop.started("Head")[-1].started_at == utc("2026-12-22 23:00")
