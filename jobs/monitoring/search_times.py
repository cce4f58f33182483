"""Turns a piece of a time or a duration, as the screens show it, into conditions on the stored times."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import chain, groupby, islice, product
from operator import attrgetter, mul
from typing import NamedTuple, TypeVar

from django.db.models import Max, Min, Q
from django.db.models.lookups import GreaterThanOrEqual, In, LessThan

from core.durations import UNITS
from core.functions import MinuteOfDay, SecondOfMinute
from jobs.models import Run, Status
from jobs.models.runs import ADDED, ENDED, TOOK
from jobs.monitoring.search_matches import MAX_IDS, Match, among_finished, ids_or_test
from jobs.queries.hints import often, row_by_row
from jobs.queries.spans import TIME_COLUMNS, Span, finished_runs_within
from jobs.scheduling.units import DAY, MINUTE

T = TypeVar("T")

SHAPE = "0000-00-00 00:00:00"
CLOCK = SHAPE.index(" ") + 1  # where the time of day begins
MAX_SPANS = 30_000  # more take longer to look up than testing each run
PROCESSING = Q(status=Status.PROCESSING)


class Period(NamedTuple):
    """A stretch of time in which the zone's offset stays the same."""

    start: datetime
    end: datetime
    offset: timedelta


def durations_like(text: str, now: datetime, since: datetime | None) -> Iterator[Match]:
    """`5m` finds the runs that took, or have taken so far, from 5 minutes to under 6."""
    if re.fullmatch(r"[0-9]{1,4}[dhms]( [0-9]{1,2}[hms])?", text):
        least = sum(int(part[:-1]) * UNITS[part[-1]] for part in text.split())
        most = least + UNITS[text[-1]]
        took = Q(GreaterThanOrEqual(TOOK, least), LessThan(TOOK, most))
        yield from among_finished(took, [ENDED], since)
        earliest, latest = now - timedelta(seconds=most), now - timedelta(seconds=least)
        yield ids_or_test(PROCESSING & Q(started_at__gt=earliest, started_at__lte=latest), Run.objects.all())


def patterns_like(text: str, shape: str) -> list[str]:
    """The text in each place of `shape` where it fits, with a dot for every other character.

    A bare number other than a year is not taken for part of a date or time, or it would match nearly every run.
    """
    if not re.fullmatch(r"[0-9]{4}|(?=.*[0-9])(?=.*[-: ])[-0-9: ]+", text):
        return []
    own_shape = re.sub("[0-9]", "0", text)
    places = [place for place in range(len(shape)) if shape.startswith(own_shape, place)]
    return [("." * place + text).ljust(len(shape), ".") for place in places]


def times_like(text: str, zone: tzinfo, now: datetime, finished: bool) -> Iterator[Match]:
    if not (patterns := patterns_like(text, SHAPE)):
        return
    periods = _periods(zone, now)
    if not (spans := list(islice(chain.from_iterable(_spans(pattern, periods) for pattern in patterns), MAX_SPANS))):
        return
    if len(spans) == MAX_SPANS or len(ids := finished_runs_within(spans, MAX_IDS)) == MAX_IDS:
        yield from (row_by_row(_test(column, patterns, periods)) for column in TIME_COLUMNS)
        return
    yield ids
    if not finished:
        added, started = (often(_test(column, patterns, periods)) for column in ("added_at", "started_at"))
        yield ids_or_test(PROCESSING & (added | started), Run.objects.all())
        yield ids_or_test(ADDED & added, Run.objects.all())


