"""What happened to a run, as JSON holds it."""

from agents.models import Agent
from core.actor import Actor
from core.models import AuditEntry, Secured
from core.rights import lookup
from jobs.models import Job, Run
from queueconsole.definitions.fields import Text, Time, Value, iso
from queueconsole.definitions.records import Record
from queueconsole.definitions.structures import Shape


class EventShape(Shape):
    at = Time(required=True)
    event = Text(required=True)
    by = Text(required=True, allow_null=True)
    details = Value(required=True, help_text="Without the jobs and agents that you may not see.")


def event_records(actor: Actor, run: Run) -> list[Record]:
    acts = AuditEntry.objects.filter(kind="run", object_id=run.pk).order_by("pk")
    events = [
        (run.added_at, "added", run.user_name, {"origin": run.origin}),
        (run.started_at, "started", None, {"agent": run.agent_name}),
        *((act.at, act.action, act.actor, _without_hidden(actor, act.after)) for act in acts),
        (run.finished_at, "finished", None, {"status": run.status}),
    ]
    happened: list[Record] = [
        {"at": iso(at), "event": what, "by": by, "details": details} for at, what, by, details in events if at
    ]
    return sorted(happened, key=lambda event: str(event["at"]))


def _without_hidden(actor: Actor, details: Record) -> Record:
    """The audit trail has only the names that objects had at the time."""

    def may_see(model: type[Secured], name: str) -> bool:
        return model.held_on_all(actor, None) or lookup(actor, model, name) is not None

    shown = dict(details)
    if isinstance(paths := details.get("without"), list):
        shown["without"] = [path for path in paths if may_see(Job, path)]
    if isinstance(agent := details.get("pinned_to"), str) and not may_see(Agent, agent):
        del shown["pinned_to"]
    return shown
