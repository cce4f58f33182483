"""Which runs belong to an occurrence, and whether one of them Completed in time."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date, datetime

from django.db.models import Q

from core import sql
from jobs.batches.history import Result, dates_from, results
from jobs.batches.made_up import KEY_PREFIX
from jobs.dates.timetable import Occurrence
from jobs.dates.timetables import Timetables
from jobs.models import Batch, DateSource, Run, Status, Step, StepState, Verdict
from jobs.scheduling.units import DAY

LONGEST_DATE = 31 * DAY  # it can last through the days off that follow it


def runs_on(job_ids: Iterable[int], dates: Collection[date]) -> defaultdict[int, list[Result]]:
    """By job, newest first."""
    found = defaultdict(list)
    for chunk in sql.chunked(job_ids if dates else ()):
        for run in results(Run.objects.filter(business_date__in=dates, job__in=chunk)):
            found[run.job_id].append(run)
    return found


def due_before_change(job_ids: Iterable[int], since: datetime, timetables: Timetables) -> dict[int, list[Occurrence]]:
    """The times from `since` on that made a run or a step, under a schedule that has been changed since. In order."""
    changed = {pk: table for pk in job_ids if (table := timetables[pk].timetable) and table.changed_at > since}
    times: set[tuple[int, datetime, date]] = set()
    for chunk in sql.chunked(changed):
        until = max(changed[pk].changed_at for pk in chunk)
        dates = dates_from(since.date() - LONGEST_DATE, until.date() + DAY)
        scheduled = Q(business_date__in=dates, date_source=DateSource.SCHEDULE, due_at__range=(since, until))
        times.update(Run.objects.filter(scheduled, job__in=chunk).values_list("job", "due_at", "business_date"))
        steps = Step.objects.filter(job__in=chunk, batch__in=Batch.objects.filter(scheduled))
        steps = steps.exclude(state=StepState.NOT_NEEDED)
        times.update(steps.values_list("job", "batch__due_at", "batch__business_date"))
    found = defaultdict(list)
    for job_id, due_at, day in sorted(times):
        last = changed[job_id].last(due_at)
        if due_at <= changed[job_id].changed_at and not (last and last.in_force and last.at == due_at):
            found[job_id].append(Occurrence(due_at, day, timetables[job_id].days.time_of_day(due_at), True))
    return dict(found)


def due_for_lost_dates(job_ids: Collection[int], since: datetime, timetables: Timetables) -> dict[int, Occurrence]:
    """The last time from `since` on that an edit moved into the past, and for which it made a run or a step."""
    changed = {pk for pk in job_ids if (table := timetables[pk].timetable) and table.changed_at > since}
    if not changed:
        return {}
    dates = dates_from(since.date() - LONGEST_DATE, since.date() + 2 * DAY)
    runs = Run.objects.filter(business_date__in=dates, due_at__gte=since, idempotency_key__startswith=KEY_PREFIX)
    runs = runs.exclude(status=Status.DELETED)
    steps = Step.objects.filter(batch__in=runs.values("batch")).exclude(state=StepState.NOT_NEEDED)
    times = [
        *runs.values_list("due_at", "job", "business_date"),
        *steps.values_list("batch__due_at", "job", "batch__business_date"),
    ]
    return {
        job_id: Occurrence(due_at, day, timetables[job_id].days.time_of_day(due_at), True)
        for due_at, job_id, day in sorted(time for time in times if time[1] in changed)
    }


def belongs_to(run: Result, occurrence: Occurrence, following: Occurrence | None) -> bool:
    """The occurrence's own run, its retries and reruns, or a later run by hand for its date."""
    if run.date != occurrence.date or run.date_source == DateSource.TRIAL:
        return False
    if run.date_source == DateSource.SCHEDULE:
        # A join takes the latest due time of its inputs, which may be after its own.
        return occurrence.at <= run.due_at and not (following and following.at <= run.due_at)
    return run.asked_at >= occurrence.at


def verdict_on(job_id: int, runs: list[Result], day: date, due_at: datetime | None, deadline: datetime) -> Verdict:
    """`runs` are those that could meet it, newest first."""
    in_time = next((run for run in runs if run.succeeded and run.ended_at and run.ended_at <= deadline), None)
    run = in_time or next(iter(runs), None)
    return Verdict(
        job_id=job_id,
        business_date=run.date if run else day,
        due_at=due_at,
        deadline=deadline,
        met=in_time is not None,
        run_id=run.id if run else None,
    )
