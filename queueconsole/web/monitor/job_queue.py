"""The Queue Monitor's first tab."""

from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from core.actor import Actor
from jobs.dispatch import ticking
from jobs.models import UNFINISHED, Batch, Run
from queueconsole.web.monitor.listing import Part, RunListing
from queueconsole.web.monitor.scope import FINAL, Scope
from queueconsole.web.monitor.sharing import shared_rendering
from queueconsole.web.refreshing import is_refresh

MAX_FAILURES_COUNTED, MAX_FINISHED_COUNTED = 1000, 15_000
AUTO_REFRESH = [("live", "Live"), ("5", "5 s"), ("15", "15 s"), ("60", "1 min"), ("300", "5 min"), ("off", "Off")]


@shared_rendering
def job_queue(request: HttpRequest) -> HttpResponse:
    actor = Actor.for_request(request)
    actor.require("monitor")
    if not actor.has("monitor_jobs") and not is_refresh(request):
        return redirect("engines")
    scope = Scope(request, "monitor")
    listing = RunListing(scope)
    context = {"scope": scope, "listing": listing, "counts": _counts(listing)}
    return render(request, "monitor/job_queue.html", context | monitor_frame(request, scope.visible))


def monitor_frame(request: HttpRequest, visible: QuerySet[Run]) -> dict[str, object]:
    """What every tab shows. A refresh gets no CSRF token, since it may be shared."""
    actor, stalled = Actor.for_request(request), not ticking.is_ticking()
    failures = visible.filter(unacknowledged=1).values("pk")[: MAX_FAILURES_COUNTED + 1].count()
    return {
        "title": "Queue Monitor",
        "sees_jobs": actor.has("monitor_jobs"),
        "has_batches": Batch.objects.exists,
        "may_edit": actor.has("monitor_edit"),
        "stalled": stalled,
        "degraded": not stalled and ticking.age("beat_at") > ticking.STALLED,
        "failures": failures,
        "failures_label": f"Over {MAX_FAILURES_COUNTED:,}" if failures > MAX_FAILURES_COUNTED else f"{failures:,}",
        "auto_refresh": AUTO_REFRESH,
        **({"csrf_token": ""} if is_refresh(request) else {}),
    }


def _counts(listing: RunListing) -> dict[str, str]:
    """For each status, how many runs choosing it would show."""
    scope, counts = listing.scope, {}
    for status in UNFINISHED:
        part = listing.parts.get((status,)) or Part(scope, (status,), 0)
        counts[status] = f"{part.count // 1000 * 1000:,}+" if part.capped else f"{part.count:,}"
    newest = scope.having(*FINAL).order_by("-finished_at").values("status")[:MAX_FINISHED_COUNTED]
    finished = newest.aggregate(**{status: Count("status", filter=Q(status=status)) for status in FINAL})
    more = "+" if sum(finished.values()) == MAX_FINISHED_COUNTED else ""
    return counts | {status: f"{finished[status]:,}{more}" for status in FINAL}
