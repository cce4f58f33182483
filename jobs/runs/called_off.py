"""A run that is deleted while it waits, or a step that is stopped before its turn, hides no earlier run from a join."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime

from jobs.batches import joins
from jobs.dates.timetables import current_timetables
from jobs.effective.graph import LINK
from jobs.runs.follow_ups import FollowUps


def submit_joins(called_off: Iterable[tuple[int, date]], now: datetime) -> None:
    """Those that only these jobs and dates held up. A join has no run yet, so nothing would show that it waits."""
    by_date = defaultdict(set)
    for job_id, day in called_off:
        by_date[day].add(job_id)
    if not by_date:
        return
    timetables, follow_ups = current_timetables(), FollowUps(now)
    for day, job_ids in sorted(by_date.items()):
        if links := [pk for pk in job_ids if any(edge.kind == LINK for edge in timetables.graph.out_of(pk))]:
            follow_ups.wanted += joins.due_joins(joins.newest_successes(links, day), timetables)
            follow_ups.make_runs()
