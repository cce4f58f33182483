"""The main menu, with only what the user may open."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.functional import SimpleLazyObject

from core.accounts import AUDIT_PRIVILEGE
from core.actor import Actor
from jobs.models import Job
from jobs.runs.approvals import is_approver, runs_to_decide
from queueconsole.web.refreshing import is_refresh

EXECUTION = [
    ("Batch Queues", "stack-2", "queues"),
    ("Agents", "server", "agents"),
    ("Resources", "database", "resources"),
    ("Calendars", "calendar", "calendars"),
    ("Credentials", "key", "credentials"),
]
AUDIT_TRAIL = ("Audit Trail", "list-check", "audit")
ADMIN = [
    ("Users", "user", "users"),
    ("Groups", "users", "groups"),
    ("API Tokens", "key", "tokens"),
    ("Alert Destinations", "bell", "destinations"),
    ("Settings", "settings", "settings"),
    AUDIT_TRAIL,
    ("Status", "heartbeat", "status"),
]


@dataclass(frozen=True)
class Entry:
    label: str
    icon: str
    url: str = ""
    current: bool = False
    children: tuple["Entry", ...] = ()


def _entries(request: HttpRequest) -> list[Entry]:
    actor = Actor.for_request(request)

    def pages(*entries: tuple[str, str, str]) -> list[Entry]:
        resolved = [(label, icon, reverse(name)) for label, icon, name in entries]
        return [Entry(label, icon, url, request.path.startswith(url)) for label, icon, url in resolved]

    def submenu(label: str, icon: str, children: list[Entry]) -> Entry:
        return Entry(label, icon, current=any(child.current for child in children), children=tuple(children))

    entries = pages(("Monitor", "activity", "monitor")) if actor.has("monitor") else []
    if is_approver(actor):
        entries += pages(("Approvals", "shield-check", "approvals"))
    entries += [
        *pages(("Jobs", "folder", "jobs")),
        submenu("Execution", "stack-2", pages(*EXECUTION)),
        *pages(("History", "history", "history")),
    ]
    if actor.has(AUDIT_PRIVILEGE):
        entries.append(submenu("Admin", "shield-lock", pages(*ADMIN) if actor.is_superuser else pages(AUDIT_TRAIL)))
    return entries


def menu(request: HttpRequest) -> dict[str, object]:
    """The context processor. While `refreshing`, only live regions are used, so the frame is left out."""
    return {"menu": SimpleLazyObject(lambda: _entries(request)), "refreshing": is_refresh(request)}


def home(request: HttpRequest) -> HttpResponse:
    """Lead to the first page that has something for this user."""
    actor = Actor.for_request(request)
    if actor.has("monitor"):
        return redirect("monitor")
    if runs_to_decide(actor).exists():
        return redirect("approvals")
    return redirect("jobs" if Job.objects.restrict(actor).exists() else "queues")
