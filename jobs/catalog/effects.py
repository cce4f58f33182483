"""No edit may gain its actor a right. So compare what each affected job would do, before the edit and after it."""

from collections.abc import Iterable, Mapping
from functools import cache, partial

from django.utils.functional import cached_property

from agents.models import Agent
from core.actor import Actor
from core.models import Credential, Right
from core.rights import holds, require
from jobs.effective import senders
from jobs.effective.inheritance import Effective, resolve
from jobs.effective.local_rule import NeedsLocal, may_run_on_local, may_use_local
from jobs.models import Job
from jobs.queries.parts import agents_of, references_to
from queues.models import Queue

LOCAL_RULE = (
    "would run on Local as the console's own account, which is only for jobs whose source was last changed by "
    "someone with Submit on Local. Give it a queue with agents, an agent, or an Execute As account, "
    "or ask a superuser for Submit in Local's own ACL."
)
FOLDER_ENV_RULE = (
    "would run on Local as the console's own account, with the env of a folder that was last changed by someone "
    "without Submit on Local. Give it a queue with agents, an agent, or an Execute As account, "
    "or have someone with Submit on Local check that env and change it."
)


def with_references(job_ids: Iterable[int]) -> set[int]:
    """A reference job runs its target's source in places of its own."""
    ids = set(job_ids)
    return ids | references_to(ids)


def check_effects(
    actor: Actor, job_ids: Iterable[int], before: Mapping[int, Effective], *, brief: bool = False
) -> None:
    """Call after writing, in the same transaction. A job that is not in `before` is new.

    `brief` says how `before` was resolved, and is only for an edit that can change no job's source or body.
    """
    checker = _Checker(actor)
    for pk, now in resolve(job_ids, brief=brief).items():
        checker.check(before.get(pk), now)


def check_new_code(actor: Actor, jobs: Iterable[Effective]) -> None:
    """Refuse as `check_effects` would, had the actor changed what these jobs execute. Writes nothing."""
    checker = _Checker(actor)
    for job in jobs:
        job.target.trusted = checker.trusted
        checker.require_places(None, job)


def _only_points_at_target(job: Job) -> bool:
    """Such a reference sends its target's credential nowhere new."""
    return bool(job.reference_id) and not senders.has_own_place(job)


class _Checker:
    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.queue = cache(Queue.or_default)
        self._agents_of = cache(agents_of)
        self._is_own_agent = cache(partial(senders.is_own_agent, actor))

    @cached_property
    def trusted(self) -> bool:
        return may_use_local(self.actor)

    def agent(self, job: Effective) -> Agent | None:
        return Agent.objects.get(pk=job.agent_id) if job.agent_id else None

    def check(self, was: Effective | None, now: Effective) -> None:
        if was and was.code != now.code:
            was = None  # new code must be allowed in every place, not only in the new ones
            if now.target.trusted and now.job is now.target and not self.trusted:
                Job.objects.filter(pk=now.target.pk).update(trusted=False)
                now.target.trusted = False
        same_place = was and (was.queue_id, was.agent_id) == (now.queue_id, now.agent_id)
        if was and same_place and now.associations <= was.associations:
            return
        self.require_places(was, now)
        if (now.credential_id or now.secret_ids) and not now.job.reference_id:
            self._note_sender(now)

    def require_places(self, was: Effective | None, now: Effective) -> None:
        associations = now.associations - was.associations if was else now.associations
        queue_changed = not was or was.queue_id != now.queue_id
        agent_changed = not was or was.agent_id != now.agent_id
        agent = self.agent(now)
        queue = self.queue(now.queue_id)
        if agent and agent_changed:
            require(self.actor, Right.SUBMIT, agent, "agent")
        # Without its agent, a job goes to the agents of its queues.
        unpinned = agent_changed and not agent
        if (queue_changed or unpinned) and not queue.is_runtime:
            require(self.actor, Right.SUBMIT, queue, "queue")
        for pk in now.associations if unpinned or queue_changed else associations:
            require(self.actor, Right.SUBMIT, self.queue(pk), "associations")
        credential = now.credential
        if credential and not _only_points_at_target(now.job):
            require(self.actor, Right.SUBMIT, credential, "execute_as")
        if now.secret_ids and not _only_points_at_target(now.job):
            for secret in now.secrets:
                require(self.actor, Right.SUBMIT, secret, "secrets")
        self._check_local(now, agent, credential)

    def _pools(self, now: Effective, agent: Agent | None) -> list[list[Agent]]:
        """The agents of each place where the job may run."""
        queues = now.associations if self.queue(now.queue_id).is_runtime else [now.queue_id]
        return [[agent]] if agent else [self._agents_of(self.queue(pk).pk) for pk in queues]

    def _note_sender(self, now: Effective) -> None:
        """A job outlives its author's rights, unless it would go on handing the secret to the author's own agent."""
        own = any(self._is_own_agent(member) for pool in self._pools(now, self.agent(now)) for member in pool)
        senders.set_job_sender(now.job, senders.as_sender(self.actor) if own else None)

    def _check_local(self, now: Effective, agent: Agent | None, credential: Credential | None) -> None:
        if may_run_on_local(now.trusted, now.target.type, credential):
            return
        if any(not pool or any(member.is_local for member in pool) for pool in self._pools(now, agent)):
            name = now.job.path if now.job.pk and holds(self.actor, None, now.job) else "A job that uses this"
            raise NeedsLocal(f"{name} {FOLDER_ENV_RULE if now.target.trusted else LOCAL_RULE}")
