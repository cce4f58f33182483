"""What skipping a job's time does to the jobs that follow it."""

from typing import NamedTuple

from core import sql
from core.actor import Actor
from core.models import Right
from jobs.deadlines.governing import deadlines_of
from jobs.effective.graph import CONDITION, JobGraph
from jobs.models import Job

NAMED = 5


class Affected(NamedTuple):
    paths: list[str]  # the first few
    more: int


class SkipEffects(NamedTuple):
    """Only jobs that the viewer may Inquire are named or counted."""

    steps: Affected  # it leads to them by triggers and links
    waiting: Affected  # they have a condition on it, or on one of those
    deadlines: Affected


def skip_effects(actor: Actor, job: Job) -> SkipEffects:
    graph = JobGraph.read()
    lost = {job.pk, *graph.followers_of([job.pk])}
    waiting = {edge.downstream for pk in lost for edge in graph.out_of(pk) if edge.kind == CONDITION}
    paths: dict[int, str] = {}
    for chunk in sql.chunked(lost | waiting):
        paths.update(Job.objects.restrict(actor, Right.INQUIRE).filter(pk__in=chunk).values_list("pk", "path"))

    def named(job_ids: set[int]) -> Affected:
        seen = sorted(paths[pk] for pk in job_ids if pk in paths)
        return Affected(seen[:NAMED], len(seen[NAMED:]))

    return SkipEffects(named(lost - {job.pk}), named(waiting), named(set(deadlines_of(lost | waiting))))
