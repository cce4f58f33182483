"""Who sent a run to the agent that gets its credential.

Sending a credential somewhere needs Submit on it. A job may gain its credential after that choice, and the right may be
revoked, so the user who chose is recorded as the sender, and the right is checked again when the run starts.
A superuser's choice records no sender.
"""

from collections.abc import Iterable

from django.db.models import Q

from agents.models import Agent
from core.actor import Actor
from core.editing import Edit
from core.models import AuditEntry, Credential, Right, User
from core.rights import holds
from jobs.effective.inheritance import Effective
from jobs.models import Job
from queues.models import PoolMember, Queue

OWN_PLACE = ("queue", "override_queue", "agent", "associations")


def as_sender(actor: Actor) -> int | None:
    return actor.user.pk if actor.user and not actor.is_superuser else None


def may_send(sender_id: int, credential: Credential) -> bool:
    """False too for a user who has been deactivated or deleted."""
    user = User.objects.filter(pk=sender_id).first()
    return user is not None and holds(Actor(user), Right.SUBMIT, credential)


def sender_name(sender_id: int) -> str:
    user = User.objects.filter(pk=sender_id).first()
    if user is None:
        return "a deleted user"
    return user.username if user.is_active else f"the deactivated user {user.username}"


def denied_sender(job: Effective) -> str:
    """The name of the job's sender, if its runs would be denied their credential. Otherwise empty."""
    if job.sender_id and not all(may_send(job.sender_id, credential) for credential in job.credentials):
        return sender_name(job.sender_id)
    return ""


def is_own_agent(actor: Actor, agent: Agent) -> bool:
    """Whoever can issue an agent's token, or once did, can run it on a machine of their own."""
    if actor.is_superuser or not actor.user:
        return False
    by_actor = Q(user_id=actor.user.pk) | Q(user_id=None, actor=actor.name)  # version 0.1.0 recorded only the name
    issued = AuditEntry.objects.filter(by_actor, kind="agent", object_id=agent.pk, action="issue token")
    return holds(actor, Right.CONTROL, agent) or issued.exists()


def has_own_place(job: Job) -> bool:
    return bool(job.queue_id or job.override_queue_id or job.agent_id) or job.associations.exists()


def set_job_sender(job: Job, sender_id: int | None) -> None:
    if job.sender_id != sender_id:
        job.sender_id = sender_id
        Job.objects.filter(pk=job.pk).update(sender_id=sender_id)


def note_reference_edit(actor: Actor, edit: Edit[Job], job: Job, *, made_override: bool) -> None:
    """Call after the commit. The target may have no credential yet, so the sender is recorded in any case."""
    if job.agent_id and job.sender_id and not edit.touches("agent"):
        return  # its agent decides where it runs, and that is still the earlier sender's choice
    if edit.new or made_override or edit.touches("reference", *OWN_PLACE):
        set_job_sender(job, as_sender(actor) if has_own_place(job) else None)


def note_added_agents(actor: Actor, queue: Queue, agents: Iterable[Agent]) -> None:
    own = [agent for agent in agents if is_own_agent(actor, agent)]
    PoolMember.objects.filter(queue=queue, agent__in=own).update(sender_id=as_sender(actor))
