"""When a job is expected: by its own schedules, or by those that it follows. Nothing here reads the database.

A timetable also has times from before its schedules were made, so that an old date knows its time.
"""

import heapq
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from django.utils.functional import cached_property

from jobs.dates.business_day import DayRule
from jobs.scheduling.times import Timing
from jobs.scheduling.units import DAY, INSTANT

# Cron can only be read forward, so the last time is looked for in ever longer stretches.
LOOK_BACK = (timedelta(minutes=2), timedelta(hours=2), DAY, 8 * DAY, 62 * DAY, 400 * DAY, 3000 * DAY)
ACROSS_MIDNIGHT = timedelta(hours=12)
SAMPLE = 8  # times by which to tell how often a schedule is due


class Occurrence(NamedTuple):
    at: datetime
    date: date
    time_of_day: timedelta
    in_force: bool  # False: its schedule was made or changed later, so it was never due


class Timetable(ABC):
    @abstractmethod
    def after(self, moment: datetime) -> Iterator[Occurrence]:
        """In order."""

    @abstractmethod
    def last(self, moment: datetime) -> Occurrence | None:
        """The last at or before the moment."""

    @abstractmethod
    def span(self, day: date) -> tuple[datetime, datetime]:
        """No time of that date lies outside it."""

    @property
    @abstractmethod
    def since(self) -> datetime:
        """No earlier time is in force."""

    @property
    @abstractmethod
    def changed_at(self) -> datetime:
        """When the newest of its schedules was made."""

    @property
    @abstractmethod
    def regular_from(self) -> datetime:
        """As `since`, but after any time that was kept from before an edit."""

    def next(self, moment: datetime) -> Occurrence | None:
        return next(self.after(moment), None)

    def first_on(self, day: date, *, in_force: bool = False) -> Occurrence | None:
        start, end = self.span(day)
        start = max(start, self.since) if in_force else start
        for occurrence in takewhile(lambda each: each.at < end, self.after(start - INSTANT)):
            if occurrence.date == day and (occurrence.in_force or not in_force):
                return occurrence
        return None

    def on(self, day: date) -> Iterator[Occurrence]:
        start, end = self.span(day)
        within = takewhile(lambda each: each.at < end, self.after(start - INSTANT))
        return (each for each in within if each.date == day)

    def only_one_on(self, day: date) -> Occurrence | None:
        times = list(islice(self.on(day), 2))
        return times[0] if len(times) == 1 else None

    def last_up_to(self, day: date) -> Occurrence | None:
        """The last of that date, or else of an earlier one."""
        occurrence = self.last(self.span(day)[1])
        while occurrence and occurrence.date > day:
            occurrence = self.last(occurrence.at - INSTANT)
        return occurrence

    def has_begun(self, now: datetime) -> bool:
        last = self.last(now)
        return last is not None and last.in_force


@lru_cache(maxsize=4096)
def _last_time(timing: Timing, moment: datetime) -> datetime | None:
    for stretch in LOOK_BACK:
        if found := deque(takewhile(lambda due: due <= moment, timing.times(moment - stretch)), maxlen=1):
            return found[0]
    return None


@dataclass(frozen=True)
class OneSchedule(Timetable):
    timing: Timing
    days: DayRule
    made_at: datetime

    @property
    def since(self) -> datetime:
        return self.made_at

    @property
    def changed_at(self) -> datetime:
        return self.made_at

    @property
    def regular_from(self) -> datetime:
        return max([self.made_at, *(self.timing.kept or ())])

    def _occurrence(self, at: datetime) -> Occurrence:
        return Occurrence(at, self.days.date_of(at), self.days.time_of_day(at), at > self.made_at)

    def after(self, moment: datetime) -> Iterator[Occurrence]:
        return map(self._occurrence, self.timing.times(moment))

    def last(self, moment: datetime) -> Occurrence | None:
        at = _last_time(self.timing, moment)
        return self._occurrence(at) if at else None

    def span(self, day: date) -> tuple[datetime, datetime]:
        return self.days.start_of(day), self.days.start_of(day + DAY)


