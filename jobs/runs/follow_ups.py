"""What follows from a run's end, in the same transaction: the next turn, a retry, alerts, and the next runs."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from django.db import InterfaceError, OperationalError, transaction

from core import sql
from core.durations import MAX_SECONDS
from core.lock import writing
from jobs.alerts import raising
from jobs.batches import backfills, conditions, joins
from jobs.batches.plans import plan_from
from jobs.batches.progress import Progress
from jobs.batches.triggers import triggered_by
from jobs.dates.timetables import current_timetables
from jobs.effective.frozen import thaw
from jobs.models import Batch, Condition, Origin, Run, Spec, Status
from jobs.models.runs import FAILURES
from jobs.runs import input_reruns, overlap, repeats, transitions
from jobs.runs.admission import Candidate, admit, definitions_of, prepare
from jobs.runs.approval_requests import request_again_for
from jobs.scheduling.skips import record_skip
from jobs.submission import Skipped, Submission, repeat_of

log = logging.getLogger(__name__)

# The database's own trouble, such as a full disk, is no run's fault: the whole transaction is tried again.
OUTAGES = (OperationalError, InterfaceError)
READ_AHEAD = 50  # definitions of steps, since reading one costs as much as reading many


class FollowUps:
    """Gathers the runs that are called for, and then makes them, and those that follow from these at once."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.wanted: list[Submission] = []
        self._batches: dict[int, Progress] = {}
        self._moved: dict[int, Progress] = {}
        self._succeeded: list[Run] = []

    def progress(self, batch_id: int) -> Progress:
        if batch_id not in self._batches:
            self._batches[batch_id] = Progress(sql.load(Batch, [batch_id])[batch_id])
        self._moved[batch_id] = self._batches[batch_id]
        return self._batches[batch_id]

    def ended(self, runs: Iterable[Run], *, retry: bool = False) -> None:
        by_batch = defaultdict(list)
        for run in runs:
            if run.status in FAILURES:
                if retry and run.started_at and run.attempt <= thaw(run.spec).retry_count:
                    self._retry(run)
                    continue
                raising.run_failed(run, self.now)
            if run.batch_id:
                by_batch[run.batch_id].append(run)
            else:
                self.wanted += triggered_by(run)
            if run.succeeded:
                self.succeeded(run)
        new = sql.load(Batch, by_batch.keys() - self._batches.keys())
        self._batches.update((pk, Progress(batch)) for pk, batch in new.items())
        for batch_id, its_runs in by_batch.items():
            progress = self.progress(batch_id)
            for run in its_runs:
                run.batch = progress.batch  # or each would read it again
            for outside in progress.runs_ended(its_runs):
                # A trigger that was added since the batch began must not lead to a second run of one of its steps.
                leads_to = plan_from(current_timetables().graph, outside.job_id).steps
                if progress.plan.positions.keys().isdisjoint(leads_to):
                    self.wanted.append(outside)

    def succeeded(self, run: Run) -> None:
        """Other batches may be waiting for it."""
        self._succeeded.append(run)
        if run.origin in repeats.REPEATS and run.chain:
            repeats.acknowledge_mended(run)

    def _retry(self, run: Run) -> None:
        frozen = thaw(run.spec)
        delay = min(frozen.retry_delay * frozen.retry_backoff ** min(run.attempt - 1, 100), MAX_SECONDS)
        Run.objects.filter(pk=run.pk).update(replaced=True)
        retry = replace(
            repeat_of(run, Origin.RETRY),
            user=run.user,
            priority=run.priority,
            wait_timeout=run.own_wait_timeout,
            job_timeout=run.own_job_timeout,
            start_at=self.now + timedelta(seconds=delay),
            upstream_id=run.pk if run.attempt == 1 else run.upstream_id,
            chain=run.chain,
            failed_attempt=run,
            submitters=tuple(run.submitters or ()),
        )
        self.wanted.append(retry)

    def make_runs(
        self, amend: Callable[[Submission], Submission] | None = None
    ) -> list[tuple[Submission, Run | Skipped]]:
        """A loop, since a run can be skipped or fail at admission, and more may follow from that."""
        made: list[tuple[Submission, Run | Skipped]] = []
        while wanted := self._take_wanted():
            wanted = list(map(amend, wanted)) if amend else wanted
            candidates = prepare(wanted, self.now, definitions_of(wanted, self._steps_near(wanted[0])))
            answers = list(zip(wanted, admit(candidates, self.now), strict=True))
            for submission, answer in answers:
                if isinstance(answer, Skipped):
                    record_skip(submission.job_id, submission.due_at or self.now, answer.reason)
                    if submission.batch_id:
                        self.progress(submission.batch_id).not_made(submission.job_id, answer)
            self.ended(answer for _, answer in answers if isinstance(answer, Run) and answer.finished)
            made += answers
        input_reruns.wait_for_reruns(answer for _, answer in made if isinstance(answer, Run))
        return made

    def _steps_near(self, submission: Submission) -> list[int]:
        if submission.batch_id not in self._batches:
            return []
        plan = self._batches[submission.batch_id].plan
        position = plan.positions[submission.job_id]
        return plan.steps[position : position + READ_AHEAD]

    def _take_wanted(self) -> list[Submission]:
        wanted, moved, succeeded = self.wanted, self._moved.values(), self._succeeded
        self.wanted, self._moved, self._succeeded = [], {}, []
        mended = [progress.batch for progress in moved if progress.batch.finished]
        for progress in moved:
            wanted += progress.advance(self.now)
        ended = [progress.batch for progress in moved if progress.batch.finished]
        for backfill_id in {batch.backfill_id for batch in (*mended, *ended) if batch.backfill_id}:
            wanted += backfills.start_next(backfill_id, self.now)
        for progress in moved:
            succeeded += self._fall_back(progress)
        if succeeded:
            timetables = current_timetables()
            awaited = [run for run in dict.fromkeys(succeeded) if joins.is_awaited(run, timetables.graph)]
            served = conditions.meet_with(awaited)
            _ask_again_if_treated(awaited, served)
            let_go(served)
            wanted += joins.due_joins(awaited, timetables)
        return wanted

    def _fall_back(self, progress: Progress) -> list[Run]:
        """A step that was to come hid its job's earlier runs. If it brought no new one, the newest counts again."""
        if not (steps := progress.take_no_longer_to_come()):
            return []
        timetables = current_timetables()
        if not (job_ids := joins.awaited_among(steps, progress.plan, timetables.graph)):
            return []
        let_go(conditions.choose_again(job_ids, timetables, self.now))
        return joins.newest_successes(job_ids, progress.batch.business_date)


