"""The newest runs of many jobs at once, at a cost that does not grow with history."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db import connection

from core import sql
from jobs.models import UNFINISHED, Status

# Both walk the index `run_job` backwards. Given plain equality, PostgreSQL may walk all runs by id instead.
_NEWEST = {
    "sqlite": """CROSS JOIN jobs_run r ON r.id IN (
        SELECT id FROM jobs_run WHERE job_id = j.id AND status = s.column1 {bound} ORDER BY id DESC LIMIT {count:d})""",
    "postgresql": """CROSS JOIN LATERAL (
        SELECT * FROM jobs_run WHERE job_id = ANY(ARRAY[j.id]) AND status = s.column1 {bound}
        ORDER BY job_id DESC, status DESC, id DESC LIMIT {count:d}) r""",
}


def newest(
    job_ids: Iterable[int], statuses: Iterable[str], count: int, *columns: str, up_to_id: int | None = None
) -> Iterator[tuple[Any, ...]]:
    """(job id, *columns) of each job's newest `count` runs in each status. Times need `sql.aware`."""
    wanted = [str(status) for status in statuses]
    selected = ", ".join(f"r.{column}" for column in columns)
    bound = "" if up_to_id is None else f"AND id <= {up_to_id:d}"
    join = _NEWEST[connection.vendor].format(count=count, bound=bound)
    tables = f"jobs_job j CROSS JOIN (VALUES {', '.join(['(%s)'] * len(wanted))}) s {join}"
    for chunk in sql.chunked(set(job_ids)):
        yield from sql.rows(f"SELECT j.id, {selected} FROM {tables} WHERE j.id IN ({sql.ids(chunk)})", wanted)


def newest_finished_id() -> int:
    """0 if there is none. A query that goes back from here does not have to step over the backlog first."""
    final = [status for status in Status.values if status not in UNFINISHED]
    # A range, since for plain equality PostgreSQL may walk all runs by id.
    last = "SELECT id FROM jobs_run WHERE status BETWEEN s.column1 AND s.column1 ORDER BY status DESC, id DESC LIMIT 1"
    [(pk,)] = sql.rows(f"SELECT MAX(({last})) FROM (VALUES {', '.join(['(%s)'] * len(final))}) s", final)
    return pk or 0
