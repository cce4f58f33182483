"""A run's page."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from core import sql
from core.actor import Actor
from core.models import AuditEntry, Right, Secured
from core.rights import holds
from jobs.effective.frozen import Frozen
from jobs.effective.run_variables import variables_of
from jobs.models import Job, JobVersion, Origin, Run, Status
from jobs.models.job_types import INHERITED_SETTINGS, JOB_TYPES, OUTCOME_SETTINGS
from jobs.models.runs import FAILURES
from jobs.monitoring.awaited import show_conditions
from jobs.monitoring.files import files_of
from jobs.monitoring.outside import verdicts_of_run
from jobs.output import kept_files
from jobs.queries.durations import usual_seconds
from jobs.runs.access import find_run, frozen_source, readable_runs, visible_runs
from jobs.runs.approvals import check_decidable, has_no_file_yet
from jobs.runs.batch_actions import check_liftable
from jobs.runs.repeats import in_place_of
from jobs.runs.rerunning import check_treatable
from queueconsole.web.batches.panel import TREAT
from queueconsole.web.date_use import runs_or_their_jobs_need_dates
from queueconsole.web.frame.dialogs import would_succeed
from queueconsole.web.monitor.approvals import APPROVE, REJECT
from queueconsole.web.monitor.listing import ACTIONS, describe
from runner.protocol import JobSettings

MAX_LISTED = 50
MAX_CONDITIONS = 20
ORIGINS = {
    Origin.SCHEDULE.value: "Added by its schedule",
    Origin.TRIGGER.value: "Added by a trigger",
    Origin.AFTER.value: "Added after the jobs that it follows",
    Origin.FILE.value: "Added for its file",
    Origin.RETRY.value: "Added as a retry",
}
# These texts name no queue, agent or group, since the viewer may have no right to see it.
ACTS = {
    "stop": "Asked to stop",
    "hold": "Held",
    "release": "Released",
    "set priority": "Priority set to {priority}",
    "move": "Moved to another queue",
    "set agent": "Agent changed",
    "abandon": "Abandoned",
    "acknowledge": "Acknowledged",
    "share": "Roles set",
    "rerun": "Rerun",
    "approve": "Approved: “{note}”",
    "withdraw approval": "Approval withdrawn ({why})",
    "reject": "Rejected: “{note}”",
    "go on without": "Went on without a condition: “{note}”",
    "treat as completed": "Treated as completed: “{note}”",
}


class Event(NamedTuple):
    at: datetime
    what: str
    who: str = ""


def run_page(request: HttpRequest, pk: int) -> HttpResponse:
    actor = Actor.for_request(request)
    run: Any = find_run(actor, pk)
    describe(actor, [run])
    if run.finished and run.job_id:
        run.usual = usual_seconds([run.job_id]).get(run.job_id)
    visible = visible_runs(actor).defer("inputs", "variables", "start_variables")
    treatable = run.status in FAILURES and would_succeed(check_treatable, actor, pk)
    readable = actor.is_superuser or readable_runs(actor).filter(pk=pk).exists()
    deciding = run.awaiting_approval and would_succeed(check_decidable, actor, pk)
    decisions = [REJECT] if has_no_file_yet(run) else [APPROVE, REJECT]
    actions = [action for action in (TREAT, *ACTIONS) if (treatable if action is TREAT else action.allows(run, ()))]
    context = {
        "title": f"{run.job_path} (run {run.pk})",
        "run": run,
        "crumbs": [("Queue Monitor", reverse("monitor")) if actor.has("monitor") else ("History", reverse("history"))],
        "actions": [
            (action, reverse(action.url, query={"ids": pk, "open": 1}))
            for action in ([*decisions, *actions] if deciding else actions)
        ],
        "job": _seen(actor, run.job),
        "shows_date": runs_or_their_jobs_need_dates([run]),
        "versions": _versions(actor, run),
        "queue": _seen(actor, run.queue),
        "timeline": run.estimate and run.queue and holds(actor, Right.INQUIRE, run.queue),
        "agent": _seen(actor, run.agent),
        "readable": readable,
        "given_file": readable and files_of([run]).get(run.pk),
        "kept": kept_files.listing(run) if readable else None,
        "variables": sorted(variables_of(run).items()) if readable or deciding else None,
        "frozen": (frozen := frozen_source(actor, run)),
        "settings": frozen and _settings(frozen),
        "environment": frozen and sorted(frozen.env.items()),
        "headers": frozen and frozen.request and list(frozen.request.headers.items()),
        "events": sorted(_events(run), key=lambda event: event.at),
        "upstream": visible.filter(pk=run.upstream_id).first() if run.upstream_id else None,
        "downstream": visible.filter(upstream=run).order_by("pk")[:MAX_LISTED],
        "batch_url": run.batch_id and reverse("batch", args=[run.batch_id], query={"step": run.job_id or ""}),
        "verdicts": verdicts_of_run(run),
        "successor": _successor(run, visible),
        **_inputs(run, visible),
        **_conditions(actor, run),
    }
    return render(request, "monitor/run.html", context)


def _versions(actor: Actor, run: Run) -> list[tuple[Job, int, bool]]:
    """The versions that it froze of its job and of that job's target, each with whether it is still kept."""
    frozen = [(run.job, run.job_version), (run.spec.defined_by if run.target_version else None, run.target_version)]
    return [
        (job, number, JobVersion.objects.filter(job_id=job.pk, number=number).exists())
        for job, number in frozen
        if job and number and holds(actor, Right.INQUIRE, job)
    ]