def _ask_again_if_treated(succeeded: Iterable[Run], served: Collection[int]) -> None:
    """An approval that was given while a run waited for another took it that the other would complete."""
    for chunk in sql.chunked(run.pk for run in succeeded if run.treated_at):
        waiting = Condition.objects.filter(met_by__in=chunk).values_list("run", flat=True)
        request_again_for(set(waiting).intersection(served), "a run that it waited for did not really complete")


def let_go(run_ids: Collection[int]) -> None:
    """Of these waiting runs, release those that have no condition left."""
    if run_ids:
        with writing(runs_only=True):
            overlap.refresh(run.job_id for run in conditions.release(run_ids) if run.job_id)


@writing(runs_only=True)
def admit_and_follow_up(submissions: Sequence[Submission], now: datetime) -> list[Run | Skipped]:
    return admit_prepared(prepare(submissions, now, definitions_of(submissions)), now)


def admit_prepared(candidates: Sequence[Candidate | Skipped], now: datetime) -> list[Run | Skipped]:
    """Admit, and follow up the runs that fail at admission. The caller holds the lock, and accounts for the skipped."""
    answers = admit(candidates, now)
    follow_up([answer.pk for answer in answers if isinstance(answer, Run) and answer.finished], now, retry=False)
    return answers


def follow_up(run_ids: Iterable[int], now: datetime, *, retry: bool = True) -> None:
    """For runs that have just ended. `retry` is off where trying again cannot help, or is not safe."""
    for chunk in sql.chunked(run_ids):
        runs = list(sql.load(Run, chunk).values())
        specs = sql.load(Spec, (run.spec_id for run in runs))
        for run in runs:
            run.spec = specs[run.spec_id]
        overlap.refresh(run.job_id for run in runs if run.exclusive and run.job_id)
        _follow_up_apart(runs, now, retry)


def _follow_up_apart(runs: list[Run], now: datetime, retry: bool) -> None:
    """All at once; or if that fails, by halves, since one run's bad data must not stop dispatch."""

    def follow_all() -> None:
        follow_ups = FollowUps(now)
        follow_ups.ended(runs, retry=retry)
        follow_ups.make_runs()

    if not (error := _error_from(follow_all)):
        return
    if half := len(runs) // 2:
        _follow_up_apart(runs[:half], now, retry)
        _follow_up_apart(runs[half:], now, retry)
    else:
        _fail_to_follow(runs[0], error, now)


def _fail_to_follow(run: Run, error: Exception, now: datetime) -> None:
    log.error("Could not follow up run %s", run.pk, exc_info=error)
    was = f"{run.status}: {run.reason}" if run.reason else run.status
    transitions.fail_after_end(run, f"It ended ({was}), but the console could not start what follows: {error!r:.300}")

    def fail_step() -> None:
        if run.batch_id and run.job_id:
            follow_ups = FollowUps(now)
            follow_ups.progress(run.batch_id).change(run.job_id).open_runs -= 1
            follow_ups.make_runs()

    for step in (lambda: raising.run_failed(run, now), fail_step):
        if second_error := _error_from(step):
            log.error("Could not report the failure of run %s", run.pk, exc_info=second_error)


def _error_from(work: Callable[[], None]) -> Exception | None:
    """Work that fails is rolled back."""
    try:
        with transaction.atomic():
            work()
    except OUTAGES:
        raise
    except Exception as error:
        return error
    return None


def end_waiting(run_ids: Sequence[int], status: Status, reason: str, now: datetime) -> None:
    """End Added runs."""
    with writing(runs_only=True):
        transitions.end_added(run_ids, status, now, reason)
        if status == Status.DELETED:  # outside a batch it leads to nothing but the next turn, so it need not be loaded
            runs = Run.objects.filter(pk__in=sql.among(run_ids))
            overlap.refresh(runs.filter(exclusive=True).values_list("job", flat=True))
            run_ids = [pk for pk, batch_id in runs.order_by("pk").values_list("pk", "batch") if batch_id]
        follow_up(run_ids, now, retry=False)
