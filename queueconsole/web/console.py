"""Admin > Settings and Audit Trail."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from core import audit
from core.actor import Actor
from core.console import save_settings
from core.errors import NotFound
from core.models import AuditEntry, ConsoleSettings
from queueconsole.web.frame.fields import timeout_field
from queueconsole.web.frame.forms import EditForm
from queueconsole.web.frame.lists import Column, Listing, search_text
from queueconsole.web.frame.tabs import last_change

SUMMARY_LENGTH = 160
AUDIT_COLUMNS = [
    Column("When", "when", "pk"),
    Column("Who", "who", "actor"),
    Column("From", "from", "address", "optional"),
    Column("Action", "action"),
    Column("Object", "object", "name"),
    Column("Change"),
]


class SettingsForm(EditForm[ConsoleSettings]):
    wait_timeout = timeout_field("Wait Timeout", "For runs whose job, folders and queue set none. Empty: no limit.")
    job_timeout = timeout_field("Job Timeout", "For runs whose job, folders and queue set none. Empty: no limit.")
    output_limit_mb = forms.IntegerField(
        label="Output Limit (MB)", help_text="Past it, the start and the end of a run's output are kept."
    )
    history_days = forms.IntegerField(label="Keep Runs (Days)", help_text="Older finished runs leave History for good.")
    output_days = forms.IntegerField(label="Keep Output (Days)", help_text="Older output is removed for good.")


def settings_page(request: HttpRequest) -> HttpResponse:
    actor = Actor.for_request(request)
    actor.require_superuser("see the console's settings")
    settings = ConsoleSettings.load()
    form = SettingsForm(request, settings)
    if form.save(lambda changes, version: save_settings(actor, changes, version)):
        messages.success(request, "Saved the settings.")
        return redirect("settings")
    context = {"title": "Settings", "form": form, "last_change": last_change(settings)}
    return render(request, "frame/form_page.html", context, status=form.status)


def _words(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(map(_words, value))
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_words(item).replace(chr(10), ' ')}" for name, item in value.items())
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _changes(entry: AuditEntry) -> list[tuple[str, str, str]]:
    names = {**entry.before, **entry.after}
    return [(name, _words(entry.before.get(name)), _words(entry.after.get(name))) for name in names]


def _summary(entry: AuditEntry) -> str:
    parts = []
    for name, before, after in _changes(entry):
        if isinstance(entry.before.get(name), list):  # only the members that came or went
            old, new = set(before.splitlines()), set(after.splitlines())
            moves = [f"+{each}" for each in sorted(new - old)] + [f"−{each}" for each in sorted(old - new)]
            parts.append(f"{name}: {' '.join(moves)}")
        elif entry.before and entry.after and before != after:
            parts.append(f"{name}: {before[:40] or '(empty)'} → {after[:40] or '(empty)'}")
        elif before or after:
            parts.append(f"{name}: {(after or before)[:40]}")
    return "; ".join(parts)[:SUMMARY_LENGTH]


def audit_trail(request: HttpRequest) -> HttpResponse:
    entries = audit.trail(Actor.for_request(request), search_text(request))
    listing = Listing(request, entries, AUDIT_COLUMNS, sort="-when")
    for entry in listing.rows:
        entry.summary = _summary(entry)
    return render(request, "console/audit.html", {"title": "Audit Trail", "listing": listing})


def audit_entry(request: HttpRequest, pk: int) -> HttpResponse:
    entry = audit.trail(Actor.for_request(request)).filter(pk=pk).first()
    if not entry:
        raise NotFound("There is no such entry.")
    title = f"{entry.action.capitalize()}: {entry.kind} {entry.name}"
    return render(request, "console/audit_entry.html", {"title": title, "entry": entry, "changes": _changes(entry)})


urlpatterns = [
    path("admin/settings/", settings_page, name="settings"),
    path("admin/audit/", audit_trail, name="audit"),
    path("admin/audit/<int:pk>/", audit_entry, name="audit_entry"),
]
