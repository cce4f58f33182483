"""Finds waiting runs by the words of their causes, as one viewer is shown them.

Causes are not stored, and a backlog may be long. So one run, real or made up, is worded for each group of runs that
share a cause, and the group's condition is returned if those words match.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import chain, compress

from django.db.models import OuterRef, Q

from core import sql
from core.actor import Actor
from core.names import fold
from core.snapshot import read_snapshot
from jobs.batches.conditions import open_conditions
from jobs.models import Condition, FileWait, Run
from jobs.models import Lane as StoredLane
from jobs.models.catalog import MAX_PRIORITY
from jobs.models.runs import ADDED
from jobs.monitoring.approvals import waiting_in_words
from jobs.monitoring.awaited import word_conditions
from jobs.monitoring.files import FileWording
from jobs.monitoring.holds import runs_held_in_words
from jobs.monitoring.preview import Preview
from jobs.monitoring.waiting import Reason, Wording
from jobs.queries.hints import looked_up, often, seldom
from jobs.runs.access import MAX_ID, readable_runs
from queues.placement import Lane, Rank
from runner.features import FILES

WORDED_FIELDS = ("job_id", "date", "last_date", "occurrence", "since", "completed_from", "first_run")  # of a Condition
_LAST_RANK = (MAX_PRIORITY, MAX_ID)


@read_snapshot()
def waiting_because(actor: Actor, text: str, among: Q | None = None) -> list[Q]:
    """`text` is already folded. `among` promises that only these runs are wanted, which is quicker."""
    if not (lane_ids := _lanes_in_use(among)):
        return []
    preview = Preview()
    lanes = preview.lanes(lane_ids)
    if not (lane_ids := [pk for pk in lane_ids if pk in lanes]):
        return []
    flagged = list(_flag_groups(lane_ids[0], preview.now))
    waking = [Run(pk=wake.run_id, lane_id=wake.lane.id) for wake in preview.plan.wakes]
    wording = Wording(actor, preview, [*waking, *(run for run, _ in flagged)], lane_ids)

    conditions = [group for run, group in flagged if _mentions(wording.own_reasons(run), text, any_time=True)]
    conditions += runs_held_in_words(actor, text)
    conditions += waiting_in_words(text)
    if run_ids := [*_awaiting(actor, text, preview.now), *_awaiting_files(actor, text, lanes)]:
        conditions.append(Q(pk__in=sql.among(run_ids)))
    conditions += [Q(pk=run.pk) for run in waking if _mentions(wording.placement_reasons(run), text)]
    if in_lanes := _in_lanes(wording, [lanes[pk] for pk in lane_ids], text):
        conditions.append(in_lanes & ~Q(pk__in=[run.pk for run in waking]))
    if not conditions:
        return []
    return [ADDED & Q(*conditions, _connector=Q.OR) & ~Q(pk__in=[start.run_id for start in preview.plan.starts])]


def _lanes_in_use(among: Q | None) -> list[int]:
    """At least those of the waiting runs. No index has a run's lane, so a long backlog is asked by queue."""
    if among:
        return list(Run.objects.filter(among, often(ADDED)).values_list("lane", flat=True).distinct())
    waiting = Run.objects.filter(ADDED, queue=OuterRef("queue_id")).order_by("queue", "status", "pk")
    return list(StoredLane.objects.filter(looked_up(waiting)).values_list("pk", flat=True))


def _awaiting(actor: Actor, text: str, now: datetime) -> list[int]:
    """The runs that wait for a run of another job, in words that mention the text."""
    alike = defaultdict(list)
    unmet = open_conditions().filter(seldom(Q(run__in=Condition.objects.filter(met=False).values("run"))))
    for run_id, *key in unmet.values_list("run", "run__job__path", *WORDED_FIELDS):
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
    waiting, alike = FileWait.objects.filter(open=True, run__awaiting_file=True), defaultdict(list)
    readable = set(readable_runs(actor).filter(pk__in=waiting.values("pk")).values_list("pk", flat=True))
    for run_id, watch, lane_id in waiting.values_list("pk", "key", "run__lane"):
        alike[watch, lane_id, run_id in readable].append(run_id)
    groups = {ids[0]: ids for ids in alike.values()}
    worded = FileWording(actor).of_runs(groups, {pk: lane.eligible for pk, lane in lanes.items()})
    return [pk for first, words in worded.items() if _mentions([Reason("file", words)], text) for pk in groups[first]]


def _flag_groups(lane_id: int, now: datetime) -> Iterator[tuple[Run, Q]]:
    yield Run(lane_id=lane_id, held=True), Q(held=True)
    yield Run(lane_id=lane_id, not_before=now), Q(not_before__isnull=False)
    yield Run(lane_id=lane_id, behind=True), Q(behind=True, in_turn=1)


def _in_lanes(wording: Wording, lanes: Iterable[Lane], text: str) -> Q:
    """A lane's runs share their causes, except that reserved units count only against those that rank lower."""
    whole_lanes, parts = [], []
    for lane in lanes:
        needed = dict(lane.needs).keys()
        reserved = sorted(rank for rank, needs in wording.plan.reservations.values() if needed & dict(needs).keys())
        last_ranks = [*reserved, _LAST_RANK]
        matches = [_mentions(wording.lane_reasons(lane, rank), text) for rank in last_ranks]
        if all(matches):
            whole_lanes.append(lane)
        elif any(matches):
            below = [Q(), *map(_ranks_below, reserved)]
            for after_previous, last in compress(zip(below, last_ranks, strict=True), matches):
                parts.append(Q(lane=lane.id) & after_previous & ~_ranks_below(last))
    # Whole lanes are one condition, since SQLite takes only so many that are joined by OR.
    # Their queues add nothing, but have an index.
    if whole_lanes:
        queue_ids = {lane.queue.id for lane in whole_lanes}
        parts.append(Q(lane__in=sql.among(lane.id for lane in whole_lanes), queue__in=sql.among(queue_ids)))
    return Q(*parts, _connector=Q.OR)


def _ranks_below(rank: Rank) -> Q:
    priority, run_id = -rank[0], rank[1]
    return Q(priority__lt=priority) | Q(priority=priority, pk__gt=run_id)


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
