"""Forms only read what was typed. Rights and rules are the use cases', whose refusals they show."""

import hashlib
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from django import forms
from django.db.models import Manager, Model
from django.http import HttpRequest

from core.actor import Actor
from core.errors import NotFound, Refusal, Stale
from core.models import Right
from queueconsole.web.frame.fields import SecretField
from queueconsole.web.frame.pickers import UNSEEN, ManyPicker, Picker, token

M = TypeVar("M", bound=Model)
ALL_RIGHTS = frozenset(Right)


class PageForm(forms.Form):
    """Bound if the request is a POST."""

    def __init__(self, request: HttpRequest, initial: Mapping[str, Any] | None = None, prefix: str | None = None):
        super().__init__(request.POST if request.method == "POST" else None, initial=dict(initial or {}), prefix=prefix)
        self.actor = Actor.for_request(request)
        self.refusal: Refusal | None = None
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

    @property
    def status(self) -> int:
        return self.refusal.status if self.refusal else 400 if self.errors else 200


@dataclass(frozen=True)
class Difference:
    label: str
    saved: str
    yours: str


def fingerprint(value: Any) -> str:
    """The same for a value as it is drawn and as a browser sends it back untouched."""
    parts = sorted(map(str, value)) if isinstance(value, list | tuple | set) else ["" if value is None else str(value)]
    return hashlib.sha256(re.sub("\r\n?", "\n", "\0".join(parts)).encode(errors="replace")).hexdigest()[:16]


class EditForm(PageForm, Generic[M]):
    """Adds an object (`obj` is None) or edits one. Its fields are named as the use case's.

    It remembers what it showed when it was opened, and sends only what the person changed. So it never undoes
    what happened meanwhile, such as a Stop.
    """

    field_rights: ClassVar[Mapping[str, Right]] = {}  # fields that take another right than Change

    def __init__(
        self,
        request: HttpRequest,
        obj: M | None,
        rights: Collection[Right] = ALL_RIGHTS,
        initial: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(request, initial)
        self.obj = obj
        self.blind = Right.INQUIRE not in rights  # Change does not imply Inquire
        self.differences: list[Difference] = []
        self.question = ""
        self._unseen: dict[str, list[Model]] = {}
        self.adapt()
        for name, field in list(self.fields.items()):
            field.disabled |= self.field_rights.get(name, Right.CHANGE) not in rights
            if self.blind and (field.disabled or name in self.field_rights):
                del self.fields[name]
                continue
            if obj:
                self.initial[name] = self._showable(name, obj)
            if self.blind:
                field.required = False
                if isinstance(field, forms.ChoiceField) and not isinstance(field, forms.MultipleChoiceField):
                    field.choices = [("", ""), *field.choices]  # type: ignore[misc]
        self._present = {name: self._drawn(name) for name in self.fields}
        remembered = dict(pair.partition(":")[::2] for pair in self.data.get("opened", "").split())
        self._opened = {**self._present, **remembered} if obj else {}
        posted = self.data.get("version", "")
        self.version = int(posted) if posted.isdecimal() and len(posted) < 10 else getattr(obj, "version", None)

    def adapt(self) -> None:
        """Drop or adjust fields for this object and actor."""

    def read(self, obj: M, name: str) -> Any:
        """The object's value for a field."""
        value = getattr(obj, name, None)
        return list(value.all()) if isinstance(value, Manager) else value

    def ask(self, changes: Mapping[str, Any]) -> str:
        """A question that must be confirmed before these changes are saved, if there is one."""
        return ""

    def _showable(self, name: str, obj: M) -> Any:
        field, value = self.fields[name], self.read(obj, name)
        if isinstance(field, ManyPicker):
            seen = [] if self.blind else field.seen([token(each) for each in value])
            self._unseen[name] = list(set(value) - set(seen))
            return seen
        if self.blind and name not in ("name", "path"):
            return None
        return UNSEEN if isinstance(field, Picker) and value and not field.seen([token(value)]) else value

    def _drawn(self, name: str) -> str:
        field = self.fields[name]
        value = field.prepare_value(self.get_initial_for_field(field, name))
        return fingerprint(bool(value) if isinstance(field, forms.BooleanField) else field.widget.format_value(value))

    @property
    def opened(self) -> str:
        return " ".join(f"{name}:{fingerprint}" for name, fingerprint in self._opened.items())

    @property
    def editable(self) -> bool:
        return any(not field.disabled for field in self.fields.values())

    def _typed(self) -> list[str]:
        enabled = [name for name, field in self.fields.items() if not field.disabled]
        return [name for name in enabled if fingerprint(self[name].data) != self._opened.get(name)]

    def changes(self) -> dict[str, Any]:
        """What the use case gets. Members of a collection that the actor may not see stay in it."""
        changes = {name: self.cleaned_data[name] for name in self._typed()}
        for name in changes.keys() & self._unseen.keys():
            changes[name] = [*changes[name], *self._unseen[name]]
        return {
            name: value
            for name, value in changes.items()
            if value != UNSEEN or not isinstance(self.fields[name], Picker)
        }

    def save(self, use_case: Callable[[dict[str, Any], int | None], M]) -> M | None:
        """Call `use_case(changes, version)` if the form was sent and is in order. None: draw the form (again)."""
        if not self.is_valid():
            return None
        changes = self.changes()
        overtaken = [name for name in self._opened if self._opened[name] != self._present.get(name)]
        try:
            if self.version is None and set(overtaken) & set(changes):  # users and groups have no version
                raise Stale("Someone else changed this while you were editing it.", {})
            self.question = "" if "confirmed" in self.data else self.ask(changes)
            return None if self.question else use_case(changes, self.version)
        except Stale as stale:
            self._start_over(overtaken)
            self.refusal = stale
        except Refusal as refusal:
            self.refuse(refusal)
        return None

    def _start_over(self, overtaken: list[str]) -> None:
        """Become a form opened just now, with this person's changes typed into it."""
        typed = self._typed()
        self.differences = [
            Difference(str(self[name].label), self._words(name, self.initial[name]), self._words(name, value))
            for name, value in self.cleaned_data.items()
            if name in (*typed, *overtaken) and not self.blind and not isinstance(self.fields[name], SecretField)
        ]
        self.initial.update({name: self[name].data for name in typed})
        self.is_bound = False
        self._bound_fields_cache: dict[str, forms.BoundField] = {}
        self._opened, self.version = self._present, getattr(self.obj, "version", None)

    def _words(self, name: str, value: Any) -> str:
        if isinstance(value, bool):
            return "Yes" if value else "No"
        if isinstance(value, list):
            return ", ".join(sorted(map(str, value)))
        shown = value if isinstance(value, Model) else self.fields[name].prepare_value(value)
        return "" if shown is None else str(shown)
