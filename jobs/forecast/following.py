"""The simulation that makes new runs as dispatch would: by schedules, triggers, links, joins and backfills.

It notes which runs each run had to wait for, so that the same work can be replayed with other durations by placement
alone.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from heapq import heappush
from math import inf

from jobs.batches import joins
from jobs.batches.arrivals import Arrivals, begins_batch
from jobs.batches.triggers import triggered_by
from jobs.dates.timetables import Timetables
from jobs.forecast.batches import Batches
from jobs.forecast.conditions import OpenConditions
from jobs.forecast.definitions import Definitions, Foreseen
from jobs.forecast.inputs import InputReader
from jobs.forecast.memory import MemoryRuns
from jobs.forecast.open_ended import open_ended_wait
from jobs.forecast.simulation import Inputs, PendingRun, Simulation
from jobs.forecast.unfinished import read_unfinished
from jobs.forecast.work import FORESEEN, Cause, Work, if_stored
from jobs.models import Condition, Origin, Overlap, Run, Status, StepState
from jobs.runs.admission import may_be_skipped
from jobs.runs.overlap import only_one_scheduled_run_waits
from jobs.submission import Skipped, Submission

ADMISSION_WORK = 10
READ_AHEAD = 250  # jobs
ROWS_PER_WORK = 20  # rows of history that cost as much as a unit of the simulation's work


class Following(Simulation):
    """Run it in the snapshot in which its inputs were read: it reads batches and definitions as it comes to them."""

    def __init__(self, reader: InputReader, inputs: Inputs) -> None:
        super().__init__(inputs, "least", to_the_end=reader.scope.to_the_end)
        self.began, self.times, self.timetables = reader.now, reader.times, Timetables()
        self.store, self.definitions = MemoryRuns(), Definitions(reader.state)
        self.arrivals = Arrivals(self.timetables, self.began, self.store)
        self.batches = Batches(self.store, self.timetables.graph)
        self.conditions = OpenConditions(self.store, self.timetables)
        self.lone: list[Work] = []
        self.work_of: dict[int, Work] = {}  # by run
        self._after: dict[int, set[int]] = {}  # by run: those whose ends let it go
        self._unbound: list[tuple[Foreseen, Submission, list[Condition]]] = []
        self._ended: list[Run] = []
        self._just_ended: list[int] = []  # those that are being followed up
        self._last_id = FORESEEN
        self.handlers["due time"] = self._fire
        for number, time in enumerate(self.times):
            heappush(self.events, (reader.seconds(time.at), "due time", number))
        for pending in reader.awaiting:
            self.add(pending, awaiting=True)
        self._take_in(read_unfinished([*self.pending, *self.busy], self.timetables.graph, everything=reader.scope.ends))

    def _take_in(self, runs: list[Run]) -> None:
        self.batches.read({run.batch_id for run in runs if run.batch_id})
        for run in runs:
            work = self._register(run)
            if obstacle := open_ended_wait(run):
                work.cause = Cause(obstacle, run.job_id, run.pk)
        self.conditions.read([run for run in runs if run.awaiting])

    @property
    def clock(self) -> datetime:
        return self.began + timedelta(seconds=self.now)

    def _register(self, run: Run) -> Work:
        assert run.job_id
        if run.batch_id:
            run.batch = self.store.batches[run.batch_id].batch
            work = self.batches.groups[run.batch_id].steps[run.job_id]
        else:
            work = Work(run.job_id, run.business_date, run.due_at, run.date_source, run.added_at)
            self.lone.append(work)
        self.store.put(run)
        self.work_of[run.pk] = work
        work.runs.append(run.pk)
        return work

    def _fire(self, number: int) -> None:
        time = self.times[number]
        if number == 0:
            self.definitions.load(other.job_id for other in self.times)
            self.timetables.load(other.job_id for other in self.times)
        self._admit(Submission(time.job_id, origin=Origin.SCHEDULE, due_at=time.at), catches_up=time.catches_up)

    def ended(self, run_id: int, status: Status) -> None:
        super().ended(run_id, status)
        if not (run := self.store.runs.get(run_id)):
            return
        run.status, run.finished_at = status.value, self.clock
        self.store.put(run)
        self._ended.append(run)
        work = self.work_of[run_id]
        if not run.succeeded:
            work.cause = Cause("stopped" if status == Status.CANCELLED else "will_fail", run.job_id, if_stored(run_id))
        if not work.group:
            work.state = StepState.COMPLETED if run.succeeded else StepState.FAILED

    def follow_up(self) -> None:
        self._bind()
        while self._ended or self.batches.moved:
            ended, self._ended = self._ended, []
            wanted = [submission for run in ended if not run.batch_id for submission in triggered_by(run)]
            wanted += self.batches.advance([run for run in ended if run.batch_id], self.clock, self.now)
            self._just_ended = [run.pk for run in ended] or self._just_ended
            succeeded = dict.fromkeys([*(run for run in ended if run.succeeded), *self._fall_back()])
            awaited = [run for run in succeeded if joins.is_awaited(run, self.timetables.graph, self.store)]
            for condition in self.conditions.meet_with(awaited):
                self._met(condition)
            wanted += joins.due_joins(awaited, self.timetables, self.store)
            self.work += ADMISSION_WORK * len(wanted)
            if self.spent:
                return
            for submission in wanted:
                self._read_ahead(submission)
                self._admit(submission)
            self._bind()
        self.work, self.store.rows_read = self.work + self.store.rows_read // ROWS_PER_WORK, 0

    def _fall_back(self) -> Iterator[Run]:
        """Where a step that was to come brought no new run, its job's newest counts again."""
        for progress in self.batches.advanced:
            if job_ids := joins.awaited_among(progress.take_no_longer_to_come(), progress.plan, self.timetables.graph):
                for condition in self.conditions.choose_again(job_ids, self.clock):
                    self._met(condition)
                yield from joins.newest_successes(job_ids, progress.batch.business_date, self.store)

    def _read_ahead(self, submission: Submission) -> None:
        """A step's job is read with those of the steps that come next."""
        if submission.batch_id and submission.job_id not in self.definitions:
            plan = self.batches.groups[submission.batch_id].plan
            start = plan.positions[submission.job_id] // READ_AHEAD * READ_AHEAD
            self.definitions.load(plan.steps[start : start + READ_AHEAD])
            self.timetables.load(plan.steps[start : start + READ_AHEAD])

    def _met(self, condition: Condition) -> None:
        run_id = condition.run.pk
        self._waits_for(run_id, condition.met_by_id)
        if run_id in self.awaiting and not self.conditions.of_run[run_id]:
            self._let_go_now(run_id)
            self.release(run_id)

    def _let_go_now(self, run_id: int) -> None:
        """If its inputs had ended earlier, then it was waiting for a step to be settled by what has just ended."""
        if all(self.outcome.ends[other] < self.now for other in self._after.get(run_id, ())):
            for other in self._just_ended:
                self._waits_for(run_id, other)

    def _waits_for(self, run_id: int, other: int | None) -> None:
        if other is not None and other in self.outcome.ends:
            work, upstream = self.work_of[run_id], self.work_of[other]
            # A run that was passed over takes no place in a replay, so what it waited for stands in for it.
            after = [other] if other in upstream.runs else self._after.get(other, ())
            self._after.setdefault(run_id, set()).update(after)
            if not (work.group and work.group is upstream.group):
                work.awaited.append(upstream)

    def _admit(self, submission: Submission, *, catches_up: bool = False) -> None:
        self.arrivals.now = now = self.clock
        if not (foreseen := self.definitions.foresee(submission, now)):
            self._skip(submission, None, Skipped("The job has been deleted."))
            return
        run = foreseen.run
        self.arrivals.set_date(run, submission)
        wanted = self.arrivals.conditions_of(run, submission)
        if isinstance(wanted, Skipped):
            self._skip(submission, run, wanted)
            return
        if self._would_overlap(foreseen, submission, catches_up):
            self._skip(submission, run, Skipped("It would overlap."))
            return
        run.pk = self._last_id = self._last_id + 1
        if begins_batch(self.timetables.graph, submission):
            run.batch_id = self.batches.begin(run, self.now)
        self._register(run)
        if wanted:
            self._unbound.append((foreseen, submission, wanted))
        else:
            self._enter(foreseen, submission, wanted)

    def _bind(self) -> None:
        """As in admission, conditions are judged once all the runs that are made together exist."""
        unbound, self._unbound = self._unbound, []
        for foreseen, submission, wanted in unbound:
            self.conditions.bind(foreseen.run, wanted, self.clock)
            self._enter(foreseen, submission, wanted)

    def _enter(self, foreseen: Foreseen, submission: Submission, wanted: list[Condition]) -> None:
        run, work = foreseen.run, self.work_of[foreseen.run.pk]
        after = [*submission.inputs, *(condition.met_by_id for condition in wanted), *self.batches.waited_for(run)]
        for other in after:
            self._waits_for(run.pk, other)
        if submission.origin != Origin.SCHEDULE:
            self._let_go_now(run.pk)
        if submission.passed_over:
            run.treated_at = self.clock
            work.runs.remove(run.pk)
            self.ended(run.pk, Status.DELETED)
        elif not foreseen.lane:
            work.cause = Cause("no_queue", run.job_id)
        elif obstacle := open_ended_wait(run):
            work.cause = Cause(obstacle, run.job_id)
        else:
            deadline = (run.wait_deadline - self.began).total_seconds() if run.wait_deadline else inf
            scheduled = submission.origin == Origin.SCHEDULE
            rank, lane, takes = (-run.priority, run.pk), foreseen.lane, foreseen.takes
            pending = PendingRun(rank, lane, submission.job_id, takes, self.now, deadline, foreseen.overlap, scheduled)
            self.add(pending, awaiting=bool(self.conditions.of_run[run.pk]))

    def _would_overlap(self, foreseen: Foreseen, submission: Submission, catches_up: bool) -> bool:
        run, turns = foreseen.run, self.turns[submission.job_id]
        if foreseen.overlap == Overlap.SKIP and may_be_skipped(run, submission) and turns.would_overlap(run.priority):
            return True
        if submission.origin != Origin.SCHEDULE or not only_one_scheduled_run_waits(foreseen.overlap, catches_up):
            return False
        same_date = self.conditions.waiting_on(submission.job_id, run.business_date)
        waiting = [*(pk for _, pk in turns.waiting), *(pk for pk in same_date if pk in self.awaiting)]
        return any(self.pending[pk].scheduled for pk in waiting)

    def _skip(self, submission: Submission, run: Run | None, skipped: Skipped) -> None:
        if submission.batch_id:
            self.batches.progress(submission.batch_id).not_made(submission.job_id, skipped)
        elif run:
            state = StepState.SKIPPED if skipped.needed else StepState.NOT_NEEDED
            self.lone.append(
                Work(submission.job_id, run.business_date, run.due_at, run.date_source, run.added_at, state=state)
            )

    def works(self) -> list[Work]:
        """All steps and lone runs, as the simulation left them."""
        self.batches.settle()
        for condition in self.conditions.unmet():
            self.work_of[condition.run.pk].lacks = condition.job_id, condition.date
        return [*self.lone, *(work for group in self.batches.groups.values() for work in group.steps.values())]

    def replayable(self) -> Inputs:
        """The runs that were let go, each after those that it had to wait for."""
        let_go = (run for run in self.pending.values() if run.id not in self.awaiting)
        return replace(self.inputs, pending=[self._for_replay(run) for run in let_go])

    def _for_replay(self, run: PendingRun) -> PendingRun:
        after = tuple(self._after.get(run.id, ()))
        if run.id in self.outcome.expired:
            # If it expired while it waited for a condition, it waits in vain again.
            return run._replace(after=after if run.id in self.outcome.ready else (run.id,))
        if run.foreseen and after and not run.scheduled:
            return run._replace(after=after, due=0.0, deadline=inf)  # it is made when those have ended
        return run._replace(after=after) if after else run
