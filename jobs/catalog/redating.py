"""Runs that version 0.1.0 stored follow a change of `business_day`.

They never had a date: the upgrade gave each that of its due time. Left so, last night's run at 02:00 would share its
date with tonight's, and meet tonight's conditions. Newer runs keep the date that their jobs were told.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from datetime import date, datetime
from functools import partial

from django.utils import timezone

from core import sql
from core.lock import afterwards, chore_step, writing
from jobs.batches.conditions import open_conditions
from jobs.batches.history import dates_from
from jobs.dates.recorded_times import NEAR, stored_plans, with_new_dates
from jobs.dates.timetables import Timetables
from jobs.models import BusinessDay, DateSource, DayPlan, Job, Origin, Run

UNDATED = Run.objects.filter(job_version=None, batch=None, date_source__in=(DateSource.SCHEDULE, DateSource.CLOCK))


def redate_old_runs(business_day_ids: set[int]) -> None:
    """After the edit, and in steps, since there may be a million."""
    if Run.objects.order_by("pk").values_list("job_version").first() == (None,):  # they come before all others
        BusinessDay.objects.filter(pk__in=sql.among(business_day_ids)).update(redating=True)
        afterwards(partial(_follow, business_day_ids))


def finish_redating() -> None:
    """What a crash has cut short."""
    if unfinished := set(BusinessDay.objects.filter(redating=True).values_list("pk", flat=True)):
        _follow(unfinished)


def _follow(business_day_ids: set[int]) -> None:
    days = BusinessDay.objects.filter(pk__in=sql.among(business_day_ids))
    own = Job.objects.filter(pk__in=days.values("job"))
    below = Job.objects.filter(folder__ancestry__ancestor__in=days.values("folder"))
    _redate({*own.values_list("pk", flat=True), *below.values_list("pk", flat=True)})
    with chore_step():
        days.update(redating=False)


def _redate(job_ids: set[int]) -> None:
    timetables = Timetables()
    moves: defaultdict[date, list[int]] = defaultdict(list)
    job_ids = job_ids | timetables.graph.followers_of(job_ids)  # a job takes the days of the schedule that it follows
    told = Run.objects.exclude(job_version=None)
    upgraded_at = told.order_by("pk").values_list("added_at", flat=True).first() or timezone.now()
    staying: set[tuple[int, datetime]] = set()
    for chunk in sql.chunked(job_ids):
        timetables.load(chunk)
        awaited = _awaited_dates(chunk)
        reruns = Run.objects.filter(job__in=chunk, origin=Origin.RERUN, job_version__isnull=False)
        rerun_since = set(reruns.values_list("upstream", flat=True))
        runs = UNDATED.filter(job__in=chunk).values_list("pk", "job", "due_at", "business_date")
        staying.update(told.filter(job__in=chunk, due_at__lte=upgraded_at).values_list("job", "due_at"))
        for pk, job_id, due_at, stored in runs:
            if (job_id, stored) in awaited or pk in rerun_since:
                staying.add((job_id, due_at))
            elif (day := timetables[job_id].date_of_scheduled(due_at)) != stored:
                moves[day].append(pk)
    for day in sorted(moves, reverse=True):  # tonight's work depends on the newest
        for chunk in sql.chunked(moves[day]):
            with chore_step(), writing(runs_only=True):
                Run.objects.filter(pk__in=chunk).update(business_date=day)

    def date_of(job_id: int, time: datetime, stored: date) -> date:
        follows = job_id in job_ids and time <= upgraded_at and (job_id, time) not in staying
        return timetables[job_id].date_of_scheduled(time) if follows else stored

    _redate_plans(upgraded_at.date() + NEAR, date_of)


def _redate_plans(last: date, date_of: Callable[[int, datetime, date], date]) -> None:
    """So that the Day shows those runs, and the times that were skipped, on their new dates."""
    while before := stored_plans(date.min, last):
        after = with_new_dates(before, date_of)
        with writing():
            if stored_plans(date.min, last) == before:  # or else they were recorded again meanwhile
                DayPlan.objects.bulk_update([DayPlan(day, packed) for day, packed in after.items()], ["packed"])
                return


def _awaited_dates(job_ids: Collection[int]) -> set[tuple[int, date]]:
    """A waiting run knows the run that it needs by its date, so that one must stay."""
    conditions = open_conditions().filter(job__in=job_ids).values_list("job", "date", "last_date")
    return {(job_id, day) for job_id, first, last in conditions for day in dates_from(first, last)}
