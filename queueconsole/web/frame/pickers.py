"""Fields that pick objects, users or groups. A page carries the first choices, and typing fetches the rest."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Final, Literal

from django import forms
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.utils.datastructures import MultiValueDict
from django.utils.html import format_html_join

from core import sql
from core.accounts import acquaintances, holds_anywhere
from core.actor import Actor
from core.errors import Forbidden, NotFound
from core.models import Right, Secured, User
from core.models.secured import secured_kinds
from core.names import fold
from core.queries import contains
from jobs.models import Destination
from jobs.queries.hints import often
from jobs.reports.selection import reportable_folders
from queueconsole.web.frame.lists import search_text

PAGE = 100
UNSEEN = "unseen"  # stands for a present value that the viewer may not see
REPORTABLE: Final = "reportable"  # in place of a right: also the folders above the jobs that the viewer may see
Needed = Right | Literal["reportable"] | None


def token(obj: Model) -> str:
    """An option's value. Users and groups can share a picker, so theirs name the kind."""
    return f"{obj._meta.model_name}-{obj.pk}" if isinstance(obj, User | Group) else str(obj.pk)


def _matching(actor: Actor, model: type[Model], right: Needed, text: str) -> QuerySet[Model]:
    if issubclass(model, Secured):
        allowed = reportable_folders(actor) if right == REPORTABLE else model.objects.restrict(actor, right)
        return allowed.filter(key__contains=fold(text)).order_by("key").only(model.name_field)
    if model is Group:
        return Group.objects.filter(contains("name", text) if text else Q()).order_by("name")
    return model._default_manager.filter(key__contains=fold(text)).order_by("key")


def _options(objects: list[Model], mixed: bool) -> list[tuple[str, str]]:
    return [(token(obj), f"{obj} ({obj._meta.model_name})" if mixed else str(obj)) for obj in objects]


def _offered(actor: Actor, models: tuple[type[Model], ...], right: Needed, text: str = "") -> list[Model]:
    found: list[Model] = []
    for model in models:
        rows = _matching(actor, model, right, text)
        if issubclass(model, User | Group):  # outside the actor's groups, only a whole name finds them
            named = Q(key=fold(text)) if model is User else Q(name__iexact=text)
            rows = rows.filter(Q(pk__in=acquaintances(actor, model)) | named)
        found += rows[:PAGE]
    return found


# Models without an ACL are listed only for users who hold the given right on some object.
WITHOUT_ACL: dict[str, tuple[tuple[type[Model], ...], Right]] = {
    "user": ((User,), Right.CONTROL),
    "group": ((Group,), Right.CONTROL),
    "group-user": ((Group, User), Right.CONTROL),
    "destination": ((Destination,), Right.CHANGE),
}


def options(request: HttpRequest, kind: str) -> HttpResponse:
    actor = Actor.for_request(request)
    if kind in WITHOUT_ACL:
        models, needed = WITHOUT_ACL[kind]
        shares_runs = kind == "group" and actor.has("monitor_edit")
        if not shares_runs and not holds_anywhere(actor, needed):
            raise Forbidden(f"These are listed only for those who hold the {needed.label} right on something.")
    elif not (models := tuple(model for model in secured_kinds() if model.kind() == kind)):
        raise NotFound("There is no such kind of object.")
    known: list[Needed] = [*Right, REPORTABLE] if kind == "folder" else [*Right]
    right = next((right for right in known if right == request.GET.get("right")), None)
    found = _options(_offered(actor, models, right, search_text(request)), len(models) > 1)
    return JsonResponse({"options": [{"value": value, "text": text} for value, text in found]})


class _Select(forms.Select):
    """Asks for its choices only when it is drawn, since they depend on what is chosen."""

    template_name = "frame/picker.html"  # Django's own renders a further template for each option
    offer: Callable[[list[str]], tuple[list[tuple[str, str]], str]]

    def get_context(self, name: str, value: object, attrs: dict[str, object] | None) -> dict[str, object]:
        values = self.format_value(value)
        choices, more = self.offer(values)
        chosen = set(values)
        rows = ((choice, " selected" if choice in chosen else "", text) for choice, text in choices)
        attrs = {**(attrs or {}), "data-picker": True, "data-options": more or False}
        options = format_html_join("", '<option value="{}"{}>{}</option>', rows)
        return {**super().get_context(name, value, attrs), "options": options}

    def use_required_attribute(self, initial: object) -> bool:
        return False  # a browser cannot point at the select that the picker hides


