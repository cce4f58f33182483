"""Which coming deadlines are expected to be missed, and which step is to blame. Read it inside `read_snapshot`."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.utils.functional import cached_property

from core.durations import format_duration
from jobs.dates.timetables import Timetables
from jobs.deadlines.coming import Coming
from jobs.deadlines.governing import Due
from jobs.forecast.forecast import Forecast, for_ends
from jobs.forecast.occurrences import OccurrencePredictions
from jobs.forecast.reading import Prediction
from jobs.forecast.setbacks import Finding, SetbackFinder
from jobs.forecast.work import Cause, Work, if_stored
from jobs.models import STEP_FAILURES, Run, Status
from jobs.monitoring.preview import Preview
from jobs.queries.durations import recent_seconds, usual_seconds

# These do not pass by themselves, so they put a deadline at risk however far off it is.
FINAL_CAUSES = ("failed", "stopped", "will_fail")
# A step that is past its longest recent time is taken to need this share of that overrun again. Without it, a
# last step that overruns would always seem about to end, and nobody would be warned before the deadline.
FURTHER_OVERRUN = 0.5
OVERRUN_LEEWAY = 1.0  # seconds
# The forecast stops soon after the last deadline. If work is unfinished then, a longer one tells how late it will be.
JUST_BEYOND, FAR_BEYOND = timedelta(minutes=1), timedelta(hours=1)


class RiskFinder(SetbackFinder):
    """It makes a forecast of its own: the shared one may be older than the runs, and would raise false alarms."""

    def __init__(
        self, coming: list[Coming], now: datetime, timetables: Timetables, beyond: timedelta = JUST_BEYOND
    ) -> None:
        super().__init__(coming, now, timetables)
        set_back = {coming.key for coming, _ in super().findings()}
        self.unmet = [coming for coming in self.unmet if coming.key not in set_back]
        self._beyond = beyond
        self._predictions = OccurrencePredictions(self._make_forecast, now, timetables)
        self._paths_from: dict[int, dict[int, float]] = {}

    def _make_forecast(self) -> Forecast:
        furthest = max(deadline.deadline for deadline in self.unmet) - self.now
        horizon = min(for_ends.scope.horizon, 2 * furthest + self._beyond)
        return Forecast(Preview(self.now), for_ends.scope._replace(horizon=horizon))

    def findings(self) -> Iterator[tuple[Coming, Finding]]:
        """Only those that take a forecast to find."""
        predictions = self._predictions.of_occurrences({due for deadline in self.unmet for due in deadline.candidates})
        unfinished = []
        for coming in self.unmet:
            found = [self._finding(due, predictions[due], coming.deadline) for due in coming.candidates]
            found = found or [self._obstructed(None, coming.job_id, Cause("not_submitted"), coming.deadline)]
            if not (all(found) and (newest := found[-1])):
                continue
            if newest.cause and newest.cause.code == "too_far" and self._beyond < FAR_BEYOND:
                unfinished.append(coming)
            else:
                yield coming, newest
        if unfinished:
            yield from RiskFinder(unfinished, self.now, self.timetables, FAR_BEYOND).findings()

    def _finding(self, due: Due, prediction: Prediction, deadline: datetime) -> Finding | None:
        if end := prediction.expected_end or prediction.earliest_end:
            return self._slow(due, end, deadline, is_known=prediction.expected_end is not None)
        if not (cause := prediction.cause):
            return None  # it is not needed
        if not self._predictions.work_for(due) and (failure := self._in_failed_batch(due)):
            return failure
        if cause.code in FINAL_CAUSES or (cause.code == "skipped" and due.due_at <= self.now):
            blamed_id = cause.job_id or due.job_id
            return Finding(due, blamed_id, cause.run_id or self._run_before(due, blamed_id), cause)
        if cause.code == "too_far" and self._predictions.causes.horizon > deadline and self._predictions.work_for(due):
            return Finding(due, due.job_id, cause=cause)  # the simulation passed the deadline, and it had not ended
        return self._obstructed(due, due.job_id, cause, deadline)

    def _slow(self, due: Due, end: datetime, deadline: datetime, *, is_known: bool) -> Finding | None:
        spare = (deadline - end).total_seconds()
        if spare >= FURTHER_OVERRUN * self._worst_overrun:
            return None
        blamed_id = self._predictions.to_blame(due)
        run_id = self._run_before(due, blamed_id)
        overrun = self._overruns.get(run_id, 0.0)
        if spare >= FURTHER_OVERRUN * overrun:
            return None
        return Finding(
            due,
            blamed_id,
            run_id,
            end=end,
            end_is_known=is_known and not overrun,
            overrun=format_duration(overrun) if overrun else "",
        )

    def _obstructed(self, due: Due | None, job_id: int, cause: Cause, deadline: datetime) -> Finding | None:
        """A hold, a stopped queue or a missing agent may be put right in time. It is a risk once that is too late."""
        blamed_id = cause.job_id or job_id
        needed = self._longest_paths(blamed_id).get(job_id, self._usual.get(job_id, 0.0))
        if self.now + timedelta(seconds=needed) <= deadline:
            return None
        return Finding(due, blamed_id, cause.run_id, cause)

    @cached_property
    def _usual(self) -> dict[int, float]:
        return usual_seconds(self._leading)

    def _longest_paths(self, first_id: int) -> dict[int, float]:
        """For each job that follows it, the usual seconds from its start to that job's end."""
        if first_id not in self._paths_from:
            seconds = {first_id: self._usual.get(first_id, 0.0)}
            for job_id in self._leading:
                before = [seconds[e.upstream] for e in self.timetables.graph.into(job_id) if e.upstream in seconds]
                if before and job_id != first_id:
                    seconds[job_id] = max(before) + self._usual.get(job_id, 0.0)
            self._paths_from[first_id] = seconds
        return self._paths_from[first_id]

    @cached_property
    def _overruns(self) -> dict[int | None, float]:
        """By run, the seconds by which it has passed the longest of its job's recent times."""
        running = list(Run.objects.filter(status=Status.PROCESSING).values_list("pk", "job", "started_at"))
        recent = recent_seconds({job_id for _, job_id, _ in running if job_id})
        overruns: dict[int | None, float] = {}
        for run_id, job_id, started_at in running:
            if started_at and job_id in recent:
                overrun = (self.now - started_at).total_seconds() - max(recent[job_id])
                if overrun > OVERRUN_LEEWAY:
                    overruns[run_id] = overrun
        return overruns

    @cached_property
    def _worst_overrun(self) -> float:
        return max(self._overruns.values(), default=0.0)

    def _run_before(self, due: Due, job_id: int) -> int | None:
        """The job's run that the occurrence is, or waits for."""
        last = self._predictions.work_for(due)
        pending, seen = [last] if last else [], set[Work]()
        while pending:
            work = pending.pop()
            if work.job_id == job_id and work.runs:
                return if_stored(work.runs[0])
            if work.job_id == job_id and work.state in STEP_FAILURES:
                return self._failed_run(Due(job_id, work.date, work.due_at))
            earlier = set(work.before()) - seen
            seen |= earlier
            pending += earlier
        return None
