"""Cron expressions and time zones, as Debian's cron reads them."""

from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from core.cron import MAX_LENGTH, NICKNAMES
from core.errors import Invalid

SOME_TIME = datetime(2000, 1, 1, tzinfo=UTC)


def expand(expression: str) -> str:
    """The five fields, also of a nickname."""
    return NICKNAMES.get(expression.lower(), expression)


def clean_cron(text: object, field: str) -> str:
    expression = " ".join(str(text).split())
    if len(expression) > MAX_LENGTH:
        raise Invalid(f"A cron expression has at most {MAX_LENGTH:,} characters.", field)
    if fault := _fault(expand(expression)):
        raise Invalid(f"“{expression[:60]}” {fault}", field)
    return expression


@lru_cache(maxsize=1024)
def _fault(expression: str) -> str:
    if expression.startswith("@"):
        return f"is not a time. Give five fields, or one of {', '.join(NICKNAMES)}."
    if len(expression.split()) != 5:  # cronsim would take a sixth for seconds, and others mean a year by it
        return "needs five fields: minute, hour, day of month, month and day of week."
    try:
        return "" if next(CronSim(expression, SOME_TIME), None) else "names a day that never comes."
    except CronSimError as error:
        return f"has a {str(error).lower()} field."
    except (TypeError, AssertionError):  # cronsim's answer to a step on `L` or `#`
        return "has a step where none can be."


def times(expression: str, zone: str, after: datetime) -> Iterator[datetime]:
    """In UTC, each later than the one before. Begun inside a repeated hour, cronsim alone would give a past time."""
    after = after.astimezone(UTC)
    for local in CronSim(expand(expression), after.astimezone(ZoneInfo(zone))):
        if (time := local.astimezone(UTC)) > after:
            yield time
            after = time


def next_time(expression: str, zone: str, after: datetime) -> datetime | None:
    return _next_after_minute(expression, zone, after.astimezone(UTC).replace(second=0, microsecond=0))


@lru_cache(maxsize=1024)  # many jobs have the same schedule, and are saved or come due together
def _next_after_minute(expression: str, zone: str, minute: datetime) -> datetime | None:
    return next(times(expression, zone, minute), None)


def day_test(expression: str) -> Callable[[date], bool]:
    """Whether the expression has times on a day."""
    parsed = CronSim(expand(expression), SOME_TIME)
    return lambda day: day.month in parsed.months and parsed.match_day(day)


def on_day(expression: str, day: date) -> str:
    """The same times of day, on this day of the year."""
    minute, hour, *_ = expand(expression).split()
    return f"{minute} {hour} {day.day} {day.month} *"
