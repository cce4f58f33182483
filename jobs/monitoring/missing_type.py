"""Tells when no agent that a job may go to runs its type, as with a shell job on Windows. Waiting will not help."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.utils.functional import cached_property

from agents.models import Agent
from core import sql
from core.actor import Actor
from jobs.effective.inheritance import Effective, resolve
from jobs.models import Job
from jobs.models.job_types import JOB_TYPES
from queues.models import PoolMember, Queue


class MissingTypes:
    """Goes by what each agent last reported. One that has never connected may run anything."""

    def __init__(self, actor: Actor) -> None:
        self._actor = actor

    @cached_property
    def _types(self) -> dict[int, list[str]]:
        return dict(Agent.objects.exclude(journal="").values_list("pk", "types"))

    @cached_property
    def _seen(self) -> set[int]:
        return set(Agent.objects.restrict(self._actor).values_list("pk", flat=True))

    def on_agents(self, job_type: str, agent_ids: Collection[int]) -> str:
        """What to tell the user, or nothing if one of the agents may run the type."""
        if any(pk not in self._types or job_type in self._types[pk] for pk in agent_ids):
            return ""
        lack = "Its agent does not run" if len(agent_ids) == 1 else "None of its agents runs"
        offered = {name for pk in agent_ids if pk in self._seen for name in self._types[pk]}
        others = ", ".join(name for name, kind in JOB_TYPES.items() if name in offered and kind.starts_process)
        choice = f" ({others})" if others else ""
        return f"{lack} {job_type} jobs, so it cannot start. Give the job another queue, agent or type{choice}."

    def of_jobs(self, jobs: Iterable[Job]) -> dict[int, str]:
        """By job, for those that have this fault in their own queue. Most jobs are ruled out by their type alone."""
        everywhere = set(JOB_TYPES).intersection(*self._types.values())
        suspects = resolve((job.pk for job in jobs if job.reference_id or job.type not in everywhere), brief=True)
        candidates = _candidates(suspects.values()) if suspects else {}
        worded = {pk: self.on_agents(job.target.type, candidates[pk]) for pk, job in suspects.items()}
        return {pk: text for pk, text in worded.items() if text}


def _candidates(jobs: Collection[Effective]) -> dict[int, list[int]]:
    """By job: the agents that its runs may go to."""
    default, local = Queue.default().pk, Agent.local().pk
    pools = defaultdict(list)
    for chunk in sql.chunked({job.queue_id or default for job in jobs}):
        for queue_id, agent_id in PoolMember.objects.filter(queue__in=chunk).values_list("queue", "agent"):
            pools[queue_id].append(agent_id)
    return {job.job.pk: [job.agent_id] if job.agent_id else pools[job.queue_id or default] or [local] for job in jobs}
