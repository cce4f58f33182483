"""What the tick writes about many schedules at once."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache

from core import sql
from jobs.models import Schedule, Skip


def settle(rows: Iterable[tuple[datetime, datetime | None, int]]) -> None:
    """Write (settled_at, next_at, id) for each schedule. The caller holds the lock."""
    as_param = cache(sql.time_param)
    values = [(pk, as_param(settled), due and as_param(due)) for settled, due, pk in rows]
    sql.update_rows(Schedule, ["settled_at", "next_at"], values)


def update_skips(skips: Iterable[Skip]) -> None:
    values = [(skip.pk, sql.time_param(skip.first_at), sql.time_param(skip.last_at), skip.count) for skip in skips]
    sql.update_rows(Skip, ["first_at", "last_at", "count"], values)
