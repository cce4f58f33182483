"""The Security tab of every kind of object, and the dialog that gives a selection an ACE."""

from collections.abc import Sequence
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.contrib.auth.models import Group
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from core import acl
from core.acl import Ace
from core.errors import Conflict, Invalid, Refusal, Stale
from core.lock import writing
from core.models import Right, Secured, User
from core.rights import require, rights_of
from jobs.abilities.acts import abilities
from queueconsole.web.frame.dialogs import counted, dialog, done, for_each
from queueconsole.web.frame.forms import FilterForm, PageForm, field_of
from queueconsole.web.frame.pickers import Picker, token
from queueconsole.web.frame.tabs import Detail, Tab

S = TypeVar("S", bound=Secured)
MANAGE = {
    "queue": "start and stop it; act on its runs",
    "job": "hold and release it; act on its runs",
    "folder": "hold and release its jobs; act on their runs",
    "agent": "drain or reload it",
    "resource": "set its quantity",
}
SUBMIT = {
    "queue": "use it in jobs, or pick it at submission",
    "job": "run, trigger or reference it",
    "folder": "run, trigger or reference its jobs",
}
INQUIRE = {
    "job": "see it, its source, its runs and their output",
    "folder": "see it and its jobs, their source, runs and output",
    "credential": "see it, but never its secret",
}


def meanings(kind: str) -> dict[Right, str]:
    return {
        Right.CHANGE: "edit it; add jobs to it" if kind == "folder" else "edit it",
        Right.INQUIRE: INQUIRE.get(kind, "see it and its properties"),
        Right.MANAGE: MANAGE.get(kind, "nothing beyond seeing its name"),
        Right.SUBMIT: SUBMIT.get(kind, "use it in a queue or job"),
        Right.DELETE: "delete it",
        Right.CONTROL: "edit its ACL",
    }


class AceForm(PageForm):
    holder = Picker(Group, User, label="User or Group")
    rights = forms.MultipleChoiceField(choices=Right.choices, widget=forms.CheckboxSelectMultiple, required=False)

    def ace(self) -> Ace:
        if not self.cleaned_data["holder"]:
            raise Invalid("Pick the user or group that gets these rights.", "holder")
        if not self.cleaned_data["rights"]:
            raise Invalid("Tick at least one right for the new entry.", "rights")
        return Ace(self.cleaned_data["holder"], frozenset(map(Right, self.cleaned_data["rights"])))


def grant_dialog(request: HttpRequest, objects: Sequence[Secured]) -> HttpResponse:
    form = AceForm(request)
    if not any(Right.CONTROL in rights_of(form.actor, obj) for obj in objects):  # it lists users and groups
        require(form.actor, Right.CONTROL, objects[0])
    choices = [(right.value, f"{right.label}: {text}") for right, text in meanings(objects[0].kind()).items()]
    field_of(form, "rights", forms.MultipleChoiceField).choices = choices

    def act() -> HttpResponse:
        ace = form.ace()
        return for_each(request, objects, lambda obj: acl.grant(form.actor, obj, ace), f"Gave {ace.holder} rights on")

    text = "The rights are added to any that the user or group already has."
    return dialog(request, f"Add an ACE to {counted(objects)}", "Add ACE", act, form=form, text=text)


def _ticks_of(aces: Sequence[Ace]) -> set[str]:
    """Such as `user-3:inquire`. The form carries those that it opened with."""
    return {_tick(ace, right) for ace in aces for right in ace.rights}


def _tick(ace: Ace, right: Right) -> str:
    return f"{token(ace.holder)}:{right.value}"


def _on_top_of(saved: Sequence[Ace], grid: Sequence[Ace], opened: set[str]) -> list[Ace]:
    """The saved entries, with the ticks that the person has added to the grid, or taken off it, since it opened."""
    ticked = _ticks_of(grid)
    wanted = (_ticks_of(saved) - (opened - ticked)) | (ticked - opened)
    return [Ace(ace.holder, frozenset(right for right in Right if _tick(ace, right) in wanted)) for ace in saved]


