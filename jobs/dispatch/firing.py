"""Turning due times into runs or skips, each exactly once: a schedule moves on in the transaction that does it."""

import logging
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q

from core import sql
from core.actor import SCHEDULER
from core.lock import holds_lock, writing
from core.preparing import prepare_and_write
from jobs.alerts import raising
from jobs.batches import made_up
from jobs.dates.timetables import current_timetables
from jobs.effective.inheritance import Effective
from jobs.models import Origin, Run, Schedule, Status
from jobs.queries.schedules import settle
from jobs.queries.ticking import any_schedule_due
from jobs.runs import overlap
from jobs.runs.admission import Candidate, definitions_of, prepare
from jobs.runs.follow_ups import OUTAGES, admit_prepared
from jobs.scheduling import stored
from jobs.scheduling.planned_skips import PlannedSkips
from jobs.scheduling.skips import Skipping, record_skips
from jobs.scheduling.stored import Stored
from jobs.scheduling.times import Timing
from jobs.submission import Skipped, Submission

log = logging.getLogger(__name__)

MISSED_AFTER = timedelta(minutes=5)
MAX_AHEAD = timedelta(days=1)
RETRY_BROKEN = timedelta(minutes=15)
MAX_CATCH_UP = 100
TIMES_AT_ONCE = 5000  # of one schedule; a longer backlog takes several ticks
MISSED_RUNS = {"none": 0, "latest": 1, "all": MAX_CATCH_UP}

HELD = "The job was held."
FOLDER_HELD = "A folder above the job was held."
MISSED = "The time was missed by more than 5 minutes."
ONE_WAITS = "Another scheduled run of the job was waiting."


class Backlog(NamedTuple):
    """A schedule's due times that are not yet accounted for, and where it stands once they are."""

    times: list[datetime]
    settled_at: datetime
    next_at: datetime | None
    complete: bool = True  # if not, more than MAX_CATCH_UP later times are due as well


Backlogs = Callable[[Timing, datetime], Backlog]
JobTime = tuple[int, datetime]
Prepared = dict[JobTime, Candidate | Skipped]


def _backlog(now: datetime, timing: Timing, after: datetime) -> Backlog:
    times: list[datetime] = []
    for due in islice(timing.times(after), TIMES_AT_ONCE + 2 * MAX_CATCH_UP):
        if due > now:
            return Backlog(times, now, due)
        times.append(due)
    if len(times) < TIMES_AT_ONCE + 2 * MAX_CATCH_UP:
        return Backlog(times, now, None)
    return Backlog(times[:TIMES_AT_ONCE], times[TIMES_AT_ONCE - 1], times[TIMES_AT_ONCE], complete=False)


def fire_due(now: datetime) -> None:
    if not any_schedule_due(now, or_settled_after=now + MAX_AHEAD):
        return
    _reset_ahead(now)
    due = Schedule.objects.filter(next_at__lte=now)
    backlogs = cache(partial(_backlog, now))
    for schedule in stored.read(due):  # the slow part, so it is cached before the lock is taken
        with suppress(Exception):  # it is raised again, and handled, under the lock
            backlogs(schedule.timing, schedule.resumes_at)
    in_path_order = [job for _, job in sorted(set(due.values_list("job__key", "job")))]
    for job_ids in sql.chunked(in_path_order):
        fire = partial(_fire_isolating_faults, job_ids, backlogs, now)
        prepare_and_write(SCHEDULER, len(job_ids), partial(_prepare_likely, job_ids, now), fire)


def _prepare(times: Sequence[JobTime], now: datetime) -> Prepared:
    submissions = [Submission(pk, origin=Origin.SCHEDULE, due_at=due) for pk, due in times]
    return dict(zip(times, prepare(submissions, now, definitions_of(submissions)), strict=True)) if times else {}


