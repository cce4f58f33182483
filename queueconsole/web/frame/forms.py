"""Forms only read what was typed. Rights and rules are the use cases', whose refusals they show."""

import secrets
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from django import forms
from django.db.models import Model
from django.http import HttpRequest

from core.actor import Actor
from core.errors import Invalid, NotFound, Refusal
from queueconsole.web.frame.pickers import Picker

M = TypeVar("M", bound=Model)
F = TypeVar("F", bound=forms.Field)


def field_of(form: forms.Form, name: str, field_class: type[F]) -> F:
    field = form.fields[name]
    assert isinstance(field, field_class)
    return field


class FilterForm(forms.Form):
    """Reads the address."""

    until_label = "To"  # for a refusal, where the "to" that stands between two inputs would say too little

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.GET)
        self.actor = Actor.for_request(request)
        for field in self.fields.values():
            if isinstance(field, Picker):
                field.bind(self.actor)

    def given(self) -> dict[str, Any]:
        """Refuses if one is wrong, since a list must not look as if that had been applied."""
        if self.errors:
            name, errors = next(iter(self.errors.items()))
            label = self.until_label if name == "until" else self[name].label
            raise Invalid(f"The filter “{label}” cannot be used. {errors[0]}")
        return self.cleaned_data


class PageForm(forms.Form):
    """Bound if the request is a POST."""

    def __init__(self, request: HttpRequest, initial: Mapping[str, object] | None = None) -> None:
        super().__init__(request.POST if request.method == "POST" else None, initial=dict(initial or {}))
        self.actor = Actor.for_request(request)
        self.refusal: Refusal | None = None
        self.key = secrets.token_urlsafe(16)  # identifies a repeated POST of this form
        self.unsaved = self.is_bound  # a form that was sent is drawn again only if it was not saved
        self.redrawing = "redraw" in self.data  # sent only to be brought up to date after an action
        for name, field in self.fields.items():
            if isinstance(field, Picker):
                field.bind(self.actor, partial(self.initial.get, name))

    def refuse(self, refusal: Refusal) -> None:
        """Show the refusal at its field, or above the form."""
        if isinstance(refusal, NotFound):
            raise refusal
        self.refusal = refusal
        name = refusal.field.partition(".")[0].partition("[")[0]
        self.add_error(name if name in self.fields else None, refusal.message)

    def in_use(self, names: Iterable[str]) -> bool:
        """Whether one of these fields has a value or an error, so that its section must be unfolded."""
        return any(self[name].value() or self[name].errors for name in names if name in self.fields)

    @property
    def valid_names(self) -> list[str]:
        return [name for name in self.fields if not self.has_error(name)]

    @property
    def status(self) -> int:
        return self.refusal.status if self.refusal else 400 if self.errors else 200
