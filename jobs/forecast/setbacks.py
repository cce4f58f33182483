"""The risks that need no forecast, since what is stored shows them: a failure, or a skipped time."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime
from typing import NamedTuple

from django.utils.functional import cached_property

from core import sql
from jobs.dates.timetables import FOLLOWING_TRIGGERS, Timetables
from jobs.deadlines.changed_days import runs_with_old_dates
from jobs.deadlines.coming import Coming
from jobs.deadlines.governing import Due
from jobs.deadlines.steps import StoredSteps
from jobs.forecast.failed_batches import STEP_CAUSES
from jobs.forecast.occurrence_runs import OccurrenceRuns
from jobs.forecast.work import Cause
from jobs.models import STEP_TO_COME, UNFINISHED, BatchStatus, DateSource, Skip, Step
from jobs.scheduling.planned_skips import PlannedSkips


class Finding(NamedTuple):
    """Why one occurrence will be late."""

    due: Due | None  # none if nothing has been submitted
    blamed_id: int
    blamed_run_id: int | None = None
    cause: Cause | None = None  # what is in its way, if it is not merely slow
    end: datetime | None = None  # expected, or at the earliest; none if something is in its way
    end_is_known: bool = False
    overrun: str = ""  # how far the step to blame is past its longest recent time


class SetbackFinder:
    """Use it inside `read_snapshot`."""

    def __init__(self, coming: list[Coming], now: datetime, timetables: Timetables) -> None:
        self.now, self.timetables, self._stored = now, timetables, OccurrenceRuns(timetables)
        self._runs = self._stored.of({due for deadline in coming for due in deadline.candidates})
        self._take_runs_with_old_dates(now)
        ended = {due for due, runs in self._runs.items() if any(run.succeeded for run in runs)}
        self.unmet = [deadline for deadline in coming if ended.isdisjoint(deadline.candidates)]
        self._failed_runs: dict[Due, int | None] = {}
        self._followers: dict[int, set[int]] = {}
        self._skipped_at: dict[datetime, dict[int, int | None]] = {}

    def _take_runs_with_old_dates(self, now: datetime) -> None:
        unmet = {
            (due.job_id, due.due_at): due
            for due, runs in self._runs.items()
            if due.due_at <= now and self.timetables[due.job_id].timetable and not any(run.succeeded for run in runs)
        }
        for time, runs in runs_with_old_dates({time: due.date for time, due in unmet.items()}).items():
            self._runs[unmet[time]] = runs

    @cached_property
    def steps(self) -> StoredSteps:
        return StoredSteps(self._occurrences)

    def findings(self) -> Iterator[tuple[Coming, Finding]]:
        for coming in self.unmet:
            found = [self._setback(due) for due in coming.candidates]
            if found and all(found) and (newest := found[-1]):
                yield coming, newest

    def newest_runs(self, occurrences: list[Due]) -> dict[Due, int]:
        return {due: runs[0].id for due, runs in self._stored.of(occurrences).items() if runs}

    @cached_property
    def _occurrences(self) -> list[Due]:
        return [due for deadline in self.unmet for due in deadline.candidates]

    @cached_property
    def _leading(self) -> list[int]:
        """The jobs with deadlines and all that lead to them, in order."""
        return self.timetables.graph.in_order(coming.job_id for coming in self.unmet)

    def _setback(self, due: Due) -> Finding | None:
        if runs := self._runs[due]:
            if any(run.status in UNFINISHED for run in runs):
                return None
            return Finding(due, due.job_id, runs[0].id, Cause("failed", due.job_id, runs[0].id))
        found = self._in_failed_batch(due) if self.steps.batch_of(due) else self._skipped(due)
        return found if found and not self._may_be_made_up(due) else None

    def _may_be_made_up(self, due: Due) -> bool:
        """By another batch, submitted by hand for its date. Only a forecast can tell whether that is in time."""
        others = self._by_hand.get((due.job_id, due.date), ())
        return any(batch_id != self.steps.batch_of(due) and added_at >= due.due_at for batch_id, added_at in others)

    @cached_property
    def _by_hand(self) -> dict[tuple[int, date], list[tuple[int, datetime]]]:
        steps = Step.objects.filter(batch__status=BatchStatus.RUNNING, state__in=STEP_TO_COME)
        steps = steps.filter(batch__business_date__in={due.date for due in self._occurrences})
        steps = steps.exclude(batch__date_source__in=(DateSource.SCHEDULE, DateSource.TRIAL))
        found = defaultdict(list)
        for job_id, day, batch_id, at in steps.values_list("job", "batch__business_date", "batch", "batch__added_at"):
            if self.timetables[job_id].timetable:  # without one, each submission is an occurrence of its own
                found[job_id, day].append((batch_id, at))
        return found

    def _in_failed_batch(self, due: Due) -> Finding | None:
        if not (failures := self.steps.failures_beside(due)):
            return None
        leading = (pk for pk in self._leading if pk in failures and due.job_id in self._following(pk))
        blamed_id = next(leading, min(failures))
        run_id = self._failed_run(due._replace(job_id=blamed_id))
        return Finding(due, blamed_id, run_id, Cause(STEP_CAUSES[failures[blamed_id]], blamed_id))

    def _following(self, first_id: int) -> set[int]:
        """The job, and those that it leads to."""
        if first_id not in self._followers:
            found = self._followers[first_id] = {first_id}
            for job_id in self._leading:
                if any(edge.upstream in found for edge in self.timetables.graph.into(job_id)):
                    found.add(job_id)
        return self._followers[first_id]

    def _failed_run(self, step: Due) -> int | None:
        if step not in self._failed_runs:
            self._failed_runs[step] = self.newest_runs([step]).get(step)
        return self._failed_runs[step]

    def _skipped(self, due: Due) -> Finding | None:
        if not (self._planned.by_job or self._recorded):
            return None
        if due.due_at not in self._skipped_at:
            self._skipped_at[due.due_at] = self._skips_behind(due.due_at)
        blamed_id = self._skipped_at[due.due_at].get(due.job_id)
        return Finding(due, blamed_id, cause=Cause("skipped", blamed_id)) if blamed_id else None

    def _skips_behind(self, time: datetime) -> dict[int, int | None]:
        """For each job that is due at the time, the skipped job that leaves it without a run, if there is one."""
        graph, found = self.timetables.graph, dict[int, int | None]()
        for job_id in self._leading:
            triggers = [edge.upstream for edge in graph.into(job_id) if edge.kind in FOLLOWING_TRIGGERS]
            sources = [found[pk] for pk in triggers if pk in found]
            if any(own.timing.is_due_at(time) for own in self.timetables[job_id].schedules):
                sources.append(job_id if self._is_skipped(job_id, time) else None)
            if links := [pk for pk in graph.links_of(job_id) if pk in found]:
                # A join of jobs with different times may take another of a link's runs.
                alike = len({self.timetables[pk].timetable for pk in graph.links_of(job_id)}) == 1
                sources.append(next(filter(None, map(found.get, links)), None) if alike else None)
            if sources:
                found[job_id] = sources[0] if all(sources) else None
        return found

    def _is_skipped(self, job_id: int, time: datetime) -> bool:
        recorded = any(first <= time <= last for first, last in self._recorded.get(job_id, ()))
        return recorded or self._planned.covering(job_id, time) is not None

    @cached_property
    def _earliest(self) -> datetime:
        return min(due.due_at for due in self._occurrences)

    @cached_property
    def _planned(self) -> PlannedSkips:
        return PlannedSkips(self._earliest)

    @cached_property
    def _recorded(self) -> dict[int, list[tuple[datetime, datetime]]]:
        """By job, the first and last time of each skip that has happened."""
        found = defaultdict(list)
        for chunk in sql.chunked(self._leading):
            skips = Skip.objects.filter(job__in=chunk, last_at__gte=self._earliest)
            for job_id, first, last in skips.values_list("job", "first_at", "last_at"):
                found[job_id].append((first, last))
        return found
