"""When a schedule is due. Nothing here reads the clock or the database."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice, takewhile
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from jobs.models import Schedule
from jobs.scheduling import cron
from jobs.scheduling.cleaning import CleanSchedule
from jobs.scheduling.units import DAY, INSTANT
from jobs.scheduling.workdays import Workdays, nth_working_day

MAX_MOVE = 366 * DAY  # how far back to look for a time that moves to the next working day
MAX_GAP = 12 * 366 * DAY  # a schedule whose calendar gives it no time for this long has ended


class KeptTime(NamedTuple):
    """A time from before an edit, which takes the place of the only other time of its date."""

    at: datetime
    instead_of: datetime

    @classmethod
    def of(cls, at: datetime | None, instead_of: datetime | None) -> Self | None:
        return cls(at, instead_of) if at and instead_of else None


@dataclass(frozen=True)
class Timing:
    """All of a schedule that decides its times."""

    cron: str = ""
    at: datetime | None = None
    time_zone: str = "UTC"
    workdays: Workdays | None = None
    non_working_day: str = Schedule.NonWorkingDay.SKIP
    working_day: int | None = None
    day_after: bool = False
    kept: KeptTime | None = None

    @classmethod
    def of(cls, schedule: CleanSchedule) -> Self:
        days = Workdays.of(schedule["calendar"]) if schedule["calendar"] else None
        when = schedule["cron"], schedule["at"], schedule["time_zone"]
        return cls(*when, days, schedule["non_working_day"], schedule["working_day"], schedule["day_after"])

    @property
    def lag(self) -> timedelta:
        """From a day that the cron expression and the calendar name, to the day of its times."""
        return DAY if self.day_after else timedelta()

    def times(self, after: datetime) -> Iterator[datetime]:
        """Every due time later than `after`, in order and in UTC."""
        if not (kept := self.kept) or after >= max(kept):
            return self._regular_times(after)
        regular = self._regular_times(min(after, kept.instead_of - INSTANT))
        return (due for due in (kept.at if due == kept.instead_of else due for due in regular) if due > after)

    def _regular_times(self, after: datetime) -> Iterator[datetime]:
        if self.workdays:
            return self._by_calendar(self.workdays, after)
        if self.at:
            return iter([self.at] if self.at > after else [])
        return cron.times(self.cron, self.time_zone, after)

    def next(self, after: datetime) -> datetime | None:
        if self.workdays or self.at or (self.kept and after < max(self.kept)):
            return next(self.times(after), None)
        return cron.next_time(self.cron, self.time_zone, after)

    def is_due_at(self, moment: datetime) -> bool:
        return self.next(moment - INSTANT) == moment

    def between(self, after: datetime, until: datetime, limit: int) -> list[datetime]:
        return list(islice(takewhile(lambda due: due <= until, self.times(after)), limit))

    def times_of_day(self, day: date) -> Iterator[datetime]:
        """The times that it would have on this day, if that were one of its days."""
        return self._times_on(day, datetime.combine(day - DAY, time(), UTC))

    def _by_calendar(self, workdays: Workdays, after: datetime) -> Iterator[datetime]:
        # From the day before, as a clock change can push a late time past midnight.
        first = self._local(max(after, self.at - MAX_MOVE) if self.at else after).date() - DAY
        for day in self._days(workdays, first - self.lag):
            for due in self._times_on(day + self.lag, after):
                yield due
                after = due
            if self.at:
                return

    def _days(self, workdays: Workdays, first: date) -> Iterator[date]:
        """The days with due times. Several that move to one working day become one."""
        named = self._day_test(workdays)
        day, pending, last_working = first, False, None
        if self.non_working_day == Schedule.NonWorkingDay.NEXT:
            while day - DAY not in workdays and first - day < MAX_MOVE:
                day -= DAY
        give_up = first + MAX_GAP
        while day < give_up:
            found = None
            if self.non_working_day == Schedule.NonWorkingDay.PREVIOUS:
                last_working = day if day in workdays else last_working
                if named(day):
                    found, last_working = last_working, None
            else:
                pending = named(day) or (pending and self.non_working_day == Schedule.NonWorkingDay.NEXT)
                if pending and day in workdays:
                    found, pending = day, False
            if found:
                yield found
                give_up = day + MAX_GAP
            day += DAY

    def _day_test(self, workdays: Workdays) -> Callable[[date], bool]:
        if self.at:
            only = self._local(self.at).date()
            return lambda day: day == only
        in_cron, nth = cron.day_test(self.cron), self.working_day
        if nth:
            return lambda day: in_cron(day) and day == nth_working_day(workdays, day.year, day.month, nth)
        return in_cron

    def _times_on(self, day: date, after: datetime) -> Iterator[datetime]:
        if self.at:
            moved = datetime.combine(day, self._local(self.at).timetz()).astimezone(UTC)
            return iter([moved] if moved > after else [])
        midnight = datetime.combine(day, time(), UTC)  # within a day of the local one
        times = cron.times(cron.on_day(self.cron, day), self.time_zone, max(after, midnight - DAY))
        return takewhile(lambda due: due < midnight + 2 * DAY, times)

    def _local(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self.time_zone))
