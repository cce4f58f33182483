"""Fair order among lanes that differ only in their share or their job. Placement reads only as many as it needs."""

from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush, heapreplace
from typing import Final

Rank = tuple[int, int]  # (-priority, run id): the lowest goes first
Standing = tuple[int, int]  # of a share: (runs executing, the number of its last turn)
FairKey = tuple[int, int, int, int, int]  # (-priority, runs executing, last turn, run id, lane id): lowest first
_LANE: Final = 4  # its place in a `FairKey`


class LaneGroup:
    """Such lanes, kept sorted between passes."""

    def __init__(self, lanes: Iterable[tuple[int, Rank, int]]) -> None:
        """Each is given as for `put`."""
        self._keys = {pk: (head[0], 0, turn, head[1], pk) for pk, head, turn in lanes}
        self.by_turn: list[FairKey] = sorted(self._keys.values())  # as if nothing were executing
        self.by_rank = sorted(map(head_of, self.by_turn))

    def put(self, lane_id: int, head: Rank, last_turn: int) -> None:
        self.remove(lane_id)
        self._keys[lane_id] = key = (head[0], 0, last_turn, head[1], lane_id)
        insort(self.by_turn, key)
        insort(self.by_rank, head_of(key))

    def remove(self, lane_id: int) -> None:
        if key := self._keys.pop(lane_id, None):
            del self.by_turn[bisect_left(self.by_turn, key)]
            del self.by_rank[bisect_left(self.by_rank, head_of(key))]


def head_of(key: FairKey) -> tuple[Rank, int]:
    """The rank of the lane's first run, and the lane."""
    priority, _, _, run_id, lane_id = key
    return (priority, run_id), lane_id


class FairOrder:
    """Goes through one group's runs for one pass, and leaves the group as it is.

    A lane's true key is never lower than its key in the group, and only rises during a pass. So a lane need not be
    opened until it could be first.
    """

    def __init__(
        self, group: LaneGroup, ranks_of: Callable[[int], Iterable[Rank]], standing_of: Callable[[int], Standing]
    ) -> None:
        self._group, self._ranks_of, self._standing_of = group, ranks_of, standing_of
        self._opened: dict[int, Iterator[Rank]] = {}  # by lane
        self._heap: list[FairKey] = []
        self._heads: dict[int, tuple[Rank, int]] = {}  # of the lanes in the heap
        self._oldest_unopened = 0

    def first(self) -> FairKey | None:
        heap, by_turn = self._heap, self._group.by_turn
        while True:
            if heap and heap[0][1:3] != (standing := self._standing_of(heap[0][_LANE])):  # its share has had a start
                (priority, run_id), lane_id = head_of(heap[0])
                heapreplace(heap, (priority, *standing, run_id, lane_id))
            elif len(self._opened) < len(by_turn) and (not heap or by_turn[len(self._opened)] < heap[0]):
                lane_id = by_turn[len(self._opened)][_LANE]
                self._opened[lane_id] = iter(self._ranks_of(lane_id))
                self._push_next(lane_id)
            else:
                return heap[0] if heap else None

    def advance(self) -> None:
        """Go on from the first run to the next of its lane."""
        self._push_next(self.drop_lane())

    def drop_lane(self) -> int:
        """Leave out the rest of the first run's lane."""
        lane_id = heappop(self._heap)[_LANE]
        del self._heads[lane_id]
        return lane_id

    def oldest(self) -> tuple[Rank, int]:
        """The run that would be first without shares, and its lane. There must be a `first`."""
        by_rank = self._group.by_rank
        while self._oldest_unopened < len(by_rank) and by_rank[self._oldest_unopened][1] in self._opened:
            self._oldest_unopened += 1
        return min([*self._heads.values(), *by_rank[self._oldest_unopened : self._oldest_unopened + 1]])

    def _push_next(self, lane_id: int) -> None:
        if rank := next(self._opened[lane_id], None):
            self._heads[lane_id] = rank, lane_id
            heappush(self._heap, (rank[0], *self._standing_of(lane_id), rank[1], lane_id))
