"""A period's failures and missed deadlines, each with how it stands now."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

from django.db.models import Q, QuerySet

from jobs.models import DateSource, DeletedJob, Origin, Run, Verdict
from jobs.queries.hints import often
from jobs.queries.paths import JobName, job_names
from jobs.reports.selection import Selection
from jobs.reports.sequels import Attempt, Sequels, attempts_of_jobs, read_attempts
from jobs.runs.batch_access import jobs_reached


class State(StrEnum):
    """How a piece of work stands now. The most urgent comes first."""

    OPEN = "open"
    UNDER_WAY = "under_way"
    TREATED = "treated"
    COMPLETED = "completed"


_URGENCY = {state: place for place, state in enumerate(State)}
MENDED = (State.TREATED, State.COMPLETED)


class Failure(NamedTuple):
    run: int
    job: str
    business_date: date
    status: str
    reason: str
    finished_at: datetime | None
    attempts: int
    rerun: bool
    trial: bool
    state: State
    latest_run: int | None  # the newest that took the work up again
    mended_at: datetime | None


class MissedDeadline(NamedTuple):
    job: str
    business_date: date
    deadline: datetime
    state: State
    latest_run: int | None
    mended_at: datetime | None


def _state_of(run: Attempt | None) -> State:
    if run and run.succeeded_at:
        return State.TREATED if run.treated_at else State.COMPLETED
    return State.UNDER_WAY if run and run.under_way else State.OPEN


def _deciding(run: Attempt, sequels: list[Attempt]) -> Attempt:
    """The newest that has succeeded or still may, or else the newest."""
    newest_first = [*reversed(sequels), run]
    return next((other for other in newest_first if other.succeeded_at or other.under_way), newest_first[0])


def failures_among(visible: QuerySet[Run], failed_ids: Collection[int]) -> list[Failure]:
    """One for each piece of work, however often it failed again. What is still open comes first."""
    failed = sorted(read_attempts(Run.objects.all(), "pk", failed_ids))
    sequels, listed, failures = Sequels(visible, failed), set[int](), []
    for run in failed:
        if run.id in listed:
            continue
        later = sequels.of(run)
        # What fails after a success is a new failure.
        for other in later:
            if other.succeeded_at:
                break
            listed.add(other.id)
        latest = _deciding(run, later)
        failure = Failure(
            run=run.id,
            job=run.job_path,
            business_date=run.business_date,
            status=run.status,
            reason=run.reason,
            finished_at=run.finished_at,
            attempts=run.attempt,
            rerun=run.origin == Origin.RERUN,
            trial=run.date_source == DateSource.TRIAL,
            state=_state_of(latest),
            latest_run=None if latest is run else latest.id,
            mended_at=latest.succeeded_at,
        )
        failures.append(failure)
    return sorted(failures, key=lambda failure: (failure.trial, _URGENCY[failure.state]))


def verdicts_in(selection: Selection) -> QuerySet[Verdict]:
    """Only of jobs whose every run the viewer may see."""
    verdicts = Verdict.objects.filter(deadline__gte=selection.period.since, deadline__lt=selection.period.until)
    if selection.folder:
        deleted = DeletedJob.objects.filter(last_path__istartswith=f"{selection.folder.path}/")
        verdicts = verdicts.filter(Q(job__in=selection.jobs.values("pk")) | Q(job__in=deleted.values("pk")))
    reached = jobs_reached(selection.actor)
    return verdicts if reached is None else verdicts.filter(job__in=reached.values("pk"))


class _Miss(NamedTuple):
    job: JobName
    business_date: date
    due_at: datetime | None
    deadline: datetime
    run_id: int | None


def missed_among(visible: QuerySet[Run], verdicts: QuerySet[Verdict]) -> list[MissedDeadline]:
    rows = verdicts.filter(met=False).order_by("deadline", "pk").values_list(*_Miss._fields)
    names = job_names(row[0] for row in rows)
    misses = [_Miss(names[job_id], *rest) for job_id, *rest in rows if job_id in names]
    judged = {run.id: run for run in read_attempts(Run.objects.all(), "pk", (miss.run_id for miss in misses))}
    late = _runs_made_late([miss for miss in misses if not miss.run_id])
    sequels, missed = Sequels(visible, [*judged.values(), *late.values()]), []
    for miss in misses:
        run = judged.get(miss.run_id) if miss.run_id else late.get(miss)
        latest = _deciding(run, sequels.of(run)) if run else None
        latest_id, mended_at = (latest.id, latest.succeeded_at) if latest else (None, None)
        state = _state_of(latest)
        missed.append(MissedDeadline(miss.job.path, miss.business_date, miss.deadline, state, latest_id, mended_at))
    return sorted(missed, key=lambda deadline: _URGENCY[deadline.state])


def _runs_made_late(misses: list[_Miss]) -> dict[_Miss, Attempt]:
    """A step whose turn came after its deadline had no run to be judged by."""
    if not misses:
        return {}
    made_late = Q(added_at__gte=min(miss.deadline for miss in misses), chain=True) & ~Q(date_source=DateSource.TRIAL)
    runs = Run.objects.filter(often(made_late), business_date__in={miss.business_date for miss in misses})
    by_date = defaultdict(list)
    for run in sorted(attempts_of_jobs(runs, (miss.job for miss in misses))):
        by_date[run.job, run.business_date].append(run)
    found = {}
    for miss in misses:
        for run in by_date[miss.job, miss.business_date]:
            is_another_time = miss.due_at and run.date_source == DateSource.SCHEDULE and run.due_at != miss.due_at
            if run.added_at >= miss.deadline and not is_another_time:
                found[miss] = run
                break
    return found
