"""A rerun takes the old run's place, and all that followed from that run is to come again. This checks no right."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

from core import sql
from core.actor import Actor
from core.errors import Conflict, Invalid
from jobs import parameters
from jobs.batches import conditions, mending
from jobs.batches.progress import Progress
from jobs.models import Instruction, Origin, Run, Status, Step, StepState
from jobs.models.runs import WITHDRAWN
from jobs.runs import approval_requests, input_reruns, overlap, repeats, transitions
from jobs.runs.access import readable_runs, visible_runs
from jobs.runs.batch_access import steps_actionable
from jobs.runs.follow_ups import FollowUps
from jobs.submission import Skipped, Submission, repeat_of

MENDED_BY_SUBMITTING = (StepState.FAILED, StepState.SKIPPED)
FEW_JOBS = 100
INPUT_IS_RERUN = "a run that it needs is being rerun"
# What the rerun of a step takes from its place in the batch, whatever was submitted.
_FROM_STEP = (
    "variables",
    "business_date",
    "date_source",
    "due_at",
    "upstream_id",
    "batch_id",
    "triggered_by",
    "inputs",
    "conditions",
)


class Replacement(NamedTuple):
    """What rerunning some runs of one batch, or one lone run, comes to."""

    again: list[Run]  # each gets a rerun now
    replaced: list[Run]  # these, and all that followed from them
    below: set[int]  # the jobs of the steps that follow


def replacement_of(actor: Actor, places: Sequence[Run], progress: Progress | None) -> Replacement:
    """`places` are current runs. Refuses if the work is being done, or waits to be."""
    for run in places:
        if not run.finished and not (run.status == Status.ADDED and run.origin == Origin.RETRY):
            raise repeats.still_under_way(run)
    if not progress:
        return Replacement(list(places), list(places), set())
    fallout = mending.fallout_of(progress, {run.pk for run in places}, {run.job_id for run in places if run.job_id})
    replaced = Run.objects.in_bulk([run.id for run in fallout.replaced])
    if busy := [run for run in replaced.values() if run.status == Status.PROCESSING]:
        seen = visible_runs(actor).filter(pk__in=[run.pk for run in busy[: sql.CHUNK]]).first()
        which = f"Run {seen}" if seen else "A step that you may not see"
        raise Conflict(f"{which} follows from this one, and is Processing. Wait for it to end, or stop it first.")
    return Replacement([replaced[run.id] for run in fallout.again], list(replaced.values()), fallout.below)


def rerun_of(run: Run) -> Submission:
    """With the old run's starting variables, queue, date and due time. It waits only for what that never got."""
    again = replace(repeat_of(run, Origin.RERUN), queue_id=run.queue.pk if run.queue else None)
    if run.started_at:
        return again
    unfinished = [copy(condition) for condition in run.conditions.all()]
    if run.passed_over and not unfinished:  # it was only a record, so it was never given its job's conditions
        return replace(again, conditions=None)
    met_by = [condition.met_by_id for condition in unfinished if condition.met_by_id]
    gone = {pk for pk, other in sql.load(Run, met_by).items() if other.replaced}
    for condition in unfinished:
        condition.pk = None
        if condition.met_by_id in gone:
            condition.met, condition.met_by_id = False, None
    return replace(
        again,
        start_at=None if run.origin == Origin.RETRY else run.not_before,
        conditions=tuple(unfinished),
        inputs=tuple(pk for pk in again.inputs if pk not in gone),
    )


def carry_out(actor: Actor, replacement: Replacement, reruns: Sequence[Submission], follow_ups: FollowUps) -> list[Run]:
    """`reruns` has one submission for each of `replacement.again`."""
    withdrawn = [run for run in replacement.replaced if run.status == Status.ADDED]
    reason = f"{WITHDRAWN} by {actor.name}."
    endings = [transitions.Ending(run.pk, Status.DELETED, follow_ups.now, reason) for run in withdrawn]
    transitions.end(Status.ADDED, endings)
    replaced_ids = [run.pk for run in replacement.replaced]
    for chunk in sql.chunked(replaced_ids):
        Run.objects.filter(pk__in=chunk).update(replaced=True)
    waiting_again = conditions.wait_again(replaced_ids)
    approval_requests.request_again_for((run.pk for run in waiting_again), INPUT_IS_RERUN)
    earlier_repeats = input_reruns.repeats_that_took(replacement.replaced)
    overlap.refresh(run.job_id for run in (*withdrawn, *waiting_again) if run.job_id)
    if batch_id := reruns[0].batch_id:
        progress, rerun_jobs = follow_ups.progress(batch_id), {rerun.job_id for rerun in reruns}
        _keep_instructions(progress, withdrawn, rerun_jobs)
        mending.reopen(progress, rerun_jobs, reruns, rerun_jobs | steps_actionable(actor, progress.batch))
    else:
        follow_ups.wanted += reruns
    made = follow_ups.make_runs()
    held_back = input_reruns.wait_for_reruns(earlier_repeats)  # only now, when the reruns exist
    approval_requests.request_again_for((run.pk for run in held_back), INPUT_IS_RERUN)
    return runs_made([pair for pair in made if pair[0].origin == Origin.RERUN])


