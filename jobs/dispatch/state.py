"""What placement needs from the database. A dispatcher keeps it in memory until someone else has written."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import get_args

from django.utils.functional import cached_property

from agents.contact import Contact
from agents.models import LOCAL
from jobs.dispatch.claims import ClaimedRuns
from jobs.dispatch.ready import Backlog, ReadyLanes, UsualTimes
from jobs.effective.frozen import LaneKey
from jobs.queries import dispatch as queries
from jobs.queries.dispatch import Running
from jobs.scheduling.windows import Windows, read_windows
from queues.placement import AgentState, Lane, Placed, Plan, QueueState, Snapshot, SplitLanes
from runner.features import FEATURES
from runner.protocol import JobType


class DispatchState:
    def __init__(self) -> None:
        self.contacts: dict[int, Contact] = {}
        self.agents: dict[int, AgentState] = {}
        self.waking: set[int] = set()
        self.reloading: set[int] = set()
        self.broken: set[int] = set()  # lanes whose row cannot be read
        self.windows: dict[int, Windows] = {}  # of the queues that have been read, if they have any
        self.claimed = ClaimedRuns()
        self._splits: dict[int, tuple[bool, bool]] = {}  # by queue: whether its lanes are split by share, and by job
        self._lanes: dict[int, Lane] = {}
        self._queues: dict[int, QueueState] = {}
        for row in queries.agents():
            pk, name, label, link, journal, engines, types, features, online, drained, wakeable, waking, reloading = row
            self.contacts[pk] = Contact(name, link, journal)
            if label == LOCAL:
                self.local_id: int = pk
            if reloading:
                self.reloading.add(pk)
            if waking:
                self.waking.add(pk)
            if (online or wakeable) and not drained:
                # Until it has connected once, an on-demand agent is taken to run anything.
                able = json.loads(types) if journal else get_args(JobType)
                # One that sleeps may have been upgraded, and only waking it can tell.
                has = json.loads(features) if online else FEATURES
                self.agents[pk] = AgentState(pk, engines, frozenset(able), asleep=not online, features=frozenset(has))

    @cached_property
    def backlogs(self) -> dict[int, Backlog]:
        """Of the lanes that have a ready run in a started queue."""
        return {lane_id: Backlog(lane_id, head) for lane_id, head in queries.lane_heads().items()}

    @cached_property
    def ready(self) -> ReadyLanes:
        lanes = self.lanes(self.backlogs)
        return ReadyLanes(self.backlogs, [lanes[pk] for pk in self.backlogs if pk not in self.broken])

    @cached_property
    def usual_times(self) -> UsualTimes:
        return UsualTimes(self.ready.split)

    def forget_backlogs(self) -> None:
        for name in ("backlogs", "ready", "usual_times"):
            vars(self).pop(name, None)

    @cached_property
    def quantities(self) -> dict[int, int]:
        return queries.resource_quantities()

    def lanes(self, lane_ids: Iterable[int]) -> Mapping[int, Lane]:
        """By id: these lanes, but for those whose queue has been deleted, and any that were read before."""
        if missing := set(lane_ids) - self._lanes.keys():
            self._read_lanes(missing)
        return self._lanes

    def _read_lanes(self, lane_ids: Collection[int]) -> None:
        keys = {}
        for row in queries.lanes(lane_ids):
            pk, queue_id, agent_id, job_type, stored_needs, nested, features, share, job, only = row
            try:
                needs = tuple((int(resource), int(units)) for resource, units in json.loads(stored_needs))
            except (TypeError, ValueError):
                needs = ()
                self.broken.add(pk)
            narrowing = share, job, tuple(json.loads(only or "[]"))
            keys[pk] = LaneKey(
                queue_id, agent_id, job_type, needs, bool(nested), tuple(json.loads(features)), *narrowing
            )
        self._lanes |= self.build_lanes(keys)

    def build_lanes(self, keys: Mapping[int, LaneKey]) -> dict[int, Lane]:
        """By id, the lanes as placement sees them now. The forecast also asks for some that are not stored yet."""
        if missing := {key.queue_id for key in keys.values()} - self._queues.keys():
            self._read_queues(missing)
        lanes = {}
        for pk, key in keys.items():
            if queue := self._queues.get(key.queue_id):
                # A resource that was deleted after the run froze its needs limits nothing.
                needs = tuple((resource, units) for resource, units in key.needs if resource in self.quantities)
                # A retry keeps its lane, which may be split in a way that its queue has since given up.
                by_share, by_job = self._splits[queue.id]
                split = key.share if by_share else None, key.job_id if by_job else None, key.only_agents
                lanes[pk] = Lane(pk, queue, key.agent_id, key.type, needs, key.nested, frozenset(key.features), *split)
        return lanes

    def _read_queues(self, queue_ids: Collection[int]) -> None:
        pools = defaultdict(list)
        for row in queries.queues_with_agents(queue_ids):
            pools[row[:-1]].append(row[-1] or self.local_id)
        for (pk, started, limit, shared, keep_clear, stops, ended), pool in pools.items():
            if stops != "[]":
                self.windows[pk] = read_windows(stops, ended)
            self._queues[pk] = QueueState(pk, bool(started), limit, tuple(pool), pk in self.windows)
            self._splits[pk] = shared, keep_clear and pk in self.windows

    def snapshot(
        self, running: Collection[Running], now: datetime, last_used: Mapping[int, int], claimed: Collection[int] = ()
    ) -> Snapshot:
        running_lanes = [run.lane_id for run in running]
        lanes = self.lanes(running_lanes if "ready" in vars(self) else [*self.backlogs, *running_lanes])
        ready, backlogs = self.ready, self.backlogs
        self.usual_times.note_running(running)
        return Snapshot(
            agents=self.agents,
            quantities=self.quantities,
            running=[Placed(run.id, lanes[run.lane_id], run.agent_id, run.engine) for run in running],
            ready=[(lane, backlogs[pk].ranks(now)) for pk, lane in ready.plain.items()],
            last_used=last_used,
            split=SplitLanes(ready.split, ready.groups, lambda pk: backlogs[pk].ranks(now)) if ready.split else None,
            turns=ready.turns,
            time_left=lambda queue_id: self.windows[queue_id].time_left(now),
            usual_time=self.usual_times.of,
            claimed=claimed,
        )

    def started(self, plan: Plan) -> None:
        """Inside the pass that starts its runs."""
        queries.save_share_turns(plan.turns)
        self.ready.started(plan)
        self.usual_times.note_starts(plan)