def _periods(zone: tzinfo, now: datetime) -> list[Period]:
    """From before the first run until after the last."""
    ended = Run.objects.filter(finished_at__isnull=False)
    edges = [
        now,
        *Run.objects.order_by("pk").values_list("added_at", flat=True)[:1],
        *Run.objects.order_by("-pk").values_list("added_at", flat=True)[:1],
        *(ended.aggregate(edge=edge("finished_at"))["edge"] or now for edge in (Min, Max)),
    ]

    def offset(at: datetime) -> timedelta:
        return at.astimezone(zone).utcoffset() or timedelta()

    start = day = (min(edges) - 2 * DAY).astimezone(UTC).replace(second=0, microsecond=0)
    last, periods = max(edges) + 2 * DAY, []
    while day < last:
        if offset(day + DAY) != offset(day):
            minutes = [day + timedelta(minutes=minute) for minute in range(24 * 60 + 1)]
            change = minutes[bisect_left(minutes, True, key=lambda at: offset(at) != offset(start))]
            periods.append(Period(start, change, offset(start)))
            start = change
        day += DAY
    return [*periods, Period(start, day, offset(start))]


def _spans(pattern: str, periods: list[Period]) -> Iterator[Span]:
    """The stretches of time that are shown as the pattern says."""
    on_each_day = _parts_of_day(pattern[CLOCK:])
    for period in periods:
        for number in range(period.start.toordinal() - 1, period.end.toordinal() + 2):
            if re.fullmatch(pattern[: CLOCK - 1], date.fromordinal(number).isoformat()):
                midnight = datetime.fromordinal(number).replace(tzinfo=UTC) - period.offset
                spans = ((max(midnight + a, period.start), min(midnight + b, period.end)) for a, b in on_each_day)
                yield from ((start, end) for start, end in spans if start < end)


def _parts_of_day(clock: str) -> list[tuple[timedelta, timedelta]]:
    """From midnight."""
    fitting = [_fitting(clock[:2], 24), _fitting(clock[3:5], 60), _fitting(clock[6:], 60)]
    units = [UNITS["h"], UNITS["m"], UNITS["s"]]
    while len(fitting) > 1 and len(fitting[-1]) == 60:  # any minute, or any second
        del fitting[-1], units[-1]
    starts = (sum(map(mul, numbers, units)) for numbers in product(*fitting))
    parts = _joined((start, start + units[-1]) for start in starts)
    return [(timedelta(seconds=start), timedelta(seconds=end)) for start, end in parts]


def _fitting(digits: str, count: int) -> list[int]:
    return [number for number in range(count) if re.fullmatch(digits, f"{number:02}")]


def _joined(ranges: Iterable[tuple[T, T]]) -> list[tuple[T, T]]:
    """One that begins where the one before it ends becomes part of that."""
    joined: list[tuple[T, T]] = []
    for start, end in ranges:
        joined.append((joined.pop()[0] if joined and joined[-1][1] == start else start, end))
    return joined


def _test(column: str, patterns: list[str], periods: list[Period]) -> Q:
    """The same as `_spans`, for one row at a time."""
    either = Q()
    for pattern in patterns:
        if pattern[:CLOCK].strip("."):
            either |= _within(column, _joined(_spans(pattern, periods)))
        else:
            either |= _on_any_day(column, pattern[CLOCK:], periods)
    return either


def _within(column: str, spans: Sequence[Span]) -> Q:
    return Q(*(Q(**{f"{column}__gte": start, f"{column}__lt": end}) for start, end in spans), _connector=Q.OR)


def _on_any_day(column: str, clock: str, periods: list[Period]) -> Q:
    """Offsets are whole minutes, so only the hours and minutes move."""
    minutes = [60 * hour + minute for hour, minute in product(_fitting(clock[:2], 24), _fitting(clock[3:5], 60))]
    if not (minutes and (seconds := _fitting(clock[6:], 60))):
        return Q()
    at_second = Q(In(SecondOfMinute(column), seconds)) if len(seconds) < 60 else Q()
    shifted = []
    for offset, alike in groupby(sorted(periods, key=attrgetter("offset")), attrgetter("offset")):
        in_utc = [(minute - offset // MINUTE) % (DAY // MINUTE) for minute in minutes]
        during = _within(column, [(period.start, period.end) for period in alike])
        shifted.append(Q(In(MinuteOfDay(column), in_utc)) & during)
    return at_second & Q(*shifted, _connector=Q.OR)