def _keep_instructions(progress: Progress, withdrawn: list[Run], rerun_jobs: Collection[int]) -> None:
    """A hold outlives the run that it was put on. A step that is rerun by name is no longer passed over."""
    for run in withdrawn:
        if run.held and run.job_id:
            progress.change(run.job_id).instruction = Instruction.HOLD
    for job_id in rerun_jobs:
        step = progress.change(job_id)
        step.instruction, step.note = Instruction.NONE, ""


def runs_made(answers: Sequence[tuple[Submission, Run | Skipped]]) -> list[Run]:
    for _, answer in answers:
        if isinstance(answer, Skipped):
            raise Conflict(f"It was not submitted. {answer.reason}")
        if answer.reason.startswith(parameters.FAULT):  # a person gets a refusal, and not a Failed run
            raise Invalid(answer.reason, "variables")
    return [answer for _, answer in answers if isinstance(answer, Run)]


def with_failed_steps(job_ids: Collection[int]) -> set[int]:
    """Those for which `failed_step` may find one. This reads all their steps, so a few jobs are not narrowed down."""
    if len(job_ids) <= FEW_JOBS:
        return set(job_ids)
    failed = Step.objects.filter(job__in=sql.among(job_ids), state__in=MENDED_BY_SUBMITTING)
    return set(failed.values_list("job", flat=True).distinct())


def failed_step(actor: Actor, job_id: int, day: date | None) -> Step | None:
    """The step that submitting the job with no variables would rerun, if there is one."""
    steps = Step.objects.filter(job=job_id).select_related("batch").order_by("-batch_id")
    step = (steps.filter(batch__business_date=day) if day else steps).first()
    if step and not day and step.state not in MENDED_BY_SUBMITTING:
        # A backfill of old dates must not hide last night's failure.
        later = steps.filter(batch__business_date__gt=step.batch.business_date)
        step = later.order_by("-batch__business_date", "-batch_id").first()
    if not step or step.state not in MENDED_BY_SUBMITTING or step.batch.job_id == job_id:
        return None
    # The rerun would be the actor's own, and would show them the variables that other jobs passed on.
    runs = Run.objects.filter(batch=step.batch, job=job_id, replaced=False)
    hidden = runs.exclude(pk__in=readable_runs(actor).filter(batch=step.batch, job=job_id).values("pk"))
    return None if hidden.exclude(start_variables={}).exists() else step


def rerun_step(actor: Actor, step: Step, given: Submission, now: datetime) -> Run:
    """Give a failed or skipped step a new run, with the options of `given`."""
    options = [given]

    def with_options(step_run: Submission) -> Submission:
        if step_run.job_id != step.job_id or step_run.batch_id != step.batch_id:
            return step_run
        chosen = options.pop() if options else replace(given, idempotency_key=None)
        return replace(chosen, origin=Origin.RERUN, **{name: getattr(step_run, name) for name in _FROM_STEP})

    follow_ups = FollowUps(now)
    progress = follow_ups.progress(step.batch_id)
    current = Run.objects.filter(batch=step.batch_id, job=step.job_id, replaced=False).order_by("pk")
    if failed := [run for run in current if not run.succeeded]:
        replacement = replacement_of(actor, failed, progress)
        return carry_out(actor, replacement, [with_options(rerun_of(run)) for run in replacement.again], follow_ups)[0]
    mending.reopen(progress, [step.job_id], resume={step.job_id} | steps_actionable(actor, progress.batch))
    answers = [pair for pair in follow_ups.make_runs(with_options) if pair[0].origin == Origin.RERUN]
    if not answers:
        raise Conflict("This step has nothing to run on yet. Mend the steps before it first.")
    return runs_made(answers)[0]
