"""Monitor > Batches, and History > Batches."""

from collections import Counter
from dataclasses import dataclass, replace

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, TextField, When
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from core import sql
from core.actor import Actor
from core.snapshot import read_snapshot
from jobs.batches.failures import OPEN_FAILURE
from jobs.forecast.predictions import Predictions
from jobs.forecast.reading import Prediction
from jobs.forecast.wording import Worded, in_words
from jobs.models import Batch, BatchStatus, Job
from jobs.monitoring.at_risk import RiskMark, marks_of_batches
from jobs.monitoring.batch_summaries import Summary, summarize
from jobs.monitoring.sorting import through_values
from jobs.runs.access import visible_runs
from jobs.runs.batch_access import actionable_batches
from jobs.runs.batch_actions import can_be_stopped
from queueconsole.web.batches.list_scope import BatchScope
from queueconsole.web.frame.lists import PAGE_SIZE, Column, Table
from queueconsole.web.monitor.history import history_frame
from queueconsole.web.monitor.job_queue import monitor_frame
from queueconsole.web.monitor.listing import MAX_COUNTED, RunAction, acts_on_all
from queueconsole.web.monitor.sharing import shared_rendering
from queueconsole.web.templatetags.monitor import BATCH_LOOKS, Look

STOP = RunAction("Stop", "player-stop", "batches_stop", danger=True)
# The newest comes first, except that a backfill's Waiting batches come in the order in which they start.
PLACE = Case(When(status=BatchStatus.WAITING, then=F("pk")), default=-F("pk"))


@dataclass(frozen=True)
class BatchRow:
    batch: Batch
    summary: Summary
    may_act: bool
    prediction: Prediction
    unknown: Worded | None
    risk: RiskMark | None

    @property
    def pk(self) -> int:
        return self.batch.pk

    @property
    def look(self) -> Look:
        look = BATCH_LOOKS[self.batch.status]
        return look._replace(tone="idle") if self.batch.stopped_by and self.batch.finished else look

    def __str__(self) -> str:
        return f"{self.summary.path or f'Batch {self.pk}'} of {self.batch.business_date}"


def _by_urgency(scope: BatchScope) -> Case:
    """Tonight's batches come first, so that neither a long backfill nor old failures bury them."""
    single, lately = Q(backfill=None), Q(finished_at__gte=scope.since)
    running = Q(status=BatchStatus.RUNNING)
    groups = [
        single & running,
        single & OPEN_FAILURE & lately,
        ~single & (OPEN_FAILURE | running),
        single & lately,
        single,
        Q(status=BatchStatus.WAITING),
    ]
    return Case(*(When(group, then=rank) for rank, group in enumerate(groups)), default=len(groups))


def _by_name(actor: Actor) -> Case:
    """A hidden job sorts as null, or the order would give its name away."""
    seen = When(job__in=Job.ids_held(actor, None), then="job__key")
    deleted = [When(job=None, then=Lower("job_path"))] if Job.held_on_all(actor, None) else []
    return Case(seen, *deleted, output_field=TextField())


