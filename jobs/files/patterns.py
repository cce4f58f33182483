"""The patterns of `wait_for`, `on_file` and `keep_files`, and the paths that match them."""

import re
import time
from contextlib import suppress
from datetime import date

from core.errors import Invalid
from jobs.dates.placeholders import DATE_PLACEHOLDER, PREVIOUS_DATE, fill_dates, format_of
from runner.notation import name_matcher

MAX_PATTERN = 1000
RUN_ID = "${QC_RUN_ID}"
# What each part of a date looks like in a name. `on_file` reads the date back, so it takes no others.
_DATE_PARTS = {
    "%Y": r"(?:19|2\d)\d\d",
    "%y": r"\d\d",
    "%m": r"\d\d",
    "%d": r"\d\d",
    "%j": r"\d\d\d",
    "%b": r"[A-Za-z]{3}",
}
_DIRECTIVE = re.compile(r"(%.?)")
_SAMPLE_DATE = date(2031, 11, 23)


def check_pattern(pattern: str, field: str, *, reads_date: bool) -> None:
    if not pattern:
        raise Invalid("Give the file's path, such as /data/in/sales_*.csv.", field)
    if len(pattern) > MAX_PATTERN or not pattern.isprintable():
        raise Invalid(f"Give one line of at most {MAX_PATTERN:,} characters.", field)
    if "${" in DATE_PLACEHOLDER.sub("", pattern):
        raise Invalid(
            "A pattern takes * and the business date, such as ${QC_BUSINESS_DATE:%Y%m%d}, but no other variable.", field
        )
    if "**" in pattern:
        raise Invalid("A pattern does not take **. Write one * for each level of directories.", field)
    if pattern.endswith(("/", "\\")):
        raise Invalid("This names a directory. End it with a file's name, or with * for any file.", field)
    if reads_date and (placeholders := list(DATE_PLACEHOLDER.finditer(pattern))):
        if any(found[1] == PREVIOUS_DATE for found in placeholders):
            raise Invalid("The date in a file's name is its run's business date: use ${QC_BUSINESS_DATE}.", field)
        directives = {part for found in placeholders for part in _DIRECTIVE.findall(format_of(found))}
        if directives - _DATE_PARTS.keys() or not _whole_date_format(pattern):
            raise Invalid(
                "The run's date is read from the file's name, so one ${QC_BUSINESS_DATE:…} must hold the year, month"
                f" and day, written with {', '.join(_DATE_PARTS)}.",
                field,
            )


def check_keep_pattern(pattern: str) -> None:
    if "${" in DATE_PLACEHOLDER.sub("-", pattern).replace(RUN_ID, "-"):
        raise Invalid(
            f"“{pattern[:100]}” may use only {RUN_ID}, ${{QC_BUSINESS_DATE}} and"
            " ${QC_PREVIOUS_BUSINESS_DATE}. With a variable, whoever submits could choose which file to read.",
            "keep_files",
        )
    if "**" in pattern:
        raise Invalid("** is not supported. Give a pattern for each depth, as in out/* and out/*/*.", "keep_files")


def fill_keep_pattern(pattern: str, run_id: int, day: date, previous: date) -> str:
    return fill_dates(pattern.strip(), day, previous).replace(RUN_ID, str(run_id))


def _parse(text: str, form: str) -> date:
    return date(*time.strptime(text, form)[:3])


def _whole_date_format(pattern: str) -> str:
    for form in map(format_of, DATE_PLACEHOLDER.finditer(pattern)):
        with suppress(ValueError, re.error):  # the latter if it repeats a part
            if _parse(_SAMPLE_DATE.strftime(form), form) == _SAMPLE_DATE:
                return form
    return ""


def has_date(pattern: str) -> bool:
    return bool(DATE_PLACEHOLDER.search(pattern))


def for_any_date(pattern: str) -> str:
    return re.sub(r"\*+", "*", DATE_PLACEHOLDER.sub(lambda found: _DIRECTIVE.sub("*", format_of(found)), pattern))


def date_in(path: bytes, pattern: str) -> date | None:
    """The date for which the pattern matches the path, if there is one."""
    text, form = _comparable(path_text(path)), _whole_date_format(pattern)
    shape = "".join(_DATE_PARTS.get(part) or re.escape(_comparable(part)) for part in _DIRECTIVE.split(form))
    plain_form = "".join(part if part in _DATE_PARTS else _comparable(part) for part in _DIRECTIVE.split(form))
    # The agent has matched the rest. What comes before the first date's directory may be relative, or begin with ~.
    slashed = pattern.replace("\\", "/")
    tail = slashed[slashed.rfind("/", 0, slashed.index("${")) + 1 :]
    for found in re.finditer(f"(?=({shape}))", text):
        with suppress(ValueError):
            day = _parse(found[1], plain_form)
            wanted = _comparable(fill_dates(tail, day, day))
            if name_matcher(wanted)("/".join(text.split("/")[-1 - wanted.count("/") :])):
                return day
    return None


def _comparable(text: str) -> str:
    """As on Windows."""
    return text.replace("\\", "/").lower()


def path_text(path: bytes) -> str:
    """Bytes that are not UTF-8 become escapes."""
    return path.decode(errors="backslashreplace")


def shown_path(path: bytes) -> str:
    """On one line, with nothing that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in path_text(path))
