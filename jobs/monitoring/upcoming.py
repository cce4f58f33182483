"""What a job's next run will wait for, in the other batches. The caller hides what the viewer may not see."""

from datetime import date, datetime
from typing import NamedTuple

from core import sql
from jobs.batches.conditions import judge_all, open_conditions
from jobs.batches.history import Newest, Result
from jobs.batches.joins import Join
from jobs.batches.targets import standing_in, target_of
from jobs.dates.timetables import Timetables
from jobs.effective.graph import CONDITION, LINK, JobGraph
from jobs.models import Condition, Run
from jobs.scheduling.planned_skips import PlannedSkips


class Link(NamedTuple):
    job_id: int
    date: date  # of the run that is wanted
    newest: Newest
    used: bool
    too_old: bool  # for its `after_window`

    @property
    def met(self) -> bool:
        return isinstance(self.newest, Result) and self.newest.succeeded and not (self.used or self.too_old)


class Upcoming(NamedTuple):
    due_at: datetime | None  # its next time, if it has or follows a schedule
    date: date
    conditions: list[Condition]  # not stored; `met` says how they stand now


def upcoming(job_id: int, timetables: Timetables, now: datetime) -> Upcoming:
    dating = timetables[job_id]
    planned = PlannedSkips(now, [job_id])
    times = dating.timetable.after(now) if dating.timetable else ()
    coming = next((time for time in times if not planned.covering(job_id, time.at)), None)
    day = coming.date if coming else dating.days.date_of(now)
    run = Run(job_id=job_id, business_date=day, due_at=coming.at if coming else now)
    entries = timetables.graph.conditions_of(job_id)
    conditions = [target_of(entry, timetables, run.due_at, day) for entry in entries]
    for condition in conditions:
        condition.run = run
    judge_all(conditions, timetables, now)
    return Upcoming(coming.at if coming else None, day, conditions)


def links_on(job_id: int, day: date, timetables: Timetables, now: datetime) -> list[Link]:
    """The job's links, as a join of separate batches would find them for that date."""
    join, links = Join(job_id, timetables), list[Link]()
    for chunk in sql.chunked(join.links):
        found = join.candidates(chunk, day)
        used = join.used([newest for newest in found.values() if isinstance(newest, Result)])
        for pk, newest in found.items():
            wanted = day - timetables.lags(job_id, day)[pk]
            result = newest if isinstance(newest, Result) else None
            wanted = result.date if result else standing_in(timetables[pk].timetable, wanted)
            too_old = bool(join.window and result and result.ended_at and result.ended_at < now - join.window)
            links.append(Link(pk, wanted, newest, bool(result and result.id in used), too_old))
    return links


def outstanding(job_id: int, now: datetime) -> set[int]:
    """The jobs that its waiting runs wait for; if none waits, those that its next run would."""
    waiting = open_conditions().filter(run__job=job_id)
    if job_ids := set(waiting.values_list("job", flat=True)):
        return job_ids
    timetables = Timetables()
    coming = upcoming(job_id, timetables, now)
    unmet = {condition.job_id for condition in coming.conditions if not condition.met}
    return unmet | {link.job_id for link in links_on(job_id, coming.date, timetables, now) if not link.met}


class FirstJobs(NamedTuple):
    """The jobs that usually begin the batches in which a job is a step: those that no batch leads to."""

    by_links: set[int]  # empty if it has no links, or is a join of separate batches
    by_triggers: set[int]


def first_jobs(graph: JobGraph, job_id: int) -> FirstJobs:
    reaching: dict[int, set[int]] = {}  # for each job, the first jobs whose batches have it

    def of(pk: int) -> FirstJobs:
        links = [reaching[link] for link in graph.links_of(pk)]
        triggers = [reaching[edge.upstream] for edge in graph.into(pk) if edge.kind not in (LINK, CONDITION)]
        return FirstJobs(set.intersection(*links) if links else set(), set().union(*triggers))

    for pk in graph.in_order([job_id]):
        found = of(pk)
        is_join = graph.links_of(pk) and not found.by_links
        reaching[pk] = found.by_links | found.by_triggers
        if is_join or not reaching[pk]:
            reaching[pk].add(pk)
    return of(job_id)
