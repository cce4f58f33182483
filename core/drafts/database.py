"""A draft: a private SQLite copy of some tables, on which use cases run unchanged and without the lock."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from functools import cache

from django.db import DEFAULT_DB_ALIAS, connection, connections, models, transaction
from django.db.backends.utils import CursorWrapper
from django.db.models import Model

from core import named_queries, sql
from core.drafts.rows import TableChanges, columns_of
from core.row_tables import Row
from core.snapshot import read_snapshot
from core.sqlite.base import DatabaseWrapper

# Without a path, SQLite keeps the database in memory, and past its cache in a temporary file that has no name.
PRIVATE_DATABASE = "file:"
PRAGMAS = (
    "PRAGMA foreign_keys = OFF; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA cache_size = -32000"
)
COPIED_AT_ONCE = 200  # rows; each may hold a megabyte
ALL_ROWS, NO_ROWS = "TRUE", "FALSE"


class Draft:
    """Both mappings give each table the SQL condition of the rows to copy.

    New rows of `copied` tables keep the ids that they get here. `logs` are only added to, by other writers too, so
    their rows get their ids when they are stored, and nothing may point at them.
    """

    def __init__(self, copied: Mapping[type[Model], str], logs: Mapping[type[Model], str]) -> None:
        self.tables, self.logs = {**copied, **logs}, logs
        self.on_commit: list[Callable[[], object]] = []
        self.revision = 0  # of the definitions, when they were copied
        self._database = _private_database()

    def close(self) -> None:
        self._database.close()

    def copy(self) -> None:
        with self._database.cursor() as cursor:
            for statement in _schema(tuple(self.tables)):
                cursor.execute(statement)
        with read_snapshot():
            _, self.revision = named_queries.read_revisions()
            for model, condition in self.tables.items():
                self._copy_rows(model, condition)
                self._track(model)

    def _copy_rows(self, model: type[Model], condition: str) -> None:
        table, columns = model._meta.db_table, _quoted(model)
        read = f"SELECT {', '.join(columns)} FROM {table} WHERE id > %s AND ({condition}) ORDER BY id LIMIT %s"
        write = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({sql.placeholders(columns)})"
        if condition == NO_ROWS:
            return
        kinds = models.DateField | models.TimeField
        times = [index for index, field in enumerate(columns_of(model)) if isinstance(field, kinds)]
        last = -1
        while rows := [list(row) for row in sql.rows(read, [last, COPIED_AT_ONCE])]:
            for row in rows:
                for index in times:
                    row[index] = _as_sqlite_keeps(row[index])
            with self._database.cursor() as cursor:
                cursor.executemany(write, rows)
            last = rows[-1][0]

    def _track(self, model: type[Model]) -> None:
        """Keep the first form of each copied row that changes, and go on from the real table's ids."""
        table, columns = model._meta.db_table, _quoted(model)
        keep = f"""WHEN old.id IN (SELECT id FROM copied_{table}) AND old.id NOT IN (SELECT id FROM before_{table})
            BEGIN INSERT INTO before_{table} VALUES ({", ".join(f"old.{column}" for column in columns)}); END"""
        with self._database.cursor() as cursor:
            cursor.execute(f"CREATE TABLE copied_{table} (id INTEGER PRIMARY KEY)")
            cursor.execute(f"INSERT INTO copied_{table} SELECT id FROM {table}")
            cursor.execute(f"CREATE TABLE before_{table} (id INTEGER PRIMARY KEY, {', '.join(columns[1:])})")
            for event in ("UPDATE", "DELETE"):
                cursor.execute(f"CREATE TRIGGER {event}_{table} AFTER {event} ON {table} {keep}")
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, _last_id(model)])

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Inside, every query of this thread goes to the draft."""
        real = connections[DEFAULT_DB_ALIAS]
        connections[DEFAULT_DB_ALIAS] = self._database
        try:
            with transaction.atomic():
                yield
                self.on_commit += [callback for _, callback, _ in self._database.run_on_commit]
                self._database.run_on_commit = []
        finally:
            connections[DEFAULT_DB_ALIAS] = real

    def changes(self) -> dict[type[Model], TableChanges]:
        return {model: self._changes_of(model) for model in self.tables}

    def _changes_of(self, model: type[Model]) -> TableChanges:
        table = model._meta.db_table
        select = "SELECT " + ", ".join(f"+{column}" for column in _quoted(model))  # with +, values are not converted
        before = self._rows(f"{select} FROM before_{table}")
        after = self._rows(f"{select} FROM {table} WHERE id IN (SELECT id FROM before_{table})")
        added = self._rows(f"{select} FROM {table} WHERE id NOT IN (SELECT id FROM copied_{table}) ORDER BY id")
        return TableChanges(model, before, after, added, keep_ids=model not in self.logs)

    def _rows(self, statement: str) -> list[Row]:
        with self._database.cursor() as cursor:
            return list(cursor.execute(statement).fetchall())


class _PrivateDatabase(DatabaseWrapper):
    def cursor(self) -> CursorWrapper:
        """Without the checks of thread, event loop and health, which cost as much as a short statement."""
        if self.connection is None:
            self.ensure_connection()
        return CursorWrapper(self.create_cursor(), self)


def _private_database() -> DatabaseWrapper:
    own = {"ENGINE": "core.sqlite", "NAME": PRIVATE_DATABASE, "OPTIONS": {"init_command": PRAGMAS}}
    return _PrivateDatabase({**connection.settings_dict, **own, "CONN_HEALTH_CHECKS": False})


@cache
def _schema(tables: Sequence[type[Model]]) -> list[str]:
    database = _private_database()
    try:
        with database.schema_editor(collect_sql=True, atomic=False) as editor:
            for model in tables:
                if not model._meta.auto_created:  # those are made with their owners
                    editor.create_model(model)
        return list(editor.collected_sql)
    finally:
        database.close()


def _quoted(model: type[Model]) -> list[str]:
    return [f'"{field.column}"' for field in columns_of(model)]


def _last_id(model: type[Model]) -> int:
    """Ids of deleted rows are never used again, since history may still hold them."""
    table = model._meta.db_table
    if connection.vendor == "postgresql":
        issued = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))"
    else:
        issued = "SELECT seq FROM sqlite_sequence WHERE name = %s"
    [ids] = sql.rows(f"SELECT ({issued}), (SELECT max(id) FROM {table})", [table])
    return max(int(pk or 0) for pk in ids)


def _as_sqlite_keeps(value: date | time | None) -> str | None:
    if isinstance(value, datetime):
        value = sql.aware(value).astimezone(UTC).replace(tzinfo=None)
    return None if value is None else str(value)
