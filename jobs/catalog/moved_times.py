"""When a job's one time of the day is moved, today keeps the old time if either has passed.

Otherwise today would run twice, or not at all. The schedule stores the kept time, so that conditions, deadlines, skips
and the Day all go by it.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from core import sql
from jobs.batches.conditions import open_conditions
from jobs.dates.timetable import ACROSS_MIDNIGHT, AnyOf, Occurrence, combined
from jobs.dates.timetables import Dating, Timetables
from jobs.effective.graph import CONDITION, JobGraph
from jobs.models import After, Origin, Run, Schedule
from jobs.scheduling import stored
from jobs.scheduling.times import KeptTime
from jobs.scheduling.units import INSTANT


class Move(NamedTuple):
    old: Occurrence
    new: Occurrence
    time_zone: str

    def warnings(self, now: datetime) -> Iterator[str]:
        old, new = (f"{time.at.astimezone(ZoneInfo(self.time_zone)):%H:%M}" for time in (self.old, self.new))
        day, new = self.old.date, f"{new} ({self.time_zone})"
        if self.old.at <= now < self.new.at:
            yield f"It already has a run for {day}, so {new} applies from its next date. To run it again, submit it."
        elif self.new.at <= now < self.old.at:
            yield f"{new} has passed, so its time for {day} stays {old}."
        elif now < self.old.at:
            yield f"Its time for {day} stays {old}, since a job that it is after keeps its old time too."
        if abs(self.new.at - self.old.at) > ACROSS_MIDNIGHT:
            yield (
                "The new time lies across the start of its day, so one night has two runs or none. Check the jobs that"
                " are after it. A business_day keeps a night on one date."
            )


def moves_time(before: Dating, after: Dating) -> bool:
    """Whoever moves a single time, an `at`, has named the very moment at which they want a run."""
    old, new = ({(own.timing.cron, own.timing.time_zone) for own in dating.schedules} for dating in (before, after))
    return bool(new) and old != new and all(cron for cron, _ in old | new)


def _todays_move(job_id: int, before: Dating, after: Dating, now: datetime) -> Move | None:
    """None if the edit gives today or its old time another date. `day_changes` deals with that."""
    day = after.days.date_of(now)
    if not (after.timetable and (new := after.timetable.only_one_on(day))):
        return None
    if not before.timetable:
        old = _time_of_deleted_schedule(job_id, new)
    elif before.days.date_of(now) == day or _starts(before) == _starts(after):
        old = _replaced_time(before, after, day, now)
    else:
        return None
    if not (old and old.in_force and after.days.date_of(old.at) == day):
        return None
    return Move(old, new, after.schedules[0].timing.time_zone)


def _starts(dating: Dating) -> set[object]:
    return {(own.days.starts, own.days.time_zone) for own in dating.schedules}


def _replaced_time(before: Dating, after: Dating, day: date, now: datetime) -> Occurrence | None:
    """A schedule that stays and has never been due was added ahead of this edit, as the new time."""
    staying = {own.timing for own in after.schedules}
    old = combined(AnyOf, (own for own in before.schedules if own.timing not in staying or own.has_begun(now)))
    return old.only_one_on(day) if old else None


def _time_of_deleted_schedule(job_id: int, new: Occurrence) -> Occurrence | None:
    """Deleting a schedule and then adding another moves the time too."""
    runs = Run.objects.filter(job=job_id, business_date=new.date, origin=Origin.SCHEDULE)
    times = list(runs.values_list("due_at", flat=True)[:2])
    return new._replace(at=times[0], in_force=True) if len(times) == 1 else None


def keep_old_times(datings: Mapping[int, tuple[Dating, Dating]], now: datetime) -> dict[int, Move]:
    """Returns the moves whose old time is kept, by job."""
    moved = {pk: pair for pk, pair in datings.items() if moves_time(*pair)}
    moves = {pk: move for pk, pair in moved.items() if (move := _todays_move(pk, *pair, now))}
    passed = {pk: move for pk, move in moves.items() if min(move.old.at, move.new.at) <= now}
    kept = {pk: move for pk, move in passed.items() if _has_run(pk, move, now)}
    _store(kept, now)
    timetables = Timetables()
    if any(now < move.old.at for move in kept.values()):
        moves |= _followers_moved_first(timetables, datings.keys(), now)
    earlier = {pk: move for pk, move in moves.items() if now < move.new.at < move.old.at}
    behind = _behind_kept_times(timetables.graph, earlier, now) if earlier else set()
    following = {pk: move for pk, move in earlier.items() if pk in behind}
    _store(following, now)
    return kept | following


def _has_run(job_id: int, move: Move, now: datetime) -> bool:
    """A time that passed without a run is not kept, and nor is that of a job that has never had a run."""
    runs = Run.objects.filter(job=job_id)
    return (runs.filter(business_date=move.old.date, due_at=move.old.at) if move.old.at <= now else runs).exists()


def _followers_moved_first(timetables: Timetables, edited_now: Collection[int], now: datetime) -> dict[int, Move]:
    """Those that have not been due since an earlier edit. Only their last scheduled run still tells their old time."""
    moves = {}
    waiting = {edge.downstream for edge in timetables.graph.edges if edge.kind == CONDITION}
    followers = _behind_kept_times(timetables.graph, waiting, now).difference(edited_now)
    timetables.load(followers)
    for pk in followers:
        days, timetable, schedules = timetables[pk]
        if not (timetable and schedules) or timetable.has_begun(now):
            continue
        last = Run.objects.filter(job=pk, origin=Origin.SCHEDULE).only("due_at").order_by("pk").last()
        if last and (new := timetable.only_one_on(days.date_of(now))):
            old = new._replace(at=new.at - new.time_of_day + days.time_of_day(last.due_at))
            moves[pk] = Move(old, new, schedules[0].timing.time_zone)
    return moves


def _behind_kept_times(graph: JobGraph, job_ids: Collection[int], now: datetime) -> set[int]:
    """At an earlier time, these would find no new run of the job that they are after."""
    keeping, behind = set(Schedule.objects.filter(kept_at__gt=now).values_list("job", flat=True)), set[int]()
    for job_id in graph.in_order(job_ids) if keeping else ():
        upstreams = {edge.upstream for edge in graph.into(job_id) if edge.day != After.Day.PREVIOUS}
        if upstreams & keeping or upstreams & behind:
            behind.add(job_id)
    return behind.intersection(job_ids)


def _store(moves: dict[int, Move], now: datetime) -> None:
    for row in list(stored.read(Schedule.objects.filter(job__in=sql.among(moves)))) if moves else ():
        kept = KeptTime(moves[row.job_id].old.at, moves[row.job_id].new.at)
        if row.timing.is_due_at(kept.instead_of):
            settled_at = max(row.settled_at, now)
            Schedule.objects.filter(pk=row.id).update(
                kept_at=kept.at,
                kept_instead_of=kept.instead_of,
                since=min(row.since, kept.at - INSTANT),
                settled_at=settled_at,
                next_at=replace(row.timing, kept=kept).next(settled_at),
            )


def follow_moved_times(now: datetime) -> None:
    """A run that waits for a date's one time goes on waiting for it at its new hour."""
    timetables = Timetables()
    for condition in open_conditions().filter(occurrence__gt=now):
        timetable = timetables[condition.job_id].timetable
        if timetable and (time := timetable.only_one_on(condition.date)) and now < time.at != condition.occurrence:
            condition.occurrence = time.at
            condition.save(update_fields=["occurrence"])
