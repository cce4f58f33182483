"""The only module that writes a run's status. Each update names the status that it expects, so a late one is a no-op.

Added ──► Processing ──► Completed, Failed, JobTimeout, Cancelled
  │ ▲──────────┘ (it never reached its agent)
  └─► WaitTimeout, Deleted, Failed
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from core import sql
from core.lock import writing
from jobs.models import Run, Status


class Assignment(NamedTuple):
    run_id: int
    agent_id: int
    agent_name: str
    journal: str
    engine: int


class Ending(NamedTuple):
    run_id: int
    status: Status
    at: datetime
    reason: str = ""
    exit_code: int | None = None
    cpu_seconds: float | None = None
    peak_memory_bytes: int | None = None


_STARTED = ("status", "started_at", "agent_id", "agent_name", "journal", "engine")
_ENDED = ("status", "finished_at", "reason", "exit_code", "cpu_seconds", "peak_memory_bytes")


def start(assignments: Sequence[Assignment], now: datetime) -> None:
    status, at = Status.PROCESSING.value, sql.time_param(now)
    changes = [(run_id, status, at, *where) for run_id, *where in assignments]
    if sql.update_rows(Run, _STARTED, changes, "status = 'Added'") != len(assignments):
        raise RuntimeError("A run left Added without the dispatch lock.")


def end(expected: Status, endings: Sequence[Ending]) -> None:
    """The caller holds the lock, and follows the runs up (`jobs.runs.follow_ups`)."""
    changes = [(run_id, status.value, sql.time_param(at), *result) for run_id, status, at, *result in endings]
    sql.update_rows(Run, _ENDED, changes, f"status = '{expected.value}'")


def end_added(run_ids: Collection[int], status: Status, at: datetime, reason: str) -> None:
    """As `end`, for many Added runs that end the same way."""
    for chunk in sql.chunked(run_ids):
        # CASE hides the condition from the planner, which then uses only the primary key.
        where = f"id IN ({sql.ids(chunk)}) AND CASE WHEN status = 'Added' THEN TRUE END"
        values = [status.value, sql.time_param(at), reason]
        sql.execute(f"UPDATE jobs_run SET status = %s, finished_at = %s, reason = %s WHERE {where}", values)


@writing(runs_only=True)
def requeue(run_ids: Collection[int]) -> None:
    runs = Run.objects.filter(pk__in=run_ids, status=Status.PROCESSING)
    runs.filter(Q(job__held=True) | Q(job__folder_held=True)).update(job_held=True)
    runs.update(status=Status.ADDED, started_at=None, agent=None, agent_name="", journal="", engine=None)


def fail_after_end(run: Run, reason: str) -> None:
    """Turn a result into Failed, in the transaction that wrote it, when what must follow from it cannot be made."""
    Run.objects.filter(pk=run.pk, status=run.status).update(status=Status.FAILED, reason=reason)
    run.status, run.reason = Status.FAILED, reason
