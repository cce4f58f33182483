"""A kind of object, and the standard pages that are made from its declaration: list, Add, tabs and Delete."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST

from core.actor import Actor
from core.errors import Forbidden, Invalid, NotFound
from core.models import Right, Secured
from core.names import fold
from core.queries import contains
from core.rights import require, rights_of
from jobs.catalog.references import users_first
from queueconsole.web.frame.dialogs import counted, dialog, for_each
from queueconsole.web.frame.edit_form import ALL_RIGHTS, EditForm
from queueconsole.web.frame.forms import M
from queueconsole.web.frame.lists import Action, Column, Listing, holding, search_text, selection
from queueconsole.web.frame.references import in_the_way
from queueconsole.web.frame.security import grant_dialog
from queueconsole.web.frame.tabs import Detail, Tab, TabbedKind

DESCRIPTION = Column("Description", "description", Lower("description"), "optional", [Right.INQUIRE])


@dataclass(frozen=True, kw_only=True)
class Kind(TabbedKind[M]):
    """A model without an ACL (users, groups, destinations) is for superusers alone.

    For a queue the URL names are `queues` (the list), `queue_add`, `queue_delete`, `queue_grant`, `queue` (its first
    tab) and `queue_SLUG`.
    """

    list_template: str = ""  # empty if the list is a view of its own
    columns: Sequence[Column] = ()
    list_rows: Callable[[Actor, QuerySet[M]], QuerySet[M]] = lambda actor, rows: rows  # adds what the columns need
    # The rest of the template's context. It may also put what a query cannot give on the page's rows.
    list_context: Callable[[Listing[M]], Mapping[str, object]] = lambda listing: {}
    delete: Callable[[Actor, M], object]
    add_form: type[EditForm[M]]
    add_template: str = "frame/add.html"
    delete_text: str = "This cannot be undone."
    searched: Sequence[str] = ()  # for a model without an ACL: the fields that the search box reads

    def may_add(self, actor: Actor) -> bool:
        return actor.has(f"add_{self.name}") if issubclass(self.model, Secured) else actor.is_superuser

    def visible(self, actor: Actor) -> QuerySet[M]:
        if issubclass(self.model, Secured):
            return self.model.objects.restrict(actor)
        actor.require_superuser(f"manage {self.title.lower()}")
        return self.model._default_manager.all()

    def matching(self, request: HttpRequest) -> QuerySet[M]:
        """What the list shows. A description is searched only where it may be read."""
        actor, text = Actor.for_request(request), search_text(request)
        rows = self.visible(actor)
        if text and issubclass(self.model, Secured):
            described = contains("description", text) & holding(actor, self.model, [Right.INQUIRE])
            return rows.filter(Q(key__contains=fold(text)) | described)
        return rows.filter(Q(*(contains(field, text) for field in self.searched), _connector=Q.OR)) if text else rows

    def selection(self, request: HttpRequest, right: Right | None = None) -> list[M]:
        """The objects that an action's address names. One alone is refused at once if `right` is lacking."""
        objects = selection(request, self.matching(request))
        if right and len(objects) == 1 and isinstance(objects[0], Secured):
            require(Actor.for_request(request), right, objects[0])
        return objects

    def one(self, request: HttpRequest, right: Right | None = None) -> M:
        """For an action that takes a single object."""
        first, *others = self.selection(request, right)
        if others:
            raise Invalid(f"Select one {self.name} for this.")
        return first

    def list_page(self, request: HttpRequest) -> HttpResponse:
        actor = Actor.for_request(request)
        listing = Listing(request, self.list_rows(actor, self.matching(request)), self.columns, self.actions)
        add_url = reverse(f"{self.name}_add") if self.may_add(actor) else ""
        context = {"title": self.title, "listing": listing, "add_url": add_url, **self.list_context(listing)}
        return render(request, self.list_template, context)

    def add_page(self, request: HttpRequest, initial: dict[str, object] | None = None) -> HttpResponse:
        actor = Actor.for_request(request)
        if not self.may_add(actor):
            raise Forbidden(f"You may not add {self.title.lower()}. An admin can grant that.")
        form = self.add_form(request, None, initial=initial)
        if obj := form.save(lambda changes, version: self.save(actor, None, changes, None)):
            messages.success(request, f"Added {obj}.")
            return redirect(self.url(obj) if "continue" in request.POST else self.list_url(obj))
        context = {"title": f"Add {self.title.removesuffix('s')}", "crumbs": self.crumbs(None), "form": form}
        return render(request, self.add_template, {**context, "cancel_url": self.list_url()}, status=form.status)

    def tab_page(self, request: HttpRequest, pk: int, tab: Tab[M] | None = None) -> HttpResponse:
        actor = Actor.for_request(request)
        obj = self.visible(actor).filter(pk=pk).first()
        if not obj or (tab and not tab.when(obj)):
            raise NotFound(f"There is no such {self.name}.")
        rights = rights_of(actor, obj) if isinstance(obj, Secured) else ALL_RIGHTS
        tabs = self.tabs_for(obj, rights)
        if tab and tab not in tabs:
            needed = " or ".join(str(right.label) for right in tab.rights)
            raise Forbidden(f"You need the {needed} right on the {self.name} {obj} for this tab.")
        detail = Detail(request, self, obj, rights, tab or next(iter(tabs), None))
        if detail.tab:
            return detail.tab.view(detail)
        if request.method == "POST":
            raise Forbidden(f"You need the Change right on the {self.name} {obj}.")
        return detail.render("frame/detail.html")

    def action_view(self, use_case: Callable[[Actor, M], object], did: str) -> Callable[[HttpRequest], HttpResponse]:
        """The view of an action that has no dialog. `did` is its past tense, such as "Started"."""

        @require_POST
        def view(request: HttpRequest) -> HttpResponse:
            return for_each(request, self.selection(request), partial(use_case, Actor.for_request(request)), did)

        return view

    def delete_dialog(self, request: HttpRequest) -> HttpResponse:
        actor, objects = Actor.for_request(request), self.selection(request, Right.DELETE)
        on_its_page = urlsplit(request.headers.get("HX-Current-URL", "")).path.startswith(self.url(objects[0]))
        go = self.list_url(objects[0]) if on_its_page else ""
        return dialog(
            request,
            f"Delete {counted(objects)}?",
            "Delete",
            lambda: for_each(request, users_first(objects), lambda obj: self.delete(actor, obj), "Deleted", go=go),
            about=objects,
            text=self.delete_text,
            danger=True,
            template="frame/delete.html",
            **in_the_way(actor, objects),
        )

    def grant_dialog(self, request: HttpRequest) -> HttpResponse:
        return grant_dialog(request, self.selection(request, Right.CONTROL))  # type: ignore[arg-type]

    def urls(self, prefix: str) -> list[URLPattern]:
        name = self.name
        patterns = [
            path(f"{prefix}/add/", self.add_page, name=f"{name}_add"),
            path(f"{prefix}/delete/", self.delete_dialog, name=f"{name}_delete"),
            path(f"{prefix}/<int:pk>/", self.tab_page, name=name),
        ]
        if self.list_template:
            patterns.append(path(f"{prefix}/", self.list_page, name=f"{name}s"))
        if issubclass(self.model, Secured):
            patterns.append(path(f"{prefix}/grant/", self.grant_dialog, name=f"{name}_grant"))
        return patterns + [
            path(f"{prefix}/<int:pk>/{tab.slug}/", self.tab_page, {"tab": tab}, name=f"{name}_{tab.slug}")
            for tab in self.tabs
        ]


def delete_action(name: str, when: Callable[[Any], object] = lambda row: True, *, secured: bool = True) -> Action:
    return Action("Delete", "trash", f"{name}_delete", Right.DELETE if secured else None, when, danger=True)


def grant_action(name: str) -> Action:
    return Action("Add ACE", "shield-check", f"{name}_grant", Right.CONTROL)