def _grid(request: HttpRequest, form: AceForm) -> list[Ace]:
    """The entries as they were ticked. A row without a tick is a deleted entry."""
    picker = field_of(form, "holder", Picker)
    holders = [holder for holder in picker.seen(request.POST.getlist("entry")) if isinstance(holder, User | Group)]
    ticked = {holder: request.POST.getlist(token(holder)) for holder in holders}
    return [Ace(holder, frozenset(right for right in Right if right in names)) for holder, names in ticked.items()]


def _save(detail: Detail[S], form: AceForm, grid: list[Ace], opened: set[str]) -> None:
    added = [form.ace()] if form.cleaned_data["holder"] or form.cleaned_data["rights"] else []
    with writing():
        if opened != _ticks_of(acl.acl_of(detail.obj)):
            raise Stale("Someone else changed this ACL while you were editing it.", {})
        acl.set_acl(detail.actor, detail.obj, [*grid, *added])


def _keeps_tab(detail: Detail[S]) -> bool:
    """Whoever edits an ACL may give up their own rights."""
    return SECURITY in detail.kind.tabs_for(detail.obj, rights_of(detail.actor, detail.obj))


def _delete_dialog(detail: Detail[S]) -> HttpResponse:
    """Deletes one entry, and saves nothing else of the grid."""
    request, actor, obj = detail.request, detail.actor, detail.obj
    require(actor, Right.CONTROL, obj)
    holder = next((ace.holder for ace in acl.acl_of(obj) if token(ace.holder) == request.GET["delete"]), None)
    if not holder:
        raise Conflict("That entry was deleted meanwhile. Reload the page to see the ACL as it is now.")

    def act() -> HttpResponse:
        with writing():
            acl.set_acl(actor, obj, [ace for ace in acl.acl_of(obj) if ace.holder != holder])
        go = "" if _keeps_tab(detail) else detail.kind.list_url()
        return done(request, f"Deleted the ACE of {holder}.", go=go)

    text = "Only this entry is deleted. Rights that other entries give stay."
    return dialog(request, f"Delete the ACE of {holder}?", "Delete", act, text=text, danger=True)


class WhoForm(FilterForm):
    user = Picker(User, label="User")


def _explanation(detail: Detail[S]) -> dict[str, object]:
    """What a user may do here, and why. It reveals their groups, so asking about others needs Control."""
    user, form = detail.actor.user, None
    if Right.CONTROL in detail.rights:
        form = WhoForm(detail.request)
        user = (form.is_valid() and form.cleaned_data["user"]) or user
    answers = abilities(detail.actor, user, detail.obj) if user else {}
    return {"who_form": form, "who": user, "answers": answers}


def _view(detail: Detail[S]) -> HttpResponse:
    request, actor, obj = detail.request, detail.actor, detail.obj
    if detail.refreshing:
        return detail.render("frame/detail.html")
    if "delete" in request.GET:
        return _delete_dialog(detail)
    form, grants = AceForm(request), acl.grants_on(actor, obj)
    grid = saved = [grant.ace for grant in grants if grant.source == obj]
    opened = _ticks_of(saved)
    if form.is_bound:
        require(actor, Right.CONTROL, obj)
        grid, opened = _grid(request, form), set(request.POST.get("opened", "").split())
    if form.is_valid() and not form.redrawing:
        try:
            _save(detail, form, grid, opened)
        except Stale as stale:
            form.refusal = stale
        except Refusal as refusal:
            form.refuse(refusal)
        else:
            messages.success(request, f"Saved the ACL of {obj}.")
            return redirect(request.get_full_path() if _keeps_tab(detail) else detail.kind.list_url())
    context = {
        "form": form,
        "opened": " ".join(sorted(_ticks_of(saved))),
        "all_rights": list(Right),
        "grid": [(token(ace.holder), ace) for ace in _on_top_of(saved, grid, opened)],
        "saved": saved,
        "elsewhere": [grant for grant in grants if grant.source != obj],
        "kind_plural": obj._meta.verbose_name_plural,
        **_explanation(detail),
    }
    return detail.render("frame/security.html", context, form.status)


SECURITY: Tab[Any] = Tab("security", "Security", _view, (Right.INQUIRE, Right.CONTROL))
