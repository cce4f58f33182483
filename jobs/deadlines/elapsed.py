"""A deadline that is some time after each due time."""

from collections.abc import Collection, Iterator
from datetime import date, datetime, timedelta

from django.db.models import Q

from core import sql
from jobs.dates.timetables import Timetables
from jobs.deadlines.governing import elapsed_deadline
from jobs.deadlines.verdicts import belongs_to, due_before_change, runs_on, verdict_on
from jobs.models import UNFINISHED, Batch, Origin, Run, Step, StepState, Verdict
from jobs.queries.recent_runs import finished_since
from jobs.scheduling.units import INSTANT


def judge(
    job_ids: Collection[int], allowed: timedelta, since: datetime, now: datetime, timetables: Timetables
) -> tuple[list[Verdict], datetime]:
    """The verdicts on the deadlines later than `since` and up to now, and when to look again."""
    coming = [now + allowed]  # no work that is asked for from now on can be late before this
    scheduled = []
    for job_id in job_ids:
        if timetable := timetables[job_id].timetable:
            times = timetable.after(since - allowed)
            occurrence = next(times, None)
            while occurrence and occurrence.at + allowed <= now:
                following = next(times, None)
                if occurrence.in_force:
                    scheduled.append((job_id, occurrence, following))
                occurrence = following
            if occurrence:
                coming.append(occurrence.at + allowed)
    for job_id, earlier in due_before_change(job_ids, since - allowed, timetables).items():
        for occurrence in earlier:
            if occurrence.at + allowed > now:
                coming.append(occurrence.at + allowed)
            elif occurrence.at + allowed > since:
                scheduled.append((job_id, occurrence, occurrence._replace(at=occurrence.at + INSTANT)))
    submitted = []
    for job_id, day, due_at, added_at in set(
        submissions([pk for pk in job_ids if not timetables[pk].timetable], since - allowed)
    ):
        deadline = elapsed_deadline(due_at, added_at, allowed)
        if deadline > now:
            coming.append(deadline)
        elif deadline > since:
            submitted.append((job_id, day, due_at, deadline))
    dates = {*(occurrence.date for _, occurrence, _ in scheduled), *(day for _, day, _, _ in submitted)}
    runs = runs_on({row[0] for row in scheduled} | {row[0] for row in submitted}, dates)
    verdicts = []
    for job_id, occurrence, following in scheduled:
        own = [run for run in runs[job_id] if belongs_to(run, occurrence, following)]
        verdicts.append(verdict_on(job_id, own, occurrence.date, occurrence.at, occurrence.at + allowed))
    for job_id, day, due_at, deadline in submitted:
        own = [run for run in runs[job_id] if (run.date, run.due_at) == (day, due_at)]
        verdicts.append(verdict_on(job_id, own, day, due_at, deadline))
    return verdicts, min(coming)


def submissions(job_ids: list[int], since: datetime) -> Iterator[tuple[int, date, datetime, datetime]]:
    """For jobs that follow no schedule, each lone run and each step is an occurrence: (job, date, due, added)."""
    later = Q(added_at__gt=since) | Q(due_at__gt=since)
    batches = Batch.objects.filter(later, Q(finished_at=None) | Q(finished_at__gt=since), backfill=None)
    for chunk in sql.chunked(job_ids):
        lone = Run.objects.filter(later, job__in=chunk, batch=None).exclude(origin__in=(Origin.RETRY, Origin.RERUN))
        for lately in (Q(status__in=UNFINISHED), finished_since(since)):
            yield from lone.filter(lately).values_list("job", "business_date", "due_at", "added_at")
        steps = Step.objects.filter(job__in=chunk, batch__in=batches).exclude(state=StepState.NOT_NEEDED)
        yield from steps.values_list("job", "batch__business_date", "batch__due_at", "batch__added_at")
