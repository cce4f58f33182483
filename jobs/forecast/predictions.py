"""When batches, their steps and a date's jobs are expected to end, for pages and the API.

Nothing here checks a right, and a cause may name any job: show it through `jobs.forecast.wording`. Never ask under the
dispatch lock. The answers come from forecasts that the process shares: from the shortest that reaches the end in
question. Where that one is out of date and cannot be renewed yet, the cause is `not_forecast`.
"""

from collections.abc import Collection, Iterable
from datetime import date, datetime

from django.utils import timezone
from django.utils.functional import cached_property

from core.models import ConsoleState
from jobs.batches.failures import is_open_failure
from jobs.dates.timetables import Timetables
from jobs.forecast import ends
from jobs.forecast.background import for_live_ends
from jobs.forecast.causes import NOT_FORECAST, TOO_FAR
from jobs.forecast.forecast import Forecast, ForecastCache, for_ends, for_near_ends
from jobs.forecast.reading import Prediction, Reading
from jobs.forecast.work import Cause, Work
from jobs.models import STEP_TO_COME, Batch, BatchStatus, DateSource
from jobs.monitoring.preview import Preview

LASTING_CAUSES = ("failed", "held", "approval", "file", "paused")  # however far a forecast reaches


def _lasts(cause: Cause | None) -> bool:
    return cause is not None and cause.code in LASTING_CAUSES


class _SharedReading(Reading):
    """Of a forecast that the process shares, and that may therefore be out of date."""

    def __init__(self, shared: ForecastCache, batches: Iterable[Batch], asking: "Predictions") -> None:
        super().__init__(self._get, asking.now, asking.timetables)
        self._shared, self._live = shared, asking.live
        self._running: list[int] = [batch.pk for batch in batches if batch.status == BatchStatus.RUNNING]
        self._backfills: dict[int | None, list[Cause | None]] = {}

    def _get(self) -> Forecast:
        if self._live and self._shared is for_ends:
            return for_live_ends.latest(self._running) or for_near_ends[-1].get(Preview(self.now), self._running)
        return self._shared.get(Preview(self.now), self._running)

    @cached_property
    def _tells_nothing(self) -> bool:
        """It predates an edit, or only stands in for a longer one that is being made."""
        return self.forecast.scope != self._shared.scope or self.forecast.predates_edit(ConsoleState.objects.get())

    @cached_property
    def _outdated(self) -> set[int]:
        return self.forecast.outdated(self._running, self.now)

    def is_outdated(self, batch: Batch) -> bool:
        return self._tells_nothing or batch.pk in self._outdated

    def stops_short_of(self, batch: Batch) -> bool:
        if not self.forecast.cut_short or self.is_outdated(batch):
            return False
        if not (group := self.forecast.groups.get(batch.pk)):
            ahead = self._ahead_of(batch)
            return batch.status == BatchStatus.WAITING and not (ahead and all(map(_lasts, ahead)))
        early = self.forecast.early
        return any(
            work.lacks
            or any(pk in early.starts and pk not in early.ends for pk in work.runs)
            or self.causes.of(work).code == "too_far"
            for work in group.steps.values()
            if not ends.is_known(self.forecast, work)
        )

    def of_batch(self, batch: Batch) -> Prediction:
        if self.is_outdated(batch):
            return Prediction(cause=NOT_FORECAST)
        if not (group := self.forecast.groups.get(batch.pk)):
            return Prediction(cause=self._not_begun(batch))
        start = self.time(group.begins) if batch.status == BatchStatus.WAITING else None
        return self.of_works(list(group.steps.values()))._replace(expected_start=start)

    def of_date(self, job_ids: Collection[int], day: date, last_due: datetime) -> Prediction:
        if self._tells_nothing:
            return Prediction(cause=NOT_FORECAST)
        if last_due > self.causes.horizon:
            return Prediction(cause=TOO_FAR)
        prediction = self._of_jobs(job_ids, day)
        too_old = self.forecast.is_too_old(self.now, prediction.earliest_end)
        return Prediction(cause=NOT_FORECAST) if too_old else prediction

    def _of_jobs(self, job_ids: Collection[int], day: date) -> Prediction:
        works: list[Work] = []
        for job_id in job_ids:
            own = [work for work in self.forecast.works.get((job_id, day), ()) if work.date_source != DateSource.TRIAL]
            if not own:
                return Prediction(cause=self.causes.of((job_id, day)))
            works += [work for work in own if work.runs] or [work for work in own if work.state in STEP_TO_COME]
        return self.of_works(works) if works else Prediction()

    def _not_begun(self, batch: Batch) -> Cause:
        """What keeps a batch that the simulation never began."""
        return next(filter(None, self._ahead_of(batch)), TOO_FAR)

    def _ahead_of(self, batch: Batch) -> list[Cause | None]:
        """For each batch of its backfill that it waits for, why that one's end is unknown."""
        if batch.status != BatchStatus.WAITING:
            return []
        backfill_id = batch.backfill_id
        if backfill_id not in self._backfills:
            begun = Batch.objects.filter(backfill=backfill_id).exclude(
                status__in=(BatchStatus.WAITING, BatchStatus.COMPLETED)
            )
            batches = list(begun.filter(stopped_by=""))
            paused = any(is_open_failure(batch.status, batch.stopped_by) for batch in batches)
            self._backfills[backfill_id] = [Cause("paused")] if paused else [self.of_batch(it).cause for it in batches]
        return self._backfills[backfill_id]


