"""A calendar whose public holidays run out must not pass for one that has none."""

from datetime import UTC, date, datetime, timedelta

import holidays
import pytest

from jobs import tasks
from jobs.alerts.raising import watch_calendars
from jobs.catalog.alerts import save_destination
from jobs.catalog.schedules import save_calendar
from jobs.models import Alert, Calendar
from jobs.scheduling.workdays import advice_on_end
from tests.api.conftest import api  # noqa: F401
from tests.support.clock import Clock

LAST = holidays.country_holidays("LK").end_year
END = datetime(LAST + 1, 1, 1, tzinfo=UTC)


@pytest.fixture
def colombo(world):
    save_destination(world.admin, None, {"name": "admins", "admin_alerts": True})
    save_calendar(world.admin, None, {"name": "London", "holidays": "GB-ENG"})
    return save_calendar(world.admin, None, {"name": "Colombo", "holidays": "LK"})


def test_the_admins_are_told_weekly_until_the_dates_are_added(world, colombo):
    def alerts_at(days):
        watch_calendars(END + timedelta(days=days))
        return Alert.objects.count()

    assert [alerts_at(days) for days in (-61, -59, -58, -51, 20)] == [0, 1, 1, 2, 3]
    assert set(Alert.objects.values_list("subject", flat=True)) == {"The calendar Colombo needs its holidays"}
    save_calendar(world.admin, colombo, {"exclude": [f"{LAST + 1}-02-04"]})
    assert [alerts_at(days) for days in (30, 330)] == [3, 4]


def test_its_page_and_its_record_say_so(world, colombo, request, visit, api):  # noqa: F811
    Clock(world, request, f"{LAST}-12-01 12:00")
    said = f"known only to the end of {LAST}"
    assert said in visit(world.admin).get(f"/calendars/{colombo.pk}/days/").text
    assert said in api.get("calendars/Colombo/")["warnings"][0]
    assert api.get("calendars/London/")["warnings"] == []
    tasks.prune()
    assert said in Alert.objects.get().body


@pytest.mark.filterwarnings("ignore:Requested Holidays")
@pytest.mark.parametrize(
    ("region", "last", "name"), [("IN", 2035, "Diwali"), ("US-CA", 2035, "Diwali"), ("NP", 2032, "Republic Day")]
)
def test_some_holidays_end_before_the_package_says_that_its_list_does(region, last, name):
    calendar, after = Calendar(holidays=region), date(last + 1, 1, 1)
    assert advice_on_end(calendar, date(last, 12, 31)) == ""
    assert name in advice_on_end(calendar, after)
    calendar.exclude = [f"{after.year}-10-20"]
    assert advice_on_end(calendar, after) == ""


@pytest.mark.parametrize("region", ["GB-ENG", "US", "NYSE", "XLON", "XETR", "DE-BY", "JP", "KR", "SG", "AE", "IL"])
def test_a_holiday_that_is_estimated_or_on_a_weekend_has_not_run_out(region):
    assert {advice_on_end(Calendar(holidays=region), date(year, 1, 1)) for year in range(2026, 2045)} == {""}
