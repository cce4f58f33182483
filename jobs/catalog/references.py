"""What uses an object, as far as the actor may see."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agents.models import Agent
from core.actor import Actor
from core.models import Credential, Right, Secured
from core.rights import require
from jobs.models import Calendar, Folder, Job
from queues.models import Queue, Resource

# For each kind: who can use it, through which lookup, and how that reads.
USES: dict[type[Secured], list[tuple[type[Secured], str, str]]] = {
    Queue: [
        (Job, "queue", "Queue"),
        (Job, "override_queue", "Override queue name"),
        (Job, "associations", "Association"),
        (Folder, "queue", "Queue"),
    ],
    Agent: [(Queue, "agents", "Started On"), (Job, "agent", "Agent"), (Folder, "agent", "Agent")],
    Resource: [(Job, "needs__resource", "Need"), (Folder, "needs__resource", "Need")],
    Credential: [(Job, "execute_as", "Execute As"), (Agent, "ssh_credential", "Connect on demand")],
    Calendar: [(Job, "schedules__calendar", "Schedule")],
    Job: [(Job, "reference", "Reference"), (Job, "triggers__target", "Trigger"), (Job, "after", "After")],
    Folder: [],
}


@dataclass(frozen=True)
class Use:
    how: str
    users: Any  # a queryset of one kind, in name order


def references_to(actor: Actor, obj: Secured) -> Iterator[Use]:
    require(actor, Right.INQUIRE, obj)
    return (
        Use(how, model.objects.restrict(actor).filter(**{link: obj}).distinct().order_by("key"))
        for model, link, how in USES[type(obj)]
    )
