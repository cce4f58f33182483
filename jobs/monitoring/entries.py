"""A job's `after` entries for one viewer: which run each waits for, and how that stands."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, datetime
from typing import NamedTuple

from django.utils import timezone
from django.utils.functional import cached_property

from core.actor import Actor
from core.models import Right
from jobs.batches.history import STORED, TO_COME, Result
from jobs.batches.plans import read_plan
from jobs.batches.targets import BEGINNING
from jobs.dates.timetables import Timetables
from jobs.models import After, Batch, Condition, Job, StepState
from jobs.monitoring.awaited import SeenCondition, show_conditions
from jobs.monitoring.steps import StepView
from jobs.monitoring.upcoming import Link, Upcoming, links_on
from jobs.runs.access import visible_runs
from jobs.runs.batch_access import jobs_reached, visible_steps_of

MAX_SHOWN = 50


class Entry(NamedTuple):
    job: Job
    wanted: str  # which of its runs
    met: bool | None  # None: there is nothing to tell yet, or not to this viewer
    state: str = ""
    run_id: int | None = None


class Entries(NamedTuple):
    shown: list[Entry]  # the outstanding ones first
    total: int  # of those whose job the viewer may see
    outstanding: int  # of those
    hidden_outstanding: bool


class EntryReader:
    """For a viewer who may Inquire the job."""

    def __init__(self, actor: Actor, job: Job, timetables: Timetables, now: datetime) -> None:
        self.actor, self.job, self.timetables, self.now = actor, job, timetables, now

    @cached_property
    def _paths(self) -> dict[int, str]:
        """Of the upstream jobs that the viewer may see."""
        return dict(Job.objects.restrict(self.actor).filter(followers=self.job).values_list("pk", "path"))

    def _job(self, job_id: int) -> Job:
        return Job(pk=job_id, path=self._paths[job_id])

    def _pick(self, met: Mapping[tuple[int, str], bool | None]) -> tuple[list[tuple[int, str]], Entries]:
        """`met` is by job and `day`. Returns the entries to show, and the counts."""
        seen = [key for key in met if key[0] in self._paths]
        seen.sort(key=lambda key: (met[key] is not False, self._paths[key[0]].casefold(), key[1]))
        hidden = any(is_met is False for (job_id, _), is_met in met.items() if job_id not in self._paths)
        return seen[:MAX_SHOWN], Entries([], len(seen), sum(met[key] is False for key in seen), hidden)

    def conditions(self, coming: Upcoming) -> Entries:
        by_key = {(condition.job_id, condition.day): condition for condition in coming.conditions}
        keys, entries = self._pick({key: condition.met for key, condition in by_key.items()})
        readable = Job.objects.restrict(self.actor, Right.INQUIRE).only("pk").in_bulk([pk for pk, _ in keys])
        seen = show_conditions(self.actor, [by_key[key] for key in keys], self.now)
        shown = [self._condition(one, coming, readable=one.condition.job_id in readable) for one in seen]
        return entries._replace(shown=shown)

    def _condition(self, seen: SeenCondition, coming: Upcoming, *, readable: bool) -> Entry:
        condition = seen.condition
        timetable = self.timetables[condition.job_id].timetable
        last = timetable.last(condition.occurrence) if readable and timetable and condition.occurrence else None
        # A time from before the schedule was last changed may never have been due.
        job, wanted = self._job(condition.job_id), _wanted(condition, with_time=bool(last and last.in_force))
        if condition.occurrence and (served := STORED.date_served(condition, self.job.pk, coming.date)):
            return Entry(job, wanted, None, f"it has served {served}, so this time will be skipped", seen.run_id)
        return Entry(job, wanted, condition.met, seen.state, seen.run_id)

    def links_of_join(self, day: date) -> Entries:
        links = {link.job_id: link for link in links_on(self.job.pk, day, self.timetables, self.now)}
        keys, entries = self._pick({(pk, ""): link.met for pk, link in links.items()})
        chosen = [links[pk] for pk, _ in keys]
        run_ids = {link.job_id: link.newest.id for link in chosen if isinstance(link.newest, Result)}
        seen_runs = visible_runs(self.actor).only("pk").in_bulk(run_ids.values())
        reached = jobs_reached(self.actor)
        with_runs = links if reached is None else reached.only("pk").in_bulk([pk for pk, _ in keys])
        for link in chosen:
            run_id = run_ids[link.job_id] if run_ids.get(link.job_id) in seen_runs else None
            state = _state(link) if run_id or link.job_id in with_runs else ""
            entries.shown.append(
                Entry(self._job(link.job_id), f"Its newest run of {link.date}", link.met, state, run_id)
            )
        return entries

    def links_in(self, batch: Batch | None) -> Entries:
        """For a job that is a step. With no batch, the links are only named."""
        links = self.timetables.graph.links_of(self.job.pk)
        states: dict[int, str] = {}
        if batch:
            planned = read_plan(batch.plan_id).links[self.job.pk]
            rows = visible_steps_of(self.actor, [batch.pk]).values_list("job", "state")
            states = {pk: state for pk, state in rows if pk in planned}
        keys, entries = self._pick(
            {(pk, ""): states[pk] == StepState.COMPLETED if pk in states else None for pk in links}
        )
        views = self._steps(batch, [pk for pk, _ in keys if pk in states]) if batch else {}
        for pk, _ in keys:
            entry = Entry(self._job(pk), "Its run in the same batch", None)
            if view := views.get(pk):
                met = view.step.state == StepState.COMPLETED
                entry = entry._replace(met=met, state=view.status, run_id=view.run.pk if view.run else None)
            entries.shown.append(entry)
        return entries

    def _steps(self, batch: Batch, job_ids: list[int]) -> dict[int, StepView]:
        runs = defaultdict(list)
        current = visible_runs(self.actor).filter(batch=batch, job__in=job_ids, replaced=False)
        for run in current.defer("inputs").order_by("pk"):
            runs[run.job_id].append(run)
        return {step.job_id: StepView(step, None, runs[step.job_id]) for step in batch.steps.filter(job__in=job_ids)}


def _wanted(condition: Condition, *, with_time: bool) -> str:
    if condition.since == BEGINNING:
        return "Its newest run, or else its next"
    if condition.since:
        return f"Its newest run since {timezone.localtime(condition.since):%F %R %Z}, or else its next"
    if condition.occurrence:
        due = f", due at {timezone.localtime(condition.occurrence):%F %R %Z}" if with_time else ""
        return f"Its scheduled run of {condition.date}{due}"
    if condition.day == After.Day.PREVIOUS:
        return f"Its newest run of {condition.date}, the previous date"
    if condition.date != condition.last_date:
        return f"Its newest run of {condition.date}, its last scheduled date"
    return f"Its newest run of {condition.date}, the same date"


def _state(link: Link) -> str:
    if not isinstance(link.newest, Result):
        return "still to come in its batch" if link.newest == TO_COME else "no run yet"
    if link.used:
        return f"{link.newest.status}, and already used"
    if link.too_old and link.newest.succeeded:
        return "Completed before the after_window began"
    return link.newest.status
