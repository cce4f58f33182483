"""What commands print. Text that came from users or a server is made harmless to the terminal here."""

import json
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import TypeVar

import click

T = TypeVar("T")


def printable(text: object) -> str:
    """One line, with control characters spelled out, so that it cannot move the cursor or forge another line."""
    line = str(text)
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


class Failure(click.ClickException):
    """Ends the command with these lines on stderr."""

    def __init__(self, *lines: str) -> None:
        super().__init__("\n".join(map(printable, lines)))


def note(line: str) -> None:
    """Says something on stderr, where it stays out of a script's way."""
    click.echo(printable(line), err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = [list(headings), *(["" if cell is None else printable(cell) for cell in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip_longest(*table, fillvalue="")]
    padded = ([cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=False)] for row in table)
    click.echo("\n".join("  ".join(row).rstrip() for row in padded))


def print_records(
    records: Sequence[T], as_json: bool, headings: Sequence[str], row: Callable[[T], Sequence[object]]
) -> None:
    if as_json:
        print_json(records)
    else:
        print_table(headings, map(row, records))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text if not unicodedata.combining(c))


def local_time(moment: str | None) -> str:
    if not moment:
        return ""
    try:
        return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S}"
    except (OverflowError, ValueError, OSError):  # past what this machine's zone can express
        return moment


def print_line(line: str) -> None:
    click.echo(printable(line))


def print_file(text: str) -> None:
    """As UTF-8 whatever the locale, because it will be read back as that."""
    click.echo(text.encode(), nl=False)
