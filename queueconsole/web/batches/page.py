"""A batch's page. Its address holds the view, the search and the selection, so a refresh keeps them."""

from collections.abc import Sequence
from typing import NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from core.actor import Actor
from core.models import Right
from core.rights import holds
from core.snapshot import read_snapshot
from jobs.batches.failures import OPEN_FAILURE
from jobs.models import Batch, BatchStatus, Verdict
from jobs.monitoring.at_risk import marks_of_batches
from jobs.monitoring.outside import needs_of, verdicts_of_batch
from jobs.monitoring.steps import read_steps
from jobs.runs.access import READING, readable_runs
from jobs.runs.batch_access import find_batch, jobs_reached, visible_batches
from jobs.runs.batch_actions import check_stoppable
from queueconsole.web.batches.drawing import Box, Drawing, Item, count_statuses
from queueconsole.web.batches.forecast import BatchForecast
from queueconsole.web.batches.panel import step_panel
from queueconsole.web.batches.timeline import BatchTimeline
from queueconsole.web.frame.dialogs import would_succeed
from queueconsole.web.frame.lists import PAGE_SIZE, search_text
from queueconsole.web.templatetags.monitor import BATCH_LOOKS

MAX_BESIDE = 10  # in each list beside the graph
MAX_UNFOLDED = 30  # steps in the timeline
MAX_PACE_MS = 5000  # the page waits a millisecond for each step before it refreshes


class Shortlist(NamedTuple):
    first: list[Item]
    more: int


class Place(NamedTuple):
    """In a backfill, among the batches that the viewer may see."""

    number: int
    total: int
    previous: Batch | None
    next: Batch | None
    paused_by: Batch | None


@read_snapshot()
def batch_page(request: HttpRequest, pk: int) -> HttpResponse:
    actor = Actor.for_request(request)
    batch = find_batch(actor, pk)
    seen = read_steps(actor, batch)
    drawing = Drawing(seen, needs_of(actor, batch, seen.steps, timezone.now()))
    job = batch.job if batch.job and holds(actor, None, batch.job) else None
    never_began = bool(batch.stopped_by) and not batch.steps.exists()
    verdicts = verdicts_of_batch(batch, seen.steps)
    named = [(drawing.items[str(verdict.job_id)].name, verdict) for verdict in verdicts]
    forecast = BatchForecast(actor, batch, drawing)
    in_monitor = actor.has("monitor") and actor.has("monitor_jobs")
    context = {
        "title": f"{job.path if job else 'Batch'} of {batch.business_date}",
        "batch": batch,
        "look": BATCH_LOOKS[batch.status],
        "job": job,
        "crumbs": [("Batches", reverse("monitor_batches" if in_monitor else "history_batches"))],
        "may_stop": would_succeed(check_stoppable, actor, pk),
        "never_began": never_began,
        "may_submit": never_began and job and holds(actor, Right.SUBMIT, job),
        "hidden": seen.hidden_holding_up,
        "drawing": drawing,
        "pace": min(len(seen.steps), MAX_PACE_MS),
        "counts": count_statuses(drawing.steps),
        "outside": _shortlist(drawing.outside),
        "verdicts": named[:MAX_BESIDE],
        "more_verdicts": len(verdicts[MAX_BESIDE:]),
        "variables": sorted(_variables(actor, batch).items()),
        "place": _place(actor, batch) if batch.backfill_id else None,
        "missed": next(((name, verdict.deadline) for name, verdict in named if not verdict.met), None),
        "risk": marks_of_batches(actor, [batch]).get(batch.pk),
        "forecast": forecast,
        "slack": forecast.deadlines[:MAX_BESIDE],
        "more_slack": len(forecast.deadlines[MAX_BESIDE:]),
        "ahead": forecast.of_selected(drawing.items.get(request.GET.get("step", ""))),
        **_found(request, drawing, forecast, verdicts),
        **_selection(request, batch, drawing),
    }
    return render(request, "batches/batch.html", context)


def _shortlist(items: Sequence[Item]) -> Shortlist:
    return Shortlist(sorted(items, key=lambda item: item.urgency)[:MAX_BESIDE], len(items[MAX_BESIDE:]))


def _found(
    request: HttpRequest, drawing: Drawing, forecast: BatchForecast, verdicts: Sequence[Verdict]
) -> dict[str, object]:
    """The steps that match the search, the status, the box and the path that the address names."""
    text, status = search_text(request), request.GET.get("status", "")
    box = drawing.box_of.get(request.GET.get("box", ""))
    critical = "critical" in request.GET
    found = [
        item
        for item in (box.members if box else forecast.critical if critical else drawing.steps)
        if text.casefold() in item.path.casefold() and status in ("", item.status)
    ]
    narrowed = bool(text or status or box or critical)
    view, page = request.GET.get("view", ""), request.GET.get("page", "")
    rows = Paginator(found, PAGE_SIZE).get_page(page)
    # The timeline folds alike steps as the graph does, unless they are few or some are asked for.
    folded = not narrowed and len(found) > MAX_UNFOLDED
    boxes = [box for box in drawing.boxes if not box.outside] if folded else [Box([item]) for item in found]
    active = [item for item in found if item.failed or (item.view and item.view.step.open_runs)]
    return {
        "search": text,
        "status": status,
        "opened": box,
        "narrowed": narrowed,
        "found": _shortlist(found if narrowed else active),
        "found_boxes": {drawing.box_of[item.key].key for item in found},
        "critical": critical,
        "rows": rows,
        "listed": forecast.listed(rows),
        "timeline": BatchTimeline(forecast, boxes, verdicts, page) if view == "timeline" else None,
        "view": view if drawing.drawable or view == "timeline" else "list",
    }


def _selection(request: HttpRequest, batch: Batch, drawing: Drawing) -> dict[str, object]:
    item = drawing.items.get(request.GET.get("step", ""))
    failed = [step for step in drawing.steps if step.failed]
    next_failure = (failed.index(item) + 1) % len(failed) if item in failed else 0
    context: dict[str, object] = {"next_failure": failed[next_failure] if failed else None}
    if not item:
        return context
    return {
        **context,
        "selected": item,
        "selected_box": drawing.box_of[item.key],
        "before": _shortlist(item.before),
        "followers": _shortlist(item.followers),
        "panel": item.view and step_panel(Actor.for_request(request), batch, item.view),
    }


def _variables(actor: Actor, batch: Batch) -> dict[str, str]:
    """They are the first run's, so whoever may read that run may read them."""
    if batch.job_id and (run := readable_runs(actor).filter(batch=batch, job=batch.job_id).order_by("pk").first()):
        return dict(run.start_variables)
    readable_jobs = jobs_reached(actor, READING)
    own = actor.user and batch.user_id == actor.user.pk
    if own or readable_jobs is None or readable_jobs.filter(batches=batch).exists():
        return dict(batch.backfill.variables if batch.backfill else batch.variables)
    return {}


def _place(actor: Actor, batch: Batch) -> Place:
    batches = visible_batches(actor).filter(backfill=batch.backfill_id).order_by("business_date")
    earlier = batches.filter(business_date__lt=batch.business_date)
    failed = batches.filter(OPEN_FAILURE)
    return Place(
        earlier.count() + 1,
        batches.count(),
        earlier.last(),
        batches.filter(business_date__gt=batch.business_date).first(),
        failed.first() if batches.filter(status=BatchStatus.WAITING).exists() else None,
    )
