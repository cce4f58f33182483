"""What the forms of jobs and folders share."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.db import models

from core.errors import Refusal
from core.names import MAX_PATH, clean_name
from jobs.models import Folder, Job
from jobs.models.job_types import EXECUTED, Setting
from queueconsole.web.frame.edit_form import EditForm
from queueconsole.web.frame.fields import AS_CODE, TextField, as_field_error, description_field, name_field
from queueconsole.web.jobs.pairs import PairsField, as_sent
from queueconsole.web.jobs.tree import parent_path


class NodeForm(EditForm[Any]):
    refusal_fields: Mapping[str, str] = {}  # where a key of the definition has a field of another name

    def refuse(self, refusal: Refusal) -> None:
        refusal.field = self.refusal_fields.get(refusal.field, refusal.field)
        super().refuse(refusal)

    def stored(self, name: str) -> Mapping[Any, object]:
        """The whole of a mapping, of which the form may show only a part."""
        return getattr(self.obj, name, {})

    def changes(self) -> dict[str, Any]:
        """Rows that were not shown, or not touched, stay exactly as they are."""
        changes = super().changes()
        for name in [name for name in changes if self.obj and isinstance(self.fields[name], PairsField)]:
            stored, shown = self.stored(name), self.initial[name] or {}
            changes[name] = {key: value for key, value in stored.items() if key not in shown} | {
                key: stored[key] if key in stored and as_sent(stored[key]) == as_sent(value) else value
                for key, value in changes[name].items()
            }
        return changes

    def after_saving(self, name: str, changes: Mapping[str, object]) -> Any:
        """What a field will hold, whether or not the person touched it."""
        return changes[name] if name in changes else self.read(self.obj, name)

    def take_parts(self, changes: dict[str, object], parts: Mapping[str, str]) -> dict[str, object] | None:
        """For a key that has a field for each part: takes those out of `changes`, and returns the key's whole value.

        `parts` is by field. None if none of them was changed.
        """
        if changes.keys().isdisjoint(parts):
            return None
        value = {part: self.after_saving(name, changes) for name, part in parts.items()}
        for name in parts:
            changes.pop(name, None)
        return value


class SummaryForm(NodeForm):
    path = name_field()
    description = description_field()

    def adapt(self) -> None:
        if self.obj and self.obj.path == "/":
            del self.fields["path"]

    def read(self, obj: Job | Folder, name: str) -> object:
        return obj.name if name == "path" else super().read(obj, name)

    def clean_path(self) -> str:
        with as_field_error():
            return clean_name(self.cleaned_data["path"])

    def changes(self) -> dict[str, object]:
        changes = super().changes()
        if self.obj and "path" in changes:
            changes["path"] = f"{parent_path(self.obj.path)}/{changes['path']}"
        return changes


def path_field(label: str = "Path") -> forms.CharField:
    hint = "Its folders and its name, as in /Finance/Close. Folders are made as needed."
    return forms.CharField(label=label, max_length=MAX_PATH, help_text=hint)


def setting_field(setting: Setting, help_text: str = "") -> forms.Field:
    """The field for a setting that a job executes."""
    column, label = EXECUTED[setting.name], setting.label
    if setting.choices:
        choices = [(choice, choice) for choice in setting.choices]
        return forms.ChoiceField(label=label, help_text=help_text, required=False, choices=choices)
    if setting.rows:
        return TextField(setting.rows, AS_CODE, label=label, help_text=help_text, strip=False)
    if isinstance(column, models.JSONField):
        return PairsField(setting.row_label, label=label, help_text=help_text)
    if isinstance(column, models.BooleanField):
        return forms.BooleanField(label=label, help_text=help_text, required=False, initial=column.get_default())
    if isinstance(column, models.IntegerField):
        return forms.IntegerField(label=label, help_text=help_text, required=False)
    return forms.CharField(label=label, help_text=help_text, required=False)
