"""A change of `business_day`, or of the zone behind it, neither repeats a date nor loses one."""

import pytest

from jobs.catalog.folders import save_folder
from jobs.catalog.jobs import set_job_held
from jobs.catalog.skipping import skip, unskip
from jobs.dispatch.firing import fire_due
from jobs.models import Alert, Batch, Folder, PlannedSkip, Skip, Verdict
from jobs.runs.actions import delete_runs
from queueconsole.definitions import applying
from tests.api.calling import Caller
from tests.batches.shop import daily, december, previous, same
from tests.forecast.conftest import no_rest  # noqa: F401
from tests.forecast.test_at_risk import watch
from tests.support.clock import utc


def start_days_at(shop, starts):
    save_folder(shop.admin, Folder.objects.get(path="/Bank"), {"business_day": {"starts": starts}})


def bank(shop, starts, **sales):
    """Sales has run at 02:00 on the 22nd and 23rd, and it is noon."""
    shop.job("Bank/Sales", schedules=daily("02:00"), triggers=[{"run": shop.job("Bank/Load")}], **sales)
    start_days_at(shop, starts)
    shop.until("23 12:00")


def test_a_time_whose_date_has_had_its_run_is_a_recorded_skip(shop):
    bank(shop, "")
    start_days_at(shop, "07:00")
    shop.until("26 12:00")
    assert shop.days("Bank/Sales") == shop.days("Bank/Load") == [22, 23, 24, 25]
    [skipped] = Skip.objects.all()
    assert (skipped.first_at, skipped.count) == (utc("2026-12-24 02:00"), 1)
    assert "changed the job's business day, and 2026-12-23 already had a run" in skipped.reason


@pytest.mark.parametrize("overlap", ["wait", "skip"])
def test_a_date_with_no_time_left_runs_when_it_would_have_and_before_the_next(shop, overlap):
    bank(shop, "07:00", overlap=overlap)
    start_days_at(shop, "")
    shop.until("25 12:00")
    assert shop.days("Bank/Sales") == shop.days("Bank/Load") == [21, 22, 23, 24, 25]
    assert shop.last("Bank/Sales", 23).started_at == utc("2026-12-24 02:00")


def test_a_pass_right_after_the_schedules_have_fired_starts_the_lost_date_first(shop):
    bank(shop, "07:00")
    start_days_at(shop, "")
    shop.clock.set("2026-12-24 02:00")
    fire_due(shop.world.now)
    shop.world.dispatch()
    assert shop.days("Bank/Sales") == [21, 22, 23]


@pytest.mark.parametrize(
    ("first", "second", "days"), [("", "07:00", [22, 23, 24, 25]), ("07:00", "", [21, 22, 23, 24])]
)
def test_changing_back_leaves_nothing_behind(shop, first, second, days):
    bank(shop, first)
    start_days_at(shop, second)
    start_days_at(shop, first)
    shop.until("25 12:00")
    assert (shop.days("Bank/Sales"), shop.days("Bank/Load"), Skip.objects.count()) == (days, days, 0)
    assert set(Batch.objects.values_list("status", flat=True)) == {"Completed"}


def test_a_run_that_waited_for_a_withdrawn_date_takes_the_scheduled_one(shop):
    bank(shop, "07:00")
    close = shop.job("Close", after=[same(shop["Bank/Load"])])
    start_days_at(shop, "")
    shop.world.submit(close, business_date=december(23))
    start_days_at(shop, "07:00")
    shop.until("24 12:00")
    assert shop.inputs(shop.last("Close", 23)) == [("Bank/Load", 23)]


@pytest.mark.parametrize(("first", "second"), [("", "07:00"), ("07:00", "")])
@pytest.mark.parametrize("when", ["23 01:00", "23 02:30", "23 12:00", "23 23:30"])
@pytest.mark.slow
def test_conditions_and_joins_take_the_run_of_their_own_date(shop, first, second, when):
    sales, rates = shop.job("Bank/Sales", schedules=daily("02:00")), shop.job("Bank/Rates", schedules=daily("03:00"))
    shop.job("Bank/Post", after=[sales, rates])
    shop.job("Bank/Close", schedules=daily("23:00"), after=[same(sales)])
    shop.edit("Bank/Sales", after=[previous(sales)])
    start_days_at(shop, first)
    shop.until(when)
    start_days_at(shop, second)
    shop.until("26 12:00")
    for name, needs in (
        ("Bank/Sales", None),
        ("Bank/Post", ["Bank/Rates", "Bank/Sales"]),
        ("Bank/Close", ["Bank/Sales"]),
    ):
        days = shop.days(name)
        assert days == list(range(days[0], days[-1] + 1)) and days[0] <= 22 and days[-1] >= 25, name
        for run in shop.started(name) if needs else ():
            assert shop.inputs(run) == [(need, run.business_date.day) for need in needs]


@pytest.mark.parametrize(("first", "second"), [("", "07:00"), ("07:00", "")])
@pytest.mark.usefixtures("no_rest")
@pytest.mark.slow
def test_the_change_misses_no_deadline_and_puts_none_at_risk(shop, first, second):
    shop.job(
        "Bank/Sales", schedules=daily("02:00"), triggers=[{"run": shop.job("Bank/Load", deadline={"at": "06:00"})}]
    )
    shop.edit("Bank/Sales", deadline={"after": 3 * 3600})
    start_days_at(shop, first)
    shop.until("23 04:00")
    start_days_at(shop, second)
    watch(shop, "23 06:00", every=3300)
    shop.until("24 01:00")
    watch(shop, "24 06:00", every=3300)
    assert list(Alert.objects.filter(kind__in=["deadline", "at_risk"]).values_list("body")) == []
    assert set(Verdict.objects.values_list("met", flat=True)) == {True}


