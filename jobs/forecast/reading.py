"""Turns what one forecast simulated into times of the clock, or into the cause for which a time is unknown."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from django.utils.functional import cached_property

from jobs.dates.timetables import Timetables
from jobs.forecast import ends
from jobs.forecast.causes import TOO_FAR, Causes
from jobs.forecast.forecast import Forecast
from jobs.forecast.work import Cause, Work
from jobs.models import STEP_FAILURES, StepState


class Prediction(NamedTuple):
    """With neither an end nor a cause, nothing is to come: it has finished, or is not needed."""

    expected_start: datetime | None = None  # none once it has started
    expected_end: datetime | None = None
    latest_end: datetime | None = None  # nine times in ten, it ends by then
    # The expected end if each unknown duration were next to nothing. So a step that is overdue, and has no expected
    # end, can still be known to be late. None where something is in the way, such as a failure or a hold.
    earliest_end: datetime | None = None
    cause: Cause | None = None  # why it has no expected end
    ended_at: datetime | None = None  # of an occurrence that has Completed


class Reading:
    """Lives for one request or tick. The forecast is fetched only once something needs it."""

    def __init__(self, get_forecast: Callable[[], Forecast], now: datetime, timetables: Timetables) -> None:
        self._get_forecast, self.now, self.timetables = get_forecast, now, timetables

    @cached_property
    def forecast(self) -> Forecast:
        return self._get_forecast()

    @cached_property
    def causes(self) -> Causes:
        return Causes(self.forecast, self.timetables)

    def of_work(self, work: Work) -> Prediction:
        if not work.runs and work.state in ends.SETTLED_WELL:
            return Prediction()
        return self.of_works([work])._replace(expected_start=self.time(ends.start_of(self.forecast, work)))

    def of_works(self, works: list[Work]) -> Prediction:
        found = ends.ends_of(self.forecast, works)
        earliest = self.time(found.earliest) if found else None
        if found and found.expected is not None:
            return Prediction(None, self.time(found.expected), self.time(found.latest), earliest)
        unknown = [work for work in works if not ends.is_known(self.forecast, work)]
        # A failure comes first, and then whatever else keeps a step from ever ending.
        unknown.sort(key=lambda work: (work.state not in STEP_FAILURES, work.state == StepState.COMPLETED))
        cause = next((cause for cause in map(self.causes.of, unknown) if cause != TOO_FAR), TOO_FAR)
        return Prediction(earliest_end=earliest, cause=cause)

    def time(self, seconds: float | None) -> datetime | None:
        """A shared forecast may be a little old."""
        return None if seconds is None else max(self.now, self.forecast.time(seconds))
