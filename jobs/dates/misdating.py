"""Schedules for the night before a month's nth working day, where the night after may have been meant."""

from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from django.db.models import QuerySet

from jobs.dates.business_day import DayRule
from jobs.dates.timetable import OneSchedule
from jobs.dates.timetables import Timetables
from jobs.models import Job, Schedule
from jobs.scheduling.times import Timing


def misdated(jobs: QuerySet[Job], now: datetime) -> Iterator[tuple[str, str]]:
    """Each such job's path, and a warning."""
    schedules = Schedule.objects.filter(job__in=jobs, working_day__isnull=False)
    paths = dict(schedules.order_by("job__key").values_list("job", "job__path"))
    timetables = Timetables()
    timetables.load(paths)
    warnings: dict[tuple[Timing, DayRule], str] = {}  # alike schedules are judged once
    for pk, path in paths.items():
        for schedule in timetables[pk].schedules:
            if (key := (schedule.timing, schedule.days)) not in warnings:
                warnings[key] = _warning(schedule, now)
            if warnings[key]:
                yield path, warnings[key]


def _warning(schedule: OneSchedule, now: datetime) -> str:
    timing, time = schedule.timing, schedule.next(now)
    if not (time and timing.working_day and schedule.days.starts):
        return ""
    local = time.at.astimezone(ZoneInfo(timing.time_zone))
    if time.date >= local.date() - timing.lag:
        return ""
    said = f"Its run at {local:%H:%M on %A %Y-%m-%d} will have the business date {time.date:%A %Y-%m-%d}."
    return f"{said} To run it in the night after {local:%A}, choose Run on the Day After (day_after)."
