"""The `parameters` of a job: checking their declarations."""

from collections.abc import Mapping, Sequence

from core.editing import Edit, check_text
from core.errors import Invalid
from core.names import fold
from jobs import parameters
from jobs.effective.inheritance import Effective
from jobs.effective.lineage import FROM_TARGET
from jobs.models import Job
from jobs.parameters import TYPES, Parameter
from jobs.variables import check_size, clean_variables, environment_name

MAX_PARAMETERS = 100
MAX_CHOICES = 1000
MAX_CHOICE_LENGTH = 200
MAX_DESCRIPTION = 1000
GivenParameter = Mapping[str, object]  # with some of the keys of `Parameter`


def clean_parameters(given: Sequence[GivenParameter] | None) -> list[Parameter]:
    check_text(given, "parameters")
    if len(given or ()) > MAX_PARAMETERS:
        raise Invalid(f"Declare at most {MAX_PARAMETERS} parameters.", "parameters")
    cleaned: dict[str, Parameter] = {}
    for index, values in enumerate(given or ()):
        try:
            parameter = _clean(values)
            if cleaned.setdefault(environment_name(parameter["name"]), parameter) is not parameter:
                raise Invalid(f"The parameter {parameter['name']} is declared twice.", "name")
        except Invalid as refusal:
            raise Invalid(refusal.message, f"parameters[{index}].{refusal.field}") from None
    check_size(parameters.defaults_of(list(cleaned.values())), "parameters")
    return list(cleaned.values())


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _clean(given: GivenParameter) -> Parameter:
    """Each step holds its values to the rules that the steps before it have added."""
    [name] = clean_variables({_text(given.get("name")): ""}, "name")
    kind, description = _text(given.get("type")) or "text", _text(given.get("description")).strip()
    if kind not in TYPES:
        raise Invalid(f"The type of {name} must be one of {', '.join(TYPES)}.", "type")
    if len(description) > MAX_DESCRIPTION:
        raise Invalid(f"The description of {name} has at most {MAX_DESCRIPTION:,} characters.", "description")
    if kind == "flag" and (key := next((key for key in ("choices", "min", "max") if given.get(key)), "")):
        raise Invalid(f"{name} is a flag, which has no {key}.", key)
    parameter = Parameter(
        name=name, type=kind, choices=[], default=None, required=True, min=None, max=None, description=description
    )
    parameter["min"] = _bound(parameter, given, "min")
    parameter["max"] = _bound(parameter, given, "max")
    parameter["choices"] = _choices(parameter, given.get("choices"))
    if (default := _text(given.get("default"))).strip():
        parameter["default"] = _valid(parameter, default, "default")
    parameter["required"] = bool(given.get("required"))
    return parameter


def _valid(parameter: Parameter, text: str, key: str) -> str:
    try:
        return parameters.clean_value(parameter, text)
    except Invalid as refusal:
        raise Invalid(f"{refusal.message} “{text[:40]}”, in its {key}, breaks that rule.", key) from None


def _bound(parameter: Parameter, given: GivenParameter, key: str) -> str | None:
    if not (text := _text(given.get(key)).strip()):
        return None
    if parameter["type"] != "text":
        return _valid(parameter, text, key)
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise Invalid(f"{parameter['name']} is text, so its {key} is a length: give a whole number.", key)
    if int(text) < int(parameter["min"] or 0):
        raise Invalid(f"The max of {parameter['name']} is below its min.", key)
    return str(int(text))


def _choices(parameter: Parameter, given: object) -> list[str]:
    texts = [_text(choice).strip() for choice in given] if isinstance(given, list | tuple) else []
    if len(texts) > MAX_CHOICES or not all(0 < len(text) <= MAX_CHOICE_LENGTH and text.isprintable() for text in texts):
        limits = f"at most {MAX_CHOICES:,} choices, each one line of 1 to {MAX_CHOICE_LENGTH} characters"
        raise Invalid(f"Give {parameter['name']} {limits}.", "choices")
    choices = [_valid(parameter, text, "choices") for text in texts]
    if len(set(map(fold, choices))) < len(choices):
        raise Invalid(f"{parameter['name']} has the same choice twice.", "choices")
    return choices


def check_own_values(edit: Edit[Job]) -> None:
    """The job's own `variables` and `set_variables` keep the rules too."""
    job = edit.obj
    if not edit.touches("parameters", "variables", "set_variables", "reference"):
        return
    if job.reference and job.parameters:
        raise Invalid(FROM_TARGET, "parameters")
    declared = parameters.by_variable((job.reference or job).parameters)
    for field in ("variables", "set_variables"):
        for name, text in getattr(job, field).items():
            if not (parameter := declared.get(environment_name(name))):
                continue
            try:
                value = parameters.clean_value(parameter, text)
            except Invalid as refusal:
                raise Invalid(f"{refusal.message} The job's own value breaks that rule.", f"{field}.{name}") from None
            if field == "variables" and not job.reference and parameter["default"] not in (None, value):
                raise Invalid(f"The parameter {name} has another default. Keep one of the two.", f"{field}.{name}")


def missing_value_warning(job: Effective) -> str:
    """Why the runs that its schedules or files submit would fail on its parameters, if they would."""
    if job.parameters and (job.job.on_file or job.job.schedules.exists()):
        try:
            parameters.check_values(job.parameters, job.variables | job.set_variables)
        except Invalid as refusal:
            cause, runs = ("file", "the runs of on_file") if job.job.on_file else ("schedule", "scheduled runs")
            return f"{refusal.message} A {cause} gives no values, so {runs} fail until it has a valid default."
    return ""
