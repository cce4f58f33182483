"""Execution > Resources."""

from functools import partial

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.urls import path

from core.editing import reread
from core.models import Right
from jobs.models import Run
from jobs.monitoring.totals import PROCESSING, READY, demands
from jobs.runs.access import visible_runs
from queueconsole.web.frame.dialogs import counted, dialog, for_each
from queueconsole.web.frame.edit_form import EditForm
from queueconsole.web.frame.fields import description_field, name_field
from queueconsole.web.frame.forms import PageForm
from queueconsole.web.frame.kinds import DESCRIPTION, Kind, delete_action, grant_action
from queueconsole.web.frame.lists import SEES_STATE, Action, Column, Listing
from queueconsole.web.frame.references import REFERENCES
from queueconsole.web.frame.security import SECURITY
from queueconsole.web.frame.tabs import Detail, Tab, form_tab
from queues.models import Resource
from queues.resources import delete_resource, save_resource, set_quantity

MAX_SHOWN = 50
COLUMNS = [
    Column("Resource Name", "name", "key"),
    Column("Quantity", "quantity", css="number", rights=SEES_STATE),
    Column("In Use"),
    Column("Waiting Runs", css="number"),
    DESCRIPTION,
]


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


def _add_demands(listing: Listing[Resource]) -> dict[str, object]:
    by_resource = demands()
    for resource in listing.rows:
        resource.demand = by_resource[resource.pk]
    return {}


RESOURCES = Kind(
    model=Resource,
    title="Resources",
    list_template="resources/list.html",
    columns=COLUMNS,
    list_context=_add_demands,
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
    delete_text="A resource that a job, a folder or an unfinished run needs is not deleted.",
)


class QuantityForm(PageForm):
    quantity = _quantity_field()


def quantity(request: HttpRequest) -> HttpResponse:
    resources = RESOURCES.selection(request, Right.MANAGE)
    form = QuantityForm(request, {"quantity": resources[0].quantity if len(resources) == 1 else None})

    def act() -> HttpResponse:
        change = partial(set_quantity, form.actor, **form.cleaned_data)
        return for_each(request, resources, change, "Set the quantity of")

    def present() -> str:
        return f"The quantity is now {reread(resources[0]).quantity:,}."

    title = f"Set the Quantity of {counted(resources)}"
    replaces = present if len(resources) == 1 else None
    return dialog(request, title, "Set Quantity", act, form=form, about=resources, replaces=replaces)


urlpatterns = [
    path("resources/quantity/", quantity, name="resource_quantity"),
    *RESOURCES.urls("resources"),
]
