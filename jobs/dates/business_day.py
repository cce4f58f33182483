"""Which business date a moment belongs to. Nothing here reads the clock or the database."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from jobs.scheduling.units import DAY
from jobs.scheduling.workdays import Workdays

MAX_DAYS_BACK = 400  # a calendar with no working day for this long has none to offer


@dataclass(frozen=True)
class DayRule:
    """A job's `business_day`, with what it leaves open filled in."""

    time_zone: str = "UTC"
    starts: time | None = None  # earlier times belong to the day before
    workdays: Workdays | None = None
    # Of a schedule with times before `starts`. Friday then lasts until that time on Monday.
    schedule_days: Workdays | None = None

    def date_of(self, moment: datetime) -> date:
        return self._nearest_date(self._day_of(moment), -DAY)

    def start_of(self, day: date) -> datetime:
        """And so the end of the date before."""
        return self.start_on(self._nearest_date(day, DAY))

    def start_on(self, day: date) -> datetime:
        return datetime.combine(day, self.starts or time(), ZoneInfo(self.time_zone)).astimezone(UTC)

    def _day_of(self, moment: datetime) -> date:
        day = moment.astimezone(ZoneInfo(self.time_zone)).date()
        # Compared as moments, so that a repeated hour cannot fall back into the day before.
        return day - DAY if self.starts and moment < self.start_on(day) else day

    def _nearest_date(self, day: date, step: timedelta) -> date:
        if not (schedule_days := self.schedule_days):
            return day
        days = (day + count * step for count in range(MAX_DAYS_BACK))
        return next((each for each in days if each in schedule_days or self.is_working_day(each)), day)

    def is_working_day(self, day: date) -> bool:
        return self.workdays is None or day in self.workdays

    def previous(self, day: date) -> date:
        if self.workdays is None:
            return day - DAY
        earlier = (day - back * DAY for back in range(1, MAX_DAYS_BACK))
        return next(filter(self.is_working_day, earlier), day - DAY)

    def time_of_day(self, moment: datetime) -> timedelta:
        """From midnight UTC of its date, as if there were no summer time: it compares alike on every date."""
        local = moment.astimezone(ZoneInfo(self.time_zone))
        standard_offset = (local.utcoffset() or timedelta()) - (local.dst() or timedelta())
        return local.replace(tzinfo=None) - datetime.combine(self._day_of(moment), time()) - standard_offset

    def is_shared_with(self, other: "DayRule") -> bool:
        return self.starts is not None and (self.starts, self.time_zone) == (other.starts, other.time_zone)
