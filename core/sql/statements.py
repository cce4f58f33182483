"""Running a statement, and preparing its parameters."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from datetime import UTC, datetime
from itertools import islice
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models.expressions import RawSQL

T = TypeVar("T")
CHUNK = 5000  # well within both databases' limits on parameters


def _cursor() -> Any:
    database: Any = connections[DEFAULT_DB_ALIAS]
    cursor = database.cursor()
    if database.vendor == "postgresql":
        # Django's own cursor pastes the parameters in, so that every statement is planned anew.
        cursor.cursor = database.Database.Cursor(database.connection)
    return cursor


def rows(statement: str, params: Sequence[object] = ()) -> list[tuple[Any, ...]]:
    with _cursor() as cursor:
        cursor.execute(statement, params)
        return list(cursor.fetchall())


def execute(statement: str, params: Sequence[object] = ()) -> int:
    with _cursor() as cursor:
        cursor.execute(statement, params)
        return int(cursor.rowcount)


def insert_one(statement: str, params: Sequence[object]) -> int:
    """Returns the new row's id."""
    with _cursor() as cursor:
        if cursor.db.vendor == "sqlite":  # there RETURNING costs a temporary table
            cursor.execute(statement, params)
            return int(cursor.lastrowid)
        cursor.execute(f"{statement} RETURNING id", params)
        return int(cursor.fetchone()[0])


def execute_many(statement: str, params: Sequence[Sequence[object]]) -> int:
    if len(params) == 1:
        return execute(statement, params[0])
    with _cursor() as cursor:
        cursor.executemany(statement, params)
        return int(cursor.rowcount)


def placeholders(values: Sized) -> str:
    """The inside of an `IN (...)` that takes parameters, so that the statement is prepared only once."""
    return ",".join(["%s"] * len(values))


def ids(numbers: Iterable[int]) -> str:
    """The inside of an `IN (...)`. The format takes nothing but integers."""
    return ",".join(f"{number:d}" for number in numbers)


def among(numbers: Iterable[int]) -> RawSQL:
    """For an `__in` lookup of any length. Django would prepare each number, and send it as a parameter."""
    return RawSQL(ids(numbers) or "SELECT 0 WHERE 1 = 0", [])


def time_param(time: datetime) -> object:
    return connection.ops.adapt_datetimefield_value(time)


def aware(time: datetime) -> datetime:
    """SQLite hands times back without their zone."""
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def chunked(items: Iterable[T], size: int = CHUNK) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk
