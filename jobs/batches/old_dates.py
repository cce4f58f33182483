"""Which date a run counts for, if its job's business day has changed since.

As a rule it is the date that the job was told. But where tonight's time runs for that date again, last night's run
would be taken for it, and so counts for the date that its due time has now.
"""

from collections.abc import Iterator
from datetime import date, datetime

from jobs.batches.history import History, Result, newest_of
from jobs.batches.made_up import has_one_run_per_date
from jobs.dates.timetables import Timetables
from jobs.effective.graph import CONDITION
from jobs.models import DateSource
from jobs.scheduling.units import DAY


def date_now(timetables: Timetables, job_id: int, told: date, source: str, due_at: datetime) -> date:
    """The told date, unless no job that could have given it would give it today."""
    if source not in (DateSource.SCHEDULE, DateSource.CLOCK):
        return told
    nearest = None
    for pk in _leading_to(timetables, job_id):
        dating = timetables[pk]
        if source == DateSource.SCHEDULE and not dating.schedules:
            continue
        day = dating.date_of_scheduled(due_at)
        if told in (day, dating.days.date_of(due_at)) or (dating.schedules and has_one_run_per_date(pk)):
            return told
        nearest = nearest or day
    return nearest or told


def _leading_to(timetables: Timetables, job_id: int) -> Iterator[int]:
    """The job, and those whose runs can pass their date to it, nearest first."""
    found, seen = [job_id], {job_id}
    for pk in found:
        yield pk
        for edge in timetables.graph.into(pk):
            if edge.kind != CONDITION and edge.upstream not in seen:
                seen.add(edge.upstream)
                found.append(edge.upstream)


def counts_for(timetables: Timetables, run: Result) -> date:
    timetable = timetables[run.job_id].timetable
    if timetable:  # spares a long chain the walk to its first job
        start, end = timetable.span(run.date)
        if start <= run.due_at < end:
            return run.date
    return date_now(timetables, run.job_id, run.date, run.date_source, run.due_at)


def has_old_date(timetables: Timetables, history: History, job_id: int, day: date) -> bool:
    """Whether the job's newest run or step of that date now counts for another."""
    if isinstance(newest := history.newest(job_id, day), Result):
        return counts_for(timetables, newest) != day
    step, timetable = history.step_to_come(job_id, day), timetables[job_id].timetable
    if not (step and timetable and step.began_at < timetable.span(day)[0]):
        return False
    return date_now(timetables, job_id, day, DateSource.SCHEDULE, step.began_at) != day


def days_around(day: date) -> list[date]:
    return [day - DAY, day, day + DAY]


def newest_counting_for(timetables: Timetables, around: History, job_id: int, day: date) -> Result | None:
    """`around` holds the `days_around`."""
    return newest_of([run for run in around.runs(job_id, days_around(day)) if counts_for(timetables, run) == day])
