"""The form that adds or edits an object, and what it does when two people edit at once."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, Generic

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Manager, Model
from django.http import HttpRequest

from core.editing import reread
from core.errors import Refusal, Stale
from core.models import Edited, Right
from queueconsole.definitions.large_edits import make_edit
from queueconsole.web.frame.differences import NOT_CHANGED, Difference, as_text, as_texts
from queueconsole.web.frame.fields import ListTextField, SecretField
from queueconsole.web.frame.forms import M, PageForm
from queueconsole.web.frame.merging import Entry, fingerprint, merge_entries, remember_entries
from queueconsole.web.frame.pickers import UNSEEN, ManyPicker, Picker, token

ALL_RIGHTS = frozenset(Right)
LAST_CHANGE = "last-change"  # remembered beside the fields, since an action leaves `version` alone


class EditForm(PageForm, Generic[M]):
    """Adds an object (`obj` is None) or edits one. Its fields are named as the use case's.

    It remembers what it showed when it was opened, and sends only what the person changed. So it never undoes
    what happened meanwhile, such as a Stop.
    """

    field_rights: ClassVar[Mapping[str, Right]] = {}  # fields that an action sets, and the right that it takes

    def __init__(
        self,
        request: HttpRequest,
        obj: M | None,
        rights: Collection[Right] = ALL_RIGHTS,
        initial: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(request, initial)
        self.obj = obj
        self.blind = Right.INQUIRE not in rights  # may edit without seeing: Change does not imply Inquire
        self.differences: list[Difference] = []
        self.question = ""
        self._unseen: dict[str, list[Model]] = {}
        self.adapt()
        for name, field in list(self.fields.items()):
            field.disabled |= self.field_rights.get(name, Right.CHANGE) not in rights
            if self.blind and (field.disabled or name in self.field_rights):
                del self.fields[name]
                continue
            if self.blind:
                field.required = False
                if isinstance(field, forms.ChoiceField) and not isinstance(field, forms.MultipleChoiceField):
                    field.choices = [("", ""), *field.choices]  # type: ignore[misc]
        self._present = self._show_stored()
        remembered = dict(pair.partition(":")[::2] for pair in self.data.get("opened", "").split())
        self._opened = {**self._present, **remembered} if obj else {}
        # A form that was opened before an upgrade lacks the newer fields, and must not empty them.
        absent = self.fields.keys() - remembered.keys() if remembered else set()
        self._absent = {name for name in absent if not any(key.startswith(name) for key in self.data)}
        posted = self.data.get("version", "")
        self.version = int(posted) if posted.isdecimal() and len(posted) < 10 else getattr(obj, "version", None)

    def adapt(self) -> None:
        """Drop or adjust fields for this object and actor."""

    def read(self, obj: M, name: str) -> object:
        """The object's value for a field."""
        value = getattr(obj, name, None)
        return list(value.all()) if isinstance(value, Manager) else value

    def ask(self, changes: Mapping[str, object]) -> str:
        """A question that must be confirmed before these changes are saved, if there is one."""
        return ""

    def _show_stored(self) -> dict[str, str]:
        """Make the object's values the initial ones. Returns their fingerprints."""
        if not self.obj:
            return {}
        self.initial.update({name: self._showable(name, self.obj) for name in self.fields})
        fingerprints = {name: self._initial_fingerprint(name) for name in self.fields}
        for name, field in self.fields.items():
            if isinstance(field, SecretField):  # of the encrypted text, which tells nothing about the secret
                fingerprints[f"{name}.secret"] = fingerprint(getattr(self.obj, f"encrypted_{name}", None))
            elif self._entries(name, self[name].data) is not None:
                fingerprints[f"{name}.entries"] = remember_entries(self._entries(name, self.initial[name]) or [])
        if isinstance(self.obj, Edited) and self.fields.keys() & self.field_rights.keys():
            fingerprints[LAST_CHANGE] = fingerprint(self.obj.changed_at)
        return fingerprints

    def _entries(self, name: str, value: object) -> list[Entry] | None:
        """None unless the value is that of a list or a table."""
        field = self.fields[name]
        shown = field.prepare_value(value)
        if isinstance(field, ListTextField):
            return list(field.split(str(shown or "")))
        if isinstance(shown, list):
            return [entry if isinstance(entry, tuple) else str(entry) for entry in shown]
        return None

    def _showable(self, name: str, obj: M) -> object:
        field = self.fields[name]
        if isinstance(field, SecretField):
            return None
        value = self.read(obj, name)
        if isinstance(field, ManyPicker) and isinstance(value, list):
            seen = [] if self.blind else field.seen([token(member) for member in value])
            self._unseen[name] = list(set(value) - set(seen))
            return seen
        if self.blind and name not in ("name", "path"):
            return None
        if isinstance(field, Picker) and isinstance(value, Model) and not field.seen([token(value)]):
            return UNSEEN
        return value

    def _initial_fingerprint(self, name: str) -> str:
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
        enabled = [name for name, field in self.fields.items() if not field.disabled and name not in self._absent]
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

    def save(self, use_case: Callable[..., M]) -> M | None:
        """Call `use_case(changes, version)` if the form was sent and is in order. None: draw the form (again)."""
        if self.redrawing:
            self.full_clean()
            self._start_over(self._stale() if self._conflicting() else None)
            return None
        if not self.is_valid():
            return None
        changes = self.changes()
        try:
            self.question = "" if "confirmed" in self.data else self.ask(changes)
            if self.question:
                return None
            if not self.obj:
                return use_case(changes, None)
            return make_edit(self.actor, self.obj, changes, partial(self._save_over, use_case, changes))
        except Stale as stale:
            self._start_over(stale)
        except Refusal as refusal:
            self.refuse(refusal)
        return None

    def _save_over(self, use_case: Callable[..., M], changes: Mapping[str, object]) -> M:
        assert self.obj
        self.obj = reread(self.obj)
        self._present = self._show_stored()
        self._refuse_conflicts()
        return use_case(changes, self.version)

    def _changed_in_store(self) -> list[str]:
        """The fields whose stored value has changed since the form was opened."""
        return [name for name in self.fields if self._opened.get(name) != self._present.get(name)]

    def _conflicting(self) -> list[str]:
        """The fields that this person and someone else have both changed, to different values."""
        both = set(self._changed_in_store()) & set(self._typed())
        return [name for name in both if fingerprint(self[name].data) != self._present[name]]

    def _stale(self) -> Stale:
        who = getattr(self.obj, "changed_by", "") or "Someone else"
        noun = self.obj._meta.verbose_name if self.obj else ""
        return Stale(f"{who} changed this {noun} while you were editing it.", {})

    def _refuse_conflicts(self) -> None:
        """Catch what the use case's check of `version` misses: actions, and objects that have no version.

        Any change counts against a field that an action sets: a new Stop of a stopped queue leaves the box as it was.
        """
        changed_since = self._opened.get(LAST_CHANGE) != self._present.get(LAST_CHANGE)
        if self._conflicting() or (changed_since and self.field_rights.keys() & self._typed()):
            raise self._stale()

    def changed_meanwhile(self) -> list[str]:
        """The labels of the fields that a save left alone, although the form showed an older value."""
        return [str(self[name].label) for name in self._changed_in_store() if name not in self._typed()]

    def _start_over(self, conflict: Stale | None) -> None:
        """Reset the form to the values stored now, keeping what this person typed."""
        typed = self._typed()
        kept = {name: self._on_top_of_stored(name) for name in typed}
        self.differences = [] if self.blind else list(self._differences(kept))
        self.initial.update(kept)
        self.is_bound, self.refusal, self.unsaved = False, conflict, bool(typed)
        self.errors.clear()
        self._bound_fields_cache: dict[str, forms.BoundField] = {}
        self._opened, self.version = self._present, getattr(self.obj, "version", None)

    def _on_top_of_stored(self, name: str) -> object:
        """What was typed. In a list or a table, only the entries that this person changed replace stored ones."""
        typed = self._entries(name, self[name].data)
        if typed is None:
            return self[name].data
        stored = self._entries(name, self.initial.get(name)) or []
        return merge_entries(self._opened.get(f"{name}.entries", ""), typed, stored)

    def _differences(self, kept: Mapping[str, object]) -> Iterator[Difference]:
        """A row for each field that either person changed. `kept` has this person's values."""
        changed_in_store = self._changed_in_store()
        for name, field in self.fields.items():
            label = str(self[name].label)
            if isinstance(field, SecretField):
                replaced = self._opened.get(f"{name}.secret") != self._present.get(f"{name}.secret")
                if replaced or name in kept:
                    saved = "(changed, and never shown)" if replaced else NOT_CHANGED
                    yield Difference(label, saved, "(what you typed)" if name in kept else NOT_CHANGED)
            elif name in kept:
                with suppress(ValidationError):  # the next Save reports it
                    yield Difference(label, *as_texts(field, self.initial[name], field.clean(kept[name])))
            elif name in changed_in_store:
                yield Difference(label, as_text(field, self.initial[name]), NOT_CHANGED)