def _prepare_likely(job_ids: list[int], now: datetime) -> Prepared:
    """Nearly always, each schedule's next time is the one that runs."""
    if not holds_lock():
        with suppress(Exception):  # it is raised again, and handled, under the lock
            due = Schedule.objects.filter(job__in=sql.among(job_ids), next_at__lte=now)
            return _prepare(sorted({(pk, at) for pk, at in due.values_list("job", "next_at") if at}), now)
    return {}


def _fire_isolating_faults(job_ids: list[int], backlogs: Backlogs, now: datetime, prepared: Prepared) -> None:
    """Fire all together. If that fails, fire each half by itself, and so on down to the job at fault."""
    try:
        with transaction.atomic():
            _fire(job_ids, backlogs, now, prepared)
    except OUTAGES:
        raise
    except Exception as error:
        if half := len(job_ids) // 2:
            _fire_isolating_faults(job_ids[:half], backlogs, now, {})  # the attempt has changed the prepared runs
            _fire_isolating_faults(job_ids[half:], backlogs, now, {})
        else:
            log.exception("Could not fire the schedules of job %s", job_ids[0])
            # `settled_at` stays, so its times are still owed.
            Schedule.objects.filter(job=job_ids[0], next_at__lte=now).update(next_at=now + RETRY_BROKEN)
            raising.schedule_broken(job_ids[0], error, now)


def _fire(job_ids: list[int], backlogs: Backlogs, now: datetime, prepared: Prepared) -> None:
    by_job: defaultdict[int, list[tuple[Stored, Backlog]]] = defaultdict(list)
    for schedule in stored.read(Schedule.objects.filter(job__in=sql.among(job_ids), next_at__lte=now)):
        by_job[schedule.job_id].append((schedule, backlogs(schedule.timing, schedule.resumes_at)))
    jobs = definitions_of([Submission(pk) for pk in by_job])
    waiting_for, with_lost_date = _waiting_runs(by_job, now)
    timetables = current_timetables()

    def one_waits(pk: int, due: datetime) -> bool:
        days = waiting_for.get(pk, set())
        return bool(days) and (None in days or timetables[pk].date_of_scheduled(due) in days)

    wanted: list[tuple[datetime, str, int]] = []
    skips = []
    resumes_at = min((schedule.resumes_at for pairs in by_job.values() for schedule, _ in pairs), default=now)
    planned = PlannedSkips(resumes_at, list(by_job))
    for pk, schedules in by_job.items():
        if pk in planned.by_job:
            schedules, chosen = _without_planned(pk, schedules, planned)
            skips += chosen
        for reason, times in _run_or_skip(jobs[pk], schedules, partial(one_waits, pk), now).items():
            if reason:
                skips.append(Skipping(pk, times, reason))
            else:
                wanted += [(due, jobs[pk].job.key, pk) for due in times]
    record_skips(skips)
    _submit([(pk, due) for due, _, pk in sorted(wanted)], prepared, now)
    if with_lost_date:  # that run becomes due with the new runs, so that no pass can start a later date first
        made_up.runs_for_lost_dates(with_lost_date).filter(not_before__lte=now).update(not_before=None)
        overlap.refresh(with_lost_date)
    settle((owed.settled_at, owed.next_at, schedule.id) for pairs in by_job.values() for schedule, owed in pairs)


def _waiting_runs(job_ids: Iterable[int], now: datetime) -> tuple[dict[int, set[date | None]], set[int]]:
    """By job, the dates that its scheduled runs hold up (None for all); and the jobs with a lost date's run due."""
    for_lost_date = Q(not_before__lte=now, idempotency_key__startswith=made_up.KEY_PREFIX)
    waiting = Run.objects.filter(Q(origin=Origin.SCHEDULE) | for_lost_date, status=Status.ADDED, held=False)
    columns = "job", "origin", "business_date", "awaiting", "awaiting_file", "awaiting_approval"
    held_up, with_lost_date = defaultdict(set), set()
    for job_id, origin, day, *awaiting in waiting.filter(job__in=sql.among(job_ids)).values_list(*columns).distinct():
        if origin == Origin.SCHEDULE:
            # A run that waits for its date's condition, file or approval holds up only later times of that date.
            held_up[job_id].add(day if any(awaiting) else None)
        else:
            with_lost_date.add(job_id)
    return held_up, with_lost_date


