"""The job graph: which job leads to which, by a trigger or by `after`."""

from collections import defaultdict
from collections.abc import Container, Iterable
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, Self

from django.db.models import Exists, OuterRef

from jobs.models import After, Schedule, Trigger

# The two kinds of `after` entry. Links submit their job once they are all met; a condition only makes its run wait.
LINK, CONDITION = "link", "condition"


class Edge(NamedTuple):
    upstream: int
    downstream: int
    kind: str  # a `Trigger.When`, LINK or CONDITION
    day: str = ""  # an `After.Day`
    window: int | None = None  # the downstream job's `after_window`


class JobGraph:
    def __init__(self, edges: Iterable[Edge]) -> None:
        self.edges = list(edges)
        self._into: defaultdict[int, list[Edge]] = defaultdict(list)
        self._out_of: defaultdict[int, list[Edge]] = defaultdict(list)
        self._links: defaultdict[int, list[int]] = defaultdict(list)
        self._conditions: defaultdict[int, list[Edge]] = defaultdict(list)
        for edge in self.edges:
            self._into[edge.downstream].append(edge)
            self._out_of[edge.upstream].append(edge)
            if edge.kind == LINK:
                self._links[edge.downstream].append(edge.upstream)
            elif edge.kind == CONDITION:
                self._conditions[edge.downstream].append(edge)

    @classmethod
    def read(cls, *, all_links: bool = False) -> Self:
        """`all_links` adds those of copies that have yet to be released."""
        edges = [Edge(*row) for row in Trigger.objects.values_list("job", "target", "when")]
        scheduled = Exists(Schedule.objects.filter(job=OuterRef("job")))
        entries = After.objects.order_by("upstream").values_list(
            "upstream", "job", "day", "job__after_window", "job__links_off", scheduled
        )
        for upstream, job, day, window, links_off, has_schedule in entries:
            kind = CONDITION if day or has_schedule else LINK
            if kind == CONDITION or all_links or not links_off:
                edges.append(Edge(upstream, job, kind, day, window))
        return cls(edges)

    def conditions_of(self, job_id: int) -> list[Edge]:
        return self._conditions.get(job_id, [])

    def links_of(self, job_id: int) -> list[int]:
        return self._links.get(job_id, [])

    def into(self, job_id: int) -> list[Edge]:
        return self._into.get(job_id, [])

    def out_of(self, job_id: int) -> list[Edge]:
        return self._out_of.get(job_id, [])

    def followers_of(self, job_ids: Iterable[int]) -> set[int]:
        """All that these jobs lead to by triggers and links."""
        found, pending = set[int](), list(job_ids)
        while pending:
            followers = {edge.downstream for edge in self.out_of(pending.pop()) if edge.kind != CONDITION} - found
            found |= followers
            pending += followers
        return found

    def in_order(self, job_ids: Iterable[int], known: Container[int] = ()) -> list[int]:
        """These jobs and all that lead to them on the same date, each after those that lead to it.

        The search stops at those that are `known`.
        """
        upstream: dict[int, set[int]] = {}
        pending = set(job_ids)
        while pending:
            job_id = pending.pop()
            edges = (edge for edge in self.into(job_id) if edge.day != After.Day.PREVIOUS)
            upstream[job_id] = {edge.upstream for edge in edges if edge.upstream not in known}
            pending.update(other for other in upstream[job_id] if other not in upstream)
        return list(TopologicalSorter(upstream).static_order())

    def find_cycle(self) -> list[int]:
        try:
            self.in_order(self._into)
        except CycleError as error:
            return list(error.args[1])
        return []
