"""A job that is due once a date still runs once for each date when its days get another start or zone.

Its next time may then have a date that it has run for: that time is skipped. Or a date may be left with no time: that
date gets a run, at the time that it would have had.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, datetime
from functools import partial
from itertools import islice, takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.db.models import Min, QuerySet
from django.utils import timezone

from core import audit, sql
from core.actor import SCHEDULER, Actor
from core.drafts.transaction import once_stored
from core.lock import dispatch_lock
from core.models import Right
from jobs.batches import made_up
from jobs.batches.history import COUNTING, dates_from
from jobs.dates.business_day import DAY
from jobs.dates.timetable import INSTANT, Occurrence, Timetable
from jobs.dates.timetables import Dating, Timetables
from jobs.effective.graph import JobGraph
from jobs.models import Job, Origin, PlannedSkip, Run, Schedule, Status
from jobs.runs.follow_ups import admit_and_follow_up, end_waiting
from jobs.scheduling.planned_skips import PlannedSkips
from jobs.submission import Submission

NEAR = 7 * DAY  # no date further than this from today is repeated or lost


def note_days_before(actor: Actor, jobs: QuerySet[Job]) -> None:
    """Call before writing an edit that may change these jobs' days."""
    if job_ids := set(Schedule.objects.filter(job__in=jobs).values_list("job", flat=True)):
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
    return {(own.days.starts, own.days.time_zone) for own in dating.schedules}


class _Comparison:
    def __init__(self, actor: Actor) -> None:
        self.actor, self.before, self.job_ids = actor, _own_timetables(), set[int]()

    def __call__(self) -> None:
        after = _own_timetables()
        after.load(self.job_ids)
        changed = {
            pk: (self.before[pk], after[pk])
            for pk in self.job_ids
            if after[pk].schedules and _boundaries(self.before[pk]) != _boundaries(after[pk])
        }
        once_stored(partial(_make_up, self.actor, changed), *changed)


class _Change(NamedTuple):
    old: Timetable
    new: Timetable
    settled: datetime  # the times up to here have had their run or skip

    def repeated(self, done: Collection[date]) -> list[Occurrence]:
        coming = islice(self.new.after(self.settled), made_up.MAX_LOST)
        return [time for time in coming if time.date in done and _is_only_time(self.new, time)]

    def lost(self, done: Collection[date]) -> list[Occurrence]:
        """The times to come by the old rule, whose dates have passed by the new one."""
        coming = islice(self.old.after(self.settled), made_up.MAX_LOST)
        pairs = ((old, self.new.first_on(old.date)) for old in coming if old.date not in done)
        return [old for old, new in pairs if new and new.at <= self.settled and _is_only_time(self.new, new)]


def _is_only_time(timetable: Timetable, time: Occurrence) -> bool:
    start, end = timetable.span(time.date)
    times = takewhile(lambda other: other.at < end, timetable.after(start - INSTANT))
    return not any(other.date == time.date and other.at != time.at for other in times)


def _make_up(actor: Actor, changed: dict[int, tuple[Dating, Dating]], job_ids: set[int]) -> None:
    now, warnings = timezone.now(), []
    for chunk in sql.chunked(sorted(job_ids)):
        warnings += _make_up_for(actor, {pk: changed[pk] for pk in chunk}, now)
    if not warnings:
        return
    inquired = Job.objects.restrict(actor, Right.INQUIRE).filter(pk__in=sql.among(job_ids))
    seen = set(inquired.values_list("path", flat=True))
    actor.warnings += [(path, text) for path, text in sorted(warnings) if path in seen]


