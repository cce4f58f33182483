"""Which deadline governs a job, and which of its occurrences: for judging, and for looking ahead."""

from collections.abc import Collection, Iterable, Iterator
from datetime import date, datetime, timedelta
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q

from core import sql
from jobs.dates.timetable import Occurrence, Timetable
from jobs.dates.timetables import Timetables
from jobs.models import Ancestry, Deadline, Job, Run
from jobs.models.catalog import ON_HOLD
from jobs.scheduling import cron
from jobs.scheduling.units import INSTANT

LONGEST_DAY = timedelta(hours=26)  # when the clocks go back


class Due(NamedTuple):
    """One occurrence of a job: a scheduled time, a step of a batch, or a lone run."""

    job_id: int
    date: date
    due_at: datetime
    added_at: datetime | None = None  # of its batch or its run, if it has one


def times_of(deadline: Deadline, after: datetime) -> Iterator[datetime]:
    assert deadline.at
    return cron.times(f"{deadline.at.minute} {deadline.at.hour} * * *", deadline.time_zone, after)


def day_before(deadline: Deadline, end: datetime) -> datetime:
    """The same deadline a day earlier."""
    return max(takewhile(end.__gt__, times_of(deadline, end - LONGEST_DAY)))


def judged_by(timetable: Timetable, start: datetime, end: datetime) -> Occurrence | None:
    """The occurrence that a deadline at `end` judges: the last that was due since the one at `start`."""
    last = timetable.last(end - INSTANT)
    return last if last and last.at >= start and last.in_force else None


def elapsed_deadline(due_at: datetime, added_at: datetime, allowed: timedelta) -> datetime:
    """For work that follows no schedule. A run for an earlier date cannot be late from the start."""
    return max(due_at, added_at) + allowed


def governed_by(deadlines: Collection[Deadline], among: Collection[int] | None = None) -> dict[int, Deadline]:
    """The jobs whose nearest deadline is one of these. A held job that has never run, such as a copy, has none yet."""
    in_service = Job.objects.filter(~ON_HOLD | Exists(Run.objects.filter(job=OuterRef("pk"))))
    if among is not None:
        in_service = in_service.filter(pk__in=among)
    of_job = {deadline.job_id: deadline for deadline in deadlines if deadline.job_id}
    governed = {pk: of_job[pk] for pk in in_service.only("pk").in_bulk(of_job)}
    if of_folder := {deadline.folder_id: deadline for deadline in deadlines if deadline.folder_id}:
        above = Ancestry.objects.filter(ancestor__deadlines__isnull=False).order_by("-distance")
        nearest = dict(above.values_list("folder", "ancestor"))
        below = in_service.filter(folder__ancestry__ancestor__in=of_folder, deadlines=None)
        pairs = below.values_list("pk", "folder")
        governed |= {job: of_folder[nearest[folder]] for job, folder in pairs if nearest.get(folder) in of_folder}
    return governed


def deadlines_of(job_ids: Iterable[int]) -> dict[int, Deadline]:
    """Each job's own deadline, or else its nearest folder's. Jobs with none are left out."""
    governed: dict[int, Deadline] = {}
    for chunk in sql.chunked(set(job_ids)):
        if deadlines := list(Deadline.objects.filter(Q(job__in=chunk) | Q(job=None))):
            governed |= governed_by(deadlines, chunk)
    return governed


def deadline_times(occurrences: Collection[Due], timetables: Timetables) -> dict[Due, datetime]:
    """When each occurrence must have Completed. Those that no deadline will judge are left out.

    Leave out a backfill's steps and trials before asking: no deadline is theirs. Other work by hand, of a job that
    follows a schedule, gets the deadline of the scheduled time before it, which another run may have met already.
    """
    deadlines = deadlines_of(due.job_id for due in occurrences)
    timetables.load(deadlines)
    time_of = cache(_time_of)  # the steps of a batch mostly share all three arguments
    times = {
        due: time_of(deadline, timetables[due.job_id].timetable, due._replace(job_id=0))
        for due in occurrences
        if (deadline := deadlines.get(due.job_id))
    }
    return {due: time for due, time in times.items() if time}


def _time_of(deadline: Deadline, timetable: Timetable | None, due: Due) -> datetime | None:
    allowed, due_at, added_at = timedelta(seconds=deadline.after or 0), due.due_at, due.added_at or due.due_at
    if not timetable:
        return elapsed_deadline(due_at, added_at, allowed) if allowed else next(times_of(deadline, due_at))
    own = timetable.last(due_at)  # a join's due time may be after its own
    if not (own and own.in_force and own.date == due.date):
        return None
    if allowed:
        return own.at + allowed
    end = next(times_of(deadline, own.at))
    return end if judged_by(timetable, day_before(deadline, end), end) == own else None
