"""What takes more work to know, for the lines and folders that are shown: ends, deadlines and rights."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Max

from core.models import Right
from jobs.batches.history import COUNTING
from jobs.day.overview import Day, Line, Part
from jobs.day.tallies import BLOCKED, UNFINISHED, WAITING, runs_of_deleted_jobs
from jobs.deadlines.governing import Due, deadline_times
from jobs.forecast.causes import TOO_FAR
from jobs.forecast.predictions import Predictions
from jobs.forecast.reading import Prediction
from jobs.forecast.wording import Worded, in_words
from jobs.models import Job, Verdict
from jobs.monitoring.at_risk import jobs_marked
from jobs.runs.access import visible_runs

JUDGING_TAKES = timedelta(seconds=10)  # at most, while the console ticks


@dataclass
class JobDetail:
    line: Line
    due_at: datetime | None = None  # its next time of the date, or else its last
    ended_at: datetime | None = None  # of its last run, once nothing is to come
    expected_end: datetime | None = None
    latest_end: datetime | None = None
    unknown: Worded | None = None  # why it has no expected end
    deadline: datetime | None = None  # of its last time
    at_risk: bool = False
    may_skip: bool = False
    may_unskip: bool = False

    @property
    def run_id(self) -> int | None:
        """The newest of the runs that give the job its state."""
        return self.line.tally.newest_runs.get(self.line.state)


def _is_unfinished(line: Line) -> bool:
    return not UNFINISHED.isdisjoint(line.tally.counts)


class Details:
    def __init__(self, day: Day, *, live: bool = False) -> None:
        self.day, self.expected = day, day.catalog.expected_on(day.date)
        self.predictions = Predictions(now=day.now, timetables=day.catalog.timetables, live=live)

    def _is_beyond_forecast(self, line: Line) -> bool:
        """Of a long backlog, the forecast reads only the front."""
        if not (line.job_id and WAITING in line.tally.counts):
            return False
        return not self.predictions.has_read(line.job_id, self.day.date)

    def _predict(self, lines: Sequence[Line]) -> Prediction:
        job_ids = [line.job_id for line in lines if line.job_id]
        if any(self._is_beyond_forecast(line) for line in lines):
            return Prediction(cause=TOO_FAR)
        last = max((line.tally.to_come[-1] for line in lines if line.tally.to_come), default=self.day.now)
        return self.predictions.of_date(job_ids, self.day.date, last)

    def end_of(self, part: Part) -> datetime | None:
        """When the folder's last job is expected to end. None if nothing is to come, or if any end is unknown."""
        if part.totals[BLOCKED]:
            return None
        unfinished = []
        for line in filter(_is_unfinished, part.lines):
            if not line.inquired or self._is_beyond_forecast(line):
                return None
            unfinished.append(line)
        return self._predict(unfinished).expected_end if unfinished else None

    def of_jobs(self, lines: Sequence[Line]) -> list[JobDetail]:
        day, details = self.day, [JobDetail(line) for line in lines]
        job_ids = [line.job_id for line in lines if line.job_id]
        runs = (visible_runs(day.actor) & COUNTING).filter(business_date=day.date, job__in=job_ids)
        ends = dict(runs.order_by().values_list("job").annotate(Max("finished_at")))
        marked = jobs_marked(day.actor, day.date)
        for detail in details:
            detail.at_risk = detail.line.job_id in marked
            if not _is_unfinished(detail.line):
                detail.ended_at = ends.get(detail.line.job_id)
        inquired = {detail.line.job_id: detail for detail in details if detail.line.inquired and detail.line.job_id}
        self._add_times({pk: detail for pk, detail in inquired.items() if pk in self.expected})
        self._add_judged_deadlines(inquired)
        self._add_forecast([detail for detail in inquired.values() if _is_unfinished(detail.line)])
        self._add_to_deleted({detail.line.job.path: detail for detail in details if not detail.line.job_id})
        return details

    def _add_to_deleted(self, details: dict[str, JobDetail]) -> None:
        """By path, which is all that their runs know."""
        if not details:
            return
        runs = visible_runs(self.day.actor) & runs_of_deleted_jobs(self.day.date).filter(job_path__in=details)
        for path, ended_at in runs.order_by().values_list("job_path").annotate(Max("finished_at")):
            details[path].ended_at = ended_at
        judged = self._judged([pk for detail in details.values() for pk in detail.line.deleted_ids])
        for detail in details.values():
            ids = detail.line.deleted_ids
            detail.due_at = max((self.expected[pk].times[-1] for pk in ids if pk in self.expected), default=None)
            detail.deadline = max((judged[pk] for pk in ids if pk in judged), default=None)

    def _add_times(self, details: dict[int, JobDetail]) -> None:
        day = self.day
        managed = Job.objects.restrict(day.actor, Right.MANAGE).only("pk").in_bulk(details)
        lasts = {pk: Due(pk, day.date, self.expected[pk].times[-1]) for pk in details}
        deadlines = deadline_times(lasts.values(), day.catalog.timetables)
        for pk, detail in details.items():
            tally = detail.line.tally
            detail.due_at = tally.to_come[0] if tally.to_come else lasts[pk].due_at
            detail.deadline = deadlines.get(lasts[pk])
            if pk in managed:
                own = (time for time in self.expected[pk].planned.own if time > day.now)
                skipped = {day.catalog.skips.covering(pk, time) is not None for time in own}
                detail.may_skip, detail.may_unskip = False in skipped, True in skipped

    def _add_judged_deadlines(self, details: dict[int, JobDetail]) -> None:
        """One that has passed is read from its verdict, since the job may have had another deadline then, or none."""
        judged_by = self.day.now - JUDGING_TAKES
        passed = [pk for pk, detail in details.items() if not (detail.deadline and detail.deadline > judged_by)]
        judged = self._judged(passed)
        for pk in passed:
            details[pk].deadline = judged.get(pk)

    def _judged(self, job_ids: list[int]) -> dict[int, datetime]:
        verdicts = Verdict.objects.filter(job__in=job_ids, business_date=self.day.date).order_by()
        return dict(verdicts.values_list("job").annotate(Max("deadline")))

    def _add_forecast(self, details: list[JobDetail]) -> None:
        predictions = [self._predict([detail.line]) for detail in details]
        words = in_words(self.day.actor, (prediction.cause for prediction in predictions))
        for detail, prediction in zip(details, predictions, strict=True):
            detail.expected_end, detail.latest_end = prediction.expected_end, prediction.latest_end
            detail.unknown = words[prediction.cause] if prediction.cause else None
