"""Placement: a snapshot in, starts and causes out. The dispatcher, "why it waits" and the forecast all ask here."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from heapq import heapify, heappop, heapreplace
from math import inf
from typing import Literal, NamedTuple

from queues.shares import FairOrder, LaneGroup, Standing, head_of
from queues.shares import Rank as Rank

QueueShare = tuple[int, int | None]  # (queue id, share)
Needs = tuple[tuple[int, int], ...]  # (resource id, units), each at least 1


class QueueState(NamedTuple):
    """What placement reads of a queue."""

    id: int
    started: bool
    limit: int | None
    pool: tuple[int, ...]  # its agents; Local, if it has none
    has_windows: bool = False


class AgentState(NamedTuple):
    """An agent that can be given runs: it is online or can be woken, and is not drained."""

    id: int
    engines: int
    types: frozenset[str]
    asleep: bool = False  # connects on demand, and is not connected
    features: frozenset[str] = frozenset()


class Lane(NamedTuple):
    """What runs that differ only in rank ask for."""

    id: int
    queue: QueueState
    agent_id: int | None
    type: str
    needs: Needs = ()
    nested: bool = False  # submitted by a running job
    features: frozenset[str] = frozenset()  # that the agent must have
    share: int | None = None  # in a queue with fair shares
    job_id: int | None = None  # in a queue that keeps its windows clear
    only_agents: tuple[int, ...] = ()  # if its runs have a file: those that see it

    @property
    def split(self) -> bool:
        return self.share is not None or self.job_id is not None

    @property
    def group(self) -> "Lane":
        """The same for all lanes that differ only in share and job."""
        return self._replace(id=0, share=None, job_id=None)

    @property
    def queue_share(self) -> QueueShare:
        return self.queue.id, self.share

    @property
    def eligible(self) -> tuple[int, ...]:
        """Its own agent, or its queue's."""
        return self.queue.pool if self.agent_id is None else (self.agent_id,)

    @property
    def candidates(self) -> tuple[int, ...]:
        """The agents that its runs may go to."""
        return tuple(pk for pk in self.eligible if pk in self.only_agents) if self.only_agents else self.eligible


class Placed(NamedTuple):
    """A run on an engine."""

    run_id: int
    lane: Lane
    agent_id: int
    engine: int


class Reservation(NamedTuple):
    """Units that runs ranking below `rank` may not use."""

    rank: Rank
    needs: Needs


class Cause(NamedTuple):
    code: Literal["queue_stopped", "queue_full", "no_agent", "agents_busy", "resource", "keep_clear"]
    resource_id: int | None = None
    shortage: Literal["taken", "set_aside", "too_few"] | None = None


class SplitLanes(NamedTuple):
    """The ready runs of lanes that are split by share or job."""

    lanes: Mapping[int, Lane]
    groups: Mapping[Lane, LaneGroup]  # from `group_lanes`
    ranks_of: Callable[[int], Iterable[Rank]]  # a lane's runs, in order


@dataclass(frozen=True)
class Snapshot:
    agents: Mapping[int, AgentState]
    quantities: Mapping[int, int]
    running: Iterable[Placed]
    ready: Iterable[tuple[Lane, Iterable[Rank]]]  # each lane's runs in order; read only as far as they start
    last_used: Mapping[int, int] = field(default_factory=dict)  # by agent: higher means that it had a run more recently
    split: SplitLanes | None = None  # such lanes are not in `ready`
    turns: Mapping[QueueShare, int] = field(default_factory=dict)  # as `last_used`, for shares
    time_left: Callable[[int], float] = lambda queue_id: inf  # seconds until its next window; 0 inside one
    usual_time: Callable[[int], float] = lambda job_id: 0.0
    claimed: Container[int] = ()  # runs that take their places, but do not start yet


