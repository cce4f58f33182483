"""Runs as JSON holds them. Plain code, since a serializer's cost for each row would be most of a submission's."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from agents.models import Agent
from core import sql
from core.actor import Actor
from core.snapshot import read_snapshot
from jobs.effective.run_variables import read_from_jobs
from jobs.forecast.starts import expected_starts
from jobs.models import DateSource, Origin, Run, Status
from jobs.monitoring.at_risk import marks_of_runs
from jobs.monitoring.files import files_of
from jobs.monitoring.matched_lines import reasons_with_lines
from jobs.monitoring.preview import Preview
from jobs.monitoring.waiting import explain
from jobs.output.chunks import waiting_for_turn
from jobs.runs.access import readable_runs, visible_runs
from jobs.runs.approvals import runs_to_decide
from queueconsole.api.at_risk import RiskShape, risk_record
from queueconsole.definitions.fields import Choice, Date, Duration, Flag, Number, Text, Time, Whole, iso
from queueconsole.definitions.records import Record
from queueconsole.definitions.structures import Many, Pairs, Shape

CODES = (
    "queue_stopped",
    "queue_full",
    "file",
    "fair_share",
    "keep_clear",
    "held",
    "not_due",
    "resource",
    "no_agent",
    "job_type",
    "agents_busy",
    "overlap",
    "after",
    "approval",
)
MAX_LISTED_VARIABLES = 8_000_000  # characters in one answer
SPECS_AT_ONCE = 200
_iso = lru_cache(maxsize=64)(iso)  # runs that were submitted together share their times


class ReasonShape(Shape):
    code = Choice(CODES, required=True)
    message = Text(required=True)


class RunShape(Shape):
    id = Whole(required=True)
    job = Text(required=True)
    job_version = Whole(required=True, allow_null=True, help_text="The version that it froze. Null if not recorded.")
    type = Text(required=True)
    queue = Text(required=True, help_text="The one that it really used.")
    agent = Text(required=True, allow_null=True, help_text="Where it went; null until it starts.")
    engine = Whole(required=True, allow_null=True)
    user = Text(required=True)
    status = Choice(Status.values, required=True)
    priority = Whole(required=True)
    added_at = Time(required=True)
    due_at = Time(required=True)
    start_at = Time(required=True, allow_null=True, help_text="Null once that time has come.")
    started_at = Time(required=True, allow_null=True)
    finished_at = Time(required=True, allow_null=True)
    wait_deadline = Time(required=True, allow_null=True)
    job_timeout = Duration(required=True, allow_null=True)
    exit_code = Whole(required=True, allow_null=True)
    cpu_seconds = Number(required=True, allow_null=True, help_text="Of all its processes. Null if unknown.")
    peak_memory_bytes = Whole(required=True, allow_null=True, help_text="Of its largest process. Null if unknown.")
    reason = Text()
    variables = Pairs(Text(), required=True, allow_null=True, help_text="Null if you may not read its output.")
    variables_omitted = Flag(required=True, help_text="This list had no room for them. Ask for the run by itself.")
    file = Text(required=True, allow_null=True, help_text="Its QC_FILE, once known, if you may read its output.")
    held = Flag(required=True)
    job_held = Flag(required=True, help_text="It waits until its job, or a folder above that, is released.")
    awaiting_approval = Flag(required=True)
    stopping = Flag(required=True)
    out_of_contact = Flag(required=True)
    awaiting_turn = Flag(required=True, help_text="Processing, but it waits for a run that keeps the same files.")
    origin = Choice(Origin.values, required=True)
    upstream = Whole(required=True, allow_null=True, help_text="The run that it follows, reruns or retries.")
    attempt = Whole(required=True)
    acknowledged = Flag(required=True)
    treated_at = Time(required=True, allow_null=True, help_text="When it was treated as completed.")
    business_date = Date(required=True)
    trial = Flag(required=True, help_text="By hand, before its date's first scheduled time. No other batch uses it.")
    batch = Whole(required=True, allow_null=True)
    inputs = Many(Whole(), required=True, help_text="The runs that let it start, of those that you may see.")
    replaced = Flag(required=True, help_text="A retry or rerun, of it or of a step before it, has taken its place.")
    passed_over = Flag(required=True, help_text="It never started, and counts as completed.")
    at_risk = RiskShape(required=True, allow_null=True, help_text="A deadline that it may miss, or cause to be missed.")
    waiting = Many(ReasonShape(), help_text="Only while Added. Empty if it is about to start.")
    expected_start = Time(allow_null=True, help_text="Only while Added. Null if unknown.")


def run_records(actor: Actor, runs: Sequence[Run]) -> list[Record]:
    processing = [run for run in runs if run.status == Status.PROCESSING]
    agents = Agent.objects.in_bulk({run.agent_id for run in processing}) if processing else {}
    for run in processing:
        run.agent = agents[run.agent_id]
    shown = [_record(run) for run in runs]
    _add_variables(actor, runs, shown)
    _add_inputs(actor, runs, shown)
    risks, fuller = marks_of_runs(actor, runs), reasons_with_lines(actor, runs)
    in_line = waiting_for_turn([run.pk for run in processing])
    for run, record in zip(runs, shown, strict=True):
        record["awaiting_turn"] = run.pk in in_line
        record["at_risk"] = risk_record(risks.get(run.pk))
        record["reason"] = fuller.get(run.pk, run.reason)
    if added := [run for run in runs if run.status == Status.ADDED]:
        preview = Preview()
        with read_snapshot():
            reasons, starts = explain(actor, added, preview), expected_starts(added, preview)
        for run, record in zip(runs, shown, strict=True):
            if run.pk in reasons:
                record["waiting"] = [{"code": reason.code, "message": reason.message} for reason in reasons[run.pk]]
                record["expected_start"] = _iso(starts.get(run.pk))
    return shown


def _add_variables(actor: Actor, runs: Sequence[Run], records: list[Record]) -> None:
    closed = _unreadable(actor, runs)  # a job writes its results into its variables
    if asking := [run.pk for run in runs if run.awaiting_approval and run.pk in closed]:  # an approver must see them
        closed -= set(runs_to_decide(actor).filter(pk__in=asking).values_list("pk", flat=True))
    may_have_file = (run for run in runs if run.started_at or run.origin == Origin.FILE or run.awaiting_approval)
    files = files_of(run for run in may_have_file if run.pk not in closed)
    for run, record in zip(runs, records, strict=True):
        record["file"] = files.get(run.pk)
    room = MAX_LISTED_VARIABLES
    for chunk in sql.chunked(zip(runs, records, strict=True), SPECS_AT_ONCE):
        from_jobs = read_from_jobs(run.spec_id for run, _ in chunk) if room > 0 else {}
        for run, record in chunk:
            if run.pk in closed:
                continue
            if room <= 0:
                record["variables_omitted"] = True
                continue
            variables = record["variables"] = from_jobs[run.spec_id].of_run(run.start_variables, run.variables)
            room -= sum(len(name) + len(value) for name, value in variables.items())


def _add_inputs(actor: Actor, runs: Sequence[Run], records: list[Record]) -> None:
    seen = visible_ids(actor, (pk for run in runs for pk in run.inputs or ()))
    for run, record in zip(runs, records, strict=True):
        record["inputs"] = [pk for pk in run.inputs or () if pk in seen]


def visible_ids(actor: Actor, run_ids: Iterable[int | None]) -> set[int]:
    """Those of these runs that are still stored, and that the actor may see."""
    chunks = sql.chunked({pk for pk in run_ids if pk})
    return {pk for chunk in chunks for pk in visible_runs(actor).filter(pk__in=chunk).values_list("pk", flat=True)}


def _unreadable(actor: Actor, runs: Sequence[Run]) -> set[int]:
    if actor.is_superuser:
        return set()
    others = {run.pk for run in runs if not (actor.user and run.user_id == actor.user.pk)}
    return others and others - set(readable_runs(actor).filter(pk__in=others).values_list("pk", flat=True))


def _record(run: Run) -> Record:
    return {
        "id": run.pk,
        "job": run.job_path,
        "type": run.type,
        "queue": run.queue_name,
        "agent": run.agent_name or None,
        "engine": run.engine,
        "user": run.user_name,
        "status": run.status,
        "priority": run.priority,
        "added_at": _iso(run.added_at),
        "due_at": _iso(run.due_at),
        "start_at": _iso(run.not_before),
        "started_at": _iso(run.started_at),
        "finished_at": _iso(run.finished_at),
        "wait_deadline": _iso(run.wait_deadline),
        "job_timeout": run.job_timeout,
        "exit_code": run.exit_code,
        "cpu_seconds": run.cpu_seconds,
        "peak_memory_bytes": run.peak_memory_bytes,
        "reason": run.reason,
        "variables": None,
        "variables_omitted": False,
        "job_version": run.job_version,
        "file": None,
        "held": run.held,
        "job_held": run.job_held and not run.finished,
        "awaiting_approval": run.awaiting_approval and not run.finished,
        "stopping": run.stopping,
        "out_of_contact": run.out_of_contact,
        "origin": run.origin,
        "upstream": run.upstream_id,
        "attempt": run.attempt,
        "acknowledged": run.acknowledged,
        "treated_at": _iso(run.treated_at),
        "business_date": run.business_date.isoformat(),
        "trial": run.date_source == DateSource.TRIAL,
        "batch": run.batch_id,
        "replaced": run.replaced,
        "passed_over": run.passed_over,
    }
