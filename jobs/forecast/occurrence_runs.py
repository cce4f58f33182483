"""The stored runs that count for an occurrence. This needs no forecast."""

from collections.abc import Collection
from datetime import datetime
from functools import cache

from jobs.batches.history import Result
from jobs.dates.timetable import Occurrence, Timetable
from jobs.dates.timetables import Timetables
from jobs.deadlines.governing import Due
from jobs.deadlines.verdicts import belongs_to, runs_on
from jobs.models import DateSource
from jobs.scheduling.units import INSTANT


def first_success(runs: list[Result]) -> datetime | None:
    return min((run.ended_at for run in runs if run.succeeded and run.ended_at), default=None)


def _times_from(timetable: Timetable, moment: datetime) -> tuple[Occurrence | None, Occurrence | None]:
    times = timetable.after(moment - INSTANT)
    return next(times, None), next(times, None)


class OccurrenceRuns:
    def __init__(self, timetables: Timetables) -> None:
        self.timetables = timetables
        self._times_from = cache(_times_from)

    def of(self, occurrences: Collection[Due]) -> dict[Due, list[Result]]:
        self.timetables.load(due.job_id for due in occurrences)
        runs = runs_on({due.job_id for due in occurrences}, {due.date for due in occurrences})
        return {
            due: [run for run in runs[due.job_id] if run.date == due.date and self.counts_for(due, run)]
            for due in occurrences
        }

    def ended(self, occurrences: Collection[Due]) -> dict[Due, datetime]:
        """Those that have Completed, and when."""
        return {due: end for due, runs in self.of(occurrences).items() if (end := first_success(runs))}

    def counts_for(self, due: Due, run: Result) -> bool:
        if run.due_at == due.due_at and run.date_source != DateSource.TRIAL:
            return True
        timetable = self.timetables[due.job_id].timetable
        own, following = self._times_from(timetable, due.due_at) if timetable else (None, None)
        return own is not None and own.at == due.due_at and belongs_to(run, own, following)
