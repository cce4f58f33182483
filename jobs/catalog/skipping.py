"""Skipping a job's coming times, and un-skipping them. A skip is no part of the job's definition."""

from datetime import date, datetime
from typing import NamedTuple

from django.utils import timezone

from core import audit
from core.actor import Actor
from core.editing import reread
from core.errors import Conflict, Invalid
from core.lock import writing
from core.models import Right
from core.rights import require
from core.times import check_time
from jobs.dates.timetables import Dating, Timetables
from jobs.models import Job, PlannedSkip
from jobs.runs.actions import clean_note
from jobs.scheduling.planned_skips import PlannedSkips, times_between
from jobs.scheduling.units import DAY, INSTANT

MAX_PLANNED = 1000  # of one job


class Choice(NamedTuple):
    """What is to be skipped or un-skipped."""

    business_date: date
    since: datetime
    until: datetime
    times: list[datetime]  # the job's own, that are still to come


def _own_times(dating: Dating, since: datetime, until: datetime) -> list[datetime]:
    return times_between((own.timing for own in dating.schedules), since, until)


def _choose(job: Job, at: datetime | None, day: date | None) -> Choice:
    """A date's only time stands for the whole date, so that it stays skipped if an edit moves it to another hour."""
    check_time(at, "at")
    check_time(day, "business_date")
    dating, now = Timetables()[job.pk], timezone.now()
    chosen_day = dating.date_of_scheduled(at) if at else day
    if not chosen_day or (at and day):
        raise Invalid("Give either a time or a business date.", "at")
    since, until = dating.days.start_of(chosen_day), dating.days.start_of(chosen_day + DAY)
    times = sorted({time for own in dating.schedules for time in times_between([own.timing], *own.span(chosen_day))})
    if at and times != [at]:
        since, until = at, at + INSTANT
    elif _own_times(dating, since, until) != times:  # its schedules begin their dates at different times
        since, until = (times[0], times[-1] + INSTANT) if times else (until, until)
        if _own_times(dating, since, until) != times:
            raise Conflict(f"A time of another date lies between those of {chosen_day}. Choose them one by one.")
    if (at or until) <= now:
        raise Conflict("That time has passed." if at else "That date has passed.")
    since = max(since, now)
    return Choice(chosen_day, since, until, _own_times(dating, max(since, now + INSTANT), until))


def coming_times(job: Job, day: date) -> list[datetime]:
    """The job's own times that are left of the date, skipped or not."""
    return _choose(job, None, day).times


def _check_skippable(actor: Actor, job: Job, at: datetime | None, day: date | None) -> Choice:
    require(actor, Right.MANAGE, job)
    if not job.schedules.exists():
        raise Conflict(f"{job} has no schedule of its own. Skip the job that leads to it, or pass over its step.")
    choice = _choose(job, at, day)
    if not choice.times:
        raise Conflict(f"That is not one of the times of {job}." if at else f"{job} has no time to come on {day}.")
    planned = PlannedSkips(choice.since, [job.pk])
    if all(planned.covering(job.pk, time) for time in choice.times):
        raise Conflict("That is skipped already.")
    return choice


@writing()
def skip(actor: Actor, job: Job, note: str, *, at: datetime | None = None, day: date | None = None) -> PlannedSkip:
    """Skip one coming time, or all that are left of a business date."""
    job = reread(job)
    choice, note = _check_skippable(actor, job, at, day), clean_note(note)
    if job.planned_skips.filter(until__gt=timezone.now()).count() >= MAX_PLANNED:
        raise Conflict(f"A job has at most {MAX_PLANNED:,} skips to come. Hold it, or give it a calendar.")
    _clear(job, choice)
    audit.record(actor, "skip", job, after={**_for_audit(choice), "note": note})
    return job.planned_skips.create(
        business_date=choice.business_date, since=choice.since, until=choice.until, user_name=actor.name, note=note
    )


@writing()
def unskip(actor: Actor, job: Job, *, at: datetime | None = None, day: date | None = None) -> None:
    """Times that have passed stay skipped."""
    require(actor, Right.MANAGE, job)
    job = reread(job)
    choice = _choose(job, at, day)
    if not (cleared := _clear(job, choice)):
        raise Conflict("That is not skipped.")
    audit.record(actor, "unskip", job, before={**_for_audit(choice), "reason": cleared[0].reason})


def _for_audit(choice: Choice) -> dict[str, object]:
    first = choice.times[0] if choice.times else None
    return {"business_date": choice.business_date, "first_at": first, "times": len(choice.times)}


def _clear(job: Job, choice: Choice) -> list[PlannedSkip]:
    """Take the choice out of the skips that overlap it, and return those. What they cover besides stays skipped."""
    overlapping = job.planned_skips.filter(since__lt=choice.until, until__gt=choice.since)
    cleared = list(overlapping)
    overlapping.delete()
    for old in cleared:
        for since, until in ((old.since, choice.since), (choice.until, old.until)):
            if since < until:
                job.planned_skips.create(
                    business_date=old.business_date, since=since, until=until, user_name=old.user_name, note=old.note
                )
    return cleared
