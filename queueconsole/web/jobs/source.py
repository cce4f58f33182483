"""The Source tab: what a job executes. Being a reference is offered as one more type."""

from collections.abc import Mapping
from typing import Any

from django import forms

from core.models import Credential
from jobs.catalog.execution import FROM_TARGET, METHODS, REQUEST
from jobs.models import Job, JobType
from queueconsole.web.frame.fields import TextField, description_field
from queueconsole.web.frame.pickers import Picker
from queueconsole.web.jobs.forms import NodeForm, path_field
from queueconsole.web.jobs.pairs import PairsField
from queueconsole.web.jobs.settings import PlaceForm

REFERENCE = "reference"
SCRIPT = ("type", "source", "env", "execute_as")
USED = {JobType.URL.value: ("type", *REQUEST, "execute_as"), REFERENCE: ("reference",)}


class SourceForm(NodeForm):
    type = forms.ChoiceField(
        label="Type",
        choices=[*JobType.choices, (REFERENCE, "Reference to another job")],
        widget=forms.Select({"data-switch": True}),
    )
    source = TextField(
        14,
        {"data-editor": "shell", "data-editor-follows": "id_type", "class": "font-monospace", "spellcheck": "false"},
        label="Source",
        strip=False,
        help_text="Shell source stops at the first failing line, unless it begins with #!. "
        "Enter goes into the editor, and Esc leaves it.",
    )
    method = forms.ChoiceField(label="Method", required=False, choices=[(each, each) for each in METHODS])
    url = forms.CharField(
        label="URL", required=False, help_text="${name} stands for a variable, and ${SECRET_NAME} for the secret."
    )
    headers = PairsField("Header", label="Headers")
    body = TextField(5, {"class": "font-monospace", "spellcheck": "false"}, label="Body", strip=False)
    env = PairsField("Entry", label="Environment", help_text="Keep secrets in a credential, not here.")
    execute_as = Picker(
        Credential,
        label="Execute As",
        empty="No credential",
        help_text="An OS account, a secret or a console user.",
    )
    reference = Picker(
        Job, label="Target", help_text="Its source, environment, credential and needs run under this job's name."
    )

    def read(self, obj: Any, name: str) -> Any:
        return REFERENCE if name == "type" and obj.reference_id else super().read(obj, name)

    def clean(self) -> None:
        if self.cleaned_data.get("type") == REFERENCE and not self.data.get("reference"):
            self.add_error("reference", "Choose the job that this one runs.")

    def changes(self) -> dict[str, Any]:
        """What was typed for another type is left out, and what the job can no longer have is emptied."""
        changes = super().changes()
        if not (chosen := self.cleaned_data["type"]):  # without Inquire, the type may be left as it is
            return changes
        unused = SourceForm.base_fields.keys() - USED.get(chosen, SCRIPT)
        changes = {name: value for name, value in changes.items() if name not in unused}
        if not self.obj or "type" not in self._typed():
            return changes
        if chosen == REFERENCE:
            return changes | dict.fromkeys((*FROM_TARGET, "resources"))
        return changes | dict.fromkeys(("reference",) if chosen == JobType.URL else ("reference", *REQUEST))

    def ask(self, changes: Mapping[str, Any]) -> str:
        if self.obj and changes.get("reference") and (self.blind or not self.obj.reference_id) and "type" in changes:
            return "This discards the job's own source or request, environment, credential, directory and needs."
        if self.obj and (self.blind or self.obj.url) and changes.get("url", "") is None:
            return "This discards any URL, headers and body that the job has."
        return ""


class AddJobForm(SourceForm, PlaceForm):
    path = path_field()
    description = description_field()
