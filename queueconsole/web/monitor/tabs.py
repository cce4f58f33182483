"""What the monitor adds to a queue's page: the timeline, "what if", and the last day's chart."""

from datetime import datetime, timedelta
from math import ceil
from typing import NamedTuple

from django import forms
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from core.actor import Actor
from core.editing import reread
from core.errors import NotFound
from core.models import Right
from core.rights import find_by_id, holds, require
from jobs.catalog.queues import save_queue
from jobs.forecast.forecast import Forecast, for_timelines
from jobs.models import Run, Status
from jobs.monitoring.load import STEP, STEPS, load_of
from jobs.monitoring.preview import Preview
from jobs.monitoring.search import HELD
from jobs.queries.recent_runs import finished_since
from queueconsole.web.frame.dialogs import dialog, done
from queueconsole.web.frame.forms import PageForm
from queueconsole.web.frame.tabs import Detail, Tab
from queueconsole.web.monitor.timeline import Timeline, ticks
from queues.models import Queue

REACHES = {
    "2m": timedelta(minutes=2),
    "10m": timedelta(minutes=10),
    "30m": timedelta(minutes=30),
    "1h": timedelta(hours=1),
    "3h": timedelta(hours=3),
    "12h": timedelta(hours=12),
}
# With no backlog, one of these is chosen only if that many runs finished within it.
SHORT_REACHES, MIN_FINISHED = ("2m", "10m", "30m"), 4


class WhatIf(forms.Form):
    limit = forms.IntegerField(label="What if the job limit were", required=False, min_value=1, max_value=1_000_000)


class Backlog(NamedTuple):
    """A queue's waiting runs. As totals, these include runs that the viewer may not see."""

    in_line: int  # neither held nor waiting for other jobs
    held: int
    following: int
    to_approve: int
    for_files: int
    latest_start: datetime | None  # of those in line whose start is known
    all_known: bool


class Series(NamedTuple):
    name: str
    css: str
    outline: str
    top: int
    peak: float
    limit_y: float | None


def find_queue(actor: Actor, pk: int, right: Right) -> Queue:
    if (queue := find_by_id(actor, Queue, pk)).is_runtime:
        raise NotFound("There is no such queue.")
    require(actor, right, queue)
    return queue


def _backlog(forecast: Forecast, queue: Queue) -> Backlog:
    totals = Run.objects.filter(queue=queue, status=Status.ADDED).aggregate(
        waiting=Count("pk"),
        on_hold=Count("pk", filter=HELD),
        following=Count("pk", filter=Q(awaiting=True) & ~HELD),
        to_approve=Count("pk", filter=Q(awaiting_approval=True, awaiting=False) & ~HELD),
        for_files=Count("pk", filter=Q(awaiting_file=True, awaiting_approval=False, awaiting=False) & ~HELD),
    )
    in_line = totals["waiting"] - totals["on_hold"] - totals["following"] - totals["to_approve"] - totals["for_files"]
    submitted = (pk for pk, run in forecast.pending.items() if run.lane.queue.id == queue.pk and not run.foreseen)
    own = [pk for pk in submitted if pk not in forecast.awaiting]
    starts = [at for pk in own if (at := forecast.start_of(pk)) is not None]
    latest = forecast.time(max(starts)) if starts and in_line else None
    all_known = len(starts) == len(own) >= in_line
    return Backlog(
        in_line, totals["on_hold"], totals["following"], totals["to_approve"], totals["for_files"], latest, all_known
    )


def _fitting_reach(queue: Queue, latest_start: datetime | None) -> str:
    """The shortest reach that shows the whole backlog, or without one, that tells a busy queue's runs apart."""
    now = timezone.now()
    for name, reach in REACHES.items():
        if latest_start:
            fits = latest_start < now + reach
        else:
            recent = Run.objects.filter(finished_since(now - reach), queue=queue)[:MIN_FINISHED]
            fits = name not in SHORT_REACHES or recent.count() == MIN_FINISHED
        if fits:
            break
    return name


def timeline_tab(detail: Detail[Queue]) -> HttpResponse:
    query, queue, forecast = detail.request.GET, detail.obj, for_timelines.get(Preview())
    backlog = _backlog(forecast, queue)
    reach = asked if (asked := query.get("reach", "")) in REACHES else _fitting_reach(queue, backlog.latest_start)
    form = WhatIf(query if "limit" in query else None, initial={"limit": queue.job_limit})
    timeline = Timeline(detail.actor, queue, forecast, REACHES[reach])
    context = {"what_if": form, "reach": reach, "reaches": REACHES, "timeline": timeline, "backlog": backlog}
    if not detail.refreshing and form.is_valid():  # it is simulated for this viewer alone, so only when they ask
        other = forecast.what_if(queue.pk, form.cleaned_data["limit"])
        context["other"] = Timeline(detail.actor, queue, other, REACHES[reach])
        context |= {"other_backlog": _backlog(other, queue), "other_limit": form.cleaned_data["limit"]}
    return detail.render("monitor/timeline_tab.html", context, 400 if form.errors and not detail.refreshing else 200)


class LimitForm(PageForm):
    job_limit = forms.IntegerField(label="Job Limit", required=False, help_text="Runs at once. Empty: no limit.")


def save_limit(request: HttpRequest, pk: int) -> HttpResponse:
    form = LimitForm(request, {"job_limit": request.GET.get("limit")})
    queue = find_queue(form.actor, pk, Right.CHANGE)

    def act() -> HttpResponse:
        save_queue(form.actor, queue, {"job_limit": form.cleaned_data["job_limit"]})
        return done(request, f"Saved {queue}.", go=reverse("queue_timeline", args=[pk]))

    def present() -> str:
        return f"The job limit is now {reread(queue).job_limit or 'none'}."

    replaces = present if holds(form.actor, Right.INQUIRE, queue) else None
    return dialog(request, f"Change the Job Limit of {queue}", "Save", act, form=form, replaces=replaces)


def _series(name: str, css: str, values: list[float], limit: int | None = None) -> Series:
    top = max(1, ceil(max(values)), limit or 0)
    steps = "".join(f"V{100 - 100 * value / top:.1f}h1" for value in values)
    return Series(name, css, f"M0 100{steps}V100", top, max(values), limit and round(100 - 100 * limit / top, 1))


def chart(request: HttpRequest, pk: int) -> HttpResponse:
    queue, now = find_queue(Actor.for_request(request), pk, Right.INQUIRE), timezone.now()
    load = load_of(queue, since := now - STEP * STEPS, STEP, STEPS)
    series = [_series("Waiting", "warn", load.waiting), _series("Running", "busy", load.running, queue.job_limit)]
    use = queue.job_limit and round(100 * sum(load.running) / STEPS / queue.job_limit)
    context = {"queue": queue, "series": series, "ticks": ticks(since, now), "steps": STEPS, "use": use}
    return render(request, "monitor/chart.html", context)


TIMELINE = Tab("timeline", "Timeline", timeline_tab, when=lambda queue: not queue.is_runtime)