def _make_up_for(actor: Actor, changed: dict[int, tuple[Dating, Dating]], now: datetime) -> list[tuple[str, str]]:
    """Returns each job's path, and what was done for it."""
    _withdraw_earlier(changed, now)
    _move_planned_skips(changed, now)
    jobs = Job.objects.only("path", "held", "folder_held").in_bulk(changed)
    next_times = dict(Schedule.objects.filter(job__in=jobs).order_by().values_list("job").annotate(Min("next_at")))
    told = COUNTING.filter(job__in=list(jobs), job_version__isnull=False)  # version 0.1.0 told its runs no date
    scheduled, done = _dates_of(told.filter(origin=Origin.SCHEDULE), now), _dates_of(told, now)
    planned = PlannedSkips(now, list(jobs))
    skips, submissions, warnings = [], [], []
    for pk, job in jobs.items():
        before, after = changed[pk]
        assert before.timetable and after.timetable
        change = _Change(before.timetable, after.timetable, min(now, (next_times[pk] or now + DAY) - INSTANT))
        for time in change.repeated(scheduled[pk]):
            if not planned.covering(pk, time.at):
                skips.append(_skip(actor, job, after, time, change.settled))
                said = f"It already has a run for {time.date}, so its time {_local(time, after)} is skipped."
                warnings.append((job.path, f"{said} To run it for that date again, un-skip the time."))
        skipped = {skip.business_date for skip in planned.by_job.get(pk, ())}
        lost = change.lost(done[pk] | skipped)
        if not lost or job.on_hold or not told.filter(job=pk).exists():
            continue
        made_up.runs_for_lost_dates([pk]).update(idempotency_key=None)
        for number, time in enumerate(lost):
            key = made_up.lost_date_key(pk, number)
            submissions.append(Submission(pk, business_date=time.date, start_at=time.at, idempotency_key=key))
            note = f"{actor.name} changed the job's business day."
            audit.record(
                SCHEDULER, "submit", job, after={"business_date": time.date, "start_at": time.at, "note": note}
            )
            said = f"It has no time left for {time.date}, so a run for that date will start {_local(time, before)}."
            warnings.append((job.path, f"{said} To do without, delete that run."))
    PlannedSkip.objects.bulk_create(skips)
    if submissions:
        admit_and_follow_up(submissions, now)
    return warnings


def _dates_of(runs: QuerySet[Run], now: datetime) -> defaultdict[int, set[date]]:
    """By job. A run that was deleted while it waited has done nothing for its date."""
    near = runs.filter(business_date__in=dates_from(now.date() - NEAR, now.date() + NEAR))
    dates = defaultdict(set)
    for job_id, day in (
        near.exclude(status=Status.DELETED, treated_at=None).values_list("job", "business_date").distinct()
    ):
        dates[job_id].add(day)
    return dates


def _local(time: Occurrence, dating: Dating) -> str:
    zone = dating.schedules[0].timing.time_zone
    return f"at {time.at.astimezone(ZoneInfo(zone)):%H:%M on %Y-%m-%d} ({zone})"


def _skip(actor: Actor, job: Job, dating: Dating, time: Occurrence, settled: datetime) -> PlannedSkip:
    """Of the whole date, so that it stays skipped if an edit moves the time to another hour."""
    assert dating.timetable
    since, until = dating.timetable.span(time.date)
    note = f"{actor.name} changed the job's business day, and {time.date} already had a run."
    audit.record(
        SCHEDULER, "skip", job, after={"business_date": time.date, "first_at": time.at, "times": 1, "note": note}
    )
    return PlannedSkip(
        job=job, business_date=time.date, since=max(since, settled), until=until, user_name=SCHEDULER.name, note=note
    )


def _withdraw_earlier(job_ids: Collection[int], now: datetime) -> None:
    """What an earlier change planned is worked out afresh, so changing back leaves nothing behind."""
    made_up.skips_of_repeated_dates(job_ids).filter(until__gt=now).delete()
    waiting = made_up.runs_for_lost_dates(job_ids).filter(status=Status.ADDED, not_before__gt=now)
    if run_ids := list(waiting.values_list("pk", flat=True)):
        end_waiting(run_ids, Status.DELETED, "Withdrawn, as the job's business day was changed again.", now)


def _move_planned_skips(changed: dict[int, tuple[Dating, Dating]], now: datetime) -> None:
    """A person who skipped a whole date meant that date, whenever it now falls."""
    for skip in PlannedSkip.objects.filter(job__in=list(changed), until__gt=now):
        before, after = (dating.days for dating in changed[skip.job_id])
        day = skip.business_date
        if skip.until == before.start_of(day + DAY) and skip.since <= max(now, before.start_of(day)):
            skip.since, skip.until = max(now, after.start_of(day)), after.start_of(day + DAY)
            skip.save(update_fields=["since", "until"])
