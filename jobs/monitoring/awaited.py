"""What became of the run that a condition waits for, in words."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.db.models import Model
from django.utils import timezone

from core.actor import Actor
from core.models import Right
from jobs.batches.conditions import dates_of, fits, history_for
from jobs.batches.history import TO_COME, History, Result, newest_of
from jobs.batches.targets import BEGINNING
from jobs.models import Condition, DateSource, Job, Run, Skip
from jobs.queries.paths import job_names
from jobs.runs.access import visible_runs
from jobs.runs.batch_access import jobs_reached

MAX_NAMED = 5  # for each run
MAX_EXPLAINED = 50  # conditions with no run, for which the reason is looked up


class Awaited(NamedTuple):
    condition: Condition
    state: str  # the run's status, or why there is none
    run_id: int | None = None


def awaited_by(conditions: Collection[Condition], now: datetime) -> list[Awaited]:
    """The caller hides the jobs and runs that the viewer may not see."""
    history = history_for(conditions, now)
    return [_awaited(condition, history, now, n < MAX_EXPLAINED) for n, condition in enumerate(conditions)]


class SeenCondition(NamedTuple):
    """A condition, without what the viewer may not see."""

    condition: Condition
    job: Job | None
    state: str
    run_id: int | None
    deleted_path: str = ""  # of its job, for those who may inquire of every job

    @property
    def which(self) -> str:
        if self.condition.met and self.condition.since:
            return ""
        return which_run(self.condition) if self.job else ""


def show_conditions(actor: Actor, conditions: Collection[Condition], now: datetime) -> list[SeenCondition]:
    """The open ones come first."""
    awaited = awaited_by([condition for condition in conditions if not condition.met], now)
    awaited += [_settled(condition) for condition in conditions if condition.met]
    job_ids = {condition.job_id for condition in conditions}
    jobs = Job.objects.restrict(actor).only("path").in_bulk(job_ids)
    reached = jobs_reached(actor)
    with_runs = jobs if reached is None else reached.only("pk").in_bulk(job_ids)
    seen_runs = visible_runs(actor).only("pk").in_bulk({one.run_id for one in awaited if one.run_id})
    gone = job_ids - jobs.keys()
    deleted = job_names(gone) if gone and Job.held_on_all(actor, Right.INQUIRE) else {}
    shown = []
    for condition, state, run_id in awaited:
        job = jobs.get(condition.job_id)
        if name := deleted.get(condition.job_id):
            shown.append(SeenCondition(condition, None, "", run_id if run_id in seen_runs else None, name.path))
        elif job and run_id in seen_runs:
            shown.append(SeenCondition(condition, job, state, run_id))
        else:
            shown.append(SeenCondition(condition, job, state if job and job.pk in with_runs else "", None))
    return shown


def _settled(condition: Condition) -> Awaited:
    if condition.met_by_id or condition.lifted:
        return Awaited(condition, "", condition.met_by_id)
    return Awaited(condition, "it has no earlier run")


def word_conditions(
    actor: Actor, runs: Collection[Run], conditions: Collection[Condition], now: datetime
) -> dict[int, list[str | Model]]:
    """For each run: text, and between it the jobs and runs that the viewer may see."""
    by_run = defaultdict(list)
    for condition in conditions:
        by_run[condition.run_id].append(condition)
    named = {pk: some[:MAX_NAMED] for pk, some in by_run.items()}
    seen = {one.condition.pk: one for one in show_conditions(actor, [c for some in named.values() for c in some], now)}

    def sentence(one: SeenCondition, run: Run) -> list[str | Model]:
        if not (job := one.job):
            return ["Waits for a job that you may not see."]
        beside = job.path.rpartition("/")[0] == run.job_path.rpartition("/")[0]
        parts: list[str | Model] = ["Waits for ", Job(pk=job.pk, path=job.name) if beside else job]
        parts.append(f" {which_run(one.condition)}")
        if one.run_id:
            return [*parts, f" ({one.state}, run ", Run(pk=one.run_id), ")."]
        return [*parts, f" ({one.state})." if one.state else "."]

    worded = {}
    for run in runs:
        sentences = [sentence(seen[condition.pk], run) for condition in named.get(run.pk, ())]
        if (more := len(by_run[run.pk]) - MAX_NAMED) > 0:
            sentences.append([f"And for {more:,} more."])
        distinct = dict.fromkeys(map(tuple, sentences))
        worded[run.pk] = [part for parts in distinct for part in (" ", *parts)][1:]
    return worded


def which_run(condition: Condition) -> str:
    if not condition.since:
        return f"of {condition.date}"
    return "to run" if condition.since == BEGINNING else f"to run after {timezone.localtime(condition.since):%F %R %Z}"


def _awaited(condition: Condition, history: History, now: datetime, explain: bool) -> Awaited:
    runs = [run for run in history.runs(condition.job_id, dates_of(condition, now)) if fits(condition, run)]
    if run := newest_of(runs):
        return Awaited(condition, _state(run, condition), run.id)
    if condition.occurrence and condition.occurrence > now:
        return Awaited(condition, f"due at {timezone.localtime(condition.occurrence):%H:%M %Z}")
    if history.newest(condition.job_id, condition.date) == TO_COME:
        return Awaited(condition, "still to come in its batch")
    return Awaited(condition, _without_run(condition) if explain else "no run yet")


def _state(run: Result, condition: Condition) -> str:
    too_old = run.succeeded and condition.completed_from and run.ended_at and run.ended_at < condition.completed_from
    if too_old:
        return "Completed before the after_window began"
    # Only a run that has waited since version 0.1.0 can find such a completion and still wait.
    return "Completed, but already used" if run.succeeded and condition.since else run.status


def _without_run(condition: Condition) -> str:
    time = condition.occurrence
    if time and Skip.objects.filter(job=condition.job_id, first_at__lte=time, last_at__gte=time).exists():
        return "its time was skipped"
    trials = Run.objects.filter(business_date=condition.date, job=condition.job_id, date_source=DateSource.TRIAL)
    return "only a trial so far" if trials.exists() else "no run yet"
