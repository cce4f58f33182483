"""A schedule as people give it, checked and completed."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TypedDict
from zoneinfo import ZoneInfo

from core.editing import check_text
from core.errors import Invalid
from core.rights import suggestion
from core.times import check_time, clean_zone
from jobs.models import Calendar, Schedule
from jobs.scheduling import cron
from jobs.scheduling.units import MINUTE

MOVES, MISSED = Schedule.NonWorkingDay.values, Schedule.Missed.values


class CleanSchedule(TypedDict):
    cron: str
    at: datetime | None
    time_zone: str
    calendar: Calendar | None
    non_working_day: str
    working_day: int | None
    day_after: bool
    missed: str


KEYS = tuple(CleanSchedule.__annotations__)


def check_keys(given: object, keys: Sequence[str], place: str) -> Mapping[str, object]:
    if not isinstance(given, Mapping):
        raise Invalid(f"Give a mapping, with the keys {', '.join(keys)}.", place)
    if unknown := given.keys() - keys:
        key = min(map(str, unknown))
        raise Invalid(f"There is no such key.{suggestion(key, keys)}", f"{place}.{key}".lstrip("."))
    return given


def check_list(given: object, limit: int, field: str) -> Sequence[object]:
    if not isinstance(given, list | tuple | None):
        raise Invalid("Give a list.", field)
    if len(given or ()) > limit:
        raise Invalid(f"Give at most {limit:,}.", field)
    return given or ()


def clean_choice(given: object, choices: Sequence[str], field: str) -> str:
    if (choice := str(given).strip().lower()) not in choices:
        raise Invalid(f"“{choice[:40]}” is not one of {', '.join(choices)}.", field)
    return choice


def clean_schedule(given: object, place: str = "") -> CleanSchedule:
    """From a mapping with some of `KEYS`. Errors name their field within `place`."""
    values = {key: value for key, value in check_keys(given, KEYS, place).items() if not _is_blank(value)}
    check_text(given, place)
    field = {key: f"{place}.{key}".lstrip(".") for key in KEYS}
    if not isinstance(calendar := values.get("calendar"), Calendar | None):
        raise TypeError("calendar takes a Calendar")
    if ("cron" in values) == ("at" in values):
        raise Invalid("A schedule has either a cron expression or a single time (`at`).", field["cron"])
    zone = clean_zone(values.get("time_zone"), field["time_zone"])
    schedule: CleanSchedule = {
        "cron": cron.clean_cron(values["cron"], field["cron"]) if "cron" in values else "",
        "at": clean_moment(values["at"], zone, field["at"]) if "at" in values else None,
        "time_zone": zone,
        "calendar": calendar,
        "non_working_day": clean_choice(values.get("non_working_day", "skip"), MOVES, field["non_working_day"]),
        "working_day": _clean_nth(values["working_day"], field["working_day"]) if "working_day" in values else None,
        "day_after": bool(values.get("day_after")),
        "missed": clean_choice(values.get("missed", "latest"), MISSED, field["missed"]),
    }
    if not calendar and (schedule["working_day"] or schedule["day_after"] or schedule["non_working_day"] != "skip"):
        raise Invalid("Choose the calendar that says which days are working days.", field["calendar"])
    if schedule["working_day"] and cron.expand(schedule["cron"]).split()[2::2] != ["*", "*"]:
        message = "A working day takes the place of the days in a cron expression, so write it like 0 6 * * *."
        raise Invalid(message, field["working_day"])
    if schedule["day_after"] and schedule["at"]:
        raise Invalid("For a single time, give the very day on which it runs.", field["day_after"])
    return schedule


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def clean_moment(given: object, zone: str, field: str) -> datetime:
    """In UTC. Without an offset it is in `zone`, where a time that does not exist is the moment of the change."""
    try:
        moment = datetime.fromisoformat(str(given).strip().upper())
    except ValueError:
        raise Invalid(f"“{str(given)[:40]}” is not a date and time, such as 2027-01-31 18:00.", field) from None
    check_time(moment, field)
    if not moment.tzinfo:
        moment = moment.replace(tzinfo=ZoneInfo(zone))
        while moment != moment.astimezone(UTC).astimezone(moment.tzinfo):
            moment = moment.replace(second=0, microsecond=0) + MINUTE
    return moment.astimezone(UTC)


def _clean_nth(given: object, field: str) -> int:
    try:
        nth = int(str(given))
    except ValueError:
        nth = 0
    if not 1 <= abs(nth) <= 31:
        raise Invalid("Give 1 to 31 to count from the month's start, or -1 to -31 from its end.", field)
    return nth


def clean_time_of_day(given: object, field: str) -> str:
    if not (found := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)?", str(given).strip())):
        raise Invalid("Give a time of day on the 24-hour clock, such as 06:00.", field)
    return f"{found[1]:0>2}:{found[2]}"
