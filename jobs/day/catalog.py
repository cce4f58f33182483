"""What the Day needs of the definitions. Requests share it until those change."""

from datetime import UTC, date, datetime, time
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from django.utils import timezone
from django.utils.functional import cached_property

from core.models import ConsoleState
from jobs.dates.recorded_times import NEAR, Times, Upstreams
from jobs.day.plan import Planned, Planner
from jobs.day.recording import Records
from jobs.models import DeletedJob, Job
from jobs.models.catalog import why_held
from jobs.scheduling.planned_skips import PlannedSkips

DATES_KEPT = 8
_NOT_PLANNED = Planned((), (), [], {})


class Listed(NamedTuple):
    path: str
    key: str
    held: str  # why, if it is


class Expected(NamedTuple):
    """A job on one date."""

    times: Times
    followed: Upstreams  # at those times
    planned: Planned  # by today's definitions, which decide all that is still to happen


class Catalog:
    def __init__(self) -> None:
        rows = Job.objects.values_list("pk", "path", "key", "held", "folder_held")
        self.jobs = {
            pk: Listed(path, key, why_held(held) if held or above else "") for pk, path, key, held, above in rows
        }
        self._deleted = list(DeletedJob.objects.values_list("pk", "last_path", "deleted_at"))
        self._planner, self._records = Planner(), Records(timezone.now())
        self.timetables = self._planner.timetables
        self.expected_on = lru_cache(DATES_KEPT)(self._expected_on)

    @cached_property
    def skips(self) -> PlannedSkips:
        return PlannedSkips(datetime.fromisoformat("1970-01-01T00:00Z"))

    def deleted_since(self, day: date) -> dict[int, str]:
        """The paths of the deleted jobs that may have been due on the date."""
        earliest = datetime.combine(day, time(), UTC) - NEAR
        return {pk: path for pk, path, deleted_at in self._deleted if deleted_at >= earliest}

    def _expected_on(self, day: date) -> dict[int, Expected]:
        """By job, each after those that lead to it."""
        plan = self._planner.plan_for(day)
        expected = {
            pk: Expected(times, followed, plan.get(pk, _NOT_PLANNED))
            for pk, (times, followed) in self._records.of(day, plan).items()
        }
        upstreams = {pk: {*job.followed, *job.planned.upstreams} for pk, job in expected.items()}
        return {pk: expected[pk] for pk in _in_order(upstreams) if pk in expected}


def _in_order(upstreams: dict[int, set[int]]) -> list[int]:
    while True:
        try:
            return list(TopologicalSorter(upstreams).static_order())
        except CycleError as error:  # a link has been turned round since
            first, second, *_ = error.args[1]
            upstreams[second].remove(first)


@lru_cache(maxsize=1)
def _catalog_at(_definitions: int) -> Catalog:
    return Catalog()


def current_catalog() -> Catalog:
    """Call it, and use the answer, inside one `read_snapshot`."""
    return _catalog_at(ConsoleState.objects.get().definitions)
