"""What the next dispatch pass would do, read without the lock and only if someone asks."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from django.utils import timezone
from django.utils.functional import cached_property

from jobs.dispatch.state import DispatchState
from jobs.models import Run, Status
from jobs.queries.dispatch import Running, read_running
from queues.placement import Lane, Plan, place


def waiting_among(runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if run.status == Status.ADDED]


class Preview:
    """Lives for one request. Use it inside `read_snapshot`, or a run that starts meanwhile may be missed."""

    def __init__(self, now: datetime | None = None) -> None:
        self.now = now or timezone.now()

    @cached_property
    def state(self) -> DispatchState:
        return DispatchState()

    @cached_property
    def running(self) -> dict[int, Running]:
        return read_running()

    @cached_property
    def plan(self) -> Plan:
        return place(self.state.snapshot(self.running.values(), self.now, {}))

    @cached_property
    def starting(self) -> set[int]:
        """The runs that nothing holds back. Some may have started since the caller read them."""
        return {placed.run_id for placed in self.plan.starts} | self.running.keys()

    def lanes_of(self, runs: Iterable[Run]) -> Mapping[int, Lane]:
        return self.lanes(run.lane_id for run in runs)

    def lanes(self, ids: Iterable[int]) -> Mapping[int, Lane]:
        """With the lanes that the plan needs, so that all are read at once."""
        others = [*(run.lane_id for run in self.running.values()), *self.state.backlogs]
        return self.state.lanes([*ids, *others])
