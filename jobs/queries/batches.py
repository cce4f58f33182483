"""What moving a batch on reads and writes, in every pass in which one of its runs ends."""

import json
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from django.db import connection

from core import sql
from jobs.models import STEP_FAILURES, UNFINISHED, Batch, Step
from jobs.queries.success import has_succeeded

_STEP_FIELDS = [field.attname for field in Step._meta.concrete_fields]
_CHANGING = ("state", "open_links", "open_triggers", "open_runs", "instruction", "note")
_STEPS = f"SELECT {', '.join(_STEP_FIELDS)} FROM jobs_step WHERE batch_id = %s"
_CURRENT_RUNS = """SELECT id, job_id, status, treated_at, finished_at, triggered_by,
CASE WHEN triggered_by IS NOT NULL THEN inputs END
FROM jobs_run WHERE batch_id = %s AND NOT replaced"""


class StepRun(NamedTuple):
    id: int
    job_id: int
    status: str
    succeeded: bool
    ended_at: datetime | None
    triggered_by: int | None
    trigger_run: int | None

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED


def _rows_of_jobs(of_batch: str, batch_id: int, job_ids: Collection[int]) -> list[tuple[Any, ...]]:
    """Those of the statement's rows that belong to these jobs."""
    if connection.vendor == "sqlite":
        return sql.rows(f"{of_batch} AND job_id IN ({sql.placeholders(job_ids)})", [batch_id, *job_ids])
    # PostgreSQL's statistics do not know a new batch, so for an IN it reads all of it. OFFSET keeps the look-ups apart.
    each = f"SELECT found.* FROM unnest(%s::bigint[]) wanted, LATERAL ({of_batch} AND job_id = wanted OFFSET 0) found"
    return sql.rows(each, [f"{{{sql.ids(set(job_ids))}}}", batch_id])


def steps(batch_id: int, job_ids: Collection[int]) -> Iterator[Step]:
    for row in _rows_of_jobs(_STEPS, batch_id, job_ids):
        yield sql.instance(Step, _STEP_FIELDS, row)


def save_steps(changed: Iterable[Step]) -> None:
    sql.update_rows(Step, _CHANGING, list(map(attrgetter("pk", *_CHANGING), changed)))


def has_open_step(batch_id: int) -> bool:
    return bool(sql.rows("SELECT 1 FROM jobs_step WHERE batch_id = %s AND state = 'open' LIMIT 1", [batch_id]))


def has_failed_step(batch_id: int) -> bool:
    failed = f"batch_id = %s AND state IN ({sql.placeholders(STEP_FAILURES)})"
    return bool(sql.rows(f"SELECT 1 FROM jobs_step WHERE {failed} LIMIT 1", [batch_id, *STEP_FAILURES]))


def save_status(batch: Batch) -> None:
    values = [str(batch.status), batch.finished_at and sql.time_param(batch.finished_at), batch.pk]
    sql.execute("UPDATE jobs_batch SET status = %s, finished_at = %s WHERE id = %s", values)


def current_runs(batch_id: int, job_ids: Iterable[int]) -> Iterator[StepRun]:
    """The runs of these steps that no retry or rerun has replaced."""
    for chunk in sql.chunked(job_ids):
        rows = _rows_of_jobs(_CURRENT_RUNS, batch_id, chunk)
        for pk, job_id, status, treated_at, finished_at, triggered_by, inputs in sorted(rows):
            ended_at = treated_at or finished_at
            succeeded = has_succeeded(status, treated_at)
            trigger_run = json.loads(inputs)[0] if inputs else None
            yield StepRun(pk, job_id, status, succeeded, ended_at and sql.aware(ended_at), triggered_by, trigger_run)