class Plan:
    """What to start, and the state that this leaves, from which the cause of any wait can be read."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.starts: list[Placed] = []
        self.wakes: list[Placed] = []  # these keep their place, but stay Added until their agent has connected
        self.reservations: dict[int, Reservation] = {}  # by queue
        self.last_used = dict(snapshot.last_used)
        self.slots: Counter[int] = Counter()  # in use, by queue
        self.units: Counter[int] = Counter()  # in use, by resource
        self.engines: defaultdict[int, set[int]] = defaultdict(set)  # in use, by agent
        self.executing: Counter[QueueShare] = Counter()
        self.turns: dict[QueueShare, int] = {}  # of the shares that it starts runs of
        self.next_up: dict[int, tuple[Lane, Rank]] = {}  # by queue: its first run that lacks only a slot or an engine
        self._last_turn = 0
        self._snapshot = snapshot
        self._clock = max(self.last_used.values(), default=0)
        self._able: dict[tuple[tuple[int, ...], str, frozenset[str]], list[AgentState]] = {}
        for placed in snapshot.running:
            self._occupy(placed)

    def agents_for(self, lane: Lane) -> list[AgentState]:
        """The agents that could take the lane's runs, busy or not."""
        key = (lane.candidates, lane.type, lane.features)
        if (able := self._able.get(key)) is None:
            present = filter(None, map(self._snapshot.agents.get, lane.candidates))
            able = [agent for agent in present if lane.type in agent.types and lane.features <= agent.features]
            self._able[key] = able
        return able

    def in_window(self, queue: QueueState) -> bool:
        return queue.has_windows and self._snapshot.time_left(queue.id) <= 0

    def reaches_window(self, lane: Lane) -> bool:
        """Whether its job, started now, would usually still be executing when its queue's next window begins."""
        if lane.job_id is None or not 0 < (left := self._snapshot.time_left(lane.queue.id)) < inf:
            return False
        return self._snapshot.usual_time(lane.job_id) > left

    def standing(self, lane: Lane) -> Standing:
        share = lane.queue_share
        return self.executing[share], self.turns.get(share) or self._snapshot.turns.get(share, 0)

    def follows_other_share(self, lane: Lane, rank: Rank) -> bool:
        """Whether the slot or engine that the run waits for would now go to another share."""
        other, first = self.next_up.get(lane.queue.id, (lane, rank))
        if other.share == lane.share or rank[0] < first[0]:
            return False
        return other.group == lane.group or Cause("queue_full") in self.causes(lane, rank)

    def causes(self, lane: Lane, rank: Rank) -> Iterator[Cause]:
        """Everything that keeps this run from starting."""
        queue = lane.queue
        if not queue.started or self.in_window(queue):
            yield Cause("queue_stopped")
        if queue.limit is not None and self.slots[queue.id] >= queue.limit:
            yield Cause("queue_full")
        if not (agents := self.agents_for(lane)):
            yield Cause("no_agent")
        elif not any(len(self.engines[agent.id]) < agent.engines for agent in agents):
            yield Cause("agents_busy")
        for resource, units in lane.needs:
            quantity = self._snapshot.quantities[resource]
            if units > quantity:
                yield Cause("resource", resource, "too_few")
            elif units > quantity - self.units[resource]:
                yield Cause("resource", resource, "taken")
            elif not lane.nested and units > quantity - self.units[resource] - self._reserved(resource, lane, rank):
                yield Cause("resource", resource, "set_aside")
        if self.reaches_window(lane):
            yield Cause("keep_clear")

    def reservations_ahead(self, resource: int, lane: Lane, rank: Rank) -> Iterator[tuple[int, int]]:
        """(run id, units) of each run that has reserved some of the resource ahead of `rank`."""
        for queue_id, reservation in self.reservations.items():
            # Among shares, the run whose turn it is goes ahead of older runs too.
            has_turn = lane.share is not None and queue_id == lane.queue.id and reservation.rank[0] == rank[0]
            if reservation.rank < rank or (has_turn and reservation.rank != rank):
                yield from ((reservation.rank[1], units) for pk, units in reservation.needs if pk == resource)

    def _reserved(self, resource: int, lane: Lane, rank: Rank) -> int:
        return sum(units for _, units in self.reservations_ahead(resource, lane, rank))

    def take(self, lane: Lane, rank: Rank) -> None:
        free = (agent for agent in self.agents_for(lane) if len(self.engines[agent.id]) < agent.engines)
        agent = min(free, key=lambda agent: (len(self.engines[agent.id]), self.last_used.get(agent.id, 0), agent.id))
        busy = self.engines[agent.id]
        placed = Placed(rank[1], lane, agent.id, next(n for n in range(1, len(busy) + 2) if n not in busy))
        self._occupy(placed)
        if placed.run_id in self._snapshot.claimed:
            return
        if agent.asleep:
            self.wakes.append(placed)
        else:
            self.starts.append(placed)
            self._clock = self.last_used[agent.id] = self._clock + 1
            if lane.share is not None:
                self._last_turn = (self._last_turn or max(self._snapshot.turns.values(), default=0)) + 1
                self.turns[lane.queue_share] = self._last_turn

    def pass_over(self, lane: Lane, rank: Rank) -> None:
        """The first run with needs in each started queue reserves its units, so that small runs cannot starve it."""
        queue, quantities = lane.queue, self._snapshot.quantities
        possible = lane.needs and all(units <= quantities[resource] for resource, units in lane.needs)
        first = possible and queue.started and queue.id not in self.reservations and self.agents_for(lane)
        if first and not (self.in_window(queue) or self.reaches_window(lane)):
            self.reservations[queue.id] = Reservation(rank, lane.needs)

    def _occupy(self, placed: Placed) -> None:
        self.slots[placed.lane.queue.id] += 1
        if placed.lane.share is not None:
            self.executing[placed.lane.queue_share] += 1
        self.engines[placed.agent_id].add(placed.engine)
        for resource, units in placed.lane.needs:
            self.units[resource] += units


