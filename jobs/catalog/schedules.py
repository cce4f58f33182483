"""Editing a job's schedules, and calendars, so that no due time is lost or repeated."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

from django.utils import timezone

from core import sql
from core.actor import Actor
from core.drafts.transaction import in_draft
from core.editing import NamedChanges, Part, edit_named, reread
from core.errors import Invalid
from core.lock import writing
from core.models import Right
from core.removing import remove
from core.rights import require, suggestion
from jobs.catalog.rows import save_rows
from jobs.models import Calendar, Job, Schedule
from jobs.models.schedules import monday_to_friday
from jobs.queries.parts import rows_of_all
from jobs.queries.schedules import settle
from jobs.scheduling import stored
from jobs.scheduling.cleaning import KEYS, CleanSchedule, check_list, clean_choice, clean_schedule
from jobs.scheduling.skips import Skipping, record_skips
from jobs.scheduling.stored import Stored
from jobs.scheduling.times import KeptTime, Timing
from jobs.scheduling.units import INSTANT
from jobs.scheduling.workdays import WEEKDAYS, Workdays, regions

MAX_SCHEDULES = 100
MAX_DATES = 5000
MAX_OVERDUE = 5000
DAY_FIELDS = ("weekdays", "holidays", "exclude", "include")
DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class CalendarChanges(NamedChanges, total=False):
    weekdays: Sequence[str] | None
    holidays: str
    exclude: Sequence[date | str]
    include: Sequence[date | str]


class Progress(NamedTuple):
    """The columns of a Schedule that say which of its times are accounted for."""

    since: datetime
    settled_at: datetime
    next_at: datetime | None


def _carry_over(old: Sequence[Stored], new: Sequence[Timing], now: datetime) -> list[Progress]:
    """Where each of one job's new timings takes up from its old ones.

    A time that came due just before the edit, and that no tick has seen, still runs if it is kept, or else is a skip.
    """
    # A draft sees no ticks, so `catching_up` deals with those times when it is stored.
    behind = [] if in_draft() else [row for row in old if row.next_at and row.next_at <= now]
    overdue = {due for row in behind for due in row.timing.between(row.settled_at, now, MAX_OVERDUE)}
    settled = max([now, *(row.settled_at for row in old)])  # later than now, if the clock was moved back
    since = {row.timing: row.since for row in old}
    progress, dropped = [], set(overdue)
    for timing in new:
        kept = overdue.intersection(timing.between(min(overdue) - INSTANT, now, MAX_OVERDUE)) if overdue else set()
        dropped -= kept
        start = min(kept) - INSTANT if kept else settled
        progress.append(Progress(since.get(timing, min(start, now)), start, timing.next(start)))
    if dropped:
        record_skips([Skipping(old[0].job_id, sorted(dropped), "The schedule was changed.")])
    return progress


def _clean_schedules(given: object) -> list[CleanSchedule]:
    listed = check_list(given, MAX_SCHEDULES, "schedules")
    return [clean_schedule(schedule, f"schedules[{index}]") for index, schedule in enumerate(listed)]


def _present_timing(schedule: CleanSchedule) -> Timing:
    """The calendar is read afresh, as the caller's copy may be older than the lock."""
    calendar = schedule["calendar"]
    return Timing.of({**schedule, "calendar": reread(calendar) if calendar else None})


def _timing_of(row: Schedule) -> Timing:
    return replace(Timing.of(as_dict(row)), kept=KeptTime.of(row.kept_at, row.kept_instead_of))


def _rows_with_calendars(job_ids: Collection[int]) -> list[Schedule]:
    rows = rows_of_all(Schedule, "job", job_ids)
    calendars = sql.load(Calendar, (row.calendar_id for row in rows if row.calendar_id))
    for row in rows:
        if row.calendar_id in calendars:
            row.calendar = calendars[row.calendar_id]
    return rows


def _write_schedules(job: Job, schedules: list[CleanSchedule]) -> None:
    rows = _rows_with_calendars([job.pk])
    old = [Stored(_timing_of(row), row.pk, job.pk, row.missed, row.since, row.settled_at, row.next_at) for row in rows]
    unchanged = {replace(row.timing, kept=None): row.timing for row in old}  # these go on keeping their kept time
    new = [unchanged.get(timing, timing) for timing in map(_present_timing, schedules)]
    progress, wanted = _carry_over(old, new, timezone.now()), []
    for n, schedule in enumerate(schedules):
        kept_at, instead_of = new[n].kept or (None, None)
        columns = {"position": n, "kept_at": kept_at, "kept_instead_of": instead_of}
        wanted.append({**schedule, **progress[n]._asdict(), **columns})
    save_rows(Schedule, job, wanted, match_by=[KEYS, ("cron", "at"), ()], present=rows)


