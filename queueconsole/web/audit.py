"""Admin > Audit Trail."""

import json

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from core.actor import Actor
from core.audit_search import trail
from core.errors import NotFound
from core.models import AuditEntry
from jobs.runs.access import MAX_ID
from queueconsole.web.frame.fields import MomentField, UntilField
from queueconsole.web.frame.lists import Column, Listing, search_text

SUMMARY_LENGTH = 160
AUDIT_COLUMNS = [
    Column("When", "when", "pk"),
    Column("Who", "who", "actor"),
    Column("From", "from", "address", "optional"),
    Column("Action", "action", css="optional"),
    Column("Object", "object", "name"),
    Column("Change"),
]


class Filters(forms.Form):
    since = MomentField(label="From")
    until = UntilField(label="to")
    # These two come with the link on an object's page.
    kind = forms.CharField(required=False, max_length=40, widget=forms.HiddenInput)
    object_id = forms.IntegerField(required=False, min_value=1, max_value=MAX_ID, widget=forms.HiddenInput)


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_as_text, value))
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_as_text(item)}" for name, item in value.items()).replace("\n", " ")
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def _changes(entry: AuditEntry) -> list[tuple[str, str, str]]:
    names = {**entry.before, **entry.after}
    return [(name, _as_text(entry.before.get(name)), _as_text(entry.after.get(name))) for name in names]


def _summary(entry: AuditEntry) -> str:
    parts = []
    for name, before, after in _changes(entry):
        if not (before or after):
            continue
        if isinstance(entry.before.get(name), list) and entry.after:  # only the members that came or went
            old, new = set(before.splitlines()), set(after.splitlines())
            moves = [f"+{member}" for member in sorted(new - old)] + [f"−{member}" for member in sorted(old - new)]
            parts.append(f"{name}: {' '.join(moves)}")
        elif entry.before and entry.after and before != after:
            parts.append(f"{name}: {before[:40] or '(empty)'} → {after[:40] or '(empty)'}")
        else:
            parts.append(f"{name}: {(after or before)[:40]}")
    return "; ".join(parts)[:SUMMARY_LENGTH]


def audit_trail(request: HttpRequest) -> HttpResponse:
    actor, filters = Actor.for_request(request), Filters(request.GET)
    # A filter that is refused must not look as if it had been applied.
    entries = trail(actor, search_text(request), **filters.cleaned_data) if filters.is_valid() else trail(actor).none()
    listing = Listing(request, entries, AUDIT_COLUMNS, sort="-when")
    for entry in listing.rows:
        entry.summary = _summary(entry)
    context = {"title": "Audit Trail", "listing": listing, "filters": filters, "subject": _subject(actor, filters)}
    return render(request, "console/audit.html", context)


def _subject(actor: Actor, filters: Filters) -> AuditEntry | None:
    """The newest entry of the one object whose trail this is. It names even an object that is gone."""
    kind, object_id = filters.cleaned_data.get("kind"), filters.cleaned_data.get("object_id")
    return trail(actor, kind=kind, object_id=object_id).first() if kind and object_id else None


def audit_entry(request: HttpRequest, pk: int) -> HttpResponse:
    entry = trail(Actor.for_request(request)).filter(pk=pk).first()
    if not entry:
        raise NotFound("There is no such entry.")
    title = f"{entry.action.capitalize()}: {entry.kind} {entry.name}"
    return render(request, "console/audit_entry.html", {"title": title, "entry": entry, "changes": _changes(entry)})


urlpatterns = [
    path("admin/audit/", audit_trail, name="audit"),
    path("admin/audit/<int:pk>/", audit_entry, name="audit_entry"),
]
