"""Joins of separate batches: a job is submitted when each of its links has a Completed run that it has not used."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta

from django.utils.functional import cached_property

from core import sql
from jobs.batches import old_dates
from jobs.batches.history import STORED, History, Newest, Result, RunStore, counts, dates_from, newest_of
from jobs.batches.plans import Plan, plan_from
from jobs.batches.targets import standing_in
from jobs.dates.timetables import FOLLOWING_TRIGGERS, Timetables
from jobs.effective.graph import CONDITION, LINK, JobGraph
from jobs.models import Condition, DateSource, Origin, Run, Step, StepState
from jobs.scheduling.units import DAY
from jobs.submission import Submission, submitters_after

TOGETHER = timedelta(hours=12)  # for runs with neither a schedule nor a given date
LINKS_AT_ONCE = 100  # most joins are found incomplete among the first few


def is_awaited(run: Run, graph: JobGraph, store: RunStore = STORED) -> bool:
    """Whether a condition or a join may be waiting for the run."""
    own_steps = store.plan_of(run.batch).links if run.batch else {}
    return run.job_id is not None and is_awaited_outside(run.job_id, own_steps, graph)


def is_awaited_outside(job_id: int, own_steps: Collection[int], graph: JobGraph) -> bool:
    """`own_steps` are those that links submit in the job's batch."""
    edges = graph.out_of(job_id)
    return any(edge.kind == CONDITION or (edge.kind == LINK and edge.downstream not in own_steps) for edge in edges)


def awaited_among(steps: Iterable[Step], plan: Plan, graph: JobGraph) -> list[int]:
    """The jobs of those settled steps that another batch may be waiting for."""
    return [
        step.job_id
        for step in steps
        if is_awaited_outside(step.job_id, plan.links if step.state == StepState.COMPLETED else (), graph)
    ]


def newest_successes(job_ids: Collection[int], day: date, store: RunStore = STORED) -> list[Run]:
    """Each job's newest run for the date, where that has succeeded."""
    history = History(job_ids, [day], store)
    newest = (history.newest(job_id, day) for job_id in job_ids)
    run_ids = [run.id for run in newest if isinstance(run, Result) and run.succeeded]
    return store.whole_runs(run_ids)


def due_joins(runs: Iterable[Run], timetables: Timetables, store: RunStore = STORED) -> list[Submission]:
    """For runs that have just succeeded."""
    joins: dict[int, Join] = {}
    submissions = []
    for run in filter(counts, runs):
        assert run.job_id
        own_steps = store.plan_of(run.batch).links if run.batch else {}
        for edge in timetables.graph.out_of(run.job_id):
            if edge.kind == LINK and edge.downstream not in own_steps:
                join = joins.setdefault(edge.downstream, Join(edge.downstream, timetables, store))
                if inputs := join.inputs_with(Result.of(run)):
                    submissions.append(join.submission(inputs, run))
    return submissions


