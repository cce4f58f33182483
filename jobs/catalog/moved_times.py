"""When a job's one time of the day is moved, today keeps the old time if either has passed.

Otherwise today would run twice, or not at all. The schedule stores the kept time, so that conditions, deadlines, skips
and the Day all go by it.
"""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from core import sql
from jobs.batches.conditions import open_conditions
from jobs.dates.timetable import Occurrence
from jobs.dates.timetables import Dating, Timetables
from jobs.models import Run, Schedule
from jobs.scheduling import stored
from jobs.scheduling.times import KeptTime
from jobs.scheduling.units import INSTANT


class Move(NamedTuple):
    old: Occurrence
    new: Occurrence
    time_zone: str

    def warning(self, now: datetime) -> str:
        if (self.old.at <= now) == (self.new.at <= now):
            return ""
        old, new = (f"{time.at.astimezone(ZoneInfo(self.time_zone)):%H:%M}" for time in (self.old, self.new))
        if self.old.at <= now:
            said = f"It already has a run for {self.old.date}, so {new} ({self.time_zone}) applies from its next date."
            return f"{said} To run it again now, submit it."
        said = f"{new} ({self.time_zone}) has passed, so its run for {self.old.date} stays at {old}."
        return f"{said} To do without that run, skip the time."


def moves_time(before: Dating, after: Dating) -> bool:
    """Whoever moves a single time, an `at`, has named the very moment at which they want a run."""
    old, new = ({own.timing.cron for own in dating.schedules} for dating in (before, after))
    return old != new and "" not in old | new


def _move_on(day: date, before: Dating, after: Dating, now: datetime) -> Move | None:
    old, new = (dating.timetable.only_one_on(day) if dating.timetable else None for dating in (before, after))
    if not (old and new and old.in_force and min(old.at, new.at) <= now and after.days.date_of(old.at) == day):
        return None
    return Move(old, new, after.schedules[0].timing.time_zone)


def keep_old_times(datings: Mapping[int, tuple[Dating, Dating]], now: datetime) -> dict[int, Move]:
    """By job. A time that passed without a run is not kept, and nor is that of a job that has never had a run."""
    moves = {}
    for job_id, (before, after) in datings.items():
        if moves_time(before, after) and (move := _move_on(after.days.date_of(now), before, after, now)):
            runs = Run.objects.filter(job=job_id)
            if move.old.at <= now:
                runs = runs.filter(business_date=move.old.date, due_at=move.old.at)
            if runs.exists():
                moves[job_id] = move
    for row in list(stored.read(Schedule.objects.filter(job__in=sql.among(moves)))) if moves else ():
        kept = KeptTime(moves[row.job_id].old.at, moves[row.job_id].new.at)
        if row.timing.next(kept.instead_of - INSTANT) == kept.instead_of:
            settled_at = max(row.settled_at, now)
            Schedule.objects.filter(pk=row.id).update(
                kept_at=kept.at,
                kept_instead_of=kept.instead_of,
                since=min(row.since, kept.at - INSTANT),
                settled_at=settled_at,
                next_at=replace(row.timing, kept=kept).next(settled_at),
            )
    return moves


def follow_moved_times(now: datetime) -> None:
    """A run that waits for a date's one time goes on waiting for it at its new hour."""
    timetables = Timetables()
    for condition in open_conditions().filter(occurrence__gt=now):
        timetable = timetables[condition.job_id].timetable
        if timetable and (time := timetable.only_one_on(condition.date)) and now < time.at != condition.occurrence:
            condition.occurrence = time.at
            condition.save(update_fields=["occurrence"])
