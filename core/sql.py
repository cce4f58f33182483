"""Plain SQL for the few statements where building a queryset would cost more than running it."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any, TypeVar

from django.db import connection

T = TypeVar("T")
BATCH = 5000  # well within both databases' limits on parameters


def rows(statement: str, params: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return list(cursor.fetchall())


def execute(statement: str, params: Sequence[Any] = ()) -> int:
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return int(cursor.rowcount)


def execute_many(statement: str, params: Sequence[Sequence[Any]]) -> int:
    with connection.cursor() as cursor:
        cursor.executemany(statement, params)
        return int(cursor.rowcount)


def ids(numbers: Iterable[int]) -> str:
    """The inside of an `IN (...)`. The format takes nothing but integers."""
    return ",".join(f"{number:d}" for number in numbers)


def stored(time: datetime) -> Any:
    return connection.ops.adapt_datetimefield_value(time)


def aware(time: datetime) -> datetime:
    """SQLite hands times back without their zone."""
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def batches(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
