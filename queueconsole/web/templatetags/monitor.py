"""How a run is drawn: its status, why it waits, when it should start, and how long it has taken."""

from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from django import template
from django.db.models import Model
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe

from jobs.forecast.forecast import Estimate
from jobs.models import BatchStatus, Run, Status
from jobs.models.runs import FAILURES
from jobs.monitoring.search import engine_label
from jobs.monitoring.waiting import Reason
from queueconsole.web.templatetags.frame import TIME_FORMAT, duration, icon, link, state, until, wrapping_path

register = template.Library()


class Look(NamedTuple):
    tone: str
    icon: str


LOOKS = {
    Status.ADDED.value: Look("idle", "hourglass"),
    Status.PROCESSING.value: Look("busy", "player-play"),
    Status.COMPLETED.value: Look("ok", "circle-check"),
    Status.FAILED.value: Look("bad", "circle-x"),
    Status.WAIT_TIMEOUT.value: Look("bad", "hourglass-off"),
    Status.JOB_TIMEOUT.value: Look("bad", "clock-x"),
    Status.CANCELLED.value: Look("warn", "ban"),
    Status.DELETED.value: Look("idle", "trash"),
}
BATCH_LOOKS = {
    BatchStatus.WAITING.value: LOOKS[Status.ADDED],
    BatchStatus.RUNNING.value: LOOKS[Status.PROCESSING],
    BatchStatus.COMPLETED.value: LOOKS[Status.COMPLETED],
    BatchStatus.FAILED.value: LOOKS[Status.FAILED],
}
PASSED_OVER = Look("idle", "arrow-move-right")
LATE = 1.5  # times the usual duration
WHY_UNKNOWN = "It waits for a person, an agent or another job, or for a run whose usual time is unknown or long past."


@cache
def _pill(look: Look, word: str) -> str:
    return state(*look, word)


def _status_pill(run: Run) -> str:
    """A failure that has been dealt with keeps its status, but not its colour."""
    look = LOOKS[run.status]
    if run.passed_over:
        return _pill(PASSED_OVER, "Passed Over")
    if run.withdrawn:
        return _pill(look._replace(icon="repeat"), "Withdrawn")
    if run.status in FAILURES and run.acknowledged and (run.replaced or run.treated_at):
        return _pill(look._replace(tone="idle"), run.status)
    return _pill(look, run.status)


def _status_note(run: Run) -> str:
    aside = '<span class="aside {}">{}</span>'
    if run.status == Status.PROCESSING:
        notes = ["out of contact"] if getattr(run, "lost", False) else []
        if run.stopped_by:
            notes.append("stopping")
        elif getattr(run, "waits_its_turn", False):
            notes.append("waits its turn")
        return format_html(aside, "warn", ", ".join(notes)) if notes else ""
    if run.replaced and not run.withdrawn:
        return format_html(aside, "idle", "replaced")
    return format_html(aside, "idle", "treated as completed") if run.status in FAILURES and run.treated_at else ""


@cache
def _pages_url(name: str) -> str:
    """Reversing for each link would be a fifth of a list's cost."""
    return reverse(name, args=[0]).removesuffix("0/")


@register.filter
def run_url(run_id: int) -> str:
    return f"{_pages_url('run')}{run_id:d}/"


@register.filter
def run_link(run: Run) -> str:
    path = wrapping_path(run.job_path)
    return format_html(
        '<a data-open href="{}">{}</a>&nbsp;<span class="run-id">{}</span>', run_url(run.pk), path, run.pk
    )


@register.filter
def listed_moment(when: datetime | None) -> str:
    """Today's date is marked, so that a narrow screen can leave it out. Another day's may get a line of its own."""
    if not when:
        return ""
    zone = timezone.get_current_timezone()
    local = when.astimezone(zone)
    css = "today" if local.date() == timezone.now().astimezone(zone).date() else "day"
    day, time = local.strftime(TIME_FORMAT).split()
    text = '<time datetime="{}"><span class="{}">{}</span> {}</time>'
    return format_html(text, local.isoformat("T", "seconds"), css, day, time)