@pytest.mark.parametrize(
    ("time", "first", "second", "when"),
    [("02:00", "UTC", "America/New_York", "23 04:00"), ("17:00", "America/New_York", "UTC", "23 19:00")],
)
def test_another_zone_of_the_schedule_is_such_a_change(shop, time, first, second, when):
    shop.job("Sales", schedules=daily(time, first))
    shop.until(when)
    shop.edit("Sales", schedules=daily(time, second))
    shop.until("25 23:00")
    assert shop.days("Sales")[-4:] == [22, 23, 24, 25]


@pytest.mark.parametrize("moved", ["job", "folder"])
def test_so_is_a_move(shop, moved):
    shop.job("New/Sales", schedules=daily("02:00"))
    save_folder(shop.admin, None, {"path": "/Bank", "business_day": {"starts": "07:00"}})
    shop.until("23 12:00")
    if moved == "job":
        shop.edit("New/Sales", path="/Bank/New/Sales")
    else:
        save_folder(shop.admin, Folder.objects.get(path="/New"), {"path": "/Bank/New"})
    shop.until("25 12:00")
    assert shop.days("Bank/New/Sales") == [22, 23, 24]


@pytest.mark.parametrize(("starts", "last"), [(("07:00", "", "01:00"), 25), (("", "07:00", "08:00"), 24)])
@pytest.mark.parametrize("when", ["23 13:00", "24 03:00"])
def test_a_second_change_keeps_what_the_first_made_up(shop, starts, last, when):
    bank(shop, starts[0])
    shop.edit("Bank/Sales", after=[previous(shop["Bank/Sales"])])
    start_days_at(shop, starts[1])
    shop.until(when)
    start_days_at(shop, starts[2])
    shop.until("25 12:00")
    days = shop.days("Bank/Sales")
    assert days == list(range(days[0], last + 1))


def test_either_can_be_overruled(shop):
    bank(shop, "")
    start_days_at(shop, "07:00")
    unskip(shop.admin, shop["Bank/Sales"], day=december(23))
    shop.until("24 12:00")
    start_days_at(shop, "")
    delete_runs(shop.admin, shop.last("Bank/Sales", 24).pk)
    shop.until("25 12:00")
    assert shop.days("Bank/Sales") == [22, 23, 23, 25]


def test_a_date_that_someone_skipped_stays_skipped(shop):
    bank(shop, "07:00")
    for day in (23, 25):
        skip(shop.admin, shop["Bank/Sales"], "Closed", day=december(day))
    start_days_at(shop, "")
    shop.until("26 12:00")
    assert shop.days("Bank/Sales") == [21, 22, 24, 26]


@pytest.mark.parametrize(("first", "second"), [("", "07:00"), ("07:00", "")])
def test_other_jobs_are_left_alone(shop, first, second):
    shop.job("Bank/Often", schedules=[{"cron": "0 2,14 * * *"}])
    shop.job("Bank/Evening", schedules=daily("22:00"))
    held = shop.job("Bank/Held", schedules=daily("02:00"))
    start_days_at(shop, first)
    shop.until("22 12:00")
    set_job_held(shop.admin, held, True)
    shop.until("23 12:00")
    shop.job("Bank/New", schedules=daily("02:00"))
    start_days_at(shop, second)
    assert (shop.admin.warnings, PlannedSkip.objects.count()) == ([], 0)


SKIPPED = "/Bank/Sales: It already has a run for 2026-12-23, so its time at 02:00 on 2026-12-24 (UTC) is skipped."


@pytest.mark.parametrize("limit", [50, 0], ids=["locked", "drafted"])
def test_apply_says_so_and_a_dry_run_only_says_so(shop, monkeypatch, limit):
    bank(shop, "")
    monkeypatch.setattr(applying, "MAX_UNDER_LOCK", limit)
    file = {"folders": [{"path": "/Bank", "business_day": {"starts": "07:00"}}]}
    for dry_run, skips in ((True, 0), (False, 1)):
        [change] = applying.apply_definitions(shop.admin, file, dry_run)
        [warning] = change["warnings"]
        assert warning.startswith(SKIPPED) and PlannedSkip.objects.count() == skips


def test_an_apply_whose_changes_cancel_out_does_nothing(shop):
    bank(shop, "07:00")
    file = {
        "folders": [{"path": "/Bank", "business_day": None}],
        "jobs": [{"path": "/Bank/Sales", "business_day": {"starts": "07:00"}}],
    }
    assert not any("warnings" in change for change in applying.apply_definitions(shop.admin, file))
    assert len(shop.runs("Bank/Sales")) == 2


def test_the_api_says_so(shop):
    bank(shop, "")
    answer = Caller(shop.admin).patch(f"jobs/{shop['Bank/Sales'].pk}/", business_day={"starts": "07:00"})
    assert answer["warnings"][0].startswith(SKIPPED)


@pytest.mark.parametrize(("time", "zone"), [("23:00", "Asia/Dubai"), ("20:00", "America/Noronha")])
def test_the_night_of_a_change_of_zone_still_has_its_deadline(shop, time, zone):
    load = shop.job("Load", deadline={"at": "06:00"})
    shop.job("Sales", schedules=daily(time), triggers=[{"run": load}], deadline={"at": "06:00"})
    shop.fail("Sales", 22)
    shop.until("22 21:00")
    shop.edit("Sales", schedules=daily(time, zone))
    shop.until("23 12:00")
    assert Verdict.objects.filter(business_date=december(22), met=False).count() == 2
