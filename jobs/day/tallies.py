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
from jobs.dates.business_day import DAY
from jobs.day.plan import Catalog, Planned, Times
from jobs.deadlines.messages import local_time
from jobs.models import Batch, DateSource, Detachment, Run, Schedule, Skip, Status, Step, StepState
from jobs.models.runs import FAILURES
from jobs.queries.hints import in_stored_order, row_by_row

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
        self.plan = catalog.plan_for(day)
        self.only = None if only is None else self._with_those_followed(only)
        self._tallies: defaultdict[int, Tally] = defaultdict(Tally, counted or {})
        unread = self.only - only if self.only and only and counted is not None else self.only
        tally_runs(runs_of(day, unread), "job", self._tallies)
        self._count_steps()
        for job_id, planned in self.plan.items():
            if self.only is None or job_id in self.only:
                self._count_times(job_id, planned)
        self.by_job = {job_id: tally for job_id, tally in self._tallies.items() if tally.counts}

    def _with_those_followed(self, job_ids: set[int]) -> set[int]:
        found = set(job_ids)
        for job_id, planned in reversed(self.plan.items()):
            if job_id in found:
                found.update(planned.triggers, planned.links)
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
            if job_id in (self.catalog.jobs if self.only is None else self.only):
                tally = self._tallies[job_id]
                tally.add(_OF_STEP[state], count)
                tally.batch_id = max(tally.batch_id, batch_id)
                tally.scheduled += count if source == _SCHEDULED else 0
                if state in (StepState.BLOCKED, StepState.SKIPPED):
                    tally.reason = FOLLOWS_FAILURE if state == StepState.BLOCKED else note

    def _count_times(self, job_id: int, planned: Planned) -> None:
        tally, times = self._tallies[job_id], planned.times
        unfired = self._unfired.get(job_id)
        passed = bisect_left(times, unfired) if unfired else bisect_right(times, self.now)
        if passed > tally.scheduled:
            self._count_passed(job_id, planned, passed - tally.scheduled)
        if len(times) == 1 and tally.by_hand and len(tally.counts) > 1:
            self._let_later_run_stand_in(tally)
        if coming := times[passed:]:
            if skipped := self._to_skip(job_id, planned, coming):
                coming = tuple(time for time in coming if time not in skipped)
                tally.to_skip = skipped
                tally.add(SKIPPED, len(skipped))
            tally.to_come = coming
            tally.add(DUE, len(coming))

    def _let_later_run_stand_in(self, tally: Tally) -> None:
        """As for conditions and deadlines, a later run by hand makes up for a date's one time."""
        newest = max(tally.newest_runs, key=tally.newest_runs.__getitem__)
        if tally.newest_runs[newest] == tally.by_hand and (newest == DONE or newest in UNFINISHED):
            for state in (FAILED, BLOCKED, CANCELLED, SKIPPED):
                tally.counts.pop(state, None)
            tally.reason = ""

    def _count_passed(self, job_id: int, planned: Planned, missing: int) -> None:
        """Times that have passed, and made neither a run nor a step."""
        tally = self._tallies[job_id]
        skips = self._recorded.get(job_id, ())
        if found := [skip for skip in skips if skip.first_at <= planned.times[-1] and skip.last_at >= planned.times[0]]:
            tally.add(SKIPPED, missing)
            tally.reason, tally.last_skipped = found[-1].reason, min(found[-1].last_at, planned.times[-1])
            return
        before = [*self._triggers(planned), *self._links(planned)]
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
        elif states & UNFINISHED:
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
        triggers, links = self._triggers(planned), self._links(planned)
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

    def _triggers(self, planned: Planned) -> list[Tally]:
        return [self._tallies[job_id] for job_id in planned.triggers]

    def _links(self, planned: Planned) -> list[Tally]:
        return [
            self._day_before.get(job_id, Tally()) if earlier else self._tallies[job_id]
            for job_id, earlier in planned.links.items()
        ]

    @cached_property
    def _day_before(self) -> dict[int, Tally]:
        """For the links that a join takes from across midnight."""
        if not self.looks_back:
            return {}
        links = {job_id for planned in self.plan.values() for job_id, earlier in planned.links.items() if earlier}
        return Tallies(self.catalog, self.day - DAY, self.now, links, looks_back=False).by_job

    @cached_property
    def _unfired(self) -> dict[int, datetime]:
        """By job, the first time that has passed and that no tick has seen."""
        behind = Schedule.objects.filter(next_at__lte=self.now).order_by()
        return dict(behind.values_list("job").annotate(Min("next_at")))

    @cached_property
    def _recorded(self) -> dict[int, list[Skip]]:
        first = min(planned.times[0] for planned in self.plan.values())
        last = max(planned.times[-1] for planned in self.plan.values())
        return _by_job(Skip.objects.filter(first_at__lte=last, last_at__gte=first).order_by("last_at"))


def _by_job(skips: Iterable[Skip]) -> dict[int, list[Skip]]:
    found = defaultdict(list)
    for skip in skips:
        found[skip.job_id].append(skip)
    return found
