"""A job that is due once a date still runs once for each date when its days get another start or zone.

Its next time may then have a date that it has run for: that time is skipped. Or a date may be left with no time: that
date gets a run, at the time that it would have had.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, datetime
from functools import partial
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.utils import timezone

from core import audit, sql
from core.actor import SCHEDULER, Actor
from core.drafts.transaction import once_stored
from core.lock import dispatch_lock
from core.models import Right
from jobs.batches import made_up
from jobs.batches.history import COUNTING, dates_from
from jobs.catalog.moved_times import follow_moved_times, keep_old_times, moves_time
from jobs.dates.timetable import Occurrence, Timetable
from jobs.dates.timetables import Dating, Timetables
from jobs.effective.graph import JobGraph
from jobs.models import Batch, Job, Origin, PlannedSkip, Run, Schedule, Status
from jobs.models.catalog import ON_HOLD
from jobs.runs.follow_ups import admit_and_follow_up, end_waiting
from jobs.scheduling.planned_skips import PlannedSkips
from jobs.scheduling.units import DAY, INSTANT
from jobs.submission import Submission

NEAR = 7 * DAY  # no date further than this from today is repeated or lost

Warnings = list[tuple[str, str]]  # as `Actor.warnings`


def note_days_before(actor: Actor, job_ids: set[int]) -> None:
    """Call before writing an edit that may change these jobs' days or times."""
    if job_ids:
        with dispatch_lock() as lock:  # they are compared at the end, because one `apply` may change them twice
            comparison = lock.checks.setdefault("days", _Comparison(actor))
            assert isinstance(comparison, _Comparison)
            comparison.job_ids |= job_ids
            comparison.before.load(job_ids)


def _own_timetables() -> Timetables:
    """A job that follows another gets its date from that job's run, so only its own schedules matter here."""
    timetables = Timetables()
    timetables.graph = JobGraph([])
    return timetables


def _boundaries(dating: Dating) -> set[object]:
    return {(own.days.starts, own.days.time_zone, bool(own.days.schedule_days)) for own in dating.schedules}


def _changes_days(before: Dating, after: Dating) -> bool:
    return bool(before.schedules and after.schedules) and _boundaries(before) != _boundaries(after)


class _Comparison:
    def __init__(self, actor: Actor) -> None:
        self.actor, self.before, self.job_ids = actor, _own_timetables(), set[int]()

    def __call__(self) -> None:
        after = _own_timetables()
        after.load(self.job_ids)
        pairs = {pk: (self.before[pk], after[pk]) for pk in self.job_ids}
        changed = {pk: pair for pk, pair in pairs.items() if _changes_days(*pair) or moves_time(*pair)}
        once_stored(partial(_make_up, self.actor, changed), *changed)


class _Change(NamedTuple):
    job: Job
    before: Dating
    after: Dating
    settled: datetime  # the times up to here have had their run or skip

    @property
    def old(self) -> Timetable:
        assert self.before.timetable
        return self.before.timetable

    @property
    def new(self) -> Timetable:
        assert self.after.timetable
        return self.after.timetable

    def is_due_once(self, day: date) -> bool:
        """By the new rule, and not more often by the old."""
        return bool(self.new.only_one_on(day)) and len(list(islice(self.old.on(day), 2))) <= 1

    def coming(self, timetable: Timetable) -> list[Occurrence]:
        return list(islice(timetable.after(self.settled), made_up.MAX_LOST))

    def repeated(self, done: Collection[date]) -> list[Occurrence]:
        return [time for time in self.coming(self.new) if time.date in done and self.is_due_once(time.date)]

    def lost(self, done: Collection[date]) -> list[Occurrence]:
        """The times to come by the old rule, whose dates have passed by the new one."""
        upcoming = self.new.next(self.settled)
        left = [
            old
            for old in self.coming(self.old)
            if old.date not in done and not (upcoming and upcoming.date <= old.date)
        ]
        pairs = ((old, self.new.first_on(old.date)) for old in left)
        return [old for old, new in pairs if new and new.at <= self.settled and self.is_due_once(old.date)]


def _make_up(actor: Actor, datings: dict[int, tuple[Dating, Dating]], job_ids: set[int]) -> None:
    now = timezone.now()
    moves = keep_old_times({pk: datings[pk] for pk in job_ids}, now)
    for chunk in sql.chunked(sorted(job_ids | moves.keys())):
        next_times = dict(Schedule.objects.filter(job__in=chunk).order_by().values_list("job").annotate(Min("next_at")))
        jobs = Job.objects.only("path", "held", "folder_held").in_bulk(chunk)
        changes = {
            pk: _Change(job, *datings[pk], min(now, (next_times[pk] or now + DAY) - INSTANT))
            for pk, job in jobs.items()
            if pk not in moves and _changes_days(*datings[pk])
        }
        _withdraw_skips(changes, now)
        _withdraw_runs(changes, now)
        _move_planned_skips(changes, now)
        told = COUNTING.filter(job__in=list(changes), job_version__isnull=False)  # 0.1.0 told its runs no date
        warnings = [*_skip_repeated(actor, changes, told, now), *_submit_lost(actor, changes, told, now)]
        warnings += [(jobs[pk].path, text) for pk in jobs.keys() & moves.keys() for text in moves[pk].warnings(now)]
        seen = set(Job.objects.restrict(actor, Right.INQUIRE).filter(pk__in=chunk).values_list("path", flat=True))
        actor.warnings += [(path, text) for path, text in sorted(warnings) if path in seen]
    follow_moved_times(now)