class _SelectMany(_Select, forms.SelectMultiple):
    def value_from_datadict(
        self, data: Mapping[str, object], files: "MultiValueDict[str, UploadedFile[bytes]]", name: str
    ) -> list[str]:
        """static/js/fields.js sends the choices as one value, since a form may have only so many."""
        values = super().value_from_datadict(data, files, name) or []
        return [choice for value in values for choice in value.split(",")]


class Picker(forms.Field):
    """One object. It offers those on which the actor holds `right`, and leaves enforcing that to the use case."""

    widget = _Select
    actor: Actor

    def __init__(self, *models: type[Model], right: Needed = Right.SUBMIT, empty: str = "", **options: Any) -> None:
        """`empty` is the text for no choice, such as "From the folder"."""
        super().__init__(**{"required": False, **options})
        self.models, self.right, self.empty = models, right, empty

    def bind(self, actor: Actor, present: Callable[[], object] = lambda: None) -> None:
        """`present` gives the value that the form opened with."""
        self.actor, self.present = actor, present
        self.widget.offer = self._offer
        self.narrowed = self.models[0] in (User, Group) and not actor.is_superuser
        if self.narrowed:
            self.widget.attrs["data-no-results"] = "Outside your own groups, type the whole name."

    def seen(self, tokens: list[str], *, whole: bool = False) -> list[Model]:
        """The objects that the tokens stand for, as far as the actor may see them; unless `whole`, only names."""
        found: list[Model] = []
        for model in self.models:
            prefix = f"{model._meta.model_name}-" if model in (User, Group) else ""
            valid = re.compile(prefix + "[0-9]{1,18}")
            if not (ids := [int(text.removeprefix(prefix)) for text in tokens if valid.fullmatch(text)]):
                continue
            rows = _matching(self.actor, model, REPORTABLE if self.right == REPORTABLE else None, "")
            chosen = Q(pk__in=sql.among(ids))
            # SQLite would look up each of many ids again for each folder that gives a right.
            rows = rows.filter(often(chosen) if len(ids) > PAGE else chosen)
            found += rows.defer(None) if whole else rows
        return found

    def _offer(self, chosen: list[str]) -> tuple[list[tuple[str, str]], str]:
        offered = [] if self.disabled else _offered(self.actor, self.models, self.right)
        choices = _options(list(dict.fromkeys(offered + self.seen(chosen))), len(self.models) > 1)
        if UNSEEN in chosen:
            choices.insert(0, (UNSEEN, "One that you may not see"))
        if not self.widget.allow_multiple_selected:
            choices.insert(0, ("", self.empty))
        kind = "-".join(str(model._meta.model_name) for model in self.models)
        more = self.narrowed or len(offered) >= PAGE
        return choices, reverse("options", args=[kind], query={"right": self.right or ""}) if more else ""

    def prepare_value(self, value: object) -> object:
        return token(value) if isinstance(value, Model) else value

    def to_python(self, value: object) -> object:
        if not value or isinstance(value, Model) or value == UNSEEN == self.present():
            return value or None
        return self._all_of([str(value)])[0]

    def _all_of(self, tokens: list[str]) -> list[Model]:
        found = self.seen(tokens, whole=True)
        if len(found) < len(set(tokens)):
            raise ValidationError("That choice is no longer there. Pick again.")
        return found


class ManyPicker(Picker):
    widget = _SelectMany

    def prepare_value(self, value: object) -> list[str]:
        members = value if isinstance(value, Iterable) else ()
        return [token(member) if isinstance(member, Model) else str(member) for member in members]

    def to_python(self, value: object) -> list[Model]:
        return self._all_of(self.prepare_value(value))