class Predictions:
    """Lives for one request. Name the `batches` that will be asked for, so that a new one is not missed.

    `live` is for a page that refreshes itself: it does not wait for the longest forecast.
    """

    def __init__(
        self,
        batches: Iterable[Batch] = (),
        now: datetime | None = None,
        timetables: Timetables | None = None,
        *,
        live: bool = False,
    ) -> None:
        self.now, self.timetables, self.live = now or timezone.now(), timetables or Timetables(), live
        self._batches = [batch for batch in batches if not batch.finished]
        self._answering: dict[int, _SharedReading] = {}  # by batch

    def _answering_for(self, batch: Batch) -> _SharedReading:
        """The shortest forecast that reaches all that can be told of the batch."""
        if batch.pk not in self._answering:
            left = [other for other in (batch, *self._batches) if other.pk not in self._answering]
            for shared in (*for_near_ends, for_ends):
                further = _SharedReading(shared, left, self)
                for other in left:
                    nearer = self._answering.get(other.pk)
                    # A real cause from a shorter forecast says more than "not forecast yet".
                    if not (nearer and further.is_outdated(other) and nearer.of_batch(other).cause != TOO_FAR):
                        self._answering[other.pk] = further
                if not (left := [other for other in left if further.stops_short_of(other)]):
                    break
        return self._answering[batch.pk]

    def made_at(self, batch: Batch) -> datetime | None:
        """When the forecast that tells of the batch was made."""
        if batch.finished or self._answering_for(batch).is_outdated(batch):
            return None
        return self._answering_for(batch).forecast.now

    def of_batch(self, batch: Batch) -> Prediction:
        return Prediction() if batch.finished else self._answering_for(batch).of_batch(batch)

    def of_batches(self, batches: Iterable[Batch]) -> dict[int, Prediction]:
        return {batch.pk: self.of_batch(batch) for batch in batches}

    def of_steps(self, batch: Batch) -> dict[int, Prediction]:
        """By job. Empty for a batch that has finished, or that the forecast does not reach."""
        if not self.made_at(batch):
            return {}
        answering = self._answering_for(batch)
        group = answering.forecast.groups.get(batch.pk)
        return {job_id: answering.of_work(work) for job_id, work in group.steps.items()} if group else {}

    def of_date(self, job_ids: Collection[int], day: date, last_due: datetime) -> Prediction:
        """When all that these jobs have yet to do for the date ends. `last_due` is the last of their times."""
        if last_due > self.now + for_ends.scope.horizon:
            return Prediction(cause=TOO_FAR)
        prediction = Prediction(cause=TOO_FAR)
        for reading in self._for_dates:
            further = reading.of_date(job_ids, day, last_due)
            if further.cause != NOT_FORECAST or prediction.cause == TOO_FAR:  # a real cause says more
                prediction = further
            if not (prediction.cause and reading.forecast.cut_short) or _lasts(prediction.cause):
                break
        return prediction

    def has_read(self, job_id: int, day: date) -> bool:
        """Whether a forecast has any work of the job for that date. All read the same runs, so the shortest will do."""
        return bool(self._for_dates[0].forecast.works.get((job_id, day)))

    @cached_property
    def _for_dates(self) -> list[_SharedReading]:
        """The shortest first."""
        return [_SharedReading(shared, (), self) for shared in (*for_near_ends, for_ends)]