def _successor(run: Run, visible: QuerySet[Run]) -> Run | None:
    """The run that has taken this one's place."""
    place = in_place_of(run) if run.replaced else None
    return visible.filter(pk=place.pk).first() if place and place != run else None


def _inputs(run: Run, visible: QuerySet[Run]) -> dict[str, object]:
    """The runs that let it start."""
    seen = sorted(
        pk for ids in sql.chunked(run.inputs or ()) for pk in visible.filter(pk__in=ids).values_list("pk", flat=True)
    )
    inputs = visible.filter(pk__in=seen[:MAX_LISTED]).order_by("pk")
    return {
        "inputs": inputs,
        "more_inputs": len(seen[MAX_LISTED:]),
        "upstream_is_input": run.upstream_id in seen[:MAX_LISTED],
    }


def _conditions(actor: Actor, run: Run) -> dict[str, object]:
    """What a join has used shows among its inputs."""
    conditions = run.conditions.exclude(joined=True, met=True, lifted="").order_by("met", "pk")
    needs = show_conditions(actor, list(conditions[:MAX_CONDITIONS]), timezone.now()) if conditions.exists() else []
    waiting = [need for need in needs if not need.condition.met]
    return {
        "needs": needs,
        "lift_all": len(waiting) > 1 or any(not need.job for need in waiting),
        "more_needs": conditions.count() - len(needs) if needs else 0,
        "may_lift": bool(waiting) and would_succeed(check_liftable, actor, run.pk, None),
    }


def _seen(actor: Actor, obj: Secured | None) -> Model | None:
    return obj if obj and holds(actor, None, obj) else None


def _settings(frozen: Frozen) -> list[tuple[str, object]]:
    """The label and value of each that is set. The source, request and environment are shown apart."""
    values = frozen.executed()
    return [
        (setting.label, ", ".join(map(str, value)) if isinstance(value, list) else value)
        for setting in (*JOB_TYPES[frozen.type].settings, *INHERITED_SETTINGS, *OUTCOME_SETTINGS)
        if setting.name in JobSettings.__struct_fields__ and (value := values[setting.name])
    ]


def _events(run: Run) -> Iterator[Event]:
    if run.origin in ORIGINS:
        yield Event(run.added_at, ORIGINS[run.origin])
    else:
        yield Event(run.added_at, "Added as a rerun" if run.origin == Origin.RERUN else "Added", run.user_name)
    if run.started_at:
        yield Event(run.started_at, "Started")
    for entry in AuditEntry.objects.filter(kind="run", object_id=run.pk, action__in=ACTS).order_by("-pk")[:MAX_LISTED]:
        yield Event(entry.at, ACTS[entry.action].format_map(entry.after), entry.actor)
    if run.finished_at:
        yield Event(run.finished_at, "Passed over" if run.passed_over else Status(run.status).label)
