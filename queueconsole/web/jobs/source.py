"""The Source tab: what a job executes. Being a reference is offered as one more type."""

from collections.abc import Mapping

from django import forms
from django.utils.functional import cached_property

from core.models import Credential
from jobs.catalog.files import FILE_KEYS
from jobs.models import Job
from jobs.models.job_types import EXECUTED, JOB_TYPES, SCRIPT, TYPE_CHOICES, TYPE_SETTINGS
from queueconsole.web.frame.fields import description_field
from queueconsole.web.frame.pickers import ManyPicker, Picker
from queueconsole.web.jobs.forms import NodeForm, path_field, setting_field
from queueconsole.web.jobs.inherited import Inheritance
from queueconsole.web.jobs.outcome import LinesField
from queueconsole.web.jobs.settings import PlaceForm

REFERENCE = "reference"
PLACED_BY_TEMPLATE = ("source", "method", "url", "keep_files")


def _fields_of(chosen: str) -> set[str]:
    if chosen == REFERENCE:
        return {"reference"}
    return {
        "type",
        "execute_as",
        "inherit_execute_as",
        "secrets",
        *(setting.name for setting in JOB_TYPES[chosen].settings),
    }


class SourceForm(NodeForm):
    type = forms.ChoiceField(
        label="Type",
        choices=[*TYPE_CHOICES, (REFERENCE, "Reference to another job")],
        widget=forms.Select({"data-switch": True}),
    )
    execute_as = Picker(
        Credential,
        label="Execute As",
        empty="None of its own",
        help_text="An OS account, a secret or a console user.",
    )
    inherit_execute_as = forms.BooleanField(
        label="Inherit Execute As", required=False, help_text="Untick it to run without its folder's credential."
    )
    secrets = ManyPicker(
        Credential, label="Secrets", help_text="Further credentials. The job gets each one's secret, in its variable."
    )
    reference = Picker(
        Job, label="Target", help_text="Its source, environment, credential and needs run under this job's name."
    )

    def adapt(self) -> None:
        self.fields.update({name: setting_field(setting, setting.help_text) for name, setting in TYPE_SETTINGS.items()})
        keep_files = TYPE_SETTINGS["keep_files"]
        self.fields["keep_files"] = LinesField(keep_files.label, keep_files.help_text)
        self.fields["source"].widget.attrs |= {"data-editor": "shell", "data-editor-follows": "id_type"}
        found = None
        if self.obj and not self.blind and not self.obj.reference_id:
            inheritance, fields = Inheritance(self.actor, self.obj), self.fields
            fields["env"].help_text = inheritance.pairs_hint("env", fields["env"].help_text)
            if (found := inheritance.find("execute_as")) and self.obj.inherit_execute_as:
                fields["execute_as"].help_text = inheritance.hint_for(found, "")
        if not self.obj or self.blind or (self.obj.inherit_execute_as and not found):
            del self.fields["inherit_execute_as"]

    @cached_property
    def types_using(self) -> dict[str, str]:
        """For each field, the types for which the page shows it."""
        return {name: " ".join(chosen for chosen in JOB_TYPES if name in _fields_of(chosen)) for name in self.fields}

    @property
    def other_settings(self) -> list[tuple[forms.BoundField, str]]:
        names = [name for name in TYPE_SETTINGS if name in self.fields and name not in PLACED_BY_TEMPLATE]
        return [(self[name], self.types_using[name]) for name in names]

    @property
    def shows_extras(self) -> bool:
        """Whether Secrets and Keep Files are unfolded."""
        return self.in_use(["secrets", "keep_files"])

    def read(self, obj: Job, name: str) -> object:
        return REFERENCE if name == "type" and obj.reference_id else super().read(obj, name)

    def clean(self) -> None:
        if self.cleaned_data.get("type") == REFERENCE and not self.data.get("reference"):
            self.add_error("reference", "Choose the job that this one runs.")

    def changes(self) -> dict[str, object]:
        """What was typed for another type is left out, and what the job can no longer have is emptied."""
        changes = super().changes()
        if not (chosen := self.cleaned_data["type"]):  # without Inquire, the type may be left as it is
            return changes
        unused = {*SourceForm.base_fields, *TYPE_SETTINGS} - _fields_of(chosen)
        changes = {name: value for name, value in changes.items() if name not in unused}
        if not self.obj or "type" not in self._typed():
            return changes
        if chosen == REFERENCE:
            return changes | dict.fromkeys((*EXECUTED, *FILE_KEYS, "inherit_execute_as", "resources")) | {"secrets": []}
        # A script is kept, in case the type is changed back.
        return changes | dict.fromkeys(unused - {setting.name for setting in SCRIPT})

    def ask(self, changes: Mapping[str, object]) -> str:
        if self.obj and changes.get("reference") and (self.blind or not self.obj.reference_id) and "type" in changes:
            return "This discards the job's own source or request, secrets, needs and all else about how it runs."
        if self.obj and (self.blind or self.obj.url) and changes.get("url", "") is None:
            return "This discards any URL, headers and body that the job has."
        return ""


class AddJobForm(SourceForm, PlaceForm):
    path = path_field()
    description = description_field()
