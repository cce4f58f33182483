"""Finishes an action on many runs whose process has died, for the same actor and with the rights that they have now."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.contrib.auth.models import Group

from agents.models import Agent
from core.actor import Actor
from jobs.models import Claim
from jobs.queries.dispatch import claims
from jobs.runs import actions
from jobs.runs.large_actions import LargeAction
from jobs.runs.rerunning import rerun_many
from queues.models import Queue

PARTS_PER_TICK = 5

# By the name of a `Deed`, whose value each takes last.
USE_CASES: dict[str, Callable[[Actor, list[int], Any], object]] = {
    "stop": lambda actor, ids, _: actions.stop_runs(actor, ids),
    "delete": lambda actor, ids, _: actions.delete_runs(actor, ids),
    "acknowledge": lambda actor, ids, _: actions.acknowledge_runs(actor, ids),
    "hold": actions.set_runs_held,
    "release": actions.set_runs_held,
    "set priority": actions.set_priority,
    "move": lambda actor, ids, pk: actions.move_runs(actor, ids, Queue.objects.get(pk=pk)),
    "set agent": lambda actor, ids, pk: actions.pin_runs(actor, ids, Agent.objects.get(pk=pk) if pk else None),
    "share": lambda actor, ids, pks: actions.share_runs(actor, ids, list(Group.objects.filter(pk__in=pks))),
    "rerun": lambda actor, ids, _: rerun_many(actor, ids).made,
}


def finish_large_actions(now: datetime) -> None:
    lapsed = [pk for pk, _, renewed_at in claims() if abs(now - renewed_at) >= Claim.LAPSES_AFTER]
    for claim in Claim.objects.filter(pk__in=lapsed) if lapsed else ():
        _go_on(claim)


def _go_on(claim: Claim) -> None:
    action = LargeAction(claim)
    actor, name, value = action.deed

    def act(run_ids: list[int]) -> None:
        result = USE_CASES[name](actor, run_ids, value)
        if isinstance(result, list):
            action.claim_too(result)

    for _ in range(PARTS_PER_TICK):
        if not action.do_next_part(act, renew=False):
            return
