"""Use cases that act on batches and their steps, and on a run's conditions."""

from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from core import audit, sql
from core.actor import Actor
from core.errors import Conflict, Forbidden, NotFound
from core.lock import writing
from core.models import Right
from core.rights import require
from jobs.batches import conditions, mending
from jobs.batches.failures import is_open_failure
from jobs.batches.plans import read_plan
from jobs.batches.triggers import targets_of
from jobs.models import STEP_TO_COME, Batch, BatchStatus, Condition, Instruction, Job, Run, Status, Step, StepState
from jobs.runs import approval_requests, approvals, called_off, replacing
from jobs.runs.access import find_actionable
from jobs.runs.actions import clean_note, delete_runs, stop_runs
from jobs.runs.batch_access import find_batch, steps_actionable, steps_seen
from jobs.runs.follow_ups import FollowUps, end_waiting, let_go
from jobs.runs.submitting import check_submissions
from jobs.submission import Submission

PASSABLE = (Status.ADDED, Status.CANCELLED, Status.DELETED)
NOT_YOURS = "To act on a step of another's batch, you need the Manage right on its job."


def check_stoppable(actor: Actor, batch_id: int, *, whole_backfill: bool = False) -> list[Batch]:
    """The batches that a Stop is for."""
    batch = find_batch(actor, batch_id)
    actor.require("monitor_edit")
    batches = [batch]
    if whole_backfill and batch.backfill_id:
        batches = list(Batch.objects.filter(backfill=batch.backfill_id))
    if not any(map(can_be_stopped, batches)):
        was = "has already been stopped" if batch.stopped_by else f"is {batch.status}"
        raise Conflict(f"Batch {batch.pk} {was}, so there is nothing to stop.")
    if not any(reach_of_stop(actor, batch) for batch in batches):
        raise Forbidden(NOT_YOURS)
    return batches


@writing(runs_only=True)
def stop_batch(actor: Actor, batch_id: int, *, whole_backfill: bool = False) -> Batch:
    """End what is left of it, as far as the actor may. Its backfill goes on, unless that is stopped too."""
    stop_batches(actor, check_stoppable(actor, batch_id, whole_backfill=whole_backfill))
    return find_batch(actor, batch_id)


def can_be_stopped(batch: Batch) -> bool:
    return not batch.finished or is_open_failure(batch.status, batch.stopped_by)


@writing(runs_only=True)
def stop_batches(actor: Actor, batches: Iterable[Batch]) -> int:
    """Those that the actor may. Waiting ones go first, or the end of another would start them."""
    current = Batch.objects.select_related("job").in_bulk([batch.pk for batch in batches]).values()
    in_order = sorted(filter(can_be_stopped, current), key=lambda batch: batch.status != BatchStatus.WAITING)
    return sum(_stop(actor, batch) for batch in in_order)


class Reach(NamedTuple):
    """How much of a batch one actor's Stop would end."""

    steps: set[int]  # the jobs of the steps that are left, as far as the actor may act on them
    whole: bool


def reach_of_stop(actor: Actor, batch: Batch) -> Reach | None:
    """None if it would end nothing."""
    if not can_be_stopped(batch):
        return None
    allowed = steps_actionable(actor, batch)
    left = set(batch.steps.filter(state__in=STEP_TO_COME).values_list("job", flat=True))
    # Where nothing is running, stopping only gives the batch up, which is for whoever may act on its first step.
    may_give_up = batch.status != BatchStatus.RUNNING and read_plan(batch.plan_id).steps[0] in allowed
    whole = may_give_up or bool(left and left <= allowed)
    return Reach(left & allowed, whole) if whole or left & allowed else None


def _stop(actor: Actor, batch: Batch) -> bool:
    if not (reach := reach_of_stop(actor, batch)):
        return False
    now = timezone.now()
    audit.record(actor, "stop", batch)
    if reach.whole:
        Batch.objects.filter(pk=batch.pk).update(stopped_by=actor.name)
    if batch.status == BatchStatus.WAITING:
        Batch.objects.filter(pk=batch.pk).update(status=BatchStatus.FAILED, finished_at=now)
        called_off.submit_joins(((pk, batch.business_date) for pk in read_plan(batch.plan_id).steps), now)
        return True
    for chunk in sql.chunked(reach.steps):
        steps = batch.steps.filter(job__in=chunk)
        steps.update(instruction=Instruction.STOP, note=f"Stopped by {actor.name}.")
        steps.filter(state=StepState.BLOCKED).update(state=StepState.STOPPED)
    stop_runs(actor, Run.objects.filter(batch=batch))
    delete_runs(actor, Run.objects.filter(batch=batch))
    follow_ups = FollowUps(now)
    follow_ups.progress(batch.pk)
    follow_ups.make_runs()
    called_off.submit_joins(((pk, batch.business_date) for pk in reach.steps), now)
    return True


def _find_step(actor: Actor, batch_id: int, job_id: int) -> Step:
    batch = find_batch(actor, batch_id)
    if job_id not in steps_seen(actor, batch):
        raise NotFound("There is no such step.")
    actor.require("monitor_edit")
    if job_id not in steps_actionable(actor, batch):
        raise Forbidden(NOT_YOURS)
    if not (job := Job.objects.filter(pk=job_id).first()):
        raise Conflict("The job of this step has been deleted.")
    require(actor, Right.SUBMIT, job, "job")  # it starts the rest of the batch
    if not (step := batch.steps.filter(job=job).first()):
        if batch.stopped_by:
            raise Conflict(
                f"Batch {batch.pk} was stopped before it began, so it has no step to act on. "
                f"Submit its first job for {batch.business_date} instead."
            )
        raise Conflict(f"Batch {batch.pk} has not begun.")
    return step


