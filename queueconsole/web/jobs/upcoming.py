"""What the Triggers tab says of a job's place in batches, and of what it waits for."""

from datetime import date, datetime

from django.db.models import Model
from django.utils import timezone

from core.actor import Actor
from core.models import Right
from jobs.batches.conditions import open_conditions
from jobs.batches.plans import has_followers, read_plan
from jobs.dates.timetables import Timetables
from jobs.models import Batch, Job, Origin, Run, Status
from jobs.monitoring.awaited import word_conditions
from jobs.monitoring.entries import EntryReader
from jobs.monitoring.upcoming import first_jobs, upcoming
from jobs.monitoring.waiting import Reason
from jobs.runs.access import visible_runs
from jobs.runs.batch_access import jobs_reached

BATCHES_SHOWN, BATCHES_SEARCHED = 5, 200
FIRST_JOBS_NAMED = 3
WAITING_SHOWN = 3


def upcoming_context(actor: Actor, job: Job, timetables: Timetables) -> dict[str, object]:
    now = timezone.now()
    graph, reader = timetables.graph, EntryReader(actor, job, timetables, now)
    coming, firsts, batches = upcoming(job.pk, timetables, now), first_jobs(graph, job.pk), _newest_batches(actor, job)
    context: dict[str, object] = {
        "coming": coming,
        "begins_batches": has_followers(graph, job.pk),
        "triggered_in": _named(actor, firsts.by_triggers - firsts.by_links),
        "batches": batches,
        "waiting_runs": _waiting_runs(actor, job, now),
        "conditions": reader.conditions(coming) if coming.conditions else None,
    }
    if firsts.by_links:
        newest = next((batch for batch, _ in batches if job.pk in read_plan(batch.plan_id).links), None)
        context |= {"step_of": _named(actor, firsts.by_links), "newest": newest, "links": reader.links_in(newest)}
    elif graph.links_of(job.pk):
        days = dict.fromkeys([*_date_not_joined(job, timetables, now), coming.date])
        context["joins"] = [(day, reader.links_of_join(day)) for day in days]
    return context


def _named(actor: Actor, job_ids: set[int]) -> list[Job]:
    """One more than are named, to tell that there are others. What a job leads to is part of its definition."""
    readable = Job.objects.restrict(actor, Right.INQUIRE).filter(pk__in=job_ids)
    return list(readable.only("path").order_by("key")[: FIRST_JOBS_NAMED + 1])


def _newest_batches(actor: Actor, job: Job) -> list[tuple[Batch, Job | None]]:
    """Each with its first job, if the viewer may see that."""
    searched = list(job.steps.order_by("-batch_id").values_list("batch", flat=True)[:BATCHES_SEARCHED])
    seen = Batch.objects.filter(pk__in=searched)
    if (reached := jobs_reached(actor)) is not None and not reached.filter(pk=job.pk).exists():
        seen = Batch.objects.filter(pk__in=visible_runs(actor).filter(job=job, batch__in=searched).values("batch"))
    batches = list(seen.order_by("-pk")[:BATCHES_SHOWN])
    firsts = Job.objects.restrict(actor).only("path").in_bulk({batch.job_id for batch in batches if batch.job_id})
    return [(batch, firsts.get(batch.job_id)) for batch in batches]


def _date_not_joined(job: Job, timetables: Timetables, now: datetime) -> list[date]:
    """Once a join's time has passed, its next is tomorrow's; but tonight's links may still be running."""
    timetable = timetables[job.pk].timetable
    last = timetable.last(now) if timetable else None
    if not (last and last.in_force) or job.runs.filter(business_date=last.date, origin=Origin.AFTER).exists():
        return []
    return [last.date]


def _waiting_runs(actor: Actor, job: Job, now: datetime) -> list[tuple[Run, list[Reason]]]:
    waiting = visible_runs(actor).filter(job=job, status=Status.ADDED, awaiting=True)
    runs = list(waiting.order_by("pk")[:WAITING_SHOWN])
    if not runs:
        return []
    words: dict[int, list[str | Model]] = word_conditions(actor, runs, open_conditions().filter(run__in=runs), now)
    return [(run, [Reason("after", words[run.pk])]) for run in runs]