def _skip_repeated(actor: Actor, changes: dict[int, _Change], told: QuerySet[Run], now: datetime) -> Warnings:
    scheduled = told.filter(Q(origin=Origin.SCHEDULE) | Q(idempotency_key__startswith=made_up.KEY_PREFIX))
    done, planned = _dates_of(scheduled, now), PlannedSkips(now, list(changes))
    skips, acts, warnings = [], [], []
    for pk, change in changes.items():
        for time in change.repeated(done[pk]):
            if planned.covering(pk, time.at):
                continue
            note = f"{actor.name} changed the job's business day, and {time.date} already had a run."
            since, until = change.new.span(time.date)  # all of it, in case an edit moves the time to another hour
            period = {"business_date": time.date, "since": max(since, change.settled), "until": until}
            skips.append(PlannedSkip(job_id=pk, **period, user_name=SCHEDULER.name, note=note))
            details = {"business_date": time.date, "first_at": time.at, "times": 1, "note": note}
            acts.append(audit.act(change.job, after=details))
            said = f"It already has a run for {time.date}, so its time {_local(time, change.after)} is skipped."
            warnings.append((change.job.path, f"{said} To run it for that date again, un-skip the time."))
    PlannedSkip.objects.bulk_create(skips)
    audit.record_many(SCHEDULER, "skip", Job, acts)
    return warnings


def _submit_lost(actor: Actor, changes: dict[int, _Change], told: QuerySet[Run], now: datetime) -> Warnings:
    done, planned = _dates_of(told, now), PlannedSkips(now, list(changes))
    jobs = Job.objects.filter(Exists(told.filter(job=OuterRef("pk"))), pk__in=list(changes)).exclude(ON_HOLD)
    submissions, acts, warnings = [], [], []
    for pk in sorted(jobs.values_list("pk", flat=True)):
        change, skipped = changes[pk], {skip.business_date for skip in planned.by_job.get(pk, ())}
        for number, time in enumerate(change.lost(done[pk] | skipped)):
            key, note = made_up.lost_date_key(pk, number), f"{actor.name} changed the job's business day."
            submissions.append(Submission(pk, business_date=time.date, start_at=time.at, idempotency_key=key))
            acts.append(audit.act(change.job, after={"business_date": time.date, "start_at": time.at, "note": note}))
            said = f"It has no time left for {time.date}, so a run for that date will start"
            warnings.append((change.job.path, f"{said} {_local(time, change.before)}. To do without, delete that run."))
    if submissions:
        made_up.runs_for_lost_dates({given.job_id for given in submissions}).update(idempotency_key=None)
        admit_and_follow_up(submissions, now)
        audit.record_many(SCHEDULER, "submit", Job, acts)
    return warnings


def _dates_of(runs: QuerySet[Run], now: datetime) -> defaultdict[int, set[date]]:
    """By job. A run that was deleted while it waited has done nothing for its date."""
    near = runs.filter(business_date__in=dates_from(now.date() - NEAR, now.date() + NEAR))
    near = near.exclude(status=Status.DELETED, treated_at=None)
    dates = defaultdict(set)
    for job_id, day in near.values_list("job", "business_date").distinct():
        dates[job_id].add(day)
    return dates


def _local(time: Occurrence, dating: Dating) -> str:
    zone = dating.schedules[0].timing.time_zone
    return f"at {time.at.astimezone(ZoneInfo(zone)):%H:%M on %Y-%m-%d} ({zone})"


def _withdraw_skips(changes: dict[int, _Change], now: datetime) -> None:
    """Those of an earlier change are worked out afresh. One whose time has passed stays, as the record of that."""
    skips = made_up.skips_of_repeated_dates(changes).filter(until__gt=now)
    to_come = []
    for pk, job_id, until in skips.values_list("pk", "job", "until"):
        change = changes[job_id]
        if (time := change.old.next(change.settled)) and time.at < until:
            to_come.append(pk)
    skips.filter(pk__in=sql.among(to_come)).delete()
    skips.update(until=now)


def _withdraw_runs(changes: dict[int, _Change], now: datetime) -> None:
    """A date that an earlier change left with no time may have one again."""
    waiting = made_up.runs_for_lost_dates(changes).filter(status=Status.ADDED, not_before__gt=now)
    needless = [
        pk
        for pk, job_id, day in waiting.values_list("pk", "job", "business_date")
        if any(time.date == day for time in changes[job_id].coming(changes[job_id].new))
    ]
    if needless:
        # Their batches have yet to begin, and would otherwise stand as Failed for a date that still gets its run.
        runs = Run.objects.filter(pk__in=sql.among(needless))
        batch_ids = [pk for pk in runs.values_list("batch", flat=True) if pk]
        runs.update(batch=None, chain=False)
        Batch.objects.filter(pk__in=sql.among(batch_ids)).delete()
        end_waiting(needless, Status.DELETED, "Withdrawn, as the job's business day was changed again.", now)


def _move_planned_skips(changes: dict[int, _Change], now: datetime) -> None:
    """A person who skipped a whole date meant that date, whenever it now falls."""
    for skip in PlannedSkip.objects.filter(job__in=list(changes), until__gt=now):
        before, after, day = changes[skip.job_id].before.days, changes[skip.job_id].after.days, skip.business_date
        if skip.until == before.start_of(day + DAY) and skip.since <= max(now, before.start_of(day)):
            skip.since, skip.until = max(now, after.start_of(day)), after.start_of(day + DAY)
            skip.save(update_fields=["since", "until"])
