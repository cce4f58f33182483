"""Statements that insert or update many rows at once.

A statement for each row is several times slower, and after each the lock's holder must wait for the GIL again.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Field
from msgspec.json import encode

Row = Sequence[Any]
Columns = Sequence["Field[Any, Any]"]
ROWS_AT_ONCE = 2000
SQLITE_PARAMETERS = 30_000  # its limit is 32,766
MAX_DOCUMENT_BYTES = 32 * 1024 * 1024  # PostgreSQL's limit is 256 MiB


class Statement(NamedTuple):
    text: str
    params: Sequence[object] = ()


def inserts(table: str, columns: Columns, rows: Sequence[Row]) -> Iterator[Statement]:
    names = ", ".join(f'"{field.column}"' for field in columns)
    for source, params in _as_tables(columns, rows):
        yield Statement(f"INSERT INTO {table} ({names}) {source}", params)


def updates(table: str, columns: Columns, rows: Sequence[Row], condition: str = "TRUE") -> Iterator[Statement]:
    """The first column is the id."""
    assigned = ", ".join(f'"{field.column}" = given.column{n}' for n, field in enumerate(columns[1:], 2))
    where = f"id = given.column1 AND {condition}"
    for source, params in _as_tables(columns, rows):
        yield Statement(f"UPDATE {table} SET {assigned} FROM ({source}) AS given WHERE {where}", params)


def _as_tables(columns: Columns, rows: Sequence[Row]) -> Iterator[Statement]:
    """Queries that give these rows in order, with the columns `column1`, `column2` and so on.

    Values are as Django prepares them for the database, or as SQLite keeps them. One that all rows share is sent once.
    """
    if not rows:
        return
    by_column = list(zip(*rows, strict=True))
    shared = {n: values[0] for n, values in enumerate(by_column) if n and values.count(values[0]) == len(rows)}
    varying = [n for n in range(len(columns)) if n not in shared]
    rest = list(zip(*(by_column[n] for n in varying), strict=True))
    size = min(ROWS_AT_ONCE, SQLITE_PARAMETERS // len(varying))
    as_table = _sqlite_table if connection.vendor == "sqlite" else _postgresql_table
    for start in range(0, len(rest), size):
        yield from as_table(columns, shared, varying, rest[start : start + size])


def _sqlite_table(
    columns: Columns, shared: dict[int, object], varying: list[int], rows: Sequence[Row]
) -> Iterator[Statement]:
    sources = ("%s" if n in shared else f"listed.column{varying.index(n) + 1}" for n in range(len(columns)))
    selected = ", ".join(f"{source} AS column{n}" for n, source in enumerate(sources, 1))
    values = ",".join([f"({','.join(['%s'] * len(varying))})"] * len(rows))
    yield Statement(f"SELECT {selected} FROM (VALUES {values}) AS listed", [*shared.values(), *chain(*rows)])


def _postgresql_table(
    columns: Columns, shared: dict[int, object], varying: list[int], rows: Sequence[Row]
) -> Iterator[Statement]:
    """It reads every type from text, and one document spares the driver each single value."""
    document = _document(rows)
    if len(document) > MAX_DOCUMENT_BYTES and (half := len(rows) // 2):
        for part in (rows[:half], rows[half:]):
            yield from _postgresql_table(columns, shared, varying, part)
        return
    selected = []
    for n, field in enumerate(columns):
        kind = field.db_type(connection)
        source = f"(SELECT (%s::jsonb->>0)::{kind})" if n in shared else f"(r->>{varying.index(n)})::{kind}"
        selected.append(f"{source} AS column{n + 1}")
    params = [*(_document([[value]])[1:-1] for value in shared.values()), document]
    yield Statement(f"SELECT {', '.join(selected)} FROM jsonb_array_elements(%s::jsonb) AS r", params)


def _document(rows: Sequence[Row]) -> str:
    texts = [[rf"\x{value.hex()}" if isinstance(value, bytes) else value for value in row] for row in rows]
    return encode(texts, enc_hook=_unwrapped).decode()


def _unwrapped(value: Any) -> str:
    """Django hands the driver JSON and bytes in wrappers, and numbers and text in subclasses."""
    if isinstance(value, int | str):
        return "".join(str(value))  # `str` alone may return the subclass
    if isinstance(value.obj, bytes | memoryview):
        return rf"\x{value.obj.hex()}"
    return (value.dumps or json.dumps)(value.obj)
