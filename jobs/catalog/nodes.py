"""What saving a job and saving a folder share."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from agents.models import Agent
from core.actor import Actor
from core.editing import Edit, Part, Parts
from core.errors import Invalid
from core.models import Right
from core.names import path_key
from core.rights import require
from jobs.catalog.alerts import ALERTS, DEADLINE, CleanDeadline, CleanRule
from jobs.catalog.business_days import BUSINESS_DAY, CleanBusinessDay
from jobs.catalog.execution import check_env
from jobs.catalog.results import check_outcome
from jobs.catalog.rows import save_rows
from jobs.models import Folder, Job, Need
from jobs.models.job_types import INHERITED
from jobs.queries.paths import is_key_taken
from queues.models import MAX_QUANTITY, Queue, Resource

TIME_LIMITS = ("wait_timeout", "job_timeout", "slow_after", "silent_after")
RETRIES = ("retry_count", "retry_delay", "retry_backoff")
COLUMNS = ("path", "description", "queue", "agent", "variables", *TIME_LIMITS, *RETRIES, *INHERITED)
MAX_NEEDS = 100


class NodeChanges(TypedDict, total=False):
    """Also takes the executed columns, which are listed only in `jobs.models.job_types`."""

    path: str
    description: str
    queue: Queue | None
    agent: Agent | None
    wait_timeout: int | None
    job_timeout: int | None
    slow_after: int | None
    silent_after: int | None
    variables: Mapping[str, str] | None
    retry_count: int | None
    retry_delay: int
    retry_backoff: float
    held: bool  # needs Manage
    resources: Mapping[Resource, int] | None
    alerts: Sequence[CleanRule] | None
    deadline: CleanDeadline | None
    business_day: CleanBusinessDay | None


def _clean_needs(needs: Mapping[Resource, int] | None) -> dict[Resource, int]:
    if len(needs or ()) > MAX_NEEDS:
        raise Invalid(f"Name at most {MAX_NEEDS} resources.", "resources")
    if any(abs(units) > MAX_QUANTITY for units in (needs or {}).values()):
        raise Invalid(f"A need is at most {MAX_QUANTITY:,} units.", "resources")
    return dict(needs or {})


def _read_needs(node: Job | Folder) -> dict[Resource, int]:
    return {need.resource: need.units for need in node.needs.all()}


def _write_needs(node: Job | Folder, needs: dict[Resource, int]) -> None:
    wanted = [{"resource": resource, "units": units} for resource, units in needs.items()]
    save_rows(Need, node, wanted, match_by=[("resource",)])


NEEDS = Part(_read_needs, _write_needs, _clean_needs)
PARTS: Parts[Job | Folder] = {"resources": NEEDS, "alerts": ALERTS, "deadline": DEADLINE, "business_day": BUSINESS_DAY}


def check_node(actor: Actor, edit: Edit[Job] | Edit[Folder]) -> None:
    """The path is free, and the actor may use what the node now names."""
    node = edit.obj
    check_outcome(edit)
    if edit.touches("path"):
        node.key = path_key(node.path)
        if is_key_taken(node):
            raise Invalid(f"There is already a {node.kind()} at {node.path}.", "path")
    if edit.touches("queue") and node.queue and not node.queue.is_runtime:
        require(actor, Right.SUBMIT, node.queue, "queue")
    if edit.touches("agent") and node.agent:
        require(actor, Right.SUBMIT, node.agent, "agent")
    if edit.touches("env"):
        check_env(node.env)
    if (day := edit.change_of(BUSINESS_DAY)) and day.after and (calendar := day.after["calendar"]):
        had_it = day.before and day.before["calendar"] == calendar
        if not had_it:
            require(actor, Right.SUBMIT, calendar, "business_day.calendar")
    if needs := edit.change_of(NEEDS):
        for resource, units in needs.after.items():
            if (needs.before or {}).get(resource) != units:
                require(actor, Right.SUBMIT, resource, "resources")
