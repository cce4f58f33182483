"""Use cases that act on existing runs.

Each takes one run's id, and then refuses if it cannot act; or a queryset, and then acts on those that the actor may
and that are in the right status. It returns how many runs it acted on.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from django.contrib.auth.models import Group
from django.db.models import BigIntegerField, Case, DateTimeField, Expression, F, IntegerField, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from agents.models import Agent
from core import audit, secrets, sql
from core.actor import Actor
from core.editing import check_text, reread
from core.errors import Conflict, Forbidden, Invalid
from core.lock import writing
from core.models import ConsoleSettings, Right
from core.rights import require
from core.secret_forms import shows_any
from jobs import variables
from jobs.effective.credentials import credentials_of
from jobs.effective.frozen import LaneKey, lane_ids
from jobs.effective.run_variables import variables_of
from jobs.effective.senders import as_sender
from jobs.effective.timeouts import job_timeout_in, wait_timeout_in
from jobs.files import waits
from jobs.models import JOB_TYPES, Job, Lane, Run, Share, Status
from jobs.models.runs import FAILURES
from jobs.queries.hints import row_by_row
from jobs.runs import approval_requests, called_off, overlap, priorities, transitions
from jobs.runs.access import actionable_runs, find_actionable, find_run
from jobs.runs.follow_ups import end_waiting, follow_up
from jobs.runs.large_actions import Deed, act_on
from jobs.runs.large_actions import Which as Which
from jobs.runs.splitting import split_again
from jobs.runs.tokens import token_for
from queues.models import Queue

MAX_NOTE = 500
ENDING_IN_BATCH = 25  # how many times as long it takes to end a run that is in a batch


class _Chosen(NamedTuple):
    """As much of a run as an action needs. Model instances would keep the lock several times as long."""

    pk: int
    job_id: int | None
    exclusive: bool
    lane_id: int


def _select(actor: Actor, which: Which, act: str, *statuses: str) -> QuerySet[Run]:
    if isinstance(which, int):
        run = find_actionable(actor, which)
        if run.status not in statuses:
            raise Conflict(f"Run {run.pk} is {run.status}. Only a run that is {' or '.join(statuses)} can be {act}.")
        return Run.objects.filter(pk=which)
    actor.require("monitor_edit")
    if isinstance(which, list):  # by id: PostgreSQL's statistics may not know a new backlog
        return actionable_runs(actor).filter(row_by_row(Q(status__in=statuses)), pk__in=sql.among(which))
    return actionable_runs(actor).filter(pk__in=which.order_by().values("pk"), status__in=statuses)


def _audited(actor: Actor, action: str, runs: QuerySet[Run], after: Mapping[str, object]) -> Iterator[list[_Chosen]]:
    """The runs in chunks, each with its audit entry written. `after` maps the columns that change to their values."""
    before, new = [name for name in after if hasattr(Run, name)], audit.plain_mapping(after)
    # Sorted here, or the database might walk all of history in the order of its ids.
    rows = sorted(runs.order_by().values_list(*_Chosen._fields, "job_path", *before))
    for chunk in sql.chunked(rows):
        acts = [
            audit.Act(pk, Run.name_of(pk, path), dict(zip(before, old, strict=True)), new)
            for pk, _, _, _, path, *old in chunk
        ]
        audit.record_many(actor, action, Run, acts)
        yield [_Chosen._make(row[: len(_Chosen._fields)]) for row in chunk]


def _rows(chunk: list[_Chosen]) -> QuerySet[Run]:
    return Run.objects.filter(pk__in=sql.among(run.pk for run in chunk))


def _update(deed: Deed, which: Which, choose: Callable[[Which], QuerySet[Run]], **values: object) -> int:
    def update(runs: QuerySet[Run]) -> int:
        count = 0
        for chunk in _audited(deed.actor, deed.name, runs.exclude(**values), values):
            count += _rows(chunk).update(**values)
            overlap.refresh(run.job_id for run in chunk if run.exclusive and run.job_id)
        return count

    return act_on(deed, which, choose, update)


def stop_runs(actor: Actor, which: Which) -> int:
    """The run stays Processing, and keeps its slot, until its agent reports that the process tree is gone."""

    def choose(some: Which) -> QuerySet[Run]:
        return _select(actor, some, "stopped", Status.PROCESSING).filter(stopped_by="")

    return _update(Deed(actor, "stop"), which, choose, stopped_by=actor.name)


def delete_runs(actor: Actor, which: Which) -> int:
    def delete(runs: QuerySet[Run]) -> int:
        count = 0
        for chunk in _audited(actor, "delete", runs, {"status": Status.DELETED.value}):
            end_waiting([run.pk for run in chunk], Status.DELETED, f"Deleted by {actor.name}.", timezone.now())
            steps = _rows(chunk).exclude(batch=None).values_list("job", "business_date")
            called_off.submit_joins(steps, timezone.now())
            count += len(chunk)
        return count

    deed = Deed(actor, "delete")
    return act_on(deed, which, lambda some: _select(actor, some, "deleted", Status.ADDED), delete, ENDING_IN_BATCH)


def set_runs_held(actor: Actor, which: Which, held: bool) -> int:
    action, done = ("hold", "held") if held else ("release", "released")
    return _update(Deed(actor, action, held), which, lambda some: _select(actor, some, done, Status.ADDED), held=held)


def set_priority(actor: Actor, which: Which, priority: int) -> int:
    priorities.check_priority(priority)

    def choose(some: Which) -> QuerySet[Run]:
        runs = _select(actor, some, "reordered", Status.ADDED)
        priorities.check_raising(actor, runs, priority)
        return runs

    return _update(Deed(actor, "set priority", priority), which, choose, priority=priority)


def _change_lanes(chunk: list[_Chosen], change: Callable[[LaneKey], LaneKey], **values: object) -> int:
    """Put each run in the lane that differs from its own by `change`, and write `values` with it.

    An approval was for the place where the run was to go, so it is asked for again.
    """
    approval_requests.request_again(_rows(chunk), "it was moved")
    lanes = sql.load(Lane, (run.lane_id for run in chunk))
    new_keys = {pk: change(LaneKey.of(lane)) for pk, lane in lanes.items()}
    ids = lane_ids(new_keys.values())
    waits.mark_changed([run.pk for run in chunk])
    by_new_lane = defaultdict(list)
    for run in chunk:
        by_new_lane[ids[new_keys[run.lane_id]]].append(run)
    return sum(_rows(runs).update(lane_id=lane_id, **values) for lane_id, runs in by_new_lane.items())


def _require_credentials(actor: Actor, runs: QuerySet[Run], field: str) -> None:
    for credential in credentials_of(runs):
        require(actor, Right.SUBMIT, credential, field)


def move_runs(actor: Actor, which: Which, queue: Queue) -> int:
    deed = Deed(actor, "move", queue.pk)
    return act_on(deed, which, partial(_choose_to_move, actor, queue), partial(_move, actor, queue))


def _choose_to_move(actor: Actor, queue: Queue, which: Which) -> QuerySet[Run]:
    runs = _select(actor, which, "moved", Status.ADDED)
    elsewhere = runs.exclude(queue=queue)
    if queue.is_runtime:
        raise Invalid(f"{queue} routes runs only as they are submitted. Pick the queue itself.", "queue")
    require(actor, Right.SUBMIT, queue, "queue")
    _require_credentials(actor, elsewhere.filter(lane__agent=None), "queue")
    priorities.check_moving(actor, elsewhere, queue)
    return runs


def _move(actor: Actor, queue: Queue, runs: QuerySet[Run]) -> int:
    queue = reread(queue)
    pinned = Lane.objects.filter(agent__isnull=False).values("pk")
    sender = Case(
        When(lane__in=pinned, then=F("sender_id")), default=Value(as_sender(actor)), output_field=BigIntegerField()
    )
    values = {"queue_id": queue.pk, "queue_name": queue.name, "sender_id": sender, **_timeouts_in(queue)}

    def in_new_queue(key: LaneKey) -> LaneKey:
        return key._replace(queue_id=queue.pk, share=None, job_id=None)

    count = 0
    for chunk in _audited(actor, "move", runs.exclude(queue=queue), {"queue_name": queue.name}):
        count += _change_lanes(chunk, in_new_queue, **values)
        if queue.splits_lanes:
            split_again(_rows(chunk))
    return count


def _timeouts_in(queue: Queue) -> dict[str, Expression]:
    """The new queue's wait counts from the move, or a run that has waited long elsewhere would be lost by it."""
    settings = ConsoleSettings.load()
    wait = wait_timeout_in(queue, settings)
    deadline = Coalesce("not_before", Value(timezone.now())) + timedelta(seconds=wait) if wait else None
    limits = (When(own_job_timeout=None, type=kind, then=job_timeout_in(queue, settings, kind)) for kind in JOB_TYPES)
    return {
        "wait_deadline": Case(
            When(own_wait_timeout=None, then=deadline), default="wait_deadline", output_field=DateTimeField()
        ),
        "job_timeout": Case(*limits, default="job_timeout", output_field=IntegerField()),
    }


