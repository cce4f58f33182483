"""Which batches a list's address asks for. The list, its counts and its Stop all ask here."""

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.functional import cached_property

from core.actor import Actor
from jobs.batches.failures import OPEN_FAILURE
from jobs.models import UNFINISHED_BATCH, Batch, BatchStatus
from jobs.monitoring.search_batches import search_batches
from jobs.queries.hints import often, seldom
from jobs.queries.recent_runs import finished_since
from jobs.runs.batch_access import visible_batches
from queueconsole.web.frame.fields import DayField
from queueconsole.web.frame.forms import FilterForm
from queueconsole.web.frame.lists import search_text
from queueconsole.web.monitor.scope import RECENT, chosen_statuses

FINAL = [status for status in BatchStatus.values if status not in UNFINISHED_BATCH]


class BatchFilters(FilterForm):
    business_date = DayField(label="Business Date")
    no_backfills = forms.BooleanField(label="Without backfills", required=False)


class BatchScope:
    def __init__(self, request: HttpRequest, *, monitor: bool) -> None:
        self.request, self.actor, self.monitor = request, Actor.for_request(request), monitor
        if monitor:
            self.actor.require("monitor")
            self.actor.require("monitor_jobs")
        self.offered = BatchStatus.values if monitor else FINAL
        self.chosen = chosen_statuses(request.GET.getlist("status"), self.offered)
        self.filters, self.since = BatchFilters(request), timezone.now() - RECENT

    @property
    def narrowed(self) -> bool:
        return bool(self.chosen) or any(self.request.GET.get(name) for name in BatchFilters.base_fields)

    @cached_property
    def matching(self) -> QuerySet[Batch]:
        """With every filter but that on status. Rights come last, since they are the slowest to test."""
        if self.monitor:
            listed = Q(status__in=UNFINISHED_BATCH) | OPEN_FAILURE | finished_since(self.since)
        else:
            listed = often(Q(status__in=FINAL))
        batches, given = Batch.objects.filter(listed), self.filters.given()
        if given["business_date"]:
            batches = batches.filter(seldom(Q(business_date=given["business_date"])))
        if given["no_backfills"]:
            batches = batches.filter(often(Q(backfill=None)))
        found = search_batches(self.actor, batches, search_text(self.request), finished=not self.monitor)
        return found & visible_batches(self.actor)

    @property
    def batches(self) -> QuerySet[Batch]:
        return self.matching.filter(often(Q(status__in=self.chosen))) if self.chosen else self.matching
