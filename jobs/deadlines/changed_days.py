"""A change of a job's business day misses no deadline by itself."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date, datetime

from core import sql
from core.actor import SCHEDULER
from jobs.batches.history import Result, results
from jobs.batches.made_up import MAX_LOST
from jobs.dates.timetables import Timetables
from jobs.deadlines.verdicts import verdict_on
from jobs.models import DateSource, PlannedSkip, Run, Verdict
from jobs.scheduling.units import DAY

JobTime = tuple[int, datetime]


def repeated_times(times: Collection[JobTime], timetables: Timetables) -> set[JobTime]:
    """Those that are skipped because their date has had its run, or that follow such a time. They are not judged."""
    if not times:
        return set()
    found = set()
    skips = PlannedSkip.objects.filter(user_name=SCHEDULER.name, until__gt=min(at for _, at in times))
    by_job = defaultdict(list)
    for pk, at in times:
        by_job[pk].append(at)
    for job_id, since, until in skips.values_list("job", "since", "until"):
        for pk in by_job.keys() & {job_id, *timetables.graph.followers_of([job_id])}:
            found |= {(pk, at) for at in by_job[pk] if since <= at < until}
    return found


def runs_with_old_dates(dates: Mapping[JobTime, date]) -> dict[JobTime, list[Result]]:
    """The runs that these times made when they had another date than now. Newest first."""
    found: dict[JobTime, list[Result]] = {}
    for chunk in sql.chunked(dates):
        near = {dates[time] + days * DAY for time in chunk for days in range(-MAX_LOST, MAX_LOST + 1)}
        runs = Run.objects.filter(business_date__in=near, job__in={pk for pk, _ in chunk})
        for run in results(runs.filter(date_source=DateSource.SCHEDULE, due_at__in={at for _, at in chunk})):
            time = run.job_id, run.due_at
            if time in chunk and run.date != dates[time]:
                found.setdefault(time, []).append(run)
    return found


def allowing_for_changes(verdicts: list[Verdict], timetables: Timetables) -> list[Verdict]:
    missed = {(one.job_id, one.due_at): one.business_date for one in verdicts if one.due_at and not one.met}
    repeated, old_runs = repeated_times(missed, timetables), runs_with_old_dates(missed)
    corrected = []
    for verdict in verdicts:
        time = (verdict.job_id, verdict.due_at) if verdict.due_at and not verdict.met else None
        if time and (runs := old_runs.get(time)):
            corrected.append(verdict_on(verdict.job_id, runs, verdict.business_date, verdict.due_at, verdict.deadline))
        elif verdict.run_id or time not in repeated:
            corrected.append(verdict)
    return corrected
