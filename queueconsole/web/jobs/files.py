"""The fields of `wait_for` and `on_file`, on a job's Triggers tab."""

from django import forms

from core.actor import Actor
from core.errors import Refusal
from jobs.catalog.files import FILE_KEYS
from jobs.models import Job
from jobs.monitoring.files import FileWording
from jobs.monitoring.waiting import Reason
from queueconsole.web.frame.fields import AS_CODE, DurationField
from queueconsole.web.jobs.forms import NodeForm

FIELDS = {f"{key}_{part}": (key, part) for key in FILE_KEYS for part in ("file", "stable")}


def _pattern_field(label: str, help_text: str) -> forms.CharField:
    widget = forms.TextInput({**AS_CODE, "autocomplete": "off"})
    return forms.CharField(label=label, required=False, help_text=help_text, widget=widget)


def _stable_field() -> DurationField:
    return DurationField(label="Unchanged For", help_text="Empty: 60s.")


class FilesForm(NodeForm):
    wait_for_file = _pattern_field("Wait For File", "Each run waits until there is a match.")
    wait_for_stable = _stable_field()
    on_file_file = _pattern_field("Submit On File", "One run for each match, those already there included.")
    on_file_stable = _stable_field()

    @property
    def shows_files(self) -> bool:
        return self.in_use(FIELDS)

    def refuse(self, refusal: Refusal) -> None:
        key, _, part = refusal.field.partition(".")
        if key in FILE_KEYS:
            refusal.field = f"{key}_{part or 'file'}"
        super().refuse(refusal)

    def read(self, obj: Job, name: str) -> object:
        if name not in FIELDS:
            return super().read(obj, name)
        key, part = FIELDS[name]
        return (getattr(obj, key) or {}).get(part)

    def changes(self) -> dict[str, object]:
        changes = super().changes()
        for key in FILE_KEYS:
            file_changed = f"{key}_file" in changes
            if rule := self.take_parts(changes, {f"{key}_file": "file", f"{key}_stable": "stable"}):
                cleared = not rule["file"] and (file_changed or rule["stable"] is None)
                changes[key] = None if cleared else rule  # a time alone is refused
        return changes


def files_context(actor: Actor, job: Job) -> dict[str, object]:
    if not job.on_file:
        return {}
    lines = FileWording(actor).of_job(job)
    return {
        "file_reasons": [Reason("file", words) for _, words in lines],
        "file_trouble": not lines or any(state == "unreadable" for state, _ in lines),
    }