class Join:
    def __init__(self, job_id: int, timetables: Timetables, store: RunStore = STORED) -> None:
        self.job_id, self.timetables, self.store = job_id, timetables, store
        self._taken: set[int] = set()  # by submissions that are not stored yet

    @cached_property
    def links(self) -> list[int]:
        return self.timetables.graph.links_of(self.job_id)

    @cached_property
    def window(self) -> timedelta | None:
        seconds = next((edge.window for edge in self.timetables.graph.into(self.job_id) if edge.kind == LINK), None)
        return timedelta(seconds=seconds) if seconds else None

    def inputs_with(self, run: Result) -> list[Result]:
        """One run of each link, if this one completes the set."""
        if self.used([run]):
            return []
        earlier = self.store.dates_joined_before(self.job_id, run)
        own_day = run.date if earlier else old_dates.counts_for(self.timetables, run)
        day = own_day + self.timetables.lags(self.job_id, own_day)[run.job_id]
        inputs = []
        # Runs mostly end in the order of their jobs, so the last links are the likeliest to be missing.
        for links in sql.chunked(reversed(self.links), LINKS_AT_ONCE):
            found = self.candidates(links, day, earlier, after_change=own_day != run.date)
            if not earlier:
                self._take_undated(found, run)
            found = {
                pk: run if pk == run.job_id and self._stands(run, newest) else newest for pk, newest in found.items()
            }
            ready = [newest for newest in found.values() if isinstance(newest, Result) and newest.succeeded]
            if len(ready) < len(links) or (not earlier and self.used(ready, with_run=run)):
                return []
            inputs += ready
        return inputs if run in inputs and (earlier or self._within_window(inputs)) else []

    def candidates(
        self, links: Sequence[int], day: date, fixed: dict[int, date] | None = None, *, after_change: bool = False
    ) -> dict[int, Newest]:
        """Each link's newest run for the join's date, or the run that stands in for it."""
        lags = self.timetables.lags(self.job_id, day)
        wanted = {pk: (fixed or {}).get(pk) or day - lags[pk] for pk in links}
        stand_ins = {pk: standing_in(self.timetables[pk].timetable, wanted[pk]) for pk in links}
        history = History(links, {*wanted.values(), *stand_ins.values()}, self.store)

        def newest(pk: int, on: date) -> Newest:
            found = history.newest(pk, on)
            moved = old_dates.has_old_date(self.timetables, history, pk, on) if found else after_change
            if fixed or not moved:
                return found
            around = History([pk], old_dates.days_around(on), self.store)
            return old_dates.newest_counting_for(self.timetables, around, pk, on)

        return {pk: newest(pk, wanted[pk]) or newest(pk, stand_ins[pk]) for pk in links}

    def _stands(self, run: Result, newest: Newest) -> bool:
        """A later time of the same schedule does not displace the run, or a job with a backlog would never join."""
        if not isinstance(newest, Result):
            return False
        later_time = newest.date_source == run.date_source == DateSource.SCHEDULE and newest.due_at > run.due_at
        return later_time and newest.date == run.date and newest.ended_at is None

    def _take_undated(self, found: dict[int, Newest], run: Result) -> None:
        """Where a link has no unused run on the date, take one that ended close to this run, on another date."""
        if run.date_source != DateSource.CLOCK or self.timetables[run.job_id].timetable:
            return
        used = self.used([newest for newest in found.values() if isinstance(newest, Result)])
        lacking = [
            pk
            for pk, newest in found.items()
            if not self.timetables[pk].timetable
            and (newest is None or (isinstance(newest, Result) and newest.id in used))
        ]
        if not lacking:
            return
        reach = self.window or TOGETHER
        dates = dates_from(run.date - reach - DAY, run.date + DAY)
        history = History(lacking, dates, self.store)
        for pk in lacking:
            near = newest_of([other for other in history.runs(pk, dates) if other.date_source == DateSource.CLOCK])
            if near and near.ended_at and run.ended_at and abs(run.ended_at - near.ended_at) <= reach:
                found[pk] = near

    def _within_window(self, inputs: list[Result]) -> bool:
        if not self.window:
            return True
        earliest = max(run.due_at for run in inputs) - self.window
        return all(run.ended_at and run.ended_at >= earliest for run in inputs)

    def used(self, runs: Sequence[Result], with_run: Result | None = None) -> set[int]:
        """`with_run` is the run that they would be joined with."""
        if not runs:
            return set()
        plans = self.store.plans_of({run.batch_id for run in runs if run.batch_id})
        with_step = {pk for pk, plan in plans.items() if self._is_step_of(plan)}
        used_until = self.store.used_until(self.job_id, {run.job_id for run in runs})
        if with_run and self._repeats_old_work(with_run, used_until.values()):
            used_until = {}
        used = self.store.joined(self.job_id, [run.id for run in runs]) | self._taken
        for run in runs:
            limit = used_until.get(run.job_id)
            if (
                run.batch_id in with_step
                or run.job_id in self._triggers
                or (limit and run.ended_at and run.ended_at <= limit)
            ):
                used.add(run.id)
        return used & {run.id for run in runs}

    def _repeats_old_work(self, run: Result, limits: Iterable[datetime | None]) -> bool:
        """Version 0.1.0 kept no record of a join's inputs, so the rerun of one goes with the others of its date."""
        is_old = run.date_source != DateSource.GIVEN and any(limit and run.due_at <= limit for limit in limits)
        return is_old and run.batch_id is not None and self.store.began_with_rerun(run.batch_id)

    def _is_step_of(self, plan: Plan) -> bool:
        """Also if it would be one, had it had its links when the batch began. It then joins later batches only."""
        return self.job_id in plan.links or self.job_id in plan_from(self.timetables.graph, plan.steps[0]).links

    @cached_property
    def _triggers(self) -> set[int]:
        """Each success of these makes a run of the join by itself."""
        return {edge.upstream for edge in self.timetables.graph.into(self.job_id) if edge.kind in FOLLOWING_TRIGGERS}

    def submission(self, inputs: list[Result], last: Run) -> Submission:
        self._taken.update(run.id for run in inputs)
        sources = {run.date_source for run in inputs}
        source = DateSource.GIVEN if DateSource.GIVEN in sources else DateSource.CLOCK
        return Submission(
            self.job_id,
            origin=Origin.AFTER,
            due_at=max(run.due_at for run in inputs),
            business_date=max(run.date for run in inputs),
            date_source=DateSource.SCHEDULE if sources == {DateSource.SCHEDULE} else source,
            upstream_id=last.pk,
            joined=tuple(_as_conditions(inputs)),
            submitters=submitters_after(last) if last.submitters else (),
        )


def _as_conditions(inputs: list[Result]) -> Iterator[Condition]:
    """So that the join waits again if an input is rerun before it starts."""
    for run in inputs:
        dates = {"date": run.date, "last_date": run.date}
        yield Condition(job_id=run.job_id, joined=True, **dates, first_run=run.id, met=True, met_by_id=run.id)
