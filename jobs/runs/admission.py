"""Admission makes every new run, however it was asked for. It checks no right: see `jobs.runs.submitting`."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from core import sql
from core.actor import SCHEDULER
from core.definition_cache import cached_definition, cached_definitions
from core.lock import writing
from core.models import ConsoleSettings
from core.rights import lookup
from jobs import variables
from jobs.batches.arrivals import Arrivals
from jobs.dates.timetables import current_timetables
from jobs.effective.features import features_needed
from jobs.effective.frozen import LaneKey, lane_ids, spec_ids
from jobs.effective.inheritance import Effective, resolve
from jobs.effective.timeouts import job_timeout_in, wait_timeout_in
from jobs.files import waits
from jobs.models import FileWait, Origin, Overlap, Run, Status
from jobs.runs import approval_requests, overlap, parameter_checks, transitions
from jobs.runs.splitting import split_new_runs
from jobs.submission import Skipped, Submission
from queues.models import Queue


def definitions_of(submissions: Sequence[Submission], likely: Iterable[int] = ()) -> dict[int, Effective]:
    """`likely` are jobs that will be wanted soon. If any must be read, they are read too, at little more cost."""
    job_ids = {submission.job_id for submission in submissions}
    return cached_definitions("jobs", job_ids, lambda missing: resolve([*missing, *likely]), at_once=True)


def _cached_queue(pk: int | None) -> Queue:
    return cached_definition(("queue", pk), lambda: Queue.or_default(pk))


class Router:
    """Finds each run's queue. It remembers queues, so it lives for one transaction."""

    def __init__(self, jobs: dict[int, Effective], read: Callable[[int | None], Queue] = _cached_queue) -> None:
        self._read = read
        self._expected = {job.queue_id for job in jobs.values() if job.queue_id}
        self._queues: dict[int | None, Queue] = {}
        self._defaults: dict[int, str] = {}  # each job's own #queue
        self._named: dict[str, Queue | None] = {}

    def by_id(self, pk: int | None) -> Queue:
        if not self._queues and len(self._expected) > 1:
            self._queues.update(Queue.objects.in_bulk(self._expected))
        if pk not in self._queues:
            self._queues[pk] = self._read(pk)
        return self._queues[pk]

    def route(self, job: Effective, submission: Submission) -> tuple[Queue, str]:
        """The queue, and why the run cannot go there, if it cannot."""
        queue = self.by_id(submission.queue_id or job.queue_id)
        if not queue.is_runtime:
            return queue, ""
        if job.job.pk not in self._defaults:
            self._defaults[job.job.pk] = variables.value_of(job.variables, variables.QUEUE_VARIABLE)
        named = variables.value_of(submission.variables, variables.QUEUE_VARIABLE, self._defaults[job.job.pk])
        name = named.strip().rstrip("/").rpartition("/")[2].strip()  # it may be given as a path
        if not name:
            return queue, f"The job is on {queue}, but the variable #queue is not set."
        if name not in self._named:
            self._named[name] = lookup(SCHEDULER, Queue, name)
        if not (chosen := self._named[name]):
            return queue, f"The variable #queue names “{name[:200]}”, and there is no such queue."
        if chosen.pk not in job.associations:
            return queue, f"Access denied: the queue “{name}” is not among the job's associations."
        return chosen, ""


def lane_key(job: Effective, queue_id: int, *, nested: bool = False) -> LaneKey:
    """What a new run of the job asks of placement."""
    needs = tuple(sorted(job.needs.items()))
    return LaneKey(queue_id, job.agent_id, job.target.type, needs, nested, features_needed(job))


class Candidate(NamedTuple):
    """A run as its definitions make it. It is not stored, and other runs may yet have it skipped or wait."""

    run: Run
    submission: Submission
    job: Effective
    fault: str  # why it must fail at once, if it must


def prepare(submissions: Sequence[Submission], now: datetime, jobs: dict[int, Effective]) -> list[Candidate | Skipped]:
    """One answer for each submission, in order. It reads no runs, so `core.preparing` may call it without the lock."""
    specs, settings, router = spec_ids(jobs), cached_definition("settings", ConsoleSettings.load), Router(jobs)
    arrivals = Arrivals(current_timetables(), now)
    arrivals.timetables.load(jobs)
    answers: list[Candidate | Skipped] = []
    by_lane: defaultdict[tuple[int, int, bool], list[Run]] = defaultdict(list)  # by job, queue and `nested`
    for asked in submissions:
        if not (job := jobs.get(asked.job_id)):
            answers.append(Skipped("The job has been deleted."))
            continue
        submission, fault = parameter_checks.at_admission(job, asked)
        queue, refusal = router.route(job, submission)
        run = new_run(job, submission, queue, settings, now)
        arrivals.set_date(run, submission)
        if failed := submission.failed_attempt:
            # Source that was changed meanwhile may not be allowed where someone sent the failed attempt.
            run.spec_id, run.lane_id, run.attempt = failed.spec_id, failed.lane_id, failed.attempt + 1
        else:
            run.spec_id = specs[submission.job_id]
            by_lane[submission.job_id, queue.pk, submission.nested].append(run)
        answers.append(Candidate(run, submission, job, fault or refusal))
    _set_lanes([(lane_key(jobs[pk], queue, nested=nested), runs) for (pk, queue, nested), runs in by_lane.items()])
    split_new_runs([answer.run for answer in answers if isinstance(answer, Candidate)], jobs, router.by_id)
    return answers