def _without_planned(
    job_id: int, schedules: list[tuple[Stored, Backlog]], planned: PlannedSkips
) -> tuple[list[tuple[Stored, Backlog]], list[Skipping]]:
    """The backlogs without the times that a person has skipped, and those skips."""
    kept, by_reason = [], defaultdict(set)
    for schedule, backlog in schedules:
        times = []
        for time in backlog.times:
            if skip := planned.covering(job_id, time):
                by_reason[skip.reason].add(time)
            else:
                times.append(time)
        kept.append((schedule, backlog._replace(times=times)))
    return kept, [Skipping(job_id, sorted(times), reason) for reason, times in by_reason.items()]


def _run_or_skip(
    job: Effective, schedules: Sequence[tuple[Stored, Backlog]], one_waits: Callable[[datetime], bool], now: datetime
) -> dict[str, list[datetime]]:
    """One job's due times, by the reason to skip them: "" for those that run. Schedules that agree make one run."""
    due = sorted({time for _, backlog in schedules for time in backlog.times})
    if job.job.on_hold:
        return {HELD if job.job.held else FOLDER_HELD: due}
    runs: set[datetime] = set()
    unlimited: set[datetime] = set()
    for schedule, backlog in schedules:
        missed = bisect_left(backlog.times, now - MISSED_AFTER)
        times = backlog.times[max(missed - MISSED_RUNS[schedule.missed], 0) :] if backlog.complete else []
        runs.update(times)
        if not overlap.only_one_scheduled_run_waits(job.overlap, schedule.missed == Schedule.Missed.ALL):
            unlimited.update(times)
    limited = sorted(runs - unlimited)
    surplus = limited if limited and one_waits(limited[-1]) else limited[:-1]
    return {MISSED: [time for time in due if time not in runs], ONE_WAITS: surplus, "": sorted(runs - set(surplus))}


def _submit(wanted: list[JobTime], prepared: Prepared, now: datetime) -> None:
    if not wanted:
        return
    prepared = prepared | _prepare([time for time in wanted if time not in prepared], now)
    pairs = zip(wanted, admit_prepared([prepared[time] for time in wanted], now), strict=True)
    record_skips([Skipping(pk, [due], answer.reason) for (pk, due), answer in pairs if isinstance(answer, Skipped)])


def _reset_ahead(now: datetime) -> None:
    """The clock was once far ahead. Left alone, these schedules would be silent until it got there again."""
    ahead = Schedule.objects.filter(settled_at__gt=now + MAX_AHEAD)
    if ahead.exists():
        with writing():  # `since` is part of the timetables that processes cache
            if schedules := list(stored.read(ahead)):
                ahead.filter(since__gt=now).update(since=now)
                # Due at once, which works out the next time in the usual way.
                settle((now, now, schedule.id) for schedule in schedules)
                raising.schedules_reset(len(schedules), max(schedule.settled_at for schedule in schedules), now)


@writing(runs_only=True)
def skip_missed(now: datetime, reason: str) -> None:
    """Account for every time up to now as a skip. After a restore, any of them may already have run."""
    backlogs = cache(partial(_backlog, now))
    while schedules := list(stored.read(Schedule.objects.filter(next_at__lte=now))):
        owed = [(schedule, backlogs(schedule.timing, schedule.resumes_at)) for schedule in schedules]
        times = defaultdict(set)
        for schedule, backlog in owed:
            times[schedule.job_id].update(backlog.times)
        record_skips([Skipping(job, sorted(due), reason) for job, due in times.items()])
        settle((backlog.settled_at, backlog.next_at, schedule.id) for schedule, backlog in owed)
