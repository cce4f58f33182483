"""What the steps of a batch need from outside it, and how its deadlines were judged."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from core.actor import Actor
from jobs.batches.conditions import judge_all
from jobs.batches.targets import target_of
from jobs.dates.timetables import Timetables
from jobs.effective.graph import CONDITION
from jobs.models import STEP_TO_COME, After, Batch, Condition, DateSource, Instruction, Job, Run, Status, Verdict
from jobs.monitoring.awaited import SeenCondition, show_conditions
from jobs.monitoring.steps import StepView
from jobs.runs.access import visible_runs
from jobs.runs.batch_access import jobs_reached


def needs_of(actor: Actor, batch: Batch, steps: Sequence[StepView], now: datetime) -> list[SeenCondition]:
    """The conditions of these steps, and the inputs of a join. For a step to come, `condition.run` is not stored."""
    runs = {run.pk: run for step in steps for run in step.runs}
    stored = []
    for condition in Condition.objects.filter(run__batch=batch, run__replaced=False).order_by("pk"):
        if (run := runs.get(condition.run_id)) and (condition.met or run.status == Status.ADDED):
            condition.run = run
            stored.append(condition)
    return show_conditions(actor, [*stored, *_to_come(batch, steps, now)], now)


def _to_come(batch: Batch, steps: Sequence[StepView], now: datetime) -> list[Condition]:
    """As admission would make and judge them now."""
    job_ids = [
        view.step.job_id
        for view in steps
        if view.step.state in STEP_TO_COME and not view.runs and view.step.instruction != Instruction.PASS
    ]
    # Reading the whole graph of jobs is the dear part, and most batches have no condition.
    with_day = set(After.objects.exclude(day="").values_list("job", flat=True))
    if not (job_ids := [job_id for job_id in job_ids if job_id in with_day or job_id == batch.job_id]):
        return []
    timetables, conditions = Timetables(), []
    for job_id in job_ids:
        run = Run(job_id=job_id, business_date=batch.business_date, due_at=batch.due_at)
        for entry in timetables.graph.into(job_id):
            if entry.kind == CONDITION and (entry.day or job_id == batch.job_id):
                conditions.append(target_of(entry, timetables, batch.due_at, batch.business_date))
                conditions[-1].run = run
    judge_all(conditions, timetables, now)
    return conditions


def verdicts_of_batch(batch: Batch, steps: Sequence[StepView]) -> list[Verdict]:
    """Those on its runs, and on its occurrence, which may have got no run. The missed ones come first."""
    about = Q(run__in=Run.objects.filter(batch=batch).values("pk"))
    if batch.date_source != DateSource.TRIAL:
        about |= Q(due_at=batch.due_at) | Q(due_at=None, run=None)
    verdicts = Verdict.objects.filter(about, business_date=batch.business_date, job__in=batch.steps.values("job"))
    seen = {view.step.job_id for view in steps}
    return [verdict for verdict in verdicts.order_by("met", "deadline") if verdict.job_id in seen]


def verdicts_of_run(run: Run) -> list[Verdict]:
    """Its own, or that of the occurrence that it belongs to."""
    about = Q(run=run)
    if run.job_id and run.chain and run.date_source != DateSource.TRIAL:
        about |= Q(job=run.job_id, due_at=run.due_at)
    return list(Verdict.objects.filter(about, business_date=run.business_date).order_by("deadline"))


def verdicts_of_job(actor: Actor, job: Job) -> QuerySet[Verdict]:
    """All of them for those who see all the job's runs; for others, those on the runs that they see."""
    verdicts = job.verdicts.annotate(run_seen=Exists(visible_runs(actor).filter(pk=OuterRef("run"))))
    reached = jobs_reached(actor)
    if reached is None or reached.filter(pk=job.pk).exists():
        return verdicts
    return verdicts.filter(run_seen=True)
