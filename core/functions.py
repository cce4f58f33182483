"""Database functions that SQLite and PostgreSQL spell differently."""

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import FloatField, Func, IntegerField
from django.db.models.expressions import Combinable
from django.db.models.sql.compiler import SQLCompiler


class PortableFunc(Func):
    """`template` and `arg_joiner` are for PostgreSQL."""

    sqlite_template: str
    sqlite_joiner = ", "

    def as_sqlite(
        self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, **context: object
    ) -> tuple[str, tuple[str | int, ...]]:
        text, params = self.as_sql(compiler, connection, template=self.sqlite_template, arg_joiner=self.sqlite_joiner)
        return text, tuple(params)


class SecondsBetween(PortableFunc):
    """Django's own subtraction of times calls Python for each row on SQLite."""

    output_field = FloatField()
    template, arg_joiner = "EXTRACT(EPOCH FROM %(expressions)s)::float", " - "
    sqlite_template, sqlite_joiner = "ROUND((julianday(%(expressions)s)) * 86400, 3)", ") - julianday("

    def __init__(self, start: Combinable | str, end: Combinable | str) -> None:
        super().__init__(end, start)


class Floor(PortableFunc):
    """Of a number that is not negative. Django's calls Python for each row on SQLite builds without the function."""

    output_field = IntegerField()
    template, sqlite_template = "FLOOR(%(expressions)s)::integer", "CAST(%(expressions)s AS INTEGER)"


class MinuteOfDay(PortableFunc):
    """Of a column of times, in UTC. Django's `Extract` calls Python for each row on SQLite."""

    output_field = IntegerField()
    template = "MOD(FLOOR(date_part('epoch', %(expressions)s))::bigint / 60, 1440)"
    sqlite_template = "(60 * SUBSTR(%(expressions)s, 12, 2) + SUBSTR(%(expressions)s, 15, 2))"


class SecondOfMinute(PortableFunc):
    output_field = IntegerField()
    template = "MOD(FLOOR(date_part('epoch', %(expressions)s))::bigint, 60)"
    sqlite_template = "CAST(SUBSTR(%(expressions)s, 18, 2) AS INTEGER)"
