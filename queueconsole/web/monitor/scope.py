"""Which runs a list's address asks for. The list, its counts, its export and its bulk actions all ask here."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Literal

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.functional import cached_property

from core.actor import Actor
from core.errors import Invalid
from jobs.models import UNFINISHED, Job, Run, Status
from jobs.monitoring.search import HELD, search_runs
from jobs.queries.hints import in_statuses, seldom
from jobs.queries.recent_runs import finished_since
from jobs.runs.access import MAX_ID, listed_runs, visible_runs
from queueconsole.web.frame.fields import DayField, MomentField, UntilField
from queueconsole.web.frame.forms import FilterForm
from queueconsole.web.frame.lists import search_text
from queueconsole.web.frame.pickers import Picker
from queues.models import Queue

Place = Literal["monitor", "history", "job"]
RECENT = timedelta(hours=24)
FINAL = [status for status in Status.values if status not in UNFINISHED]


def chosen_statuses(asked: Collection[str], offered: Sequence[str]) -> list[str]:
    if unknown := set(asked) - {"", *offered}:
        raise Invalid(f"This list has no status “{min(unknown)[:40]}”. It has {', '.join(offered)}.")
    return [status for status in offered if status in asked]


class Filters(FilterForm):
    business_date = DayField(label="Business Date")
    batch = forms.IntegerField(label="Batch", required=False, min_value=1, max_value=MAX_ID)
    queue = Picker(Queue, right=None, label="Queue", empty="Any queue")
    job = Picker(Job, right=None, label="Job", empty="Any job")
    since = MomentField(label="Finished from")
    until = UntilField(label="to")
    unacknowledged = forms.BooleanField(label="Not acknowledged", required=False)
    held = forms.BooleanField(label="Held", required=False)

    until_label = "Finished to"


class Scope:
    def __init__(self, request: HttpRequest, place: Place, job_id: int | None = None) -> None:
        self.request, self.actor, self.place, self.job_id = request, Actor.for_request(request), place, job_id
        self.offered = FINAL if place == "history" else Status.values
        self.text = search_text(request)
        # The form sends `show`, so that choosing no status differs from not having chosen yet.
        untouched = place == "monitor" and not request.GET.keys() & {"status", "show"}
        asked = UNFINISHED if untouched else request.GET.getlist("status")
        self.chosen = chosen_statuses(asked, self.offered)
        if place == "monitor":
            self.actor.require("monitor")
            self.actor.require("monitor_jobs")

    @classmethod
    def of_action(cls, request: HttpRequest) -> "Scope":
        """An action's address carries its list's `query`."""
        place = request.GET.get("list", "")
        if place.isascii() and place.isdigit() and len(place) < 19:
            return cls(request, "job", int(place))
        if place not in ("monitor", "history"):
            raise Invalid("Select the runs in a list first.")
        return cls(request, "monitor" if place == "monitor" else "history")

    @property
    def query(self) -> dict[str, int | str]:
        return {"list": self.job_id or self.place}

    @property
    def statuses(self) -> list[str]:
        return self.chosen or self.offered

    @cached_property
    def filters(self) -> Filters:
        return Filters(self.request)

    @cached_property
    def visible(self) -> QuerySet[Run]:
        return visible_runs(self.actor) if self.place != "history" else listed_runs(self.actor)

    @cached_property
    def matching(self) -> QuerySet[Run]:
        """With every filter but those on status and, in the monitor, age."""
        filtered = self._filtered(Run.objects.all()) if self.filtering else Run.objects.all()
        # Rights come last, since they are the slowest to test and SQLite tests in this order.
        return filtered & self._found & self.visible

    @cached_property
    def _found(self) -> QuerySet[Run]:
        runs = Run.objects.filter(job=self.job_id) if self.job_id else Run.objects.all()
        zone, since = timezone.get_current_timezone(), self.since if self.place == "monitor" else None
        return search_runs(self.actor, runs, self.text, zone, finished=self.place == "history", since=since)

    @property
    def filtering(self) -> bool:
        return any(self.request.GET.get(name) for name in Filters.base_fields)

    @property
    def filters_hide_a_match(self) -> bool:
        """Asked of an empty list: whether its search alone would find something."""
        narrowed = self.filtering or bool(self.chosen)
        return narrowed and self._listed(self._found & self.visible, self.offered).exists()

    def _filtered(self, runs: QuerySet[Run]) -> QuerySet[Run]:
        given = self.filters.given()
        columns = {"queue": "queue", "job": "job", "since": "finished_at__gte", "until": "finished_at__lt"}
        runs = runs.filter(**{column: given[name] for name, column in columns.items() if given[name]})
        if narrow := {name: given[name] for name in ("business_date", "batch") if given[name]}:
            runs = runs.filter(seldom(Q(**narrow)))
        if given["held"]:
            runs = runs.filter(HELD)
        return runs.filter(unacknowledged=1) if given["unacknowledged"] else runs

    @cached_property
    def since(self) -> datetime:
        return timezone.now() - RECENT

    def having(self, *statuses: str) -> QuerySet[Run]:
        return self._listed(self.matching, statuses)

    def _listed(self, runs: QuerySet[Run], statuses: Sequence[str]) -> QuerySet[Run]:
        if self.place != "monitor" or set(statuses) <= set(UNFINISHED):
            return Run.objects.filter(in_statuses(statuses)) & runs
        unfinished = Q(status__in=[status for status in statuses if status in UNFINISHED])
        return runs.filter(unfinished | (finished_since(self.since) & Q(status__in=statuses)))

    @property
    def runs(self) -> QuerySet[Run]:
        return self.having(*self.statuses)