def as_dict(row: Schedule) -> CleanSchedule:
    return CleanSchedule(
        cron=row.cron,
        at=row.at,
        time_zone=row.time_zone,
        calendar=row.calendar,
        non_working_day=row.non_working_day,
        working_day=row.working_day,
        day_after=row.day_after,
        missed=row.missed,
    )


def schedules_of(job_ids: Collection[int]) -> defaultdict[int, list[CleanSchedule]]:
    found = defaultdict(list)
    for row in _rows_with_calendars(job_ids):
        found[row.job_id].append(as_dict(row))
    return found


SCHEDULES: Part[Job, list[CleanSchedule]] = Part(
    lambda job: schedules_of([job.pk])[job.pk], _write_schedules, _clean_schedules
)


@writing()
def save_calendar(
    actor: Actor, calendar: Calendar | None, changes: CalendarChanges, version: int | None = None
) -> Calendar:
    """A country that needs a region is accepted, since exports may hold one. Callers show `advice_on_region`."""
    changes = changes.copy()
    if "weekdays" in changes:
        changes["weekdays"] = _clean_weekdays(changes["weekdays"], "weekdays")
    if "holidays" in changes:
        changes["holidays"] = _clean_region(changes["holidays"], "holidays")
    for name in ("exclude", "include"):
        if name in changes:
            changes[name] = _clean_dates(changes[name], name)
    edit = edit_named(actor, Calendar, calendar, changes, DAY_FIELDS, version=version)
    if both := set(edit.obj.exclude) & set(edit.obj.include):
        raise Invalid(f"{min(both)} is both excluded and included.", "include")
    if not (edit.obj.weekdays or edit.obj.include):
        raise Invalid("A calendar needs working days: choose weekdays, or include dates.", "weekdays")
    affected = [] if edit.new or not edit.touches(*DAY_FIELDS) else list(stored.read(edit.obj.schedules.all()))
    calendar = edit.commit()
    _follow_calendar(affected, Workdays.of(calendar), timezone.now())
    return calendar


def _follow_calendar(schedules: Sequence[Stored], workdays: Workdays, now: datetime) -> None:
    changed = (row._replace(timing=replace(row.timing, workdays=workdays)) for row in schedules)
    carry_over_all(by_job(schedules), by_job(changed), now)


def by_job(schedules: Iterable[Stored]) -> dict[int, list[Stored]]:
    groups = defaultdict(list)
    for schedule in schedules:
        groups[schedule.job_id].append(schedule)
    return groups


def carry_over_all(old: Mapping[int, list[Stored]], new: Mapping[int, list[Stored]], now: datetime) -> None:
    """Write where each job's new schedules take up from its old ones."""
    rows = []
    for job_id, old_rows in old.items():
        new_rows = new.get(job_id, [])
        progress = _carry_over(old_rows, [row.timing for row in new_rows], now)
        rows += [(step.settled_at, step.next_at, row.id) for row, step in zip(new_rows, progress, strict=True)]
    settle(rows)


def _clean_weekdays(given: object, field: str) -> list[str]:
    names = [str(day).strip().lower() for day in check_list(monday_to_friday() if given is None else given, 50, field)]
    days = {clean_choice(name[:3] if name in DAY_NAMES else name, WEEKDAYS, field) for name in names}
    return [day for day in WEEKDAYS if day in days]


def _clean_dates(given: object, field: str) -> list[str]:
    days = set()
    for index, day in enumerate(check_list(given, MAX_DATES, field)):
        try:
            days.add(date.fromisoformat(str(day).strip()).isoformat())
        except ValueError:
            raise Invalid(f"“{str(day)[:40]}” is not a date, such as 2027-01-18.", f"{field}[{index}]") from None
    return sorted(days)


def _clean_region(given: object, field: str) -> str:
    if not (name := str(given or "").strip()):
        return ""
    known = {region.upper(): region for region in regions(name.upper().partition("-")[0])}
    if name.upper() not in known:
        hint = suggestion(name, known.values()) or " Give a country's code, such as US, or a part's, such as GB-ENG."
        raise Invalid(f"No holidays are known for “{name[:40]}”.{hint}", field)
    return known[name.upper()]


@writing()
def delete_calendar(actor: Actor, calendar: Calendar) -> None:
    require(actor, Right.DELETE, calendar)
    remove(actor, calendar)
