"""Monitors whose viewers may see everything share one rendering. While dispatch is busy, it may be a moment old."""

import threading
import time
from collections.abc import Callable
from functools import wraps
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from agents.models import Agent
from core import notices
from core.actor import Actor
from core.models import ConsoleState, Right
from core.queries import count_subquery
from jobs.dispatch.dispatcher import dispatcher
from jobs.models import Job, Run, Status
from queueconsole.web.monitor.listing import acts_on_all
from queueconsole.web.refreshing import is_refresh
from queues.models import Queue, Resource

View = Callable[[HttpRequest], HttpResponse]
SHARED_SECONDS = 0.5


class Rendering(NamedTuple):
    began_at: float
    state: object
    content: bytes


_renderings: dict[object, Rendering] = {}
_rendering = threading.Lock()


def _state() -> object:
    """Compared to see if a rendering is current. A run that ends, with none to follow, leaves the revision alone."""
    processing = count_subquery(Run.objects.filter(status=Status.PROCESSING))
    return ConsoleState.objects.values_list("revision", processing).get()


def audience_of(actor: Actor) -> str | None:
    """The same for all viewers whose monitors look the same. None: the viewer's own entries and runs matter."""
    opens = actor.has("monitor") and actor.has("monitor_jobs")
    if not (opens and all(model.held_on_all(actor, Right.INQUIRE) for model in (Job, Queue, Agent, Resource))):
        return None
    if acts_on_all(actor):
        return "operators"
    return None if actor.has("monitor_edit") else "viewers"


def shared_rendering(view: View) -> View:
    @wraps(view)
    def answer(request: HttpRequest) -> HttpResponse:
        if not (audience := is_refresh(request) and audience_of(Actor.for_request(request))):
            return view(request)
        ticked = request.headers.get("X-Ticked")
        key = (audience, request.get_full_path(), ticked, timezone.get_current_timezone_name())
        asked_at = time.monotonic()
        with _rendering:
            now, state = time.monotonic(), _state()
            for old in [cached for cached, made in _renderings.items() if asked_at - made.began_at > SHARED_SECONDS]:
                del _renderings[old]
            shared = _renderings.get(key)
            if not (shared and (dispatcher.busy or shared.state == state or shared.began_at > asked_at)):
                shared = _renderings[key] = Rendering(now, state, view(request).content)
        if shared.state != state:
            notices.publish("changed")  # this answer is a moment old, so its page must ask once more
        return HttpResponse(shared.content)

    return answer