class BatchListing(Table[Batch]):
    """In the monitor, `by_status` says how many batches choosing each status would show."""

    def __init__(self, scope: BatchScope) -> None:
        self.scope, monitor = scope, scope.monitor
        columns = [
            Column("Job", "name", _by_name(scope.actor)),
            Column("Business Date", "business_date", css="optional"),
            Column("Status", "status", _by_urgency(scope), then="place") if monitor else Column("Status", "status"),
            Column("Steps Done", css="optional"),
            Column("Held Up By", css="optional"),
            Column("Added", "added", "id", "optional"),
            Column("End", "finished", F("finished_at") if monitor else "finished_at", "optional"),
        ]
        stop = replace(STOP, query={"list": "monitor" if monitor else "history"})
        super().__init__(scope.request, columns, [stop], "status" if monitor else "-added")
        if monitor:
            self._fill_from_all()
        else:
            self._fill_from_first()
        self.keep_ticked(lambda: scope.batches.alias(place=PLACE))
        self.rows = describe_batches(self.actor, self.rows)

    def _sorted(self, batches: QuerySet[Batch]) -> QuerySet[Batch]:
        return batches.alias(place=PLACE).order_by(*self._order(Batch))

    def _fill_from_all(self) -> None:
        """Testing the batches is the slow part, so one query gives both the counts and the order."""
        found = list(self._sorted(self.scope.matching).values_list("pk", "status"))
        self.by_status = Counter(status for _, status in found)
        shown = self.scope.chosen or self.scope.offered
        ids = [pk for pk, status in found if status in shown]
        self.fill(len(ids), lambda start, end: list(self._sorted(Batch.objects.filter(pk__in=ids[start:end]))))

    def _fill_from_first(self) -> None:
        most = self.page * PAGE_SIZE + MAX_COUNTED
        by_name = self.sorted_by.key == "name"
        batches = self.scope.batches if by_name else self._sorted(self.scope.batches)
        ids = list(batches.values_list("pk", flat=True)[:most])
        count = len(ids)
        if by_name and count == most:
            ids = self._first_by_name(self.page * PAGE_SIZE)
        first = Batch.objects.filter(pk__in=sql.among(ids if by_name else ids[: self.page * PAGE_SIZE]))
        self.fill(count, lambda start, end: list(self._sorted(first)[start:end]))
        if count == most:
            self.count_label = f"over {(count - 1) // 1000 * 1000:,}"

    def _first_by_name(self, count: int) -> list[int]:
        """Ids, among which are those of the first `count`. Going through the jobs in order spares testing the rest."""
        descending, batches = self.sort.startswith("-"), self.scope.batches
        seen = Job.ids_held(self.actor, None)
        jobs = Job.objects.filter(Exists(Batch.objects.filter(job=OuterRef("pk"))), pk__in=seen)
        in_order = list(jobs.order_by("-key" if descending else "key").values_list("pk", flat=True))

        def first_of(alike: QuerySet[Batch]) -> list[int]:
            return list(alike.order_by("-pk" if descending else "pk").values_list("pk", flat=True)[:count])

        ids = through_values(batches, in_order, lambda some: Q(job__in=sql.among(some)), count, first_of)
        if Job.held_on_all(self.actor, None):
            return [*ids, *self._sorted(batches.filter(job=None)).values_list("pk", flat=True)[:count]]
        return ids if len(ids) >= count else ids + first_of(batches.exclude(job__in=seen))


def describe_batches(actor: Actor, batches: list[Batch]) -> list[BatchRow]:
    summaries = summarize(actor, batches)
    stoppable = {batch.pk for batch in batches if can_be_stopped(batch)}
    if stoppable and not acts_on_all(actor):
        stoppable = set(actionable_batches(actor).filter(pk__in=stoppable).values_list("pk", flat=True))
    ends = Predictions(batches, live=True).of_batches(batches)
    words = in_words(actor, (prediction.cause for prediction in ends.values()))
    unknown = {pk: words[prediction.cause] for pk, prediction in ends.items() if prediction.cause}
    risks = marks_of_batches(actor, batches)
    return [
        BatchRow(
            batch,
            summaries[batch.pk],
            batch.pk in stoppable,
            ends[batch.pk],
            unknown.get(batch.pk),
            risks.get(batch.pk),
        )
        for batch in batches
    ]


@shared_rendering
def monitor_batches(request: HttpRequest) -> HttpResponse:
    scope = BatchScope(request, monitor=True)
    with read_snapshot():
        listing = BatchListing(scope)
    counts = {status: f"{listing.by_status[status]:,}" for status in scope.offered}
    context = {"scope": scope, "listing": listing, "counts": counts}
    return render(request, "batches/monitor.html", context | monitor_frame(request, visible_runs(scope.actor)))


def history_batches(request: HttpRequest) -> HttpResponse:
    scope = BatchScope(request, monitor=False)
    with read_snapshot():
        listing = BatchListing(scope)
    return render(request, "batches/history.html", {"scope": scope, "listing": listing, **history_frame()})