def pin_runs(actor: Actor, which: Which, agent: Agent | None) -> int:
    """Point waiting runs at one agent or, with None, at their queue's."""
    deed = Deed(actor, "set agent", agent.pk if agent else None)
    return act_on(deed, which, partial(_choose_to_pin, actor, agent), partial(_pin, actor, agent))


def _choose_to_pin(actor: Actor, agent: Agent | None, which: Which) -> QuerySet[Run]:
    runs = _select(actor, which, "given another agent", Status.ADDED)
    elsewhere = runs.exclude(lane__agent=agent)
    for place in [reread(agent)] if agent else Queue.objects.filter(pk__in=elsewhere.values("queue")):
        require(actor, Right.SUBMIT, place, "agent")
    _require_credentials(actor, elsewhere, "agent")
    return runs


def _pin(actor: Actor, agent: Agent | None, runs: QuerySet[Run]) -> int:
    def on_agent(key: LaneKey) -> LaneKey:
        return key._replace(agent_id=agent.pk if agent else None)

    chunks = _audited(actor, "set agent", runs.exclude(lane__agent=agent), {"pinned_to": agent})
    return sum(_change_lanes(chunk, on_agent, sender_id=as_sender(actor)) for chunk in chunks)


@writing(runs_only=True)
def abandon_runs(actor: Actor, which: Which, reason: str = "") -> int:
    """Give up on runs that are out of contact. They are never retried, as they may still be running."""
    runs = _select(actor, which, "abandoned", Status.PROCESSING)
    lost = [run.pk for run in runs.select_related("agent") if run.out_of_contact]
    if isinstance(which, int) and not lost:
        raise Conflict(f"Run {which} is in contact with its agent. Stop it instead.")
    now, reason = timezone.now(), reason or f"Abandoned by {actor.name} while its agent was out of contact."
    for chunk in _audited(actor, "abandon", Run.objects.filter(pk__in=lost), {"status": Status.FAILED.value}):
        transitions.end(Status.PROCESSING, [transitions.Ending(run.pk, Status.FAILED, now, reason) for run in chunk])
    follow_up(lost, now, retry=False)
    return len(lost)


