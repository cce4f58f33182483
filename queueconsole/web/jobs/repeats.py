"""The plain ways to say when a schedule repeats, and the cron expression that each stands for."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from core.errors import Invalid

REPEATS = {
    "minutes": "Every few minutes",
    "hours": "Every hour, or every few hours",
    "daily": "Every day",
    "weekly": "On days of the week",
    "monthly": "On a day of the month",
    "working": "On a working day of the month",
    "once": "Once",
    "cron": "By a cron expression",
}
# Only these divide an hour and a day evenly. Cron's */7 would leave a short step at the end of each.
MINUTES = ("1", "2", "3", "5", "10", "15", "20", "30")
HOURS = ("1", "2", "3", "4", "6", "8", "12")
WEEKDAYS = {"1": "Mon", "2": "Tue", "3": "Wed", "4": "Thu", "5": "Fri", "6": "Sat", "0": "Sun"}
DAYS = {**{str(day): str(day) for day in range(1, 32)}, "L": "The last"}
_TIME = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)?")


def _step(every: str) -> str:
    return "*" if every == "1" else f"*/{every}"


def _ranges(days: Sequence[str]) -> str:
    numbered = enumerate(sorted(set(map(int, days))))
    runs = [[str(day) for _, day in run] for _, run in groupby(numbered, lambda pair: pair[1] - pair[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ",".join(run) for run in runs)


def to_cron(typed: Mapping[str, Any]) -> str:
    """`typed` holds the schedule form's fields."""
    repeat = typed["repeat"]
    if repeat == "minutes":
        return f"{_step(typed['minutes'] or '1')} * * * *"
    if repeat == "hours":
        if not re.fullmatch("[0-5]?[0-9]", typed["minute"]):
            raise Invalid("Give a minute from 0 to 59.", "minute")
        return f"{int(typed['minute'])} {_step(typed['hours'] or '1')} * * *"
    if not (time := _TIME.fullmatch(typed["time"])):
        raise Invalid("Give a time of day, such as 17:00.", "time")
    if repeat == "weekly" and not typed["weekdays"]:
        raise Invalid("Choose at least one day.", "weekdays")
    day = (typed["day"] or "1") if repeat == "monthly" else "*"
    weekdays = _ranges(typed["weekdays"]) if repeat == "weekly" else "*"
    return f"{int(time[2])} {int(time[1])} {day} * {weekdays}"


def from_cron(expression: str, working_day: int | None = None) -> Mapping[str, object]:
    """The plain form that gives exactly this expression back, or else the expression itself."""
    minute, hour, day, _, weekday = [*expression.split(), "", "", "", ""][:5]
    spans = re.findall("([0-6])(?:-([0-6]))?", weekday)
    time = f"{hour:0>2}:{minute:0>2}"
    weekdays = [str(number) for first, last in spans for number in range(int(first), int(last or first) + 1)]
    candidates: list[Mapping[str, object]] = [
        *({"repeat": "minutes", "minutes": every} for every in MINUTES),
        *({"repeat": "hours", "hours": every, "minute": minute} for every in HOURS),
        {"repeat": "daily", "time": time},
        {"repeat": "weekly", "time": time, "weekdays": weekdays},
    ]
    if day in DAYS:
        candidates.append({"repeat": "monthly", "time": time, "day": day})
    for candidate in [{"repeat": "working", "time": time}] if working_day else candidates:
        try:
            if to_cron(candidate) == expression:
                return candidate
        except Invalid:
            continue
    return {"repeat": "cron"}
