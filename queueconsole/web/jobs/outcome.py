"""The fields that judge a run, on the Settings tab of a job or folder."""

from django import forms

from jobs.catalog.results import parse_exit_code
from jobs.effective.lineage import states
from jobs.models.job_types import OUTCOME_SETTINGS
from queueconsole.web.frame.fields import AS_CODE, DurationField, ListTextField, TextField, as_field_error
from queueconsole.web.jobs.forms import NodeForm
from queueconsole.web.jobs.inherited import Inheritance

NONE = "(none)"
LONGEST_DECIMAL = 0xFFFF  # larger codes are Windows', which are known in hex
OTHERWISE = {
    **{setting.name: setting.help_text for setting in OUTCOME_SETTINGS},
    "slow_after": "twice the job's usual time",
    "silent_after": "silence raises nothing",
}
LABELS = {setting.name: setting.label for setting in OUTCOME_SETTINGS}


def show_codes(codes: list[int]) -> str:
    return ", ".join(f"0x{code:08X}" if code > LONGEST_DECIMAL else str(code) for code in codes)


class CodesField(forms.Field):
    def prepare_value(self, value: object) -> object:
        return show_codes(value) if isinstance(value, list) else value

    def to_python(self, value: object) -> list[int] | None:
        with as_field_error():
            return [parse_exit_code(word) for word in ListTextField.split(str(self.prepare_value(value) or ""))] or None


class LinesField(TextField):
    """A list of texts, one a line, with their spaces. Empty is None."""

    def __init__(self, label: str, help_text: str = "", *, empty_list: str = "") -> None:
        """`empty_list` is what is typed for a list with nothing in it."""
        super().__init__(2, AS_CODE, label=label, help_text=help_text, strip=False)
        self.empty_list = empty_list

    def prepare_value(self, value: object) -> object:
        return ("\n".join(value) or self.empty_list) if isinstance(value, list) else value

    def clean(self, value: object) -> list[str] | None:
        text = super().clean(self.prepare_value(value))
        if self.empty_list and text.strip() == self.empty_list:
            return []
        return [line for line in text.split("\n") if line.strip()] or None


class OutcomeForm(NodeForm):
    success_codes = CodesField(
        label=LABELS["success_codes"], required=False, widget=forms.TextInput({"placeholder": "Such as 0, 4"})
    )
    fail_on_output = LinesField(LABELS["fail_on_output"], empty_list=NONE)
    slow_after = DurationField(label="Slow After", widget=forms.TextInput({"placeholder": "Such as 45m"}))
    silent_after = DurationField(label="Silent After", widget=forms.TextInput({"placeholder": "Such as 10m"}))

    def explain_outcome(self, inheritance: Inheritance) -> None:
        for name, otherwise in OTHERWISE.items():
            found = inheritance.find(name)
            if found and found[0] in ([], 0):
                found = None
            if found and isinstance(texts := found[0], list):
                found = show_codes(texts) if name == "success_codes" else ", ".join(texts), found[1]
            self.fields[name].help_text = inheritance.hint_for(found, otherwise)

    @property
    def shows_outcome(self) -> bool:
        """Whether the section is unfolded."""
        names = [name for name in OTHERWISE if name in self.fields]
        is_set = self.obj and not self.blind and any(states(self.obj, name) for name in names)
        return bool(is_set) or self.in_use(names)
