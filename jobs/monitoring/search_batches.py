"""One search box over batches. It finds none by a job or a step that the viewer may not see."""

import re
from collections.abc import Iterator

from django.db.models import OuterRef, Q, QuerySet

from core import sql
from core.actor import Actor
from core.names import fold, is_storable
from core.queries import contains
from jobs.models import Batch, BatchStatus, Job, Run, Step
from jobs.monitoring.batch_summaries import HOLDING_UP
from jobs.monitoring.search_causes import waiting_because
from jobs.monitoring.search_dates import dates_like
from jobs.queries.hints import Among, looked_up, row_by_row
from jobs.queries.success import SUCCEEDED
from jobs.runs.access import visible_runs
from jobs.runs.batch_access import of_jobs_reached

STOPPED_BY = "stopped by "


def search_batches(viewer: Actor, batches: QuerySet[Batch], typed: str, *, finished: bool = False) -> QuerySet[Batch]:
    """`finished` promises that only finished batches are wanted, which is quicker."""
    if not (text := fold(typed)):
        return batches
    if not is_storable(text):
        return batches.none()
    conditions = [*_jobs(viewer, batches, text, typed), *_words(text, typed), *dates_like(text, Batch)]
    if re.fullmatch("[0-9]{1,18}", text):
        conditions.append(Q(pk=text))
    steps_under_way = Q(batch__in=Batch.objects.filter(status=BatchStatus.RUNNING))
    if not finished and (causes := waiting_because(viewer, text, among=steps_under_way)):
        waiting = visible_runs(viewer).filter(row_by_row(causes[0]), batch=OuterRef("pk"))
        conditions.append(Q(status=BatchStatus.RUNNING) & looked_up(waiting))
    return batches.filter(Q(*conditions, _connector=Q.OR))


def _jobs(viewer: Actor, batches: QuerySet[Batch], text: str, typed: str) -> Iterator[Q]:
    """Its first job, or that of a step that holds it up."""
    if Job.held_on_all(viewer, None):
        yield Q(contains("job_path", typed), job=None)
    if not (ids := list(Job.objects.filter(key__contains=text).values_list("pk", flat=True))):
        return
    seen = Job.objects.restrict(viewer).filter(key__contains=text)
    yield Q(job__in=sql.among(seen.values_list("pk", flat=True)))
    named = row_by_row(Q(Among("job", ids)))
    steps = Step.objects.filter(HOLDING_UP, named, batch=OuterRef("pk"))
    holds_up = looked_up(steps)
    if (reached := of_jobs_reached(viewer)) is not None:
        runs = Run.objects.filter(named, ~SUCCEEDED, replaced=False)
        with_run = looked_up((runs & visible_runs(viewer)).filter(batch=OuterRef("pk")))
        # Steps seen through their job, and those seen through a run, are asked apart: SQLite's parser limits nesting.
        holds_up &= looked_up(steps.filter(reached)) | with_run
    # Read apart, or PostgreSQL would put this search after the test of rights, and so make that test of every batch.
    held_up = batches.filter(Q(status__in=[BatchStatus.RUNNING, BatchStatus.FAILED], stopped_by="") & holds_up)
    yield Q(pk__in=sql.among(held_up.values_list("pk", flat=True)))


def _words(text: str, typed: str) -> Iterator[Q]:
    if statuses := [status for status in BatchStatus.values if text in status.lower()]:
        yield Q(status__in=statuses)
    if text in STOPPED_BY:
        yield ~Q(stopped_by="")
    else:
        # Read apart, since one condition without an index would have every batch tested for all of them.
        name = typed[len(STOPPED_BY) :] if text.startswith(STOPPED_BY) else typed
        stopped = Batch.objects.exclude(stopped_by="").filter(contains("stopped_by", name))
        yield Q(pk__in=sql.among(stopped.values_list("pk", flat=True)))