@register.inclusion_tag("monitor/status_choices.html")
def status_choices(scope: Any, counts: dict[str, str] | None = None) -> dict[str, object]:
    looks = LOOKS | BATCH_LOOKS
    choices = [(status, looks[status], counts[status] if counts else "") for status in scope.offered]
    return {"choices": choices, "chosen": scope.chosen}


@register.simple_tag
def run_status(run: Run, explained: bool = True) -> str:
    """With `explained`, its reason shows on hover and on focus."""
    pill = _status_pill(run)
    if explained and run.reason and run.finished:
        tip = '<span id="status-{}" tabindex="0" data-reason="{}">{}<span class="visually-hidden">: {}</span></span>'
        pill = format_html(tip, run.pk, run.reason[:500], pill, run.reason[:500])
    return format_html("{}{}", pill, _status_note(run))


@register.filter
def listed_date(run: Run) -> str:
    """The business date, which leads to the run's batch if it has one."""
    day = run.business_date.isoformat()
    if not run.batch_id:
        return day
    text = '<a href="{0}{1}/" title="Batch {1}">{2}<span class="visually-hidden">, batch {1}</span></a>'
    return format_html(text, _pages_url("batch"), run.batch_id, day)


@register.simple_tag
def engine(run: Run) -> str:
    return engine_label(run.agent_name, run.engine)


def _part(part: str | Model, brief: bool) -> str:
    if isinstance(part, Run) and brief:
        return format_html('<a href="{}" title="{}">{}</a>', run_url(part.pk), part.job_path, part.pk)
    return link(part) if isinstance(part, Model) else escape(part)


@register.simple_tag(takes_context=True)
def why(context: template.Context, reasons: list[Reason], brief: bool = False) -> str:
    """Similar runs share their Reason objects, so each is rendered only once for a page."""
    page: dict[Any, Any] = context.render_context.dicts[0]
    drawn: dict[int, str] = page.setdefault("reasons", {})
    for reason in reasons:
        if id(reason) not in drawn:
            drawn[id(reason)] = format_html("<li>{}</li>", mark_safe("".join(_part(p, brief) for p in reason.parts)))
    return mark_safe("".join(drawn[id(reason)] for reason in reasons) or "<li>It is about to start.</li>")


@register.simple_tag
def expected(estimate: Estimate) -> str:
    if estimate.kind == "now":
        return "now"
    if not estimate.at:
        return format_html('<span title="{}">unknown</span>', WHY_UNKNOWN)
    words = {"at": "in about {}", "later": "later than {} from now", "timeout": "times out in {}"}[estimate.kind]
    local = timezone.localtime(estimate.at)
    text = "any moment" if estimate.kind == "at" and until(estimate.at) == "0s" else words.format(until(estimate.at))
    return format_html('<time datetime="{}" title="{}">{}</time>', local.isoformat(), local.strftime(TIME_FORMAT), text)


@register.simple_tag
def elapsed(run: Any) -> str:
    """Against the job's usual time, where that is known."""
    if run.usual is None:
        return duration(run.took)
    late = run.took > run.usual * LATE + 1
    bar = (
        '<span class="elapsed {}"><span class="gauge"><span style="width: {}%"></span></span>{}{}'
        '<span class="quiet" title="The usual time">of ~{}</span></span>'
    )
    share = min(100, round(100 * run.took / max(run.usual, 0.001)))
    sign = icon("clock-exclamation") if late else ""
    return format_html(bar, "warn" if late else "busy", share, sign, duration(run.took), duration(max(1, run.usual)))


_action_url = cache(reverse)


@register.simple_tag
def row_button(run: Run, label: str, url_name: str, on_engine: bool = False) -> str:
    button = '<button type="button" class="btn btn-row" id="{0}-{1}" data-dialog="{2}?ids={1}{3}">{4}</button>'
    return format_html(button, url_name, run.pk, _action_url(url_name), "&engine" if on_engine else "", label)
