"""The Stop dialog: for a batch's page, a row of a list, a selection, or every match."""

from typing import NamedTuple

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils.functional import SimpleLazyObject

from core.actor import Actor
from core.errors import Conflict, Forbidden, Invalid, NotFound
from jobs.batches.failures import OPEN_FAILURE
from jobs.models import UNFINISHED_BATCH, Batch, BatchStatus, Status
from jobs.runs.access import actionable_runs
from jobs.runs.batch_access import actionable_batches, visible_batches
from jobs.runs.batch_actions import NOT_YOURS, reach_of_stop, stop_batches
from queueconsole.web.batches.list_scope import BatchScope
from queueconsole.web.batches.listing import describe_batches
from queueconsole.web.frame.dialogs import MAX_NAMED, dialog, done
from queueconsole.web.frame.forms import PageForm
from queueconsole.web.frame.lists import MAX_IDS, as_confirmed, selected

STOPPABLE = Q(status__in=UNFINISHED_BATCH) | OPEN_FAILURE


class Effects(NamedTuple):
    begun: int  # batches
    waiting: int
    processing: int  # runs
    added: int
    whole: bool  # the actor may stop all that is left of those that have begun


class StopForm(PageForm):
    whole_backfill = forms.BooleanField(label="Stop the rest of the backfill too", required=False)


def _selected_batches(request: HttpRequest, actor: Actor) -> list[Batch]:
    """Those of the selection that the actor may stop."""
    if request.GET.get("all"):
        named = BatchScope(request, monitor=request.GET.get("list") != "history").batches
    elif not (named := selected(request, visible_batches(actor))).exists():
        raise NotFound("There is no such batch.")
    actor.require("monitor_edit")
    if not named.filter(STOPPABLE).exists():
        raise Conflict("There is nothing to stop: each selected batch has Completed, or has been stopped already.")
    eligible = as_confirmed(request, named.filter(STOPPABLE) & actionable_batches(actor))
    batches = list(eligible.order_by("pk")[: MAX_IDS + 1])
    if len(batches) > MAX_IDS:
        raise Invalid(f"Stop at most {MAX_IDS:,} batches at once. Narrow the list first.")
    if not batches and request.method != "POST":
        raise Forbidden(NOT_YOURS)
    return batches


def stop_selected(request: HttpRequest) -> HttpResponse:
    actor = Actor.for_request(request)
    batches = _selected_batches(request, actor)
    backfills = {batch.backfill_id for batch in batches if batch.backfill_id}
    rest = visible_batches(actor).filter(STOPPABLE, backfill__in=backfills).exclude(pk__in=[b.pk for b in batches])
    form = StopForm(request)
    if others := rest.count():
        dates = "date that has" if others == 1 else "dates that have"
        otherwise = f"Otherwise it goes on with the {others:,} other {dates} not Completed."
        form.fields["whole_backfill"].help_text = otherwise
    else:
        del form.fields["whole_backfill"]

    def act() -> HttpResponse:
        asked = [*batches, *rest] if form.cleaned_data.get("whole_backfill") else batches
        if not (count := stop_batches(actor, asked)):
            raise Forbidden(NOT_YOURS)
        problems = [f"Left alone: {len(asked) - count:,}. {NOT_YOURS}"] if count < len(asked) else []
        return done(request, "Stopped 1 batch." if count == 1 else f"Stopped {count:,} batches.", problems=problems)

    names = describe_batches(actor, batches[:MAX_NAMED])
    title = "Stop Batch" if len(batches) == 1 else f"Stop {len(batches):,} Batches"
    more = len(batches) - len(names)
    return dialog(
        request,
        title,
        "Stop",
        act,
        form=form,
        template="batches/stop.html",
        danger=True,
        names=names,
        more=more,
        effects=SimpleLazyObject(lambda: _effects(actor, batches)),  # not needed once they are stopped
    )


def _effects(actor: Actor, batches: list[Batch]) -> Effects:
    begun = [batch for batch in batches if batch.status != BatchStatus.WAITING]
    runs = actionable_runs(actor).filter(batch__in=begun)
    reaches = (reach_of_stop(actor, batch) for batch in begun)
    return Effects(
        begun=len(begun),
        waiting=len(batches) - len(begun),
        processing=runs.filter(status=Status.PROCESSING).count(),
        added=runs.filter(status=Status.ADDED).count(),
        whole=all(reach and reach.whole for reach in reaches),
    )
