"""The one tabbed page that every kind of object has."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic

from django.contrib import messages
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from core.actor import Actor
from core.errors import Forbidden
from core.models import AuditEntry, Edited, Right
from queueconsole.web.frame.edit_form import EditForm
from queueconsole.web.frame.forms import M
from queueconsole.web.frame.lists import Action, offered
from queueconsole.web.frame.side_effects import side_effects
from queueconsole.web.refreshing import is_refresh


@dataclass(frozen=True)
class Tab(Generic[M]):
    """It shows to holders of any of `rights`, on objects for which `when` is true."""

    slug: str
    label: str
    view: Callable[[Detail[M]], HttpResponse]
    rights: Sequence[Right] = (Right.INQUIRE,)
    when: Callable[[M], object] = lambda obj: True


@dataclass(frozen=True, kw_only=True)
class TabbedKind(Generic[M]):
    """What a tab needs to know of its kind of object. `Kind` adds the pages."""

    model: type[M]
    title: str
    save: Callable[..., M]  # a use case: (actor, object or None, the form's changes, version)
    tabs: Sequence[Tab[M]]
    actions: Sequence[Action] = ()
    header: str = ""  # a template for the object's state, beside its name

    @property
    def name(self) -> str:
        return str(self.model._meta.model_name)

    def url(self, obj: M, tab: Tab[M] | None = None) -> str:
        return reverse(f"{self.name}_{tab.slug}" if tab else self.name, args=[obj.pk])

    def list_url(self, obj: M | None = None) -> str:
        """Where one lands after adding or deleting `obj`."""
        return reverse(f"{self.name}s")

    def crumbs(self, obj: M | None) -> list[tuple[str, str]]:
        return [(self.title, self.list_url())]

    def tabs_for(self, obj: M, rights: Collection[Right]) -> list[Tab[M]]:
        return [tab for tab in self.tabs if tab.when(obj) and any(right in rights for right in tab.rights)]


@dataclass(frozen=True)
class Detail(Generic[M]):
    """One request for one tab of one object. `rights` are the actor's on it."""

    request: HttpRequest
    kind: TabbedKind[M]
    obj: M
    rights: Collection[Right]
    tab: Tab[M] | None

    @property
    def actor(self) -> Actor:
        return Actor.for_request(self.request)

    @property
    def refreshing(self) -> bool:
        """Only live regions are wanted, so a tab that has none can skip its work."""
        return is_refresh(self.request)

    def render(self, template: str, context: Mapping[str, object] | None = None, status: int = 200) -> HttpResponse:
        """`template` extends frame/detail.html."""
        kind, obj = self.kind, self.obj
        frame = {
            "title": str(obj),
            "object": obj,
            "rights": self.rights,
            "access": " ".join(sorted(self.rights)),
            "crumbs": kind.crumbs(obj),
            "header": kind.header,
            "tabs": [(tab.label, kind.url(obj, tab), tab is self.tab) for tab in kind.tabs_for(obj, self.rights)],
            "actions": [
                (action, reverse(action.url, query={"ids": obj.pk}))
                for action in offered(self.actor, kind.actions)
                if action.allows(obj, self.rights)
            ],
            "last_change": last_change(obj) if self.tab else None,
        }
        return render(self.request, template, {**frame, **(context or {})}, status=status)


def last_change(obj: Model) -> tuple[datetime, str] | None:
    """When, and by whom."""
    if isinstance(obj, Edited):
        return obj.changed_at, obj.changed_by
    entries = AuditEntry.objects.filter(kind=obj._meta.verbose_name, object_id=obj.pk)
    return entries.order_by("-pk").values_list("at", "actor").first()


def form_tab(
    slug: str,
    label: str,
    form_class: type[EditForm[M]],
    template: str = "frame/form_tab.html",
    context: Callable[[Detail[M]], Mapping[str, object]] = lambda detail: {},
    when: Callable[[M], object] = lambda obj: True,
) -> Tab[M]:
    """A tab that is a form, saved by the kind's use case. Without Change it is read-only.

    `context` gives what the tab shows beside the form, and is asked only for those who hold Inquire.
    """

    def beside(detail: Detail[M]) -> Mapping[str, object]:
        return context(detail) if Right.INQUIRE in detail.rights else {}

    def view(detail: Detail[M]) -> HttpResponse:
        if detail.refreshing:
            return detail.render(template, beside(detail))
        form = form_class(detail.request, detail.obj, detail.rights)
        if form.is_bound and not form.editable:
            raise Forbidden(f"You need the Change right on the {detail.kind.name} {detail.obj}.")
        if saved := form.save(lambda changes, version: detail.kind.save(detail.actor, detail.obj, changes, version)):
            if labels := form.changed_meanwhile():
                messages.warning(detail.request, f"Changed meanwhile, and left as it is now: {', '.join(labels)}.")
            for warning in side_effects(detail.request):
                messages.warning(detail.request, warning)
            messages.success(detail.request, f"Saved {saved}.")
            return redirect(detail.request.path)
        return detail.render(template, {"form": form, **beside(detail)}, form.status)

    return Tab(slug, label, view, (Right.INQUIRE, Right.CHANGE), when)
