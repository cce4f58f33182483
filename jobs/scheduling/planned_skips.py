"""Coming times that a person has chosen to skip."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime

from django.db.models import Min

from jobs.models import PlannedSkip, Schedule
from jobs.scheduling import stored
from jobs.scheduling.times import Timing
from jobs.scheduling.units import INSTANT

MAX_TIMES = 2000  # more than a schedule has on one date


def times_between(timings: Iterable[Timing], since: datetime, until: datetime) -> list[datetime]:
    """From `since` and before `until`, which are at most a business date apart."""
    return sorted(set().union(*(timing.between(since - INSTANT, until - INSTANT, MAX_TIMES) for timing in timings)))


class PlannedSkips:
    """Those that reach past a moment, for all jobs or for some."""

    def __init__(self, after: datetime, job_ids: Collection[int] | None = None) -> None:
        rows = PlannedSkip.objects.filter(until__gt=after).order_by("since")
        by_job = defaultdict(list)
        for skip in rows if job_ids is None else rows.filter(job__in=job_ids):
            by_job[skip.job_id].append(skip)
        self.by_job: dict[int, list[PlannedSkip]] = dict(by_job)

    def covering(self, job_id: int, due_at: datetime) -> PlannedSkip | None:
        return next((skip for skip in self.by_job.get(job_id, ()) if skip.since <= due_at < skip.until), None)

    def first_kept(self, job_id: int, timing: Timing, due_at: datetime | None) -> datetime | None:
        """The time itself, or else the schedule's first later one that is not skipped."""
        while due_at and (skip := self.covering(job_id, due_at)):
            due_at = timing.next(skip.until - INSTANT)
        return due_at


def next_run_times(job_ids: Iterable[int], now: datetime) -> dict[int, datetime | None]:
    """Each scheduled job's next time that is not skipped."""
    wanted = list(job_ids)
    schedules = Schedule.objects.filter(job__in=wanted)
    times = dict(schedules.order_by().values_list("job").annotate(Min("next_at")))
    if not times:
        return {}
    skips = PlannedSkips(min([now, *filter(None, times.values())]), wanted)
    kept = defaultdict(list)
    for schedule in stored.read(schedules.filter(job__in=list(skips.by_job))):
        kept[schedule.job_id].append(skips.first_kept(schedule.job_id, schedule.timing, schedule.next_at))
    return times | {job_id: min(filter(None, firsts), default=None) for job_id, firsts in kept.items()}
