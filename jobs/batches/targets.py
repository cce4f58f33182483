"""Which upstream run an `after` condition means, for one due time and date. Nothing here looks at runs."""

from datetime import date, datetime, timedelta

from jobs.dates.timetable import Occurrence, Timetable
from jobs.dates.timetables import Dating, Timetables
from jobs.effective.graph import Edge
from jobs.models import After, Condition
from jobs.scheduling.units import DAY, INSTANT

NEXT_IS_NEAR = timedelta(hours=3)
LAST_IS_OLD = timedelta(hours=12)
BEGINNING = datetime.fromisoformat("1970-01-01T00:00Z")


def target_of(entry: Edge, timetables: Timetables, due_at: datetime, day: date) -> Condition:
    """Not yet saved, and with no run."""
    own, upstream = timetables[entry.downstream], timetables[entry.upstream]
    condition = Condition(job_id=entry.upstream, day=entry.day, date=day, last_date=day)
    if entry.window:
        condition.completed_from = due_at - timedelta(seconds=entry.window)
    if entry.day == After.Day.PREVIOUS:
        condition.date = condition.last_date = _previous_date(upstream, day)
    elif entry.day == After.Day.SAME or own.days.is_shared_with(upstream.days):
        condition.date = standing_in(upstream.timetable, day)
    else:
        previous = own.timetable.last(due_at - INSTANT) if own.timetable else None
        since = previous.at if previous else BEGINNING
        if occurrence := upstream.timetable and _nearest(upstream.timetable, due_at, since):
            condition.date = condition.last_date = occurrence.date
            # If the schedule was changed since, the run that it made for that date had another time.
            condition.occurrence = occurrence.at if occurrence.in_force else upstream.days.start_of(occurrence.date)
        else:
            condition.since = since
    return condition


def standing_in(timetable: Timetable | None, day: date) -> date:
    """The date itself if the job is due on it, or has no schedule; otherwise its last scheduled date."""
    last = timetable.last_up_to(day) if timetable else None
    return last.date if last else day


def _previous_date(upstream: Dating, day: date) -> date:
    last = upstream.timetable.last_up_to(day - DAY) if upstream.timetable else None
    return last.date if last else upstream.days.previous(day)


def _nearest(timetable: Timetable, due_at: datetime, since: datetime) -> Occurrence | None:
    """None if its schedules had ended before the follower's previous time: it is then as good as unscheduled."""
    last, coming = timetable.last(due_at), timetable.next(due_at)
    if last is None:
        return coming
    if coming is None:
        return last if last.at > since else None
    return coming if coming.at - due_at <= NEXT_IS_NEAR and due_at - last.at > LAST_IS_OLD else last
