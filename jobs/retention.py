"""Removing what is too old to keep. Rows are found without the lock, and deleted under it a few at a time."""

import logging
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.contrib.sessions.models import Session
from django.db.models import Exists, F, Max, Min, Model, OuterRef, Q, QuerySet

from core import sql, sqlite_file
from core.lock import chore_step, dispatch_lock, writing
from core.models import ConsoleSettings
from jobs.catalog import history
from jobs.catalog.redating import finish_redating
from jobs.files import taken
from jobs.models import (
    UNFINISHED,
    Alert,
    Backfill,
    Batch,
    BatchStatus,
    DayPlan,
    DeletedFolder,
    DeletedJob,
    FileChunk,
    JobVersion,
    Lane,
    OutputChunk,
    PlannedSkip,
    RetentionState,
    Run,
    RunResult,
    Skip,
    SlowRunCheck,
    Spec,
    Status,
    Step,
    StoredPlan,
    Verdict,
)
from jobs.output.merging import merge_new_output
from runner.protocol import MAX_CHUNK

log = logging.getLogger(__name__)

ROWS_AT_ONCE = 500
JOBS_AT_ONCE = 10  # each may have a thousand versions
BYTES_AT_ONCE = 4 * 1024 * 1024
FOUND_AT_ONCE = 50_000
ALERTS_KEPT = timedelta(days=30)
MAX_STEP = timedelta(hours=1)  # it is called every ten minutes, so it catches up after an outage


def prune(now: datetime) -> None:
    settings, last_time = ConsoleSettings.load(), RetentionState.objects.first()
    history.finish_chores()
    finish_redating()
    reached = _follow_clock(now)
    history_from = reached - timedelta(days=settings.history_days)
    output_from = max(history_from, reached - timedelta(days=settings.output_days))
    _prune_output(output_from, now)
    _prune_results(output_from)
    _delete(Run.objects.filter(finished_at__lt=history_from))
    if not last_time or last_time.reached.date() < reached.date():  # once a day, as these read all of history
        _prune_unused(Spec, "spec", now)
        _prune_unused(Lane, "lane", now)
    _prune_batches(history_from)
    _prune_deleted_jobs(history_from)
    _delete(taken.long_gone(history_from, reached))
    _delete(Verdict.objects.filter(deadline__lt=history_from))
    _delete(PlannedSkip.objects.filter(until__lt=history_from))
    _delete(DayPlan.objects.filter(business_date__lt=history_from.date()))
    _delete(Skip.objects.filter(last_at__lt=history_from))
    _delete(Alert.objects.filter(sent_at__lt=reached - ALERTS_KEPT))
    _delete(Alert.objects.filter(sent_at=None, raised_at__lt=history_from))
    _delete(SlowRunCheck.objects.exclude(run__in=Run.objects.filter(status=Status.PROCESSING)))
    _delete(Session.objects.filter(expire_date__lt=now))
    merge_new_output()
    sqlite_file.shrink()


def _follow_clock(now: datetime) -> datetime:
    """The clock, but never more than a step on from last time: one that jumps years ahead must not wipe history."""
    with dispatch_lock():
        state, _ = RetentionState.objects.get_or_create(pk=1, defaults={"reached": now})
        state.reached = max(state.reached, min(now, state.reached + MAX_STEP))
        state.save()
    if now - state.reached > timedelta(days=30):
        log.warning("Retention has only reached %s, and is catching up. Is the clock right?", state.reached.date())
    return min(now, state.reached)


def _prune_deleted_jobs(before: datetime) -> None:
    """A job goes together with its versions, or it could be brought back with none.

    Drafts copy these rows, so this counts as a change of the definitions.
    """
    old = DeletedJob.objects.filter(deleted_at__lt=before)
    for ids in sql.chunked(list(old.values_list("pk", flat=True)), JOBS_AT_ONCE):
        with chore_step(), writing():
            still_old = list(old.filter(pk__in=ids).values_list("pk", flat=True))
            DeletedJob.objects.filter(pk__in=still_old).only("pk").delete()
            JobVersion.objects.filter(job_id__in=still_old).delete()
    if (unused := DeletedFolder.objects.filter(descent=None)).exists():
        with chore_step(), writing():
            unused.only("pk").delete()