def acknowledge_runs(actor: Actor, which: Which) -> int:
    def choose(some: Which) -> QuerySet[Run]:
        return _select(actor, some, "acknowledged", *FAILURES).exclude(acknowledged=True)

    return _update(Deed(actor, "acknowledge"), which, choose, acknowledged=True)


def clean_note(note: str) -> str:
    check_text(note, "note")
    if not 0 < len(note.strip()) <= MAX_NOTE:
        raise Invalid(f"Say why, in at most {MAX_NOTE} characters.", "note")
    return note.strip()


def share_runs(actor: Actor, which: Which, groups: Collection[Group]) -> int:
    """Set Roles: exactly these groups may view the runs. Sharing another's run needs Control on its job."""
    deed = Deed(actor, "share", [group.pk for group in groups])
    return act_on(deed, which, partial(_choose_to_share, actor), partial(_share, actor, groups))


def _choose_to_share(actor: Actor, which: Which) -> QuerySet[Run]:
    runs = _select(actor, which, "shared", *Status.values)
    if not Job.held_on_all(actor, Right.CONTROL):
        runs = runs.filter(user=actor.user) | runs.filter(job__in=Job.objects.restrict(actor, Right.CONTROL))
        if isinstance(which, int) and not runs.exists():
            raise Forbidden("To share another's run, you need the Control right on its job.")
    return runs


def _share(actor: Actor, groups: Collection[Group], runs: QuerySet[Run]) -> int:
    count = 0
    for chunk in _audited(actor, "share", runs, {"groups": set(groups)}):
        Share.objects.filter(run__in=sql.among(run.pk for run in chunk)).delete()
        sql.insert_rows(Share, [(run.pk, group.pk) for group in set(groups) for run in chunk])
        count += len(chunk)
    return count


@writing(runs_only=True)
def set_variables(actor: Actor, run_id: int, values: Mapping[str, str]) -> Run:
    """Only the run itself may, through the token that it was given."""
    run = find_run(actor, run_id)
    if actor.run_id != run_id:
        raise Forbidden("Only a running job can set its own variables.")
    if run.status != Status.PROCESSING:
        raise Conflict(f"Run {run.pk} is {run.status}.")
    cleaned = variables.clean_variables(values)
    hidden = [secrets.decrypt(held.encrypted_secret) for held in credentials_of(Run.objects.filter(pk=run.pk))]
    if shows_any("\0".join([*cleaned, *cleaned.values()]), [*hidden, token_for(run.key)]):
        raise Invalid("A variable is shown and passed on, so it cannot hold the job's secret or token.", "variables")
    run.variables = variables.merge(variables_of(run), cleaned)
    variables.check_size(run.variables, "variables")
    run.save(update_fields=["variables"])
    return run
