"""Each job's work on a business date, counted by state. Nothing here checks a right."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TypeVar

from django.db.models import Case, Count, Exists, F, Max, Min, OuterRef, Q, QuerySet, Value, When
from django.template.defaultfilters import pluralize
from django.utils.functional import cached_property

from core import sql
from jobs.batches.history import COUNTING
from jobs.dates.recorded_times import Times, Upstreams
from jobs.day.catalog import Catalog, Expected
from jobs.day.plan import Planned
from jobs.deadlines.messages import local_time
from jobs.models import Batch, DateSource, Detachment, Run, Schedule, Skip, Status, Step, StepState
from jobs.models.runs import FAILURES
from jobs.queries.hints import in_stored_order, row_by_row
from jobs.scheduling.units import DAY

K = TypeVar("K")

# A job is in the first of these that any of its work is in.
STATES = ("failed", "blocked", "running", "waiting", "due", "done", "cancelled", "skipped", "not_needed")
FAILED, BLOCKED, RUNNING, WAITING, DUE, DONE, CANCELLED, SKIPPED, NOT_NEEDED = STATES
UNFINISHED = frozenset({RUNNING, WAITING, DUE})
_OF_STATUS = {
    Status.ADDED.value: WAITING,
    Status.PROCESSING.value: RUNNING,
    Status.COMPLETED.value: DONE,
    Status.CANCELLED.value: CANCELLED,
    Status.DELETED.value: CANCELLED,
    **dict.fromkeys(FAILURES, FAILED),
}
_OF_STEP = {
    StepState.OPEN.value: DUE,
    StepState.BLOCKED.value: BLOCKED,
    StepState.SKIPPED.value: SKIPPED,
    StepState.STOPPED.value: CANCELLED,
    StepState.NOT_NEEDED.value: NOT_NEEDED,
}
_OF_DELETED_JOB = (StepState.BLOCKED, StepState.SKIPPED, StepState.NOT_NEEDED)  # others have a run, or never will
_SCHEDULED = DateSource.SCHEDULE.value
FOLLOWS_FAILURE = "A job that leads to it did not complete."


@dataclass(slots=True)
class Tally:
    """Runs, steps that have no run, and times that have neither."""

    counts: dict[str, int] = field(default_factory=dict)  # by state; none is 0
    newest_runs: dict[str, int] = field(default_factory=dict)  # by state
    scheduled: int = 0  # runs and steps that came of a scheduled time
    by_hand: int = 0  # the id of its newest other run
    batch_id: int = 0  # of its newest step that has no run
    to_come: Times = ()  # not skipped
    to_skip: Collection[datetime] = ()
    last_skipped: datetime | None = None  # of the times that have passed
    reason: str = ""  # why work is skipped or blocked

    def add(self, state: str, count: int) -> None:
        if count > 0:
            self.counts[state] = self.counts.get(state, 0) + count

    @property
    def state(self) -> str:
        return min(self.counts, key=STATES.index) if len(self.counts) > 1 else next(iter(self.counts))


def runs_of(day: date, job_ids: Collection[int] | None = None) -> QuerySet[Run]:
    """Those that count, of jobs that still exist."""
    dated = Q(~Detachment.runs_without("job"), business_date=day)
    if job_ids is None:
        return COUNTING & in_stored_order(dated)
    return COUNTING & in_stored_order(dated & Q(job__in=sql.among(job_ids))) if job_ids else Run.objects.none()


def runs_of_deleted_jobs(day: date) -> QuerySet[Run]:
    return COUNTING.filter(Detachment.runs_without("job"), business_date=day)


def tally_runs(runs: QuerySet[Run], by: str, tallies: defaultdict[K, Tally]) -> None:
    outcome = Case(When(treated_at=None, then=F("status")), default=Value(Status.COMPLETED.value))
    groups = runs.order_by().values_list(by, outcome, "date_source").annotate(Count("pk"), Max("pk"))
    for key, status, source, count, newest in groups:
        tally, state = tallies[key], _OF_STATUS[status]
        tally.add(state, count)
        if newest > tally.newest_runs.get(state, 0):
            tally.newest_runs[state] = newest
        if source == _SCHEDULED:
            tally.scheduled += count
        elif newest > tally.by_hand:
            tally.by_hand = newest


class Tallies:
    """With `only`, for those jobs and all whose times they follow. `counted` has their own runs, if those are read."""

    def __init__(
        self,
        catalog: Catalog,
        day: date,
        now: datetime,
        only: set[int] | None = None,
        *,
        counted: Mapping[int, Tally] | None = None,
        looks_back: bool = True,
    ) -> None:
        self.catalog, self.day, self.now, self.looks_back = catalog, day, now, looks_back
        self.expected, self.deleted = catalog.expected_on(day), catalog.deleted_since(day)
        self.only = None if only is None else self._with_those_followed(only)
        self._tallies: defaultdict[int, Tally] = defaultdict(Tally, counted or {})
        unread = self.only - only if self.only and only and counted is not None else self.only
        tally_runs(runs_of(day, unread), "job", self._tallies)
        self.by_deleted_path: defaultdict[str, Tally] = defaultdict(Tally)  # their runs know only that
        tally_runs(runs_of_deleted_jobs(day), "job_path", self.by_deleted_path)
        self._tallies.update((job_id, self.by_deleted_path[path]) for job_id, path in self.deleted.items())
        self._count_steps()
        for job_id, expected in self.expected.items():
            if self.only is None or job_id in self.only:
                self._count_times(job_id, expected)
        for job_id, tally in self._tallies.items():
            if job_id not in self.expected and tally.scheduled == 1:  # by a schedule from before the record began
                self._let_later_run_stand_in(tally)
        self.by_job = {job_id: tally for job_id, tally in self._tallies.items() if tally.counts}

    def _with_those_followed(self, job_ids: set[int]) -> set[int]:
        found = set(job_ids)
        for job_id, (_, followed, planned) in reversed(self.expected.items()):
            if job_id in found:
                found.update(followed, planned.triggers, planned.links)
        return found

    def _count_steps(self) -> None:
        batches = Batch.objects.filter(business_date=self.day).exclude(date_source=DateSource.TRIAL)
        steps = Step.objects.filter(batch__in=batches, state__in=_OF_STEP, open_runs=0).order_by()
        has_run = Exists(Run.objects.filter(batch=OuterRef("batch"), job=OuterRef("job"), replaced=False))
        steps = steps.exclude(Q(state=StepState.STOPPED) & has_run)  # its run counts for it
        if self.only is not None:
            steps = steps.filter(row_by_row(Q(job__in=sql.among(self.only))))
        groups = steps.values_list("job", "state", "batch__date_source").annotate(
            Count("pk"), Max("batch"), Max("note")
        )
        for job_id, state, source, count, batch_id, note in groups:
            if job_id in self.catalog.jobs or self._counts_for_deleted_job(job_id, state):
                tally = self._tallies[job_id]
                tally.add(_OF_STEP[state], count)
                tally.batch_id = max(tally.batch_id, batch_id)
                tally.scheduled += count if source == _SCHEDULED else 0
                if state in (StepState.BLOCKED, StepState.SKIPPED):
                    tally.reason = FOLLOWS_FAILURE if state == StepState.BLOCKED else note

    def _counts_for_deleted_job(self, job_id: int, state: str) -> bool:
        """Its runs no longer lead to their steps, so a stopped step counts only if the job has no run."""
        if job_id not in self.deleted:
            return False
        return state in _OF_DELETED_JOB or (state == StepState.STOPPED and not self._tallies[job_id].newest_runs)

    def _count_times(self, job_id: int, expected: Expected) -> None:
        tally, times, planned = self._tallies[job_id], expected.times, expected.planned
        unfired = self._unfired.get(job_id)
        passed = bisect_left(times, unfired) if unfired else bisect_right(times, self.now)
        if passed > tally.scheduled:
            self._count_passed(job_id, expected, passed - tally.scheduled)
        if len(times) == 1:
            self._let_later_run_stand_in(tally)
        if (coming := times[passed:]) and job_id not in self.deleted:
            if skipped := self._to_skip(job_id, planned, coming):
                coming = tuple(time for time in coming if time not in skipped)
                tally.to_skip = skipped
                tally.add(SKIPPED, len(skipped))
            tally.to_come = coming
            tally.add(DUE, len(coming))

    def _let_later_run_stand_in(self, tally: Tally) -> None:
        """As for conditions and deadlines, a later run by hand makes up for a date's one time."""
        if not (tally.by_hand and len(tally.counts) > 1):
            return
        newest = max(tally.newest_runs, key=tally.newest_runs.__getitem__)
        if tally.newest_runs[newest] == tally.by_hand and (newest == DONE or newest in UNFINISHED):
            for state in (FAILED, BLOCKED, CANCELLED, SKIPPED):
                tally.counts.pop(state, None)
            tally.reason = ""

    def _count_passed(self, job_id: int, expected: Expected, missing: int) -> None:
        """Times that have passed, and made neither a run nor a step."""
        tally, times = self._tallies[job_id], expected.times
        skips = self._skips.get(job_id, ())
        if found := [skip for skip in skips if skip.first_at <= times[-1] and skip.last_at >= times[0]]:
            tally.add(SKIPPED, missing)
            tally.reason, tally.last_skipped = found[-1].reason, min(found[-1].last_at, times[-1])
            return
        before = self._of(expected.followed)
        skipped = max((other.counts.get(SKIPPED, 0) - len(other.to_skip) for other in before), default=0)
        if skipped:
            tally.add(SKIPPED, min(skipped, missing))
            tally.last_skipped = max(filter(None, (other.last_skipped for other in before)), default=None)
            which = f"for {self._clock(job_id, tally.last_skipped)}" if tally.last_skipped else "earlier"
            tally.reason, missing = f"A job that leads to it was skipped {which}.", missing - skipped
        states = {state for other in before for state in other.counts}
        if missing > 0 and states & {FAILED, BLOCKED, CANCELLED}:
            tally.add(BLOCKED, missing)
            tally.reason = FOLLOWS_FAILURE
        elif any(UNFINISHED & other.counts.keys() for other in self._of(expected.planned.upstreams)):
            tally.add(DUE, missing)

    def _to_skip(self, job_id: int, planned: Planned, coming: Times) -> set[datetime]:
        """The coming times that will make no run, as things stand."""
        tally, skips, held = self._tallies[job_id], self.catalog.skips, self.catalog.jobs[job_id].held
        skipped: set[datetime] = set()
        if held or job_id in skips.by_job:
            for time in sorted(set(planned.own).intersection(coming), reverse=True):
                if (skip := skips.covering(job_id, time)) or held:
                    skipped.add(time)
                    tally.reason = skip.reason if skip else held
        if not (planned.triggers or planned.links):
            return skipped
        triggers, links = [self._tallies[pk] for pk in planned.triggers], self._of(planned.links)
        lost = {time for other in triggers + links for time in other.to_skip}
        if any(other.counts.keys() == {SKIPPED} for other in links):
            lost.update(coming)
        if not (lost or skipped):
            return skipped
        kept = set(planned.own).difference(skipped).union(*(other.to_come for other in triggers))
        found = (lost | skipped).intersection(coming) - kept
        if found and not (skipped or tally.reason or RUNNING in tally.counts):
            later = f" and {len(found) - 1:,} later time{pluralize(len(found) - 1)}" if len(found) > 1 else ""
            tally.reason = f"A job that leads to it is skipped for {self._clock(job_id, min(found))}{later}."
        return found

    def _clock(self, job_id: int, time: datetime) -> str:
        zone = self.catalog.timetables[job_id].days.time_zone
        return f"{local_time(time, zone)} ({zone})"

    def _of(self, upstreams: Upstreams) -> list[Tally]:
        return [
            self._day_before.get(job_id, Tally()) if earlier else self._tallies[job_id]
            for job_id, earlier in upstreams.items()
        ]

    @cached_property
    def _day_before(self) -> dict[int, Tally]:
        """For the links that a join takes from across midnight."""
        if not self.looks_back:
            return {}
        all_links = (job.followed | job.planned.links for job in self.expected.values())
        links = {job_id for links in all_links for job_id, earlier in links.items() if earlier}
        return Tallies(self.catalog, self.day - DAY, self.now, links, looks_back=False).by_job

    @cached_property
    def _unfired(self) -> dict[int, datetime]:
        """By job, the first time that has passed and that no tick has seen."""
        behind = Schedule.objects.filter(next_at__lte=self.now).order_by()
        return dict(behind.values_list("job").annotate(Min("next_at")))

    @cached_property
    def _skips(self) -> dict[int, list[Skip]]:
        first = min(job.times[0] for job in self.expected.values())
        last = max(job.times[-1] for job in self.expected.values())
        return _by_job(Skip.objects.filter(first_at__lte=last, last_at__gte=first).order_by("last_at"))


def _by_job(skips: Iterable[Skip]) -> dict[int, list[Skip]]:
    found = defaultdict(list)
    for skip in skips:
        found[skip.job_id].append(skip)
    return found