def _delete(rows: QuerySet[Model], at_once: int = ROWS_AT_ONCE) -> None:
    while found := list(rows.values_list("pk", flat=True)[:FOUND_AT_ONCE]):
        for ids in sql.chunked(found, at_once):
            with chore_step():
                rows.model._default_manager.filter(pk__in=ids).only("pk").delete()


def _prune_batches(before: datetime) -> None:
    """Steps go first, since a batch may have thousands. A Failed batch stays while its backfill waits for it."""
    waiting = Batch.objects.filter(status=BatchStatus.WAITING, backfill=OuterRef("backfill"))
    old = Batch.objects.filter(~Exists(waiting), finished_at__lt=before)
    if old.exists():
        _delete(Step.objects.filter(batch__in=old))
        _delete(old)
        with chore_step():
            Backfill.objects.filter(batches=None).delete()
            StoredPlan.objects.filter(batches=None).delete()


def _prune_output(before: datetime, now: datetime) -> None:
    runs = Run.objects.filter(Exists(OutputChunk.objects.filter(run=OuterRef("pk"))), finished_at__lt=before)
    # Most of history lost its output long ago: begin at the first run that has some.
    if not (first := OutputChunk.objects.aggregate(first=Min("run"))["first"]):
        return
    if since := Run.objects.filter(pk=first, added_at__lte=now).values_list("added_at", flat=True).first():
        runs = runs.filter(finished_at__gte=since)
    while found := list(runs.values_list("pk", flat=True)[:FOUND_AT_ONCE]):
        for run_ids in sql.chunked(found, ROWS_AT_ONCE):
            for ids in _output_to_delete(run_ids):
                with chore_step():
                    OutputChunk.objects.filter(pk__in=ids).delete()


def _prune_results(before: datetime) -> None:
    """Few runs have any, so begin from these tables. The lists go first, so that no listed file lacks its bytes."""
    is_old = Exists(Run.objects.filter(pk=OuterRef("run"), finished_at__lt=before))
    _delete(RunResult.objects.filter(is_old))
    _delete(FileChunk.objects.filter(is_old), at_once=BYTES_AT_ONCE // MAX_CHUNK)


def _output_to_delete(run_ids: list[int]) -> Iterator[list[int]]:
    """From each output's end, so that what is left at any moment has no gap."""
    chunks = OutputChunk.objects.filter(run__in=run_ids).order_by("-run", "-end")
    ids: list[int] = []
    total = 0
    for pk, size in chunks.values_list("pk", F("end") - F("start")):
        if ids and (total + size > BYTES_AT_ONCE or len(ids) == ROWS_AT_ONCE):
            yield ids
            ids, total = [], 0
        ids.append(pk)
        total += size
    yield ids


def _prune_unused(model: type[Spec | Lane], column: str, now: datetime) -> None:
    """Runs have no index on these columns, so read all runs once, and under the lock only those that may change."""
    known = set(model.objects.values_list("pk", flat=True))
    last_run = Run.objects.aggregate(last=Max("pk"))["last"] or 0
    changed = [Q(pk__gt=last_run)]
    if model is Lane:  # a waiting run can be moved to another
        changed += [Q(status__in=UNFINISHED), Q(finished_at__gte=now)]

    def used(*conditions: Q) -> set[int]:
        return set(Run.objects.filter(*conditions).values_list(column, flat=True).distinct())

    for ids in sql.chunked(known - used(), ROWS_AT_ONCE):
        with chore_step(), writing():  # dispatchers keep these rows in memory
            model.objects.filter(pk__in=set(ids).difference(*map(used, changed))).delete()
