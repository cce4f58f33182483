"""Stored schedules, read in bulk."""

import heapq
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from itertools import groupby, repeat
from operator import itemgetter
from typing import NamedTuple

from django.db.models import QuerySet

from jobs.models import Calendar, Schedule
from jobs.scheduling.times import KeptTime, Timing
from jobs.scheduling.workdays import Workdays


class Stored(NamedTuple):
    timing: Timing
    id: int
    job_id: int
    missed: str
    since: datetime
    settled_at: datetime
    next_at: datetime | None

    @property
    def resumes_at(self) -> datetime:
        """`settled_at` without the seconds, which cron ignores, so that more schedules share one calculation."""
        return self.settled_at.replace(second=0, microsecond=0) if self.timing.cron else self.settled_at


def read(schedules: QuerySet[Schedule]) -> Iterator[Stored]:
    workdays = cache(lambda pk: Workdays.of(Calendar.objects.get(pk=pk)))
    for row in schedules.order_by().values():
        days = workdays(row["calendar_id"]) if row["calendar_id"] else None
        when = row["cron"], row["at"], row["time_zone"]
        kept = KeptTime.of(row["kept_at"], row["kept_instead_of"])
        timing = Timing(*when, days, row["non_working_day"], row["working_day"], row["day_after"], kept)
        yield Stored(timing, row["id"], row["job_id"], row["missed"], row["since"], row["settled_at"], row["next_at"])


def upcoming(now: datetime, until: datetime, limit: int, missed: str = "") -> list[tuple[datetime, int]]:
    """The first `limit` (due time, job id) pairs up to `until`, in the order of submission. Held jobs have none.

    With `missed`, only those of the schedules that have that policy.
    """
    schedules = Schedule.objects.filter(next_at__lte=until, job__held=False, job__folder_held=False)
    if missed:
        schedules = schedules.filter(missed=missed)
    firsts = schedules.filter(next_at__gt=now).order_by("next_at").values_list("next_at", "job").distinct()
    if last := firsts[limit - 1 : limit]:  # no schedule that begins later can be among the first
        schedules = schedules.filter(next_at__lte=last[0][0])
    keys = dict(schedules.values_list("job", "job__key"))
    alike: dict[tuple[Timing, datetime], list[int]] = {}
    for schedule in read(schedules):
        alike.setdefault((schedule.timing, max(now, schedule.settled_at)), []).append(schedule.job_id)
    streams = [zip(timing.times(after), repeat(job_ids)) for (timing, after), job_ids in alike.items()]
    found: list[tuple[datetime, int]] = []
    for due, groups in groupby(heapq.merge(*streams), key=itemgetter(0)):
        if due > until or len(found) >= limit:
            break
        job_ids = {pk for _, group in groups for pk in group if pk in keys}
        found += [(due, pk) for pk in sorted(job_ids, key=keys.__getitem__)]
    return found[:limit]
