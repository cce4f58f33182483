"""Execution > Resources."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from core.models import Right
from jobs.models import Lane, Run, Status
from jobs.runs.access import visible_runs
from queueconsole.web.frame.dialogs import counted, dialog, for_each
from queueconsole.web.frame.fields import description_field, name_field
from queueconsole.web.frame.forms import EditForm, PageForm
from queueconsole.web.frame.kinds import DESCRIPTION, Kind, delete_action, grant_action
from queueconsole.web.frame.lists import SEES_STATE, Action, Column
from queueconsole.web.frame.references import REFERENCES
from queueconsole.web.frame.security import SECURITY
from queueconsole.web.frame.tabs import Detail, Tab, form_tab
from queues.models import Resource
from queues.resources import delete_resource, save_resource, set_quantity

MAX_SHOWN = 50
PROCESSING = Q(status=Status.PROCESSING)
READY = Q(ready=1)
COLUMNS = [
    Column("Resource Name", "name", "key"),
    Column("Quantity", "quantity", css="number", rights=SEES_STATE),
    Column("In Use"),
    Column("Waiting Runs", css="number"),
    DESCRIPTION,
]


@dataclass
class Demand:
    """The totals include runs that the viewer may not see, so that a taken resource looks taken."""

    in_use: int = 0
    holding: int = 0
    waiting: int = 0
    units: dict[int | None, int] = field(default_factory=dict)  # that a run needs, by lane


def demands() -> defaultdict[int, Demand]:
    """By resource. Runs in one lane have the same needs, so only lanes are read."""
    holding, waiting = (
        Counter(dict(Run.objects.filter(state).values_list("lane").annotate(runs=Count("*"))))
        for state in (PROCESSING, READY)
    )
    found: defaultdict[int, Demand] = defaultdict(Demand)
    for lane, needs in Lane.objects.filter(pk__in=holding | waiting).values_list("pk", "needs"):
        for resource, units in needs:
            demand = found[resource]
            demand.in_use += units * holding[lane]
            demand.holding += holding[lane]
            demand.waiting += waiting[lane]
            demand.units[lane] = units
    return found


def _quantity_field() -> forms.IntegerField:
    advice = "Lowering it ends nothing. At 0, no run that needs it starts."
    return forms.IntegerField(label="Quantity", initial=1, help_text=advice)


class ResourceForm(EditForm[Resource]):
    field_rights = {"quantity": Right.MANAGE}

    name = name_field("Resource Name")
    description = description_field()
    quantity = _quantity_field()


def _use(detail: Detail[Resource]) -> HttpResponse:
    demand = demands()[detail.obj.pk]
    runs = visible_runs(detail.actor).filter(lane__in=demand.units).defer("variables", "start_variables")

    def first(state: Q, *order: str) -> list[tuple[Run, int]]:
        return [(run, demand.units[run.lane_id]) for run in runs.filter(state).order_by(*order)[:MAX_SHOWN]]

    context = {"demand": demand, "holders": first(PROCESSING, "started_at"), "waiters": first(READY, "-priority", "id")}
    return detail.render("resources/use.html", context)


RESOURCES = Kind(
    model=Resource,
    title="Resources",
    save=save_resource,
    delete=delete_resource,
    add_form=ResourceForm,
    header="resources/state.html",
    tabs=[Tab("use", "Use", _use), form_tab("summary", "Summary", ResourceForm), SECURITY, REFERENCES],
    actions=[
        Action("Set Quantity", "adjustments", "resource_quantity", Right.MANAGE),
        grant_action("resource"),
        delete_action("resource"),
    ],
    delete_text="A resource that a job or folder needs is not deleted.",
)


def resource_list(request: HttpRequest) -> HttpResponse:
    context, by_resource = RESOURCES.list_context(request, COLUMNS), demands()
    for resource in context["listing"].rows:
        resource.demand = by_resource[resource.pk]
    return render(request, "resources/list.html", context)


class QuantityForm(PageForm):
    quantity = _quantity_field()


def quantity(request: HttpRequest) -> HttpResponse:
    resources = RESOURCES.selection(request, Right.MANAGE)
    form = QuantityForm(request, {"quantity": resources[0].quantity if len(resources) == 1 else None})

    def act(data: dict[str, Any]) -> HttpResponse:
        return for_each(request, resources, lambda each: set_quantity(form.actor, each, **data), "Set the quantity of")

    return dialog(request, f"Set the Quantity of {counted(resources)}", "Set Quantity", act, form=form, about=resources)


urlpatterns = [
    path("resources/", resource_list, name="resources"),
    path("resources/quantity/", quantity, name="resource_quantity"),
    *RESOURCES.urls("resources"),
]
