"""Turns the time fields of a crontab line into a schedule's cron expression with the same meaning."""

import re
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError

from core.cron import MAX_LENGTH, NICKNAMES


class NotCarried(Exception):
    """Why a line cannot become a job."""


@dataclass(frozen=True)
class Field:
    label: str
    low: int
    high: int
    names: tuple[str, ...] = ()

    def number(self, text: str) -> int:
        if text in self.names:
            return self.low + self.names.index(text)
        if text.isdigit() and self.low <= int(text) <= self.high:
            return int(text)
        names = f", or {self.names[0]} to {self.names[-1]}" if self.names else ""
        raise NotCarried(f"The {self.label} is {self.low} to {self.high}{names}, not “{text}”.")


MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAY = Field("day of the week", 0, 7, ("sun", "mon", "tue", "wed", "thu", "fri", "sat"))
FIELDS = (
    Field("minute", 0, 59),
    Field("hour", 0, 23),
    Field("day of the month", 1, 31),
    Field("month", 1, 12, MONTHS),
    WEEKDAY,
)

# Only what cron reads. The console also knows L, 5#2 and 5/10, but under cron those never meant what they do here.
STEP = r"(?P<step>/0*[1-9][0-9]*)?"
EVERY = re.compile(rf"\*{STEP}")
RANGE = re.compile(rf"(?P<first>[0-9a-z]+)(?:-(?P<last>[0-9a-z]+){STEP})?")
RANDOM = re.compile(r"(?P<first>[0-9a-z]*)~(?P<last>[0-9a-z]*)")


def expand_shorthand(word: str) -> str:
    if word.lower() == "@reboot":
        raise NotCarried("@reboot is not a time. Start this command from a systemd unit instead.")
    if word.lower() not in NICKNAMES:
        raise NotCarried(f"{word} is none of {', '.join(NICKNAMES)}.")
    return NICKNAMES[word.lower()]


def cron_expression(words: list[str], command: str) -> tuple[str, list[str]]:
    """The expression, and remarks on what had to change. `command` decides a random time, the same on each import."""
    if len(" ".join(words)) > MAX_LENGTH:
        raise NotCarried(f"The time fields are longer than {MAX_LENGTH} characters.")
    remarks: list[str] = []
    expression = " ".join(
        ",".join(_term(field, term, command, remarks) for term in word.lower().split(","))
        for field, word in zip(FIELDS, words, strict=True)
    )
    try:
        CronSim(expression, datetime.now(UTC))
    except CronSimError:
        raise NotCarried("None of these months has such a day, so cron never ran this.") from None
    return expression, remarks


def _term(field: Field, term: str, command: str, remarks: list[str]) -> str:
    if EVERY.fullmatch(term):
        return term
    found = RANGE.fullmatch(term) or RANDOM.fullmatch(term)
    if not found:
        raise NotCarried(f"“{term}” is not a {field.label}, a range such as 1-5, or a step such as */2 or 1-5/2.")
    random = found.re is RANDOM
    first = field.number(found["first"]) if found["first"] else field.low
    last = field.number(found["last"]) if found["last"] else field.high if random else first
    if first > last == 0 and field is WEEKDAY and not random and not found["step"]:
        remarks.append(f"{term} became {first}-7, as cronie reads it. Check it: older crons skip such a range.")
        return f"{first}-7"
    if first > last:
        raise NotCarried(f"The range {term} runs backwards, so cron never matched it. Write it as two ranges.")
    if random:
        chosen = first + zlib.crc32(f"{field.label} {command}".encode(errors="replace")) % (last - first + 1)
        remarks.append(f"The random {field.label} {term} is now always {chosen}.")
        return str(chosen)
    return term
