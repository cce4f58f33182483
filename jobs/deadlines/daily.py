"""A deadline at a time of day."""

from collections.abc import Mapping
from datetime import datetime

from jobs.batches.history import dates_from
from jobs.dates.timetables import FOLLOWING_TRIGGERS, Timetables
from jobs.deadlines.changed_days import repeated_times
from jobs.deadlines.governing import judged_by
from jobs.deadlines.verdicts import belongs_to, due_before_change, due_for_lost_dates, runs_on, verdict_on
from jobs.models import Batch, Deadline, Verdict
from jobs.scheduling.units import DAY


def judge(governed: Mapping[int, Deadline], start: datetime, end: datetime, timetables: Timetables) -> list[Verdict]:
    """`start` is the same deadline a day earlier."""
    occurrences, earlier = {}, due_before_change(governed, start, timetables)
    for job_id, lost in due_for_lost_dates(governed, start, timetables).items():
        earlier.setdefault(job_id, []).append(lost)
    newest = {pk: judged_by(table, start, end) for pk in governed if (table := timetables[pk].timetable)}
    # Where a moved time is skipped because its date has had its run, that run is judged.
    moved = [(pk, time.at) for pk in earlier if (time := newest.get(pk))]
    newest.update((pk, None) for pk, _ in repeated_times(moved, timetables))
    for job_id in governed:
        if timetable := timetables[job_id].timetable:
            times = [newest[job_id], *(time for time in earlier.get(job_id, ()) if time.at < end)]
            if last := max(filter(None, times), default=None):
                following = next((time for time in timetable.after(last.at) if time.in_force), None)
                occurrences[job_id] = last, following
    runs = runs_on(occurrences, {last.date for last, _ in occurrences.values()})
    verdicts = [
        verdict_on(job_id, [run for run in runs[job_id] if belongs_to(run, last, following)], last.date, last.at, end)
        for job_id, (last, following) in occurrences.items()
    ]
    unscheduled = {job_id: deadline for job_id, deadline in governed.items() if not timetables[job_id].timetable}
    return verdicts + _judge_unscheduled(unscheduled, start, end, timetables)


def _judge_unscheduled(
    governed: Mapping[int, Deadline], start: datetime, end: datetime, timetables: Timetables
) -> list[Verdict]:
    """A job's own deadline holds every day. A folder's holds only where work was begun, or it would nag."""
    graph = timetables.graph
    in_order = graph.in_order(governed)
    dates = dates_from(start.date() - 2 * DAY, end.date() + DAY)
    runs = {pk: [run for run in some if start <= run.due_at < end] for pk, some in runs_on(in_order, dates).items()}
    backfills = set(Batch.objects.filter(business_date__in=dates).exclude(backfill=None).values_list("pk", flat=True))
    expected = {pk for pk, some in runs.items() if any(run.batch_id not in backfills for run in some)}
    for pk in in_order:
        triggered = any(edge.kind in FOLLOWING_TRIGGERS and edge.upstream in expected for edge in graph.into(pk))
        if triggered or (graph.links_of(pk) and expected.issuperset(graph.links_of(pk))):
            expected.add(pk)
    return [
        verdict_on(pk, runs.get(pk, []), timetables[pk].days.date_of(start), None, end)
        for pk, deadline in governed.items()
        if deadline.job_id or pk in expected
    ]