def check_rerun_step(actor: Actor, batch_id: int, job_id: int) -> Step:
    step = _find_step(actor, batch_id, job_id)
    if step.state not in (StepState.FAILED, StepState.SKIPPED, StepState.STOPPED):
        raise Conflict("Only a step that failed, or was skipped or stopped, can be rerun as a step. Rerun its run.")
    if step.state != StepState.FAILED and not _has_had_its_turn(step):
        raise Conflict("This step has nothing to run on yet. Mend the steps before it first.")
    return step


def _has_had_its_turn(step: Step) -> bool:
    """Whether it has a run, its links are met, or a trigger has fired for it."""
    plan = read_plan(step.batch.plan_id)
    runs = Run.objects.filter(batch=step.batch_id, replaced=False).select_related("spec")
    completed = step.batch.steps.filter(state=StepState.COMPLETED).values_list("job", flat=True)
    if runs.filter(job=step.job_id).exists() or (
        step.job_id in plan.links and plan.links[step.job_id] <= set(completed)
    ):
        return True
    sources = sql.chunked(plan.triggers.get(step.job_id, ()))
    return any(step.job_id in targets_of(run) for chunk in sources for run in runs.filter(job__in=chunk))


@writing(runs_only=True)
def rerun_step(actor: Actor, batch_id: int, job_id: int) -> Run:
    """For a step that was skipped or stopped, and so has no run to rerun."""
    step = check_rerun_step(actor, batch_id, job_id)
    [given], _ = check_submissions(actor, [Submission(job_id)])
    run = replacing.rerun_step(actor, step, given, timezone.now())
    audit.record(actor, "rerun step", step.batch, after={"step": step.job, "run": run.pk})
    return run


def check_passable(actor: Actor, batch_id: int, job_id: int) -> tuple[Step, list[Run]]:
    """The step, if it can be passed over; and its runs that have not succeeded."""
    step = _find_step(actor, batch_id, job_id)
    unsuccessful = [run for run in Run.objects.filter(batch=batch_id, job=job_id, replaced=False) if not run.succeeded]
    if busy := next((run for run in unsuccessful if run.status not in PASSABLE), None):
        raise Conflict(f"Run {busy.pk} of this step is {busy.status}, so the step is no longer to come.")
    if step.state in (StepState.COMPLETED, StepState.NOT_NEEDED):
        raise Conflict("This step is no longer to come.")
    approvals.check_may_count(actor, job_id, unsuccessful, step.batch)
    return step, unsuccessful


@writing(runs_only=True)
def pass_over(actor: Actor, batch_id: int, job_id: int, note: str) -> None:
    """The step counts as completed when its turn comes; or at once, if only a failure before it keeps it waiting.

    It gets a run that never starts, so that triggers, links, conditions and History all have their record of it.
    """
    step, unsuccessful = check_passable(actor, batch_id, job_id)
    reason, now = f"Passed over by {actor.name}: {clean_note(note)}", timezone.now()
    audit.record(actor, "pass over", step.batch, after={"step": step.job, "note": note.strip()})
    end_waiting([run.pk for run in unsuccessful if not run.finished], Status.DELETED, reason, now)
    Run.objects.filter(pk__in=[run.pk for run in unsuccessful]).update(treated_at=now, reason=reason)
    follow_ups = FollowUps(now)
    progress = follow_ups.progress(batch_id)
    progress.step(job_id).instruction, progress.step(job_id).note = Instruction.PASS, reason
    mending.reopen(progress, [job_id])
    if step.state == StepState.BLOCKED:
        progress.expect(progress.linked(job_id, []))
        progress.change(job_id).instruction = Instruction.PASSED
    for run in Run.objects.filter(pk__in=[run.pk for run in unsuccessful]):
        follow_ups.succeeded(run)
    follow_ups.make_runs()


def check_liftable(actor: Actor, run_id: int, job_id: int | None) -> tuple[Run, QuerySet[Condition]]:
    """The run, and the conditions that `go_on_without` would lift."""
    run = find_actionable(actor, run_id)
    waiting = conditions.open_conditions().filter(run=run)
    if job_id is not None:
        waiting = waiting.filter(job=job_id)
    if not (run.job and waiting.exists()):
        raise Conflict(f"Run {run.pk} is not waiting for {'that job' if job_id else 'any other job'}.")
    require(actor, Right.SUBMIT, run.job, "job")
    return run, waiting


@writing(runs_only=True)
def go_on_without(actor: Actor, run_id: int, job_id: int | None, note: str) -> Run:
    """Lift one waiting run's conditions on this upstream job, or with None all of them."""
    run, waiting = check_liftable(actor, run_id, job_id)
    note = clean_note(note)
    without = Job.objects.filter(pk__in=waiting.values("job")).values_list("path", flat=True)
    audit.record(actor, "go on without", run, after={"without": sorted(without), "note": note})
    waiting.update(met=True, lifted=f"{actor.name}: {note}")
    approval_requests.request_again_for([run.pk], "it goes on without a run that it waited for")
    let_go([run.pk])
    run.refresh_from_db()
    return run
