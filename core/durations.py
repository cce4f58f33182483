"""Durations as people type and read them."""

import re

from core.errors import Invalid

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
MAX_SECONDS = 3650 * UNITS["d"]
_PART = re.compile(
    r"([0-9]{1,12}(?:\.[0-9]{1,6})?)\s*(d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?|$)\s*"
)


def parse_duration(value: object, field: str = "") -> int:
    """Whole seconds, from a number or from text such as `90s`, `10m` or `1h 30m`."""
    text = str(value).strip().lower()
    parts = _PART.findall(text[:100])
    # "1h30" could mean minutes or seconds.
    if not parts or _PART.sub("", text[:100]) or len(text) > 100 or (len(parts) > 1 and not parts[-1][1]):
        raise Invalid(f"“{text[:40]}” is not a duration. Give seconds, or text such as 90s, 10m or 2h.", field)
    seconds = round(sum(float(number) * UNITS[unit[:1] or "s"] for number, unit in parts), 3)
    if seconds != int(seconds):
        raise Invalid("A duration is a whole number of seconds.", field)
    if seconds > MAX_SECONDS:
        raise Invalid("A duration is at most 10 years.", field)
    return int(seconds)


def format_duration(seconds: float) -> str:
    """The text that `parse_duration` reads back, such as `1h 30m`."""
    left, parts = int(seconds), []
    for unit, size in UNITS.items():
        count, left = divmod(left, size)
        if count:
            parts.append(f"{count}{unit}")
    return " ".join(parts) or "0s"
