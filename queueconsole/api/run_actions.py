"""Changing waiting runs, and acting on many at once."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import QuerySet

from agents.models import Agent
from core.actor import Actor
from core.errors import Invalid
from core.lock import writing
from jobs.models import UNFINISHED, Run
from jobs.runs import actions
from jobs.runs.access import actionable_runs, find_actionable
from jobs.runs.rerunning import rerun_many, runs_to_rerun
from jobs.runs.submitting import MAX_AT_ONCE
from queueconsole.api.run_filters import RunFilterShape, matching_runs
from queueconsole.definitions.faults import within
from queueconsole.definitions.fields import Choice, NameOf, Whole
from queueconsole.definitions.names import Names
from queueconsole.definitions.structures import Many, Shape
from queues.models import Queue

CHANGES: dict[str, Callable[..., int]] = {
    "queue": actions.move_runs,
    "agent": actions.pin_runs,
    "priority": actions.set_priority,
}


class RunChangeShape(Shape):
    priority = Whole()
    queue = NameOf(Queue)
    agent = NameOf(Agent, allow_null=True, help_text="Null leaves the choice to its queue.")


@writing(runs_only=True)
def change_run(actor: Actor, run_id: int, changes: Mapping[str, object]) -> None:
    find_actionable(actor, run_id)
    for key, change in CHANGES.items():
        if key in changes:
            change(actor, run_id, _needed(changes, key))


def _needed(given: Mapping[str, object], key: str) -> object:
    if key not in given or (given[key] is None and key != "agent"):
        raise Invalid("This cannot be empty.", key)
    return given[key]


def _rerun_all(actor: Actor, runs: QuerySet[Run]) -> int:
    actor.require("monitor_edit")
    chosen = actionable_runs(actor).filter(pk__in=runs.values("pk"), job__isnull=False).exclude(status__in=UNFINISHED)
    run_ids = [run.pk for run in runs_to_rerun(chosen.only("pk"))]
    return len(rerun_many(actor, run_ids, strict=True).made)  # work that is already under way is only left out


# Each action, with the key that holds its argument if it has one.
BULK: dict[str, tuple[Callable[..., int], str]] = {
    "stop": (actions.stop_runs, ""),
    "delete": (actions.delete_runs, ""),
    "hold": (partial(actions.set_runs_held, held=True), ""),
    "release": (partial(actions.set_runs_held, held=False), ""),
    "abandon": (actions.abandon_runs, ""),
    "acknowledge": (actions.acknowledge_runs, ""),
    "rerun": (_rerun_all, ""),
    "priority": (actions.set_priority, "priority"),
    "move": (actions.move_runs, "queue"),
    "pin": (actions.pin_runs, "agent"),
    "share": (actions.share_runs, "groups"),
}


class BulkShape(RunChangeShape):
    action = Choice(BULK, required=True)
    ids = Many(Whole(), max_length=MAX_AT_ONCE, help_text="The runs to act on; or else give `filter`.")
    filter = RunFilterShape(help_text="Acts on every match.")
    groups = Many(NameOf(Group))


def act_on_many(names: Names, given: dict[str, Any]) -> int:
    act, key = BULK[given["action"]]
    if stray := given.keys() - {"action", "ids", "filter", key}:
        raise Invalid(f"The action {given['action']} does not take this.", min(stray))
    arguments = names.resolve({key: _needed(given, key)}).values() if key else ()
    return act(names.actor, _chosen(names, given), *arguments)


def _chosen(names: Names, given: dict[str, Any]) -> QuerySet[Run]:
    if ("ids" in given) == ("filter" in given):
        raise Invalid("Give either ids or a filter.", "ids")
    if "ids" in given:
        return Run.objects.filter(pk__in=given["ids"])
    # An unset variable in a script must not widen an action to every run.
    filters = given["filter"] or {}
    if not filters or any(value in (None, []) or not str(value).strip() for value in filters.values()):
        raise Invalid("Give at least one condition, and leave none empty.", "filter")
    with within("filter"):
        return matching_runs(names, filters)