@writing(runs_only=True)
def admit(candidates: Sequence[Candidate | Skipped], now: datetime) -> list[Run | Skipped]:
    """One answer for each candidate, in order. A run that cannot be routed comes back already Failed."""
    jobs = {one.submission.job_id: one.job for one in candidates if isinstance(one, Candidate)}
    turns = overlap.read_turns(pk for pk, job in jobs.items() if job.overlap == Overlap.SKIP)
    arrivals = Arrivals(current_timetables(), now)
    answers: list[Run | Skipped] = []
    ended: list[tuple[Run, Status, str]] = []
    file_waits: list[tuple[Run, FileWait]] = []
    for candidate in candidates:
        if isinstance(candidate, Skipped):
            answers.append(candidate)
            continue
        run, submission, job, fault = candidate
        _set_added_at(run, now)
        conditions = arrivals.conditions_of(run, submission)
        if isinstance(conditions, Skipped):
            answers.append(conditions)
            continue
        file_wait = waits.wait_of(run, job, submission)
        run.awaiting_file = file_wait is not None
        if job.overlap == Overlap.SKIP and may_be_skipped(run, submission):
            if turns[submission.job_id].would_overlap(run.priority):
                answers.append(Skipped("Another run of the job is running or waiting, and its overlap policy is skip."))
                continue
            if not (conditions or run.awaiting_file or run.awaiting_approval):
                turns[submission.job_id].add_waiting((-run.priority, 0))  # it has no id yet
        answers.append(run)
        if file_wait:
            file_waits.append((run, file_wait))
        arrivals.add(run, submission, conditions)
        if submission.passed_over:
            run.treated_at = now
            ended.append((run, Status.DELETED, submission.passed_over))
        elif fault:
            ended.append((run, Status.FAILED, fault))
    runs = [answer for answer in answers if isinstance(answer, Run)]
    arrivals.begin_batches()
    sql.insert(runs)
    waits.store(file_waits)
    arrivals.bind()
    _end_at_once(ended, now)
    approval_requests.request_for_new(runs, jobs)
    _take_turns(runs)
    return answers


def _set_added_at(run: Run, now: datetime) -> None:
    """The time that its preparation took is no part of its wait."""
    if run.wait_deadline and not run.not_before:
        run.wait_deadline += now - run.added_at
    run.added_at = now


def may_be_skipped(run: Run, given: Submission) -> bool:
    """A run for later cannot know what it will overlap, and retries, backfills and files are owed their runs."""
    return not (
        run.held or run.not_before or given.origin in (Origin.RETRY, Origin.FILE) or given.backfill or given.passed_over
    )


def new_run(job: Effective, given: Submission, queue: Queue, settings: ConsoleSettings, now: datetime) -> Run:
    failed = given.failed_attempt  # a retry executes what that one froze
    job_type = (failed or job.target).type
    own_wait, own_limit = given.wait_timeout or job.wait_timeout, given.job_timeout or job.job_timeout
    wait = own_wait or wait_timeout_in(queue, settings)
    not_before = given.start_at if given.start_at and given.start_at > now else None
    exclusive = job.overlap != Overlap.ALLOW
    return sql.new(
        Run,
        nonce=secrets.token_hex(8),
        priority=job.priority if given.priority is None else given.priority,
        job_id=job.job.pk,
        job_path=job.job.path,
        type=job_type,
        queue_id=queue.pk,
        queue_name=queue.name,
        user_id=given.user.pk if given.user else None,
        user_name=given.user.username if given.user else SCHEDULER.name,
        held=given.held,
        job_held=job.job.on_hold,
        job_version=failed.job_version if failed else job.job.version,
        target_version=failed.target_version if failed else job.target_version,
        awaiting_approval=bool(job.approval_rules) and not given.failed_attempt,
        not_before=not_before,
        start_at=not_before,
        exclusive=exclusive,
        behind=exclusive,
        added_at=now,
        due_at=given.due_at or given.start_at or now,
        wait_deadline=(not_before or now) + timedelta(seconds=wait) if wait else None,
        job_timeout=own_limit or job_timeout_in(queue, settings, job_type),
        own_wait_timeout=own_wait,
        own_job_timeout=own_limit,
        start_variables=dict(given.variables),
        sender_id=given.sender_id if given.queue_id else job.sender_id,
        submitters=list(given.submitters) or None,
        submitted_by_run=given.submitted_by_run,
        origin=given.origin.value,
        upstream_id=given.upstream_id,
        chain=given.chain,
        batch_id=given.batch_id,
        triggered_by=given.triggered_by,
        inputs=list(given.inputs) or None,
        idempotency_key=given.idempotency_key,
    )


def _set_lanes(groups: list[tuple[LaneKey, list[Run]]]) -> None:
    ids = lane_ids(key for key, _ in groups)
    for key, runs in groups:
        for run in runs:
            run.lane_id = ids[key]


def _end_at_once(ended: list[tuple[Run, Status, str]], now: datetime) -> None:
    if ended:
        transitions.end(Status.ADDED, [transitions.Ending(run.pk, status, now, why) for run, status, why in ended])
    for run, status, why in ended:
        run.status, run.finished_at, run.reason = status.value, now, why


def _take_turns(runs: list[Run]) -> None:
    exclusive = [run for run in runs if run.exclusive]
    have_turn = overlap.refresh(run.job_id for run in exclusive if run.job_id)
    for run in exclusive:
        run.behind = run.pk not in have_turn
