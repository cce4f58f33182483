"""The deadlines that have yet to pass, and the occurrences that could meet each."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import cache
from itertools import islice
from typing import NamedTuple

from jobs.dates.timetable import Occurrence, Timetable
from jobs.dates.timetables import Timetables
from jobs.deadlines.changed_days import repeated_times
from jobs.deadlines.elapsed import submissions
from jobs.deadlines.governing import Due, day_before, elapsed_deadline, governed_by, judged_by, times_of
from jobs.models import Batch, DateSource, Deadline

AHEAD = timedelta(days=1)  # a time that is due later than this is not looked at yet
MAX_OPEN_TIMES = 1000  # of one job, nearest deadline first


class Coming(NamedTuple):
    job_id: int
    date: date
    due_at: datetime  # where any run of the day will do, when that day began
    deadline: datetime
    time_zone: str
    candidates: list[Due]  # any of them meets it; none if the job follows no schedule and is yet to be submitted

    @property
    def key(self) -> tuple[int, datetime, datetime]:
        return self.job_id, self.due_at, self.deadline


class ComingDeadlines:
    def __init__(self, now: datetime, timetables: Timetables) -> None:
        self.now, self.timetables = now, timetables
        self.found: list[Coming] = []
        self.awaits_submissions = False  # some job gets a deadline by being submitted
        governed = governed_by(list(Deadline.objects.all()))
        timetables.load(governed)
        alike: defaultdict[object, dict[int, Deadline]] = defaultdict(dict)
        for job_id, deadline in governed.items():
            alike[deadline.at, deadline.time_zone, deadline.after][job_id] = deadline
        for jobs in alike.values():
            deadline = next(iter(jobs.values()))
            unscheduled = {pk: own for pk, own in jobs.items() if not timetables[pk].timetable}
            self.awaits_submissions |= bool(unscheduled)
            self.found += self._scheduled(list(jobs), deadline)
            if unscheduled and deadline.after:
                self.found += self._each_submission(list(unscheduled), deadline)
            elif unscheduled:
                self.found += self._any_submission(unscheduled, deadline)
        repeated = repeated_times([(coming.job_id, coming.due_at) for coming in self.found], timetables)
        self.found = [coming for coming in self.found if (coming.job_id, coming.due_at) not in repeated]

    def _scheduled(self, job_ids: list[int], deadline: Deadline) -> Iterator[Coming]:
        open_times = cache(lambda timetable: list(self._open_times(timetable, deadline)))
        for job_id in job_ids:
            if timetable := self.timetables[job_id].timetable:
                for time, end in open_times(timetable):
                    yield Coming(job_id, time.date, time.at, end, deadline.time_zone, [Due(job_id, time.date, time.at)])

    def _open_times(self, timetable: Timetable, deadline: Deadline) -> Iterator[tuple[Occurrence, datetime]]:
        """Those that have been due, and the next, each with its deadline."""
        if not deadline.after:
            end = next(times_of(deadline, self.now))
            if judged := judged_by(timetable, day_before(deadline, end), end):
                yield judged, end
            return
        allowed = timedelta(seconds=deadline.after)
        for time in islice(timetable.after(max(self.now - allowed, timetable.since)), MAX_OPEN_TIMES):
            if time.in_force and time.at <= self.now + AHEAD:
                yield time, time.at + allowed
            if time.at > self.now:
                return

    def _each_submission(self, job_ids: list[int], deadline: Deadline) -> Iterator[Coming]:
        allowed = timedelta(seconds=deadline.after or 0)
        for due in _submitted(job_ids, self.now - allowed):
            end = elapsed_deadline(due.due_at, due.added_at or due.due_at, allowed)
            if end > self.now and due.due_at <= self.now + AHEAD:
                yield Coming(due.job_id, due.date, due.due_at, end, deadline.time_zone, [due])

    def _any_submission(self, jobs: dict[int, Deadline], deadline: Deadline) -> Iterator[Coming]:
        """A job's own deadline holds every day, and its folder's only where work was begun."""
        end = next(times_of(deadline, self.now))
        start = day_before(deadline, end)
        submitted = defaultdict(list)
        for due in _submitted(list(jobs), start):
            if start <= due.due_at < end:
                submitted[due.job_id].append(due)
        for job_id, own in jobs.items():
            if (candidates := submitted[job_id]) or own.job_id:
                day = candidates[-1].date if candidates else self.timetables[job_id].days.date_of(start)
                yield Coming(job_id, day, start, end, deadline.time_zone, candidates)


def _submitted(job_ids: list[int], since: datetime) -> list[Due]:
    """Oldest first, without the steps of trials."""
    found = {Due(*row) for row in submissions(job_ids, since)}
    trials = Batch.objects.filter(business_date__in={due.date for due in found}, date_source=DateSource.TRIAL)
    trial_times = set(trials.values_list("due_at", "added_at"))
    counting = (due for due in found if (due.due_at, due.added_at) not in trial_times)
    return sorted(counting, key=lambda due: (due.due_at, due.added_at or due.due_at))
