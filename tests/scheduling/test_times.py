from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import Invalid
from jobs.models import Calendar
from jobs.scheduling.cleaning import clean_schedule
from jobs.scheduling.describing import in_words, preview
from jobs.scheduling.times import Timing
from jobs.scheduling.workdays import WEEKDAYS, Workdays
from tests.support.clock import utc

NEW_YORK = "America/New_York"
US = Calendar(name="US", holidays="US")


def times(after, count, **schedule):
    return [f"{time:%F %R}" for time in preview({"time_zone": NEW_YORK, **schedule}, after, count)]


def days(after, count, **schedule):
    return [time[5:10] for time in times(after, count, **schedule)]


def test_a_time_that_does_not_exist_runs_once_at_the_change():
    assert times("2027-03-14 00:00", 2, cron="30 2 * * *") == ["2027-03-14 07:00", "2027-03-15 06:30"]
    assert times("2027-03-14 00:00", 2, cron="0,30 2,3 * * *") == ["2027-03-14 07:00", "2027-03-14 07:30"]
    assert times("2027-03-14 00:00", 2, at="2027-03-14 02:30") == ["2027-03-14 07:00"]


def test_a_repeated_time_runs_once():
    assert times("2027-11-07 00:00", 2, cron="30 1 * * *") == ["2027-11-07 05:30", "2027-11-08 06:30"]
    assert times(utc("2027-11-07 06:10"), 1, cron="30 1 * * *") == ["2027-11-08 06:30"]


@pytest.mark.parametrize("calendar", [None, Calendar(weekdays=WEEKDAYS)])
@pytest.mark.parametrize(("day", "hours"), [("2027-03-14", 23), ("2027-11-07", 25)])
def test_an_hourly_schedule_follows_real_time(day, hours, calendar):
    schedule = {"cron": "0 * * * *", "time_zone": NEW_YORK, "calendar": calendar}
    found = preview(schedule, datetime.fromisoformat(day) - timedelta(hours=3), 40)
    assert sum(f"{time.astimezone(ZoneInfo(NEW_YORK)):%F}" == day for time in found) == hours


def test_a_day_of_month_or_a_weekday_will_do():
    assert days("2027-01-01", 5, cron="0 6 15 * 1") == ["01-04", "01-11", "01-15", "01-18", "01-25"]
    for sunday in ("0 6 * * 0", "0 6 * * 7", " 0  6 * *\tSun ", "@Weekly"):
        assert days("2027-01-01", 2, cron=sunday) == ["01-03", "01-10"]


@pytest.mark.parametrize(
    ("move", "expected"),
    [("skip", ["01-25", "02-01"]), ("previous", ["01-15", "01-25"]), ("next", ["01-19", "01-25"])],
)
def test_a_holiday_skips_or_moves_a_time(move, expected):
    assert days("2027-01-12", 2, cron="0 6 * * 1", calendar=US, non_working_day=move) == expected


def test_a_single_time_moves_too():
    assert times("2027-01-01", 3, at="2027-01-18 06:00", calendar=US, non_working_day="next") == ["2027-01-19 11:00"]
    assert times("2027-01-01", 3, at="2027-01-18 06:00", calendar=US) == []


def test_times_that_move_to_one_day_become_one():
    for move in ("next", "previous"):
        assert days("2027-01-15", 3, cron="0 6 * * *", calendar=US, non_working_day=move) == ["01-15", "01-19", "01-20"]


def test_the_nth_working_day_counts_from_either_end():
    assert days("2027-01-01", 2, cron="0 6 * * *", calendar=US, working_day=1) == ["01-04", "02-01"]
    assert days("2027-01-01", 2, cron="0 6 * 1,5 *", calendar=US, working_day="-1") == ["01-29", "05-28"]


def test_own_dates_win_over_weekdays_and_holidays():
    calendar = Calendar(holidays="US", include=["2027-01-16", "2027-01-18"], exclude=["2027-01-19"])
    assert days("2027-01-16", 3, cron="0 6 * * *", calendar=calendar) == ["01-16", "01-18", "01-20"]


@pytest.mark.parametrize("schedule", [{"cron": "* * * * sun"}, {"cron": "* * * * *", "working_day": 30}])
def test_a_schedule_that_its_calendar_never_allows_has_no_times(schedule):
    assert times("2027-01-01", 5, calendar=US, **schedule) == []


