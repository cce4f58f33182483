"""One batch in time: what has happened and what is expected, its critical path, and its slack against deadlines."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils.functional import cached_property

from jobs.batches.plans import read_plan
from jobs.deadlines.governing import Due, deadline_times
from jobs.forecast.critical import critical_path, stored_times
from jobs.forecast.occurrence_runs import OccurrenceRuns
from jobs.forecast.predictions import Predictions
from jobs.forecast.reading import Prediction
from jobs.models import STEP_FAILURES, Batch, BatchStatus, DateSource, StepState


class StepTimes(NamedTuple):
    added_at: datetime | None
    started_at: datetime | None
    ended_at: datetime | None  # once the step is settled
    prediction: Prediction

    @property
    def end(self) -> datetime | None:
        return self.ended_at or self.prediction.expected_end


class Slack(NamedTuple):
    """A step against a deadline that has yet to pass."""

    job_id: int
    deadline: datetime
    left: timedelta | None  # from its end to the deadline: negative if it is late, none if that is unknown
    verdict: str  # LATE, FAILED, TIGHT, UNKNOWN, ON_TIME or MET
    at_least: bool = False  # its end is unknown, but it is at least this late


LATE, FAILED, TIGHT, UNKNOWN, ON_TIME, MET = VERDICTS = ("late", "failed", "tight", "unknown", "on time", "met")


class BatchTimes:
    """Of all steps, whoever is looking."""

    def __init__(self, batch: Batch, predictions: Predictions) -> None:
        self.batch, self.predictions, self.plan = batch, predictions, read_plan(batch.plan_id)
        self.prediction = predictions.of_batch(batch)
        self._states = dict(batch.steps.values_list("job", "state"))
        stored, predicted = stored_times(batch.pk), predictions.of_steps(batch)
        self.steps: dict[int, StepTimes] = {}
        for job_id in self.plan.steps:
            added_at, started_at, ended_at = stored.get(job_id, (None, None, None))
            # The forecast may be a little older than what is stored.
            if self._states.get(job_id, StepState.OPEN) != StepState.OPEN:
                self.steps[job_id] = StepTimes(added_at, started_at, ended_at, Prediction())
            else:
                prediction = predicted.get(job_id, Prediction(cause=self.prediction.cause))
                if started_at:
                    prediction = prediction._replace(expected_start=None)
                self.steps[job_id] = StepTimes(added_at, started_at, None, prediction)

    @cached_property
    def critical_path(self) -> list[int]:
        """Empty where too much is unknown to tell."""
        cause = self.prediction.cause
        overdue = self.prediction.earliest_end and cause and cause.code == "overdue"
        if not (self.prediction.expected_end or overdue or self.batch.status == BatchStatus.COMPLETED):
            return []
        ends = {pk: end for pk, step in self.steps.items() if (end := step.end or step.prediction.earliest_end)}
        return critical_path(self.plan, ends)

    @cached_property
    def slack(self) -> list[Slack]:
        """The worst first."""
        found = [self._slack(job_id, deadline) for job_id, deadline in self._deadlines().items()]
        return sorted(found, key=lambda slack: (VERDICTS.index(slack.verdict), slack.left or timedelta()))

    def _deadlines(self) -> dict[int, datetime]:
        batch, predictions = self.batch, self.predictions
        if batch.backfill_id or batch.date_source == DateSource.TRIAL:
            return {}
        needed = (pk for pk in self.plan.steps if self._states.get(pk) != StepState.NOT_NEEDED)
        steps = [Due(pk, batch.business_date, batch.due_at, batch.added_at) for pk in needed]
        times = deadline_times(steps, predictions.timetables)
        coming = {
            due.job_id: time for due, time in times.items() if time > predictions.now and self._counts(due.job_id)
        }
        met = self._met_by_others(list(coming))
        return {job_id: time for job_id, time in coming.items() if job_id not in met}

    def _counts(self, job_id: int) -> bool:
        """A step that is expected to be Not Needed has no deadline to keep."""
        step = self.steps[job_id]
        is_open = self._states.get(job_id) == StepState.OPEN
        return not is_open or bool(step.added_at or step.prediction.expected_end or step.prediction.cause)

    def _met_by_others(self, job_ids: list[int]) -> set[int]:
        """A batch by hand shares the deadlines of its date's scheduled time, or a rerun those of its original."""
        scheduled = []
        for job_id in job_ids:
            timetable = self.predictions.timetables[job_id].timetable
            if timetable and (own := timetable.last(self.batch.due_at)):
                scheduled.append(Due(job_id, own.date, own.at))
        ended = OccurrenceRuns(self.predictions.timetables).ended(scheduled)
        return {due.job_id for due, end in ended.items() if end != self.steps[due.job_id].ended_at}

    def _slack(self, job_id: int, deadline: datetime) -> Slack:
        step, state = self.steps[job_id], self._states.get(job_id)
        prediction = step.prediction
        if state in (*STEP_FAILURES, StepState.BLOCKED) or (prediction.cause and prediction.cause.code == "failed"):
            return Slack(job_id, deadline, None, FAILED)
        if step.ended_at:
            return Slack(job_id, deadline, deadline - step.ended_at, MET)
        if prediction.expected_end and prediction.latest_end:
            verdict = (
                LATE if prediction.expected_end > deadline else TIGHT if prediction.latest_end > deadline else ON_TIME
            )
            return Slack(job_id, deadline, deadline - prediction.expected_end, verdict)
        if prediction.earliest_end and prediction.earliest_end > deadline:
            return Slack(job_id, deadline, deadline - prediction.earliest_end, LATE, at_least=True)
        return Slack(job_id, deadline, None, UNKNOWN)
