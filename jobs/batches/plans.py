"""Which jobs are the steps of a batch, and what leads to each."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from graphlib import TopologicalSorter
from weakref import WeakKeyDictionary

import msgspec
from django.utils.functional import cached_property

from jobs.effective.graph import CONDITION, LINK, JobGraph
from jobs.models import StoredPlan

PLANS_KEPT = 128


@dataclass(frozen=True, eq=False)
class Plan:
    steps: list[int]  # job ids, each after those that lead to it
    links: dict[int, set[int]]  # for the steps that their links submit
    triggers: dict[int, set[int]]  # for each step, those that may trigger it

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self.body)).hexdigest()

    @cached_property
    def body(self) -> dict[str, object]:
        def stored(edges: Mapping[int, set[int]]) -> dict[str, list[int]]:
            return {str(job): sorted(edges[job]) for job in sorted(edges)}

        return {"steps": self.steps, "links": stored(self.links), "triggers": stored(self.triggers)}

    @cached_property
    def positions(self) -> dict[int, int]:
        return {job: position for position, job in enumerate(self.steps)}

    @cached_property
    def linked_from(self) -> dict[int, list[int]]:
        return _inverted(self.links)

    @cached_property
    def triggered_from(self) -> dict[int, list[int]]:
        return _inverted(self.triggers)

    def before(self, job_id: int) -> set[int]:
        return self.links.get(job_id, set()) | self.triggers.get(job_id, set())

    def followers(self, job_id: int) -> list[int]:
        return self.linked_from.get(job_id, []) + self.triggered_from.get(job_id, [])

    def below(self, job_ids: Iterable[int]) -> set[int]:
        """All steps that these lead to."""
        found: set[int] = set()
        pending = list(job_ids)
        while pending:
            new = set(self.followers(pending.pop())) - found
            found |= new
            pending += new
        return found


_plans: WeakKeyDictionary[JobGraph, dict[int, Plan]] = WeakKeyDictionary()


def _inverted(edges: Mapping[int, set[int]]) -> dict[int, list[int]]:
    inverted = defaultdict(list)
    for job, upstreams in edges.items():
        for upstream in upstreams:
            inverted[upstream].append(job)
    return dict(inverted)


def has_followers(graph: JobGraph, job_id: int) -> bool:
    return any(edge.kind != CONDITION for edge in graph.out_of(job_id))


def plan_from(graph: JobGraph, first: int) -> Plan:
    """The first job, each job that a step triggers, and each job that has links, all of them steps."""
    known = _plans.setdefault(graph, {})
    if first not in known:
        known[first] = _find_steps(graph, first)
    return known[first]


def _find_steps(graph: JobGraph, first: int) -> Plan:
    links: dict[int, set[int]] = {}
    triggers = defaultdict(set)
    links_reached: Counter[int] = Counter()
    reached, pending = {first}, [first]
    while pending:
        for edge in graph.out_of(pending.pop()):
            follower = edge.downstream
            if edge.kind == CONDITION:
                continue
            if edge.kind == LINK:
                links_reached[follower] += 1
                if links_reached[follower] < len(graph.links_of(follower)):
                    continue
                links[follower] = set(graph.links_of(follower))
            else:
                triggers[follower].add(edge.upstream)
            if follower not in reached:
                reached.add(follower)
                pending.append(follower)
    before = {job: sorted(links.get(job, set()) | triggers.get(job, set())) for job in sorted(reached)}
    return Plan(list(TopologicalSorter(before).static_order()), links, dict(triggers))


def store(plans: Iterable[Plan]) -> None:
    by_digest = {plan.digest: plan for plan in plans}
    known = set(StoredPlan.objects.filter(pk__in=by_digest).values_list("pk", flat=True))
    StoredPlan.objects.bulk_create(
        StoredPlan(digest, plan.body) for digest, plan in by_digest.items() if digest not in known
    )


@lru_cache(PLANS_KEPT)
def read_plan(digest: str) -> Plan:
    """A digest always names the same plan, so what was read stays true."""
    return msgspec.convert(StoredPlan.objects.get(pk=digest).body, Plan, str_keys=True)