@settings(max_examples=60)
@given(
    cron=st.sampled_from(["30 2 * * 0", "0 0,23 1,15 * *", "30 23 * * 6", "*/30 1 * * 5-7", "0 12 L * *"]),
    zone=st.sampled_from([NEW_YORK, "America/Nuuk", "America/Santiago", "Pacific/Kiritimati", "Australia/Lord_Howe"]),
    weekdays=st.frozensets(st.sampled_from(WEEKDAYS), min_size=1),
    move=st.sampled_from(["skip", "next", "previous"]),
    start=st.dates(date(2027, 1, 1), date(2027, 12, 31)),
)
def test_taking_up_from_any_time_gives_the_same_times(cron, zone, weekdays, move, start):
    timing = Timing(cron, None, zone, Workdays(weekdays), move)
    after = utc(f"{start}")
    until = after + timedelta(days=100)
    found = timing.between(after, until, 30)
    for earlier, later in zip([after, *found], found, strict=False):
        assert timing.next(earlier) == later == timing.next(later - timedelta(seconds=1))
    every_day = Timing(cron, None, zone, Workdays(frozenset(WEEKDAYS)), move)
    assert every_day.between(after, until, 30) == Timing(cron, None, zone).between(after, until, 30)


@pytest.mark.parametrize(
    ("schedule", "field", "words"),
    [
        ({}, "cron", "either"),
        ({"cron": "@daily", "at": "2027-01-01"}, "cron", "either"),
        ({"cron": "61 * * * *"}, "cron", "bad minute"),
        ({"cron": "0 0 0 * * *"}, "cron", "five fields"),
        ({"cron": "@reboot"}, "cron", "@daily"),
        ({"cron": "0 0 30 2 *"}, "cron", "day-of-month"),
        ({"cron": "0 0 */31 2 mon#5"}, "cron", "never comes"),
        ({"cron": "0 0 * * 1#2/2"}, "cron", "day-of-week"),
        ({"cron": "0 0 * * ²L"}, "cron", "day-of-week"),
        ({"cron": "0 0 * * " + "1/" * 400 + "1"}, "cron", "day-of-week"),
        ({"at": "01/02/2027"}, "at", "not a date"),
        ({"at": "9999-12-31 23:59"}, "at", "year"),
        ({"cron": "@daily", "time_zone": "Europe/Londn"}, "time_zone", "Europe/London"),
        ({"cron": "@daily", "time_zone": "../etc/passwd"}, "time_zone", "no time zone"),
        ({"cron": "@daily", "mised": "all"}, "mised", "missed"),
        ({"cron": "@daily", "missed": "some"}, "missed", "latest, all, none"),
        ({"cron": "@daily", "working_day": 1}, "calendar", "calendar"),
        ({"cron": "@daily", "working_day": 0, "calendar": US}, "working_day", "1 to 31"),
        ({"cron": "@monthly", "working_day": 2, "calendar": US}, "working_day", "0 6 * * *"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_place(schedule, field, words):
    with pytest.raises(Invalid) as refusal:
        clean_schedule(schedule, "schedules[2]")
    assert refusal.value.field == f"schedules[2].{field}"
    assert words in refusal.value.message


def test_cleaning_is_forgiving_and_final():
    cleaned = clean_schedule({"at": " 2027-07-01 18:00 ", "cron": " ", "time_zone": "europe/london ", "missed": "ALL"})
    assert (cleaned["at"], cleaned["time_zone"], cleaned["missed"]) == (utc("2027-07-01 17:00"), "Europe/London", "all")
    assert clean_schedule(cleaned) == cleaned


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        ({"cron": "0 17 * * 1-5"}, "At 17:00 on Monday through Friday (UTC)"),
        ({"at": "2027-07-01T17:00Z", "time_zone": "Europe/London"}, "Once, on 2027-07-01 at 18:00 (Europe/London)"),
        ({"cron": "@daily", "calendar": US}, "At 00:00 every day (UTC), on working days of US only"),
        (
            {"cron": "0 6 * * *", "calendar": US, "working_day": -1},
            "At 06:00 (UTC), on the month's last working day of US",
        ),
    ],
)
def test_a_schedule_is_said_in_words(schedule, words):
    assert in_words(schedule) == words
