"""Why an end is unknown: follow what it waits for, back to the first thing that is in its own way."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from functools import cache

from django.utils.functional import cached_property

from core import sql
from jobs.batches.history import COUNTING, Result, newest_of, results
from jobs.batches.targets import standing_in
from jobs.dates.timetables import FOLLOWING_TRIGGERS, Timetables
from jobs.effective.graph import LINK
from jobs.forecast.ends import is_known
from jobs.forecast.failed_batches import causes_in_failed_batches
from jobs.forecast.forecast import Forecast
from jobs.forecast.simulation import PendingRun
from jobs.forecast.work import Cause, JobDate, Work, if_stored
from jobs.models import UNFINISHED, Job, StepState
from jobs.models.catalog import ON_HOLD
from queues.placement import Lane, Plan, Snapshot

TOO_FAR, NOT_FORECAST = Cause("too_far"), Cause("not_forecast")
Lead = Work | JobDate  # the latter where the forecast may have no work of the job for that date


class Causes:
    """Lives for one request."""

    def __init__(self, forecast: Forecast, timetables: Timetables) -> None:
        self.forecast, self.timetables = forecast, timetables
        self.horizon = forecast.time(min(forecast.early.reached, forecast.inputs.horizon))
        self._found: dict[Lead, Cause] = {}
        self._stored: dict[JobDate, Result | None] = {}
        self._in_failed_batches = cache(causes_in_failed_batches)

    def of_missing(self, job_id: int, day: date, due_at: datetime) -> Cause:
        """For one of the job's times, of which the forecast has no work."""
        return self._in_failed_batches(day).get(job_id, {}).get(due_at) or self.of((job_id, day))

    def of(self, lead: Lead) -> Cause:
        path: dict[Lead, None] = {}
        found: Cause | Lead = lead
        while not isinstance(found, Cause):
            if found in self._found or found in path:
                found = self._found.get(found, TOO_FAR)
            else:
                path[found] = None
                found = self._behind_work(found) if isinstance(found, Work) else self._behind_missing(*found)
        self._found |= dict.fromkeys(path, found)
        return found

    def _behind_work(self, work: Work) -> Cause | Lead:
        if work.cause:
            return work.cause
        if work.state == StepState.FAILED:
            return Cause("failed", work.job_id)
        if work.state in (StepState.SKIPPED, StepState.STOPPED):
            return Cause("skipped" if work.state == StepState.SKIPPED else "stopped", work.job_id)
        if unknown := next((other for other in work.before() if not is_known(self.forecast, other)), None):
            return unknown
        if work.lacks:
            return work.lacks
        return next(filter(None, (self._in_the_way_of(run_id, work.job_id) for run_id in work.runs)), TOO_FAR)

    def _in_the_way_of(self, run_id: int, job_id: int) -> Cause | None:
        forecast, run = self.forecast, self.forecast.pending.get(run_id)
        if run and run_id not in forecast.early.starts and (stuck := self._stuck(run)):
            return stuck
        if (span := forecast.spans.get(run_id)) and span.doubt:
            return Cause(span.doubt, job_id, if_stored(run_id))
        if not (run and run_id in forecast.early.starts):
            return None
        # It may wait for a slot that a run of unknown duration holds.
        rivals = [rival for rival in self._doubtful if rival[0] <= forecast.early.starts[run_id]]
        near = (cause for _, lane, cause in rivals if cause.job_id == job_id or _compete(lane, run.lane))
        return next(near, rivals[0][2] if rivals else None)

    def _stuck(self, run: PendingRun) -> Cause | None:
        inputs, scope = self.forecast.inputs, self.forecast.scope
        for cause in Plan(Snapshot(inputs.agents, inputs.quantities, (), ())).causes(run.lane, run.rank):
            if cause.code == "queue_stopped" and run.lane.queue.id not in inputs.restarts:
                return Cause("queue_stopped", run.job_id, if_stored(run.id))
            if cause.code == "no_agent" or cause.shortage == "too_few":
                return Cause("too_few" if cause.shortage else "no_agent", run.job_id, if_stored(run.id))
        if windows := inputs.windows.get(run.lane.queue.id):
            # A forecast that was kept short is followed by a longer one, which may reach the window's end.
            reach = scope.horizon.total_seconds() if scope.max_times else inputs.horizon
            if windows.time_left(0) == 0 and windows.next_end(0) > reach:
                return Cause("queue_stopped", run.job_id, if_stored(run.id))
            if run.lane.job_id and run.takes.usual > windows.longest_gap():
                return Cause("keep_clear", run.job_id, if_stored(run.id))
        return None

    @cached_property
    def _doubtful(self) -> list[tuple[float, Lane, Cause]]:
        """The first run of each job whose duration is unknown, and when it starts."""
        inputs, starts = self.forecast.inputs, self.forecast.early.starts
        runs = [(0.0, busy.placed.run_id, busy.job_id, busy.placed.lane, busy.left) for busy in inputs.busy]
        runs += [
            (starts[run.id], run.id, run.job_id, run.lane, run.takes) for run in inputs.pending if run.id in starts
        ]
        first: dict[int, tuple[float, Lane, Cause]] = {}
        for start, run_id, job_id, lane, span in sorted(runs):
            if span.doubt:
                first.setdefault(job_id, (start, lane, Cause(span.doubt, job_id, if_stored(run_id))))
        return list(first.values())

    def _behind_missing(self, job_id: int, day: date) -> Cause | Lead:
        works = self.forecast.works.get((job_id, day), ())
        if unknown := next((work for work in reversed(works) if not is_known(self.forecast, work)), None):
            return unknown
        dating = self.timetables[job_id]
        first = dating.timetable.first_on(day) if dating.timetable else None
        if first and first.at > self.horizon:
            return Cause("too_far", job_id)
        run = self._newest(job_id, day)
        if failed := self._in_failed_batches(day).get(job_id):
            due_at = max(failed)
            if not run or run.due_at < due_at:  # its newest run, if any, is of an earlier batch
                return failed[due_at]
        if run and not run.succeeded:
            return TOO_FAR if run.status in UNFINISHED else Cause("failed", job_id, run.id)
        for edge in self.timetables.graph.into(job_id):
            if edge.kind == LINK or edge.kind in FOLLOWING_TRIGGERS:
                lag = self.timetables.lags(job_id, day)[edge.upstream] if edge.kind == LINK else timedelta()
                its_day = standing_in(self.timetables[edge.upstream].timetable, day - lag)
                if not self._is_sure(edge.upstream, its_day):
                    return edge.upstream, its_day
        if job_id in self._held:
            return Cause("held", job_id)
        if first and dating.schedules and first.in_force:
            return Cause("skipped", job_id)
        return Cause("file" if job_id in self._submitted_by_files else "not_submitted", job_id)

    def _is_sure(self, job_id: int, day: date) -> bool:
        if works := self.forecast.works.get((job_id, day)):
            return is_known(self.forecast, works[-1])
        run = self._newest(job_id, day)
        return run is not None and run.succeeded

    def _newest(self, job_id: int, day: date) -> Result | None:
        """Reads all that lead to the job as well, since they are likely to be asked for next."""
        if (job_id, day) not in self._stored:
            job_ids = self.timetables.graph.in_order([job_id], {pk for pk, other in self._stored if other == day})
            runs = defaultdict(list)
            for chunk in sql.chunked(job_ids):
                for run in results(COUNTING.filter(business_date=day, job__in=chunk)):
                    runs[run.job_id].append(run)
            self._stored |= {(pk, day): newest_of(runs[pk]) for pk in job_ids}
        return self._stored[job_id, day]

    @cached_property
    def _submitted_by_files(self) -> set[int]:
        return set(Job.objects.filter(on_file__isnull=False).values_list("pk", flat=True))

    @cached_property
    def _held(self) -> set[int]:
        return set(Job.objects.filter(ON_HOLD).values_list("pk", flat=True))


def _compete(one: Lane, other: Lane) -> bool:
    return one.queue.id == other.queue.id or not dict(one.needs).keys().isdisjoint(dict(other.needs))
