"""A queue's Windows tab, and its dialogs."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils import timezone

from core.actor import Actor
from core.editing import reread
from core.errors import Conflict, Invalid
from core.lock import writing
from core.models import Right
from core.rights import require
from jobs.catalog.queues import save_queue
from jobs.scheduling.describing import in_words
from jobs.scheduling.windows import MAX_NOTE, Window, Windows, clean_stop, windows_of
from queueconsole.web.frame.dialogs import dialog, done
from queueconsole.web.frame.fields import AS_CODE, DurationField, zone_field
from queueconsole.web.frame.forms import PageForm
from queueconsole.web.frame.merging import fingerprint
from queueconsole.web.frame.tabs import Detail, Tab
from queueconsole.web.monitor.tabs import find_queue
from queues.models import PlannedStop, Queue

EDITING = (Right.CHANGE, Right.MANAGE, Right.INQUIRE)


class Row(NamedTuple):
    id: str
    stop: PlannedStop
    words: str
    next: Window | None
    holds_now: bool


def _id(stop: PlannedStop) -> str:
    """By content, so that a dialog never acts on an entry that someone else has changed or moved."""
    return fingerprint(json.dumps(stop, sort_keys=True))


def _words(stop: PlannedStop) -> str:
    return in_words({"at": stop["at"], "cron": stop["cron"], "time_zone": stop["time_zone"]})


def windows_tab(detail: Detail[Queue]) -> HttpResponse:
    windows, now, rows = windows_of(detail.obj), timezone.now(), []
    for stop in detail.obj.stops:
        first = next(windows.occurrences(stop, now), None)
        rows.append(Row(_id(stop), stop, _words(stop), first, bool(first and first.start <= now)))
    editable = all(right in detail.rights for right in EDITING)
    return detail.render("queues/windows.html", {"rows": rows, "editable": editable})


def _editable(request: HttpRequest, pk: int) -> Queue:
    actor = Actor.for_request(request)
    queue = find_queue(actor, pk, Right.CHANGE)
    for right in EDITING:
        require(actor, right, queue)
    return queue


def _index_of(stops: Sequence[PlannedStop], stop_id: str) -> int:
    for index, stop in enumerate(stops):
        if _id(stop) == stop_id:
            return index
    raise Conflict("Someone has changed or deleted this window meanwhile. Look at the list again.")


@writing()
def _replace(actor: Actor, queue: Queue, stop_id: str, new: list[PlannedStop]) -> None:
    """Without an id, it adds."""
    stops = reread(queue).stops
    index = _index_of(stops, stop_id) if stop_id else len(stops)
    save_queue(actor, queue, {"stops": [*stops[:index], *new, *stops[index + 1 :]]})


class WindowForm(PageForm):
    at = forms.CharField(label="Once, At", required=False, widget=forms.TextInput({"type": "datetime-local"}))
    cron = forms.CharField(
        label="Or Repeating, by Cron",
        required=False,
        widget=forms.TextInput(AS_CODE),
        help_text="Minute, hour, day, month, weekday. Sundays at 02:00: 0 2 * * sun",
    )
    time_zone = zone_field()
    note = forms.CharField(label="Note", required=False, max_length=MAX_NOTE, help_text="Waiting runs show it.")

    def __init__(self, request: HttpRequest, old: PlannedStop | None) -> None:
        initial: dict[str, object] = {"time_zone": timezone.get_current_timezone_name(), **(old or {})}
        if old and old["at"]:
            local = datetime.fromisoformat(old["at"]).astimezone(ZoneInfo(old["time_zone"]))
            initial["at"] = f"{local:%Y-%m-%dT%H:%M:%S}".removesuffix(":00")
        super().__init__(request, initial)
        self.old = old
        self.fields["for"] = DurationField(label="For", required=True, help_text="Such as 30m or 2h.")

    def stop(self) -> PlannedStop:
        values = dict(self.cleaned_data)
        if self.old and all(values[name] == self.initial[name] for name in ("at", "time_zone")):
            values["at"] = self.old["at"]  # as shown, it may be a time that comes twice
        stop = clean_stop(values)
        is_new_time = not self.old or self.old["at"] != stop["at"]
        if is_new_time and not Windows([stop], {}).next(timezone.now()):
            raise Invalid("This window is already over.", "at")
        return stop


def edit(request: HttpRequest, pk: int) -> HttpResponse:
    queue, stop_id = _editable(request, pk), request.GET.get("id", "")
    form = WindowForm(request, queue.stops[_index_of(queue.stops, stop_id)] if stop_id else None)

    def act() -> HttpResponse:
        _replace(form.actor, queue, stop_id, [form.stop()])
        return done(request, f"Saved the window of {queue}.")

    title = "Edit Window" if stop_id else "Add Window"
    return dialog(request, title, "Save", act, form=form, template="queues/window.html")


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    queue, stop_id = _editable(request, pk), request.GET.get("id", "")
    stop = queue.stops[_index_of(queue.stops, stop_id)]

    def act() -> HttpResponse:
        _replace(Actor.for_request(request), queue, stop_id, [])
        return done(request, f"Deleted the window of {queue}.")

    return dialog(request, "Delete This Window?", "Delete", act, text=f"{_words(stop)}.", danger=True)


class KeepClearForm(PageForm):
    keep_clear = forms.BooleanField(
        label="Keep the windows clear",
        required=False,
        help_text="A run waits if its job's usual time would reach into the next window. Shorter runs go on.",
    )


def keep_clear(request: HttpRequest, pk: int) -> HttpResponse:
    queue = _editable(request, pk)
    form = KeepClearForm(request, {"keep_clear": queue.keep_clear})

    def act() -> HttpResponse:
        save_queue(form.actor, queue, {"keep_clear": form.cleaned_data["keep_clear"]})
        return done(request, f"Saved {queue}.")

    return dialog(request, "Keep Clear", "Save", act, form=form)


WINDOWS = Tab("windows", "Windows", windows_tab, when=lambda queue: not queue.is_runtime)
urlpatterns = [
    path("queues/<int:pk>/windows/edit/", edit, name="queue_window_edit"),
    path("queues/<int:pk>/windows/delete/", delete, name="queue_window_delete"),
    path("queues/<int:pk>/windows/keep-clear/", keep_clear, name="queue_keep_clear"),
]
