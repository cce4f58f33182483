"""The steps of a batch, as one viewer may see them."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum

from core.actor import Actor
from jobs.batches.beginning import steps_of
from jobs.batches.plans import Plan, read_plan
from jobs.models import STEP_FAILURES, Batch, BatchStatus, Job, Run, Status, Step, StepState
from jobs.queries.paths import job_names
from jobs.runs.access import visible_runs
from jobs.runs.batch_access import steps_seen


class StepStatus(StrEnum):
    """Besides these, a step shows the status of its run."""

    TO_COME = "To Come"
    PASSED_OVER = "Passed Over"
    NOT_NEEDED = "Not Needed"
    SKIPPED = "Skipped"
    STOPPED = "Stopped"


_WITHOUT_RUN: dict[str, str] = {
    StepState.NOT_NEEDED: StepStatus.NOT_NEEDED,
    StepState.SKIPPED: StepStatus.SKIPPED,
    StepState.STOPPED: StepStatus.STOPPED,
    StepState.COMPLETED: Status.COMPLETED.value,
    StepState.FAILED: Status.FAILED.value,
}


@dataclass(frozen=True)
class StepView:
    step: Step
    job: Job | None  # None once it has been deleted
    runs: list[Run]  # those that count, oldest first

    @property
    def run(self) -> Run | None:
        """The one that decides its status."""
        for status in (Status.PROCESSING, Status.ADDED):
            if run := next((run for run in self.runs if run.status == status), None):
                return run
        return next((run for run in self.runs if not run.succeeded), self.runs[-1] if self.runs else None)

    @property
    def status(self) -> str:
        run = self.run
        if run and not run.succeeded:
            return run.status
        if run and self.step.state == StepState.COMPLETED and all(run.passed_over for run in self.runs):
            return StepStatus.PASSED_OVER.value
        return str(_WITHOUT_RUN.get(self.step.state, StepStatus.TO_COME))


@dataclass(frozen=True)
class BatchSteps:
    plan: Plan
    steps: list[StepView]  # each after those that lead to it
    hidden_holding_up: int  # hidden steps that have failed, or have a run that has yet to end


def read_steps(actor: Actor, batch: Batch) -> BatchSteps:
    plan, seen = read_plan(batch.plan_id), steps_seen(actor, batch)
    steps = {step.job_id: step for step in batch.steps.all()} or _not_begun(batch, plan)
    jobs = Job.objects.only("path").in_bulk(seen)
    deleted = {name.path: pk for pk, name in job_names(gone).items()} if (gone := seen - jobs.keys()) else {}
    runs = defaultdict(list)
    for run in visible_runs(actor).filter(batch=batch, replaced=False).defer("inputs").order_by("pk"):
        runs[run.job_id or deleted.get(run.job_path)].append(run)
    hidden = [step for job_id, step in steps.items() if job_id not in seen]
    return BatchSteps(
        plan,
        [StepView(steps[pk], jobs.get(pk), runs[pk]) for pk in plan.steps if pk in seen and pk in steps],
        sum(bool(step.open_runs) or step.state in STEP_FAILURES for step in hidden),
    )


def _not_begun(batch: Batch, plan: Plan) -> dict[int, Step]:
    steps = {step.job_id: step for step in steps_of(batch, plan)}
    for step in steps.values():
        step.open_runs = 0
        step.state = StepState.OPEN if batch.status == BatchStatus.WAITING else StepState.STOPPED
    return steps
