"""Finds waiting runs by the words of their causes, as one viewer is shown them.

Causes are not stored, and a backlog may be long. So one made-up run is worded for each group of runs that share a
cause, and the group's condition is returned if those words match.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from datetime import datetime
from itertools import chain
from math import inf

from django.db.models import Q

from core import sql
from core.actor import Actor
from core.names import fold
from core.snapshot import read_snapshot
from jobs.batches.conditions import open_conditions
from jobs.models import Condition, FileWait, Run
from jobs.models.runs import ADDED
from jobs.monitoring.approvals import waiting_in_words
from jobs.monitoring.awaited import word_conditions
from jobs.monitoring.files import FileWording
from jobs.monitoring.holds import runs_held_in_words
from jobs.monitoring.preview import Preview
from jobs.monitoring.waiting import Reason, Wording
from jobs.queries.hints import often
from queues.placement import Lane, Plan, Rank
from runner.features import FILES

Group = tuple[Run, Q]  # a made-up run, and the runs that it stands for
WORDED_FIELDS = ("job_id", "date", "last_date", "occurrence", "since", "completed_from", "first_run")  # of a Condition
_RANKS_LAST = Run(pk=0, priority=-inf)


@read_snapshot()
def waiting_because(actor: Actor, text: str, among: Q | None = None) -> list[Q]:
    """`text` is already folded. `among` promises that only these runs are wanted, which is quicker."""
    waiting = Run.objects.filter(among, often(ADDED)) if among else Run.objects.filter(ADDED)
    if not (lane_ids := set(waiting.values_list("lane", flat=True).distinct())):
        return []
    preview = Preview()
    lanes = preview.lanes(lane_ids)
    placed = [group for pk in lane_ids if pk in lanes for group in _lane_groups(lanes[pk], preview.plan)]
    placed += [(Run(pk=wake.run_id, lane_id=wake.lane.id), Q(pk=wake.run_id)) for wake in preview.plan.wakes]
    if not placed:
        return []
    flagged = list(_flag_groups(placed[0][0].lane_id, preview.now))
    wording = Wording(actor, preview, [run for run, _ in [*placed, *flagged]])

    conditions = [group for run, group in flagged if _mentions(wording.own_reasons(run), text, any_time=True)]
    conditions += runs_held_in_words(actor, text)
    conditions += waiting_in_words(text)
    if run_ids := [*_awaiting(actor, text, preview.now), *_awaiting_files(actor, text, lanes)]:
        conditions.append(Q(pk__in=sql.among(run_ids)))
    conditions += _merged(group for run, group in placed if _mentions(wording.placement_reasons(run), text))
    if not conditions:
        return []
    return [ADDED & Q(*conditions, _connector=Q.OR) & ~Q(pk__in=[start.run_id for start in preview.plan.starts])]


def _awaiting(actor: Actor, text: str, now: datetime) -> list[int]:
    """The runs that wait for a run of another job, in words that mention the text."""
    alike = defaultdict(list)
    for run_id, *key in open_conditions().values_list("run", "run__job__path", *WORDED_FIELDS):
        alike[tuple(key)].append(run_id)
    if not alike:
        return []
    runs, conditions = [], []
    for number, (path, *values) in enumerate(alike):
        runs.append(Run(pk=number, job_path=path))
        conditions.append(Condition(pk=number, run_id=number, **dict(zip(WORDED_FIELDS, values, strict=True))))
    worded = word_conditions(actor, runs, conditions, now)
    matching = (ids for number, ids in enumerate(alike.values()) if _mentions([Reason("after", worded[number])], text))
    return sorted(set(chain.from_iterable(matching)))


def _awaiting_files(actor: Actor, text: str, lanes: Mapping[int, Lane]) -> list[int]:
    if not any(FILES in lane.features for lane in lanes.values()):
        return []
    waiting = FileWait.objects.filter(open=True, run__awaiting_file=True).values_list("pk", flat=True)
    worded = FileWording(actor).of_runs(waiting, {pk: lane.eligible for pk, lane in lanes.items()})
    return [run_id for run_id, words in worded.items() if _mentions([Reason("file", words)], text)]


def _flag_groups(lane_id: int, now: datetime) -> Iterator[Group]:
    yield Run(lane_id=lane_id, held=True), Q(held=True)
    yield Run(lane_id=lane_id, not_before=now), Q(not_before__isnull=False)
    yield Run(lane_id=lane_id, behind=True), Q(behind=True, in_turn=1)


def _lane_groups(lane: Lane, plan: Plan) -> Iterator[Group]:
    """A lane's runs share their causes, except that reserved units count only against those that rank lower."""
    needed = dict(lane.needs).keys()
    reservations = sorted(rank for rank, needs in plan.reservations.values() if needed & dict(needs).keys())
    remaining = Q(lane=lane.id)
    if waking := [wake.run_id for wake in plan.wakes if wake.lane.id == lane.id]:
        remaining &= ~Q(pk__in=waking)
    start = remaining
    for rank in reservations:
        yield Run(pk=rank[1], priority=-rank[0], lane_id=lane.id), remaining & ~_ranks_below(rank)
        remaining = start & _ranks_below(rank)
    last = copy(_RANKS_LAST)  # several times quicker than a new one
    last.lane_id = lane.id
    yield last, remaining


def _ranks_below(rank: Rank) -> Q:
    priority, run_id = -rank[0], rank[1]
    return Q(priority__lt=priority) | Q(priority=priority, pk__gt=run_id)


def _merged(groups: Iterable[Q]) -> list[Q]:
    """Whole lanes become one condition, since SQLite takes only so many that are joined by OR."""
    whole_lanes, others = [], []
    for group in groups:
        match group.children:
            case [("lane", lane_id)]:
                whole_lanes.append(lane_id)
            case _:
                others.append(group)
    return [Q(lane__in=whole_lanes), *others] if whole_lanes else others


def _mentions(reasons: Iterable[Reason], text: str, *, any_time: bool = False) -> bool:
    """With `any_time`, the time in a reason is the made-up run's own, and is left out."""
    for reason in reasons:
        words = _without_holders(reason)
        if text in fold(re.split("[0-9]", words)[0] if any_time else words):
            return True
    return False


def _without_holders(reason: Reason) -> str:
    """Or a search for a run, or for "held", would also find every run that is "Held by" that one."""
    for place, part in enumerate(reason.parts):
        if isinstance(part, Run):
            return "".join(map(str, reason.parts[: place - 1]))
    return reason.message
