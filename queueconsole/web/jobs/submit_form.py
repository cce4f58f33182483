"""The Submit dialog's form: one run of each job, or one job's backfill."""

from datetime import date

from django import forms
from django.http import HttpRequest

from core.actor import Actor
from core.errors import Invalid, Refusal
from core.models import Right
from core.rights import holds
from jobs.effective.inheritance import Effective, resolve
from jobs.models import Job
from jobs.parameters import clean_value
from jobs.runs.backfilling import MAX_PARALLEL
from jobs.runs.parameter_checks import description_for
from jobs.submission import Submission
from queueconsole.web.date_use import jobs_need_dates
from queueconsole.web.frame.fields import DayField, DurationField, MomentField, date_in_address
from queueconsole.web.frame.forms import PageForm, field_of
from queueconsole.web.frame.pickers import Picker
from queueconsole.web.jobs.inherited import Inheritance
from queueconsole.web.jobs.pairs import PairsField, as_sent
from queueconsole.web.jobs.parameter_inputs import field_name, parameter_fields
from queues.models import Queue

OWN = "The job's own"
RUN_OPTIONS = ("priority", "wait_timeout", "job_timeout", "start_at", "held")
DATE_FIELDS = ("business_date", "to", "parallel")
OPERATORS_FIELDS = ("queue", *RUN_OPTIONS, *DATE_FIELDS)
DECIDING = (*DATE_FIELDS, "start_at", "variables")  # the fields on which the outcome depends


def _defaults(actor: Actor, job: Effective) -> dict[str, str]:
    if not holds(actor, Right.INQUIRE, job.job):
        return {}
    inheritance = Inheritance(actor, job.job)
    pairs = inheritance.pairs("variables", with_own=True)
    return {name: value for name, value, origin in pairs if inheritance.readable(origin)}


class SubmitForm(PageForm):
    queue = Picker(Queue, label="Queue", empty=OWN)
    priority = forms.IntegerField(label="Priority", required=False, widget=forms.NumberInput({"placeholder": OWN}))
    variables = PairsField(
        "Variable",
        label="Variables",
        help_text="Every run has the job's defaults: you can change or empty their values, and add others.",
    )
    wait_timeout = DurationField(label="Wait Timeout", widget=forms.TextInput({"placeholder": OWN}))
    job_timeout = DurationField(label="Job Timeout", widget=forms.TextInput({"placeholder": OWN}))
    start_at = MomentField(label="Start At", help_text="Empty: as soon as it can.")
    held = forms.BooleanField(label="Hold the run until someone releases it", required=False)
    business_date = DayField(label="Business Date", help_text="The day that it works on.")
    to = DayField(label="Last Date", help_text="For a range of dates.")
    parallel = forms.IntegerField(
        label="Dates at Once",
        required=False,
        min_value=1,
        max_value=MAX_PARALLEL,
        widget=forms.NumberInput({"placeholder": "1"}),
    )

    def __init__(self, request: HttpRequest, jobs: list[Job]) -> None:
        super().__init__(request)
        self.jobs = jobs
        self.job = resolve([jobs[0].pk], brief=True).get(jobs[0].pk) if len(jobs) == 1 else None
        self.description = description_for(self.actor, self.job) if self.job else ""
        self.defaults = _defaults(self.actor, self.job) if self.job else {}
        self.initial["variables"] = self.defaults
        field_of(self, "variables", PairsField).fixed_names = self.defaults
        if self.job and not self.defaults:
            self.fields["variables"].help_text = "They reach the process as QC_VAR_NAME."
        self.initial["business_date"] = date_in_address(request)
        if len(jobs) > 1:  # a backfill is of one job
            del self.fields["to"], self.fields["parallel"]
        self._inputs = parameter_fields(self.job) if self.job else {}
        if self.job and self.job.parameters:
            del self.fields["variables"]
            self.fields.update(self._inputs)

    @property
    def parameters(self) -> list[forms.BoundField]:
        return [self[name] for name in self._inputs]

    @property
    def asked(self) -> str:
        """Sent back with the form, so that a value typed for a parameter that has since gone is not dropped unseen."""
        return " ".join(sorted(self._inputs))

    @property
    def is_plain(self) -> bool:
        """Whether the operator's fields are folded away: for a job with a form of its own, or with Submit alone."""
        return bool(self.job and (self.job.parameters or not holds(self.actor, Right.INQUIRE, self.job.job)))

    @property
    def has_options(self) -> bool:
        return self.in_use(OPERATORS_FIELDS)

    @property
    def shows_dates(self) -> bool:
        """Otherwise their fields are folded away. A refusal may be about the date, so it shows them too."""
        return self.in_use(DATE_FIELDS) or bool(self.refusal) or jobs_need_dates(job.pk for job in self.jobs)

    @property
    def folds_dates(self) -> bool:
        """Whether they get a fold of their own. A plain form has them in its one fold."""
        return not (self.is_plain or self.shows_dates)

    def refuse(self, refusal: Refusal) -> None:
        kind, _, variable = refusal.field.partition(".")
        if kind == "variables" and field_name(variable) in self._inputs:
            refusal.field = field_name(variable)
        super().refuse(refusal)

    def _clean_parameters(self) -> dict[str, str]:
        """With none changed, it may be the rerun of a step, which has its values. The use case then decides."""
        texts = {name: self.cleaned_data[name] for name in self._inputs}
        given = {
            field.parameter["name"]: texts[name]
            for name, field in self._inputs.items()
            if field.is_changed(texts[name])
        }
        if not given:
            return {}
        for name, field in self._inputs.items():
            try:
                clean_value(field.parameter, texts[name])
            except Invalid as refusal:
                self.add_error(name, refusal.message)
        return given

    @property
    def typed(self) -> dict[str, object]:
        """The fields that are filled in, and in order."""
        if not self.is_bound:
            return {}
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value is not False and value is not None}

    @property
    def is_range(self) -> bool:
        return "to" in self.typed

    @property
    def business_date_given(self) -> date | None:
        """As typed; or, when the form is first shown, as its address gives it."""
        day = self.typed.get("business_date") if self.is_bound else self.initial["business_date"]
        return day if isinstance(day, date) else None

    def clean_variables(self) -> dict[str, str]:
        """A default that was left alone is not the submission's, so a rerun takes the default of its own day."""
        return {
            name: value
            for name, value in self.cleaned_data["variables"].items()
            if name not in self.defaults or as_sent(self.defaults[name]) != value
        }

    def clean(self) -> None:
        """Nothing that was typed is dropped."""
        if self.data.get("asked", self.asked) != self.asked:
            self.add_error(None, "The job's parameters changed while this was open. Check them, and submit again.")
        if "variables" not in self.fields:
            self.cleaned_data["variables"] = self._clean_parameters()
        typed = self.typed
        if "to" in typed:
            if "business_date" not in typed and not self.has_error("business_date"):
                self.add_error("business_date", "Give the first date of the range.")
            for name in typed.keys() & {"queue", *RUN_OPTIONS}:
                self.add_error(name, "A range of dates takes only variables. Clear this, or submit one date.")
        elif "parallel" in typed and not self.has_error("to"):
            self.add_error("parallel", "This is for a range of dates. Give the last date, or clear this.")

    def submissions(self) -> list[Submission]:
        """As the form stands: sent, or as it is first shown."""
        data = self.cleaned_data if self.typed else {}
        options = {name: data[name] for name in (*RUN_OPTIONS, "variables") if name in data}
        options["business_date"] = self.business_date_given
        queue = data.get("queue")
        return [Submission(job.pk, queue.pk if queue else None, **options) for job in self.jobs]
