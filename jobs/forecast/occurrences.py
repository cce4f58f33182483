"""When single occurrences of jobs are expected to end, and which job most delays each. This checks no right."""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import cache

from jobs.batches.history import Result
from jobs.dates.timetables import Timetables
from jobs.deadlines.governing import Due
from jobs.forecast import ends
from jobs.forecast.causes import TOO_FAR
from jobs.forecast.critical import Leg, critical_path, most_to_blame, stored_times
from jobs.forecast.forecast import Forecast
from jobs.forecast.occurrence_runs import OccurrenceRuns, first_success
from jobs.forecast.reading import Prediction, Reading
from jobs.forecast.work import FORESEEN, Cause, Group, Work
from jobs.models import UNFINISHED, DateSource
from jobs.queries.durations import usual_seconds


class OccurrencePredictions(Reading):
    def __init__(self, get_forecast: Callable[[], Forecast], now: datetime, timetables: Timetables) -> None:
        super().__init__(get_forecast, now, timetables)
        self._runs = OccurrenceRuns(timetables)
        self._step_ends = cache(self._ends_in)  # under a folder's deadline, every step of a batch may be late

    def of_occurrences(self, occurrences: Collection[Due]) -> dict[Due, Prediction]:
        """Each may be past or to come, and need have neither a run nor a batch yet."""
        return {due: self._of_occurrence(due, runs) for due, runs in self._runs.of(occurrences).items()}

    def _of_occurrence(self, due: Due, own: list[Result]) -> Prediction:
        if ended_at := first_success(own):
            return Prediction(ended_at=ended_at)
        if own and not any(run.status in UNFINISHED for run in own):
            return Prediction(cause=Cause("failed", due.job_id, own[0].id))
        if due.due_at > self.causes.horizon:
            return Prediction(cause=TOO_FAR)
        if work := self.work_for(due):
            return self.of_work(work)
        return Prediction(cause=self.causes.of_missing(due.job_id, due.date, due.due_at))

    def work_for(self, due: Due) -> Work | None:
        """Of several that could meet it, the first to end well."""

        def as_run(work: Work) -> Result:
            return Result(0, work.job_id, work.date, work.date_source, "", None, work.due_at, work.added_at, None, None)

        def end(work: Work) -> float:
            found = ends.ends_of(self.forecast, [work])
            return found.earliest if found and work.runs else float("inf")

        works = self.forecast.works.get((due.job_id, due.date), [])
        exact = [work for work in works if work.due_at == due.due_at and work.date_source != DateSource.TRIAL]
        others = [work for work in works if not (exact and work.date_source == DateSource.SCHEDULE)]
        fitting = exact + [work for work in others if self._runs.counts_for(due, as_run(work))]
        return min(fitting, key=end) if len(fitting) > 1 else next(iter(fitting), None)

    def to_blame(self, due: Due) -> int:
        """The job that most delays the occurrence: what is in its way, or else a step on its critical path."""
        prediction = self.of_occurrences([due])[due]
        if prediction.cause and prediction.cause.job_id and not prediction.earliest_end:
            return prediction.cause.job_id
        work, legs = self.work_for(due), list[Leg]()
        while work:
            earlier, work = self._legs_to(work)
            legs = earlier + legs
        return most_to_blame(legs) if legs else due.job_id

    def _legs_to(self, last: Work) -> tuple[list[Leg], Work | None]:
        """The critical path to it within its batch, and the work outside that the first of these waits for."""
        if group := last.group:
            works, times = group.steps, self._step_ends(group)
            path = critical_path(group.plan, times, last.job_id)
        else:
            works, times = {last.job_id: last}, {last.job_id: self.of_work(last).earliest_end or self.now}
            path = [last.job_id]
        usual, legs = usual_seconds(path), list[Leg]()
        for position in reversed(range(len(path))):
            job_id = path[position]
            since = times[path[position - 1]] if position else max(last.due_at, last.added_at)
            outside = {work: end for work in works[job_id].awaited if (end := self.of_work(work).earliest_end)}
            awaited = max(outside, key=outside.__getitem__, default=None)
            if awaited and outside[awaited] >= since:
                leg = Leg(job_id, (times[job_id] - outside[awaited]).total_seconds(), usual.get(job_id))
                return [leg, *legs], awaited
            legs.insert(0, Leg(job_id, (times[job_id] - since).total_seconds(), usual.get(job_id)))
        return legs, None

    def _ends_in(self, group: Group) -> Mapping[int, datetime]:
        stored = stored_times(group.batch_id) if group.batch_id < FORESEEN else {}
        times = {job_id: ran.ended_at for job_id, ran in stored.items() if ran.ended_at}
        return times | {pk: end for pk, work in group.steps.items() if (end := self.of_work(work).earliest_end)}
