"""How the steps of a batch, and what they need from outside it, are drawn."""

from django import template
from django.utils.html import format_html

from jobs.models import Run, Status, Verdict
from jobs.monitoring.awaited import SeenCondition
from jobs.monitoring.steps import StepStatus
from queueconsole.web.templatetags.frame import state
from queueconsole.web.templatetags.monitor import LOOKS, Look, run_status

register = template.Library()

AWAITED, MET, LIFTED = "Awaited", "Met", "Lifted"  # a condition's statuses
# What needs a person comes first.
STEP_LOOKS: dict[str, Look] = {
    **{status: look for status, look in LOOKS.items() if look.tone in ("bad", "warn")},
    Status.DELETED.value: LOOKS[Status.DELETED]._replace(tone="warn"),
    StepStatus.SKIPPED.value: Look("warn", "calendar-off"),
    StepStatus.STOPPED.value: Look("warn", "player-stop"),
    Status.PROCESSING.value: LOOKS[Status.PROCESSING],
    Status.ADDED.value: LOOKS[Status.ADDED],
    AWAITED: Look("warn", "hourglass"),
    StepStatus.TO_COME.value: Look("idle", "circle-dashed"),
    Status.COMPLETED.value: LOOKS[Status.COMPLETED],
    StepStatus.PASSED_OVER.value: Look("ok", "arrow-move-right"),
    MET: Look("ok", "check"),
    LIFTED: Look("idle", "arrow-move-right"),
    StepStatus.NOT_NEEDED.value: Look("idle", "minus"),
}


@register.filter
def step_pill(status: str) -> str:
    return state(*STEP_LOOKS[status], status)


@register.filter
def need_status(need: SeenCondition) -> str:
    if need.condition.lifted:
        return LIFTED
    return MET if need.condition.met else AWAITED


@register.filter
def verdict_pill(verdict: Verdict) -> str:
    return state("ok", "check", "Met") if verdict.met else state("bad", "clock-exclamation", "Missed")


@register.simple_tag
def run_outcome(run: Run, explained: bool = True) -> str:
    """Its status as one element. A step that was passed over looks as it does in the graph."""
    if run.passed_over:
        return step_pill(StepStatus.PASSED_OVER)
    return format_html("<span>{}</span>", run_status(run, explained))
