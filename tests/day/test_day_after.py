"""A time past midnight, in the night that follows each working day."""

import pytest

from core.errors import Invalid
from jobs.catalog.schedules import save_calendar
from jobs.scheduling.describing import in_words, preview
from tests.day.test_states import jobs, states

NIGHT = {"cron": "0 2 * * *", "time_zone": "Europe/London", "calendar": "London"}
BANK = {"path": "/Bank", "business_day": {"starts": "07:00"}}


@pytest.fixture
def london(world):
    return save_calendar(world.admin, None, {"name": "London", "holidays": "GB-ENG"})


@pytest.mark.parametrize(
    ("keys", "after", "times", "words"),
    [
        ({}, "2027-03-25 03:00", ["03-26 02", "03-31 01"], "on the day after each working day of London"),
        ({}, "2027-03-20 01:59", ["03-20 02", "03-23 02"], "on the day after each working day of London"),
        ({"working_day": -1}, "2027-03-02", ["04-01 01", "05-01 01"], "on the day after the month's last working day"),
        ({"cron": "0 2 * * fri", "non_working_day": "previous"}, "2027-03-21", ["03-26 02", "04-03 01"], "a day later"),
    ],
)
def test_the_calendar_judges_the_day_before(london, keys, after, times, words):
    schedule = {**NIGHT, "calendar": london, "day_after": True, **keys}
    assert [f"{time:%m-%d %H}" for time in preview(schedule, after, 2)] == times
    assert words in in_words(schedule)


def test_it_needs_a_calendar_and_a_cron_expression(london):
    with pytest.raises(Invalid, match="Choose the calendar"):
        in_words({"cron": "0 2 * * *", "day_after": True})
    with pytest.raises(Invalid, match="single time"):
        in_words({"at": "2027-03-01 02:00", "calendar": london, "day_after": True})


@pytest.mark.parametrize(
    ("business_day", "keys"),
    [
        ({"starts": "07:00"}, {"day_after": True}),
        (None, {"day_after": True}),
        ({"starts": "01:00"}, {"day_after": True}),
        ({"starts": "07:00"}, {"day_after": True, "cron": "59 23 * * *"}),
        ({"time_zone": "Asia/Tokyo"}, {"day_after": True}),
        ({"starts": "07:00"}, {}),
        ({"time_zone": "America/New_York"}, {}),
    ],
)
def test_each_working_day_gets_one_run(shop, london, api, business_day, keys):
    job = {"path": "/Bank/Positions", "schedules": [{**NIGHT, **keys}]}
    post = {"path": "/Bank/Post", "after": [job["path"]]}
    folder = {"path": "/Bank", "business_day": business_day}
    assert "warnings" not in str(api.post("apply/", {"folders": [folder], "jobs": [job, post]}))
    assert api.get("export/")["jobs"][0]["schedules"] == job["schedules"]
    shop.until("2027-01-01 01:00")
    assert shop.days("Bank/Positions") == shop.days("Bank/Post") == [21, 22, 23, 24, 29, 30]
    assert (states(api, 24), states(api, 28)) == ({"Bank/Positions": "done", "Bank/Post": "done"}, {})
    preview = api.post("backfills/preview/", {"job": job["path"], "from": "2026-12-24", "to": "2026-12-29"})
    assert preview["dates"] == ["2026-12-24", "2026-12-29"]


def test_the_night_after_days_off_joins_and_waits_for_the_working_day_before_them(shop, london, api):
    evening = {"path": "/Bank/Evening", "schedules": [{**NIGHT, "cron": "0 22 * * *"}]}
    night = {"path": "/Bank/Night", "schedules": [NIGHT], "after": [evening["path"]]}
    join = {"path": "/Bank/Join", "after": [evening["path"], night["path"]]}
    api.apply(folders=[BANK], jobs=[evening, {**night, "deadline": {"at": "06:00"}}, join])
    shop.until("30 12:00")
    assert shop.days("Bank/Night") == shop.days("Bank/Join") == [21, 22, 23, 24, 29]
    assert shop.inputs(shop.last("Bank/Join", 24)) == [("Bank/Evening", 24), ("Bank/Night", 24)]
    assert shop.inputs(shop.last("Bank/Night", 24)) == [("Bank/Evening", 24)]
    assert shop.missed() == []


@pytest.mark.parametrize("business_day", [{"starts": "07:00"}, None])
@pytest.mark.parametrize("day_after", [True, False])
@pytest.mark.parametrize("when", ["23 15:00", "26 15:00"])
def test_turning_it_on_or_off_neither_repeats_a_date_nor_loses_one(shop, london, api, business_day, day_after, when):
    def deploy(day_after):
        api.apply(jobs=[{"path": "/J", "business_day": business_day, "schedules": [{**NIGHT, "day_after": day_after}]}])

    deploy(not day_after)
    shop.until(when)
    deploy(day_after)
    shop.until("31 12:00")
    assert [day for day in shop.days("J") if 22 <= day <= 30] == [22, 23, 24, 29, 30]


def test_a_date_that_lasts_through_days_off_keeps_its_time_and_its_deadline_through_edits(shop, london, api):
    def deploy(hour):
        schedules = [{**NIGHT, "cron": f"0 {hour} * * *"}]
        api.apply(folders=[BANK], jobs=[{"path": "/Bank/J", "schedules": schedules, "deadline": {"at": "06:00"}}])

    deploy(2)
    shop.fail("Bank/J", 24)
    shop.until("28 12:00")
    deploy(3)
    shop.until("29 04:00")
    deploy(1)
    shop.until("29 12:00")
    line = jobs(api, 24)["Bank/J"]
    assert (line["state"], line["late"], line["due_at"][:16]) == ("failed", True, "2026-12-29T03:00")


def test_skipping_a_date_takes_its_own_times_of_each_schedule(shop, london, api):
    schedules = [{**NIGHT, "cron": "0 22 * * *"}, {**NIGHT, "day_after": True}]
    api.apply(jobs=[{"path": "/J", "schedules": schedules}])
    api.post(f"jobs/{shop['J'].pk}/skip/", {"business_date": "2026-12-22", "note": "Closed"})
    shop.until("24 12:00")
    assert shop.days("J") == [21, 21, 23, 23]


def test_the_night_before_a_month_end_is_pointed_out(shop, london, api, visit):
    def warnings(**definitions):
        changes = api.post("apply/", definitions)["changes"]
        return [warning for change in changes for warning in change.get("warnings", ())]

    assert warnings(jobs=[{"path": "/Bank/Close", "schedules": [{**NIGHT, "working_day": -1}]}]) == []
    early = "Its run at 02:00 on Thursday 2026-12-31 will have the business date Wednesday 2026-12-30."
    advice = "To run it in the night after Thursday, choose Run on the Day After (day_after)."
    assert warnings(folders=[BANK]) == [f"/Bank/Close: {early} {advice}"]
    assert early in visit(shop.admin).get(f"/jobs/{shop['Bank/Close'].pk}/summary/").text


def test_the_form_keeps_it(world, london, visit):
    job = world.job("/Load")
    form = {"repeat": "daily", "time": "02:00", "time_zone": "UTC", "calendar": london.pk, "day_after": "on"}
    visit(world.admin).post(f"/jobs/{job.pk}/schedules/edit/", form)
    schedule = job.schedules.get()
    assert schedule.day_after
    page = visit(world.admin).get(f"/jobs/{job.pk}/schedules/edit/?id={schedule.pk}").text
    assert "checked" in page.partition('name="day_after"')[2].partition(">")[0]
