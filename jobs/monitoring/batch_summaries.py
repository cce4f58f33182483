"""A row of a list of batches: how far each has come and what holds it up, counting only what the viewer may see."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from django.db.models import Count, F, Q, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils.functional import cached_property

from core.actor import Actor
from core.snapshot import read_snapshot
from jobs.batches.failures import OPEN_FAILURE, is_open_failure
from jobs.batches.plans import read_plan
from jobs.models import STEP_FAILURES, UNFINISHED, Batch, BatchStatus, Job, Run, Status, Step, StepState
from jobs.models.runs import BLOCKING_FLAGS
from jobs.monitoring.waiting import Reason, explain
from jobs.monitoring.words import Words
from jobs.queries.hints import often
from jobs.runs.access import visible_runs
from jobs.runs.batch_access import first_job_paths, jobs_reached, visible_batches, visible_steps_of

MAX_NAMED = 3  # failed steps, and unfinished runs, for each batch
DONE = Q(state__in=[StepState.COMPLETED, StepState.NOT_NEEDED])
FAILED = Q(state__in=STEP_FAILURES)
HOLDING_UP = FAILED | Q(open_runs__gt=0)
ENDINGS: dict[str, str] = {
    StepState.FAILED: "failed",
    StepState.SKIPPED: "was skipped",
    StepState.STOPPED: "was stopped",
    Status.FAILED: "failed",
    Status.WAIT_TIMEOUT: "timed out waiting",
    Status.JOB_TIMEOUT: "timed out",
    Status.CANCELLED: "was cancelled",
    Status.DELETED: "was deleted",
}


class StepCounts(NamedTuple):
    total: int = 0
    done: int = 0
    failed: int = 0
    holding_up: int = 0


@dataclass(frozen=True)
class Summary:
    path: str  # of its first job; empty if the viewer may not see that
    steps: StepCounts
    causes: list[Reason]


@read_snapshot()
def summarize(actor: Actor, batches: Sequence[Batch]) -> dict[int, Summary]:
    reader, paths, summaries = _Reader(actor, batches), first_job_paths(actor, batches), {}
    for batch in batches:
        causes = [Reason("batch", parts) for parts in reader.causes(batch)]
        summaries[batch.pk] = Summary(paths.get(batch.pk, ""), reader.steps(batch), causes)
    return summaries


def _count_steps(steps: QuerySet[Step]) -> dict[int, StepCounts]:
    counts = [Count("pk", filter=condition) for condition in (None, DONE, FAILED, HOLDING_UP)]
    rows = steps.values_list("batch").annotate(**dict(zip(StepCounts._fields, counts, strict=True)))
    return {batch_id: StepCounts(*figures) for batch_id, *figures in rows}


def _place_in_batch(*order: str) -> Window:
    return Window(RowNumber(), partition_by=F("batch"), order_by=order)


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _steps(count: int, kind: str) -> str:
    return f"{count:,} {kind} step" if count == 1 else f"{count:,} {kind} steps"


class _Reader:
    """Reads each kind of row once for the whole page."""

    def __init__(self, actor: Actor, batches: Sequence[Batch]) -> None:
        self.actor, self.batches, self.reached = actor, batches, jobs_reached(actor)
        self.troubled = [batch.pk for batch in batches if batch.status != BatchStatus.COMPLETED]
        self.visible_steps = visible_steps_of(actor, [batch.pk for batch in batches])
        self.seen = _count_steps(self.visible_steps)
        sees_all = self.reached is None
        self.every = self.seen if sees_all else _count_steps(Step.objects.filter(batch__in=self.troubled))

    def steps(self, batch: Batch) -> StepCounts:
        if batch.pk in self.seen or batch.pk in self.every:
            return self.seen.get(batch.pk, StepCounts())
        planned = read_plan(batch.plan_id).steps  # it never began, so it has no rows of steps
        if self.reached is None:
            return StepCounts(len(planned))
        own_first = planned[:1] if self.actor.user and batch.user_id == self.actor.user.pk else []
        return StepCounts(len(self.reached_ids.intersection(planned).union(own_first)))

    @cached_property
    def reached_ids(self) -> set[int]:
        return set() if self.reached is None else set(self.reached.values_list("pk", flat=True))

    def causes(self, batch: Batch) -> Iterator[Words]:
        if batch.stopped_by:
            yield [f"Stopped by {batch.stopped_by}."]
        if batch.status == BatchStatus.WAITING:
            yield self._why_waiting(batch)
        elif batch.status == BatchStatus.RUNNING or is_open_failure(batch.status, batch.stopped_by):
            yield from self._steps_in_the_way(batch)

    def _steps_in_the_way(self, batch: Batch) -> Iterator[Words]:
        failed, unfinished = self.failed_steps[batch.pk], self.unfinished_runs[batch.pk]
        yield from map(self._failure, failed)
        yield from map(self._under_way, unfinished)
        seen, every = (counts.get(batch.pk, StepCounts()) for counts in (self.seen, self.every))
        named = {step.job_id for step in failed} | {run.job_id for run in unfinished}
        if (more := seen.holding_up - len(named)) > 0:
            yield [f"And {_steps(more, 'more')}."]
        if hidden := every.holding_up - seen.holding_up:
            yield [f"Held up by {_steps(hidden, 'hidden')}."]

    def _failure(self, step: Step) -> Words:
        if run := self.failed_runs.get((step.batch_id, step.job_id)):
            return [f"{_name(run.job_path)} {ENDINGS[run.status]} (run ", run, ")."]
        return [f"{_name(self.step_paths.get(step.job_id, 'A deleted job'))} {ENDINGS[step.state]}."]

    def _under_way(self, run: Run) -> Words:
        name = _name(run.job_path)
        if run.status == Status.PROCESSING:
            return [f"{name} is {'stopping' if run.stopping else 'running'} (run ", run, ")."]
        if not (reasons := self.reasons[run.pk]):
            return [f"{name} is about to start (run ", run, ")."]
        return [f"{name} (run ", run, "):", *(part for reason in reasons for part in (" ", *reason.parts))]

    def _why_waiting(self, batch: Batch) -> Words:
        if not (failed := self.pausing.get(batch.backfill_id)):
            return ["Waits for its turn in a backfill."]
        if failed.pk not in self.pausing_seen:
            return ["Its backfill is paused by a Failed batch that you may not see."]
        label = Batch(pk=failed.pk, job_path="the batch", business_date=failed.business_date)
        return ["Its backfill is paused until ", label, ", which Failed, is mended or stopped."]

    @cached_property
    def failed_steps(self) -> defaultdict[int, list[Step]]:
        steps = self.visible_steps.filter(FAILED, batch__in=self.troubled)
        found = defaultdict[int, list[Step]](list)
        for step in steps.annotate(place=_place_in_batch("pk")).filter(place__lte=MAX_NAMED).order_by("pk"):
            found[step.batch_id].append(step)
        return found

    @cached_property
    def step_paths(self) -> dict[int, str]:
        job_ids = {step.job_id for steps in self.failed_steps.values() for step in steps}
        return dict(Job.objects.filter(pk__in=job_ids).values_list("pk", "path"))

    @cached_property
    def failed_runs(self) -> dict[tuple[int | None, int | None], Run]:
        runs = visible_runs(self.actor).filter(batch__in=self.troubled, job__in=self.step_paths, replaced=False)
        return {(run.batch_id, run.job_id): run for run in runs if run.finished and not run.succeeded}

    @cached_property
    def unfinished_runs(self) -> defaultdict[int | None, list[Run]]:
        """Those that wait for a person or for other jobs come first, and then the Processing ones."""
        running = [batch.pk for batch in self.batches if batch.status == BatchStatus.RUNNING]
        runs = visible_runs(self.actor).filter(often(Q(status__in=UNFINISHED)), batch__in=running)
        place = _place_in_batch("-awaiting", *(f"-{flag}" for flag in BLOCKING_FLAGS), "-status", "pk")
        first = list(runs.annotate(place=place).filter(place__lte=MAX_NAMED).values_list("pk", "place"))
        loaded, found = Run.objects.defer("inputs").in_bulk([pk for pk, _ in first]), defaultdict(list)
        for pk, _ in sorted(first, key=itemgetter(1)):
            found[loaded[pk].batch_id].append(loaded[pk])
        return found

    @cached_property
    def reasons(self) -> dict[int, list[Reason]]:
        return explain(self.actor, [run for runs in self.unfinished_runs.values() for run in runs])

    @cached_property
    def pausing(self) -> dict[int | None, Batch]:
        """By backfill: the earliest of the batches that pause it."""
        backfills = {batch.backfill_id for batch in self.batches if batch.status == BatchStatus.WAITING}
        failed = Batch.objects.filter(often(OPEN_FAILURE), backfill__in=backfills).order_by("-business_date")
        return {batch.backfill_id: batch for batch in failed}

    @cached_property
    def pausing_seen(self) -> set[int]:
        pausing = [batch.pk for batch in self.pausing.values()]
        return set(visible_batches(self.actor).filter(pk__in=pausing).values_list("pk", flat=True))