def group_lanes(heads: Iterable[tuple[Lane, Rank]], turns: Mapping[QueueShare, int]) -> dict[Lane, LaneGroup]:
    members = defaultdict(list)
    for lane, head in heads:
        members[lane.group].append((lane.id, head, turns.get(lane.queue_share, 0)))
    return {group: LaneGroup(lanes) for group, lanes in members.items()}


def _place_lane(plan: Plan, lane: Lane, ranks: Iterable[Rank]) -> Iterator[Rank]:
    """Yields each run's rank, and places the run when resumed. Once a lane's head must wait, so must the rest of it."""
    for rank in ranks:
        yield rank
        if next(plan.causes(lane, rank), None):
            plan.pass_over(lane, rank)
            return
        plan.take(lane, rank)


def _place_split(plan: Plan, split: SplitLanes, groups: list[LaneGroup]) -> Iterator[Rank]:
    """As `_place_lane`, for all the lanes of one queue in fair order.

    Shares divide what the queue gets. So against other queues, it has the rank of its oldest run that could start.
    """
    orders = [FairOrder(group, split.ranks_of, lambda pk: plan.standing(split.lanes[pk])) for group in groups]
    while firsts := {key: order for order in orders if (key := order.first())}:
        key = min(firsts)
        rank, lane_id = head_of(key)
        order, lane = firsts[key], split.lanes[lane_id]
        older = (head for head in map(FairOrder.oldest, firsts.values()) if head[0] < rank)
        yield min((old for old, pk in older if not next(plan.causes(split.lanes[pk], old), None)), default=rank)
        if not (cause := next(plan.causes(lane, rank), None)):
            plan.take(lane, rank)
            order.advance()
            continue
        plan.pass_over(lane, rank)
        if {other.code for other in plan.causes(lane, rank)} <= {"queue_full", "agents_busy"}:
            plan.next_up.setdefault(lane.queue.id, (lane, rank))
        # A shorter job behind it may start, or be the one to reserve. Any other cause holds for its whole group.
        may_reserve = lane.needs and lane.queue.id not in plan.reservations
        if cause.code == "keep_clear" or (may_reserve and plan.reaches_window(lane)):
            order.drop_lane()
        else:
            orders.remove(order)


def place(snapshot: Snapshot) -> Plan:
    """Go through the ready runs of all lanes in rank order."""
    plan = Plan(snapshot)
    sources = [_place_lane(plan, lane, ranks) for lane, ranks in snapshot.ready]
    if split := snapshot.split:
        by_queue = defaultdict(list)
        for lane, group in split.groups.items():
            by_queue[lane.queue.id].append(group)
        sources += [_place_split(plan, split, groups) for groups in by_queue.values()]
    heads = [(rank, number, source) for number, source in enumerate(sources) if (rank := next(source, None))]
    heapify(heads)
    while heads:
        _, number, source = heads[0]
        if rank := next(source, None):
            heapreplace(heads, (rank, number, source))
        else:
            heappop(heads)
    return plan
