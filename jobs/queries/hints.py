"""Hints for SQLite's planner, which has no statistics. They change no result. Those for PostgreSQL say so."""

from collections.abc import Collection, Iterable

from django.db import connection
from django.db.models import BooleanField, Case, Count, Max, Min, Model, Q, QuerySet, Subquery, Value, When
from django.db.models.expressions import RawSQL
from django.db.models.lookups import IsNull

from core import sql
from core.functions import PortableFunc
from jobs.models import Run, Status


class _Hinted(PortableFunc):
    template, output_field = "%(expressions)s", BooleanField()

    def __init__(self, condition: Q, hint: str) -> None:
        super().__init__(condition)
        self.sqlite_template = hint


def seldom(condition: Q) -> Q:
    """Few rows meet it, so its index is the one to use."""
    return Q(_Hinted(condition, hint="likelihood(%(expressions)s, 0.0000001)"))


def mostly(condition: Q) -> Q:
    """Nearly all rows meet it, so its index is used only where that gives the order too."""
    return Q(_Hinted(condition, hint="likelihood(%(expressions)s, 0.9)"))


def in_statuses(statuses: Collection[str]) -> Q:
    """Most runs are Completed, and then the index on status is the last to use."""
    condition = Q(status__in=statuses)
    return mostly(condition) if Status.COMPLETED in statuses else condition


def often(condition: Q) -> Q:
    """Many rows meet it, so a page is sooner filled by testing each than by sorting all that an index finds."""
    return Q(_Hinted(condition, hint="CASE WHEN %(expressions)s THEN 1 ELSE 0 END"))


def row_by_row(condition: Q) -> Q:
    """For `IN (subquery)` inside an EXISTS, where PostgreSQL would otherwise join the subquery anew for each row."""
    return Q(Case(When(condition, then=True), default=False))


def looked_up(rows: QuerySet[Model]) -> Q:
    """As `Exists`, but always asked for each outer row. PostgreSQL might instead read all there are into a hash."""
    return Q(IsNull(Subquery(rows.values(found=Value(1))[:1]), False))


class Among(PortableFunc):
    """As `sql.among`, for tens of thousands of ids. PostgreSQL reads an array several times faster than a list."""

    output_field = BooleanField()

    def __init__(self, field: str, ids: Iterable[int]) -> None:
        super().__init__(field)
        listed = sql.ids(ids)
        self.template = f"%(expressions)s = ANY('{{{listed}}}'::bigint[])"
        self.sqlite_template = f"%(expressions)s IN ({listed})"


class Unindexed(PortableFunc):
    """A value to sort by, where PostgreSQL would walk its index through all of history to reach a few rows."""

    template, sqlite_template = "COALESCE(%(expressions)s)", "%(expressions)s"


def as_table(ids: Iterable[int]) -> RawSQL:
    """As `sql.among`, for thousands of ids of which few match. PostgreSQL would plan for each id of a list."""
    if connection.vendor == "sqlite":
        return sql.among(ids)
    return RawSQL(f"SELECT unnest('{{{sql.ids(ids)}}}'::bigint[])", [])


def in_stored_order(condition: Q) -> QuerySet[Run]:
    """For very many runs that an index finds. PostgreSQL reads them so by itself, and this would mislead it."""
    runs = Run.objects.filter(condition)
    if connection.vendor != "sqlite":
        return runs
    first, last, count = runs.aggregate(first=Min("pk"), last=Max("pk"), count=Count("pk")).values()
    if count and last - first < 2 * count:  # reading the others between them costs less than sorting the ids
        return Run.objects.filter(often(condition), pk__range=(first, last))
    return Run.objects.filter(pk__in=runs.values("pk"))