@dataclass(frozen=True)
class _Several(Timetable):
    parts: frozenset[Timetable]

    @cached_property
    def changed_at(self) -> datetime:
        return max(part.changed_at for part in self.parts)

    @cached_property
    def regular_from(self) -> datetime:
        return max([self.since, *(part.regular_from for part in self.parts if part.regular_from > part.since)])

    def span(self, day: date) -> tuple[datetime, datetime]:
        starts, ends = zip(*(part.span(day) for part in self.parts), strict=True)
        return min(starts), max(ends)


@dataclass(frozen=True)
class AnyOf(_Several):
    """Several schedules, or the triggers of several jobs: each time of each counts."""

    @cached_property
    def since(self) -> datetime:
        return min(part.since for part in self.parts)

    def after(self, moment: datetime) -> Iterator[Occurrence]:
        return _distinct(heapq.merge(*(part.after(moment) for part in self.parts)))

    def last(self, moment: datetime) -> Occurrence | None:
        return max(filter(None, (part.last(moment) for part in self.parts)), default=None)


@dataclass(frozen=True)
class AllOf(_Several):
    """A join. It is due as seldom as its rarest part, once every other has had its first time of the date."""

    @cached_property
    def since(self) -> datetime:
        return max(part.since for part in self.parts)

    @cached_property
    def lags(self) -> dict[Timetable, timedelta]:
        return lags_of(self.parts, self.regular_from)

    @cached_property
    def rarest(self) -> Timetable:
        def rarity(part: Timetable) -> tuple[float, datetime]:
            """Between equally rare ones, the join is due with that which comes second."""
            times = [each.at for each in islice(part.after(self.regular_from), SAMPLE)]
            if len(times) < SAMPLE:
                return float("inf"), times[0] if times else self.since
            return float(f"{(times[-1] - times[0]).total_seconds():.1e}"), times[0]

        return max(self.parts, key=rarity)

    def _joined(self, occurrence: Occurrence) -> Occurrence:
        day = occurrence.date + self.lags[self.rarest]
        firsts = (part.first_on(day - self.lags[part]) for part in self.parts if part != self.rarest)
        inputs = [occurrence, *filter(None, firsts)]
        latest = max(inputs)
        return latest._replace(date=max(each.date for each in inputs), in_force=all(each.in_force for each in inputs))

    def after(self, moment: datetime) -> Iterator[Occurrence]:
        earlier = self.rarest.last(moment)  # it may be waiting for the others
        times = self.rarest.after(earlier.at - INSTANT if earlier else moment)
        return _distinct(joined for joined in map(self._joined, times) if joined.at > moment)

    def last(self, moment: datetime) -> Occurrence | None:
        occurrence = self.rarest.last(moment)
        while occurrence and self._joined(occurrence).at > moment:
            occurrence = self.rarest.last_up_to(occurrence.date - DAY)
        return self._joined(occurrence) if occurrence else None


def _distinct(occurrences: Iterable[Occurrence]) -> Iterator[Occurrence]:
    last = None
    for occurrence in occurrences:
        if occurrence.at != last:
            yield occurrence
        last = occurrence.at


def combined(kind: type[AnyOf | AllOf], timetables: Iterable[Timetable | None]) -> Timetable | None:
    """Those that follow no schedule are left out."""
    distinct = set(filter(None, timetables))
    if len(distinct) < 2:
        return next(iter(distinct), None)
    return kind(frozenset().union(*(each.parts if isinstance(each, kind) else {each} for each in distinct)))


def lags_of(timetables: Collection[Timetable], around: datetime) -> dict[Timetable, timedelta]:
    """How far each link's date lies behind its join's: a day for a late evening's that meets an early morning's."""
    first_times, last_times = {}, {}
    for timetable in timetables:
        some = timetable.next(around) or timetable.last(around)
        if some and (first := timetable.first_on(some.date)) and (last := timetable.last_up_to(some.date)):
            first_times[timetable], last_times[timetable] = first.time_of_day, last.time_of_day
    earliest_end = min(last_times.values(), default=timedelta())
    behind = {timetable for timetable, first in first_times.items() if first - earliest_end > ACROSS_MIDNIGHT}
    return {timetable: DAY if timetable in behind else timedelta() for timetable in timetables}
