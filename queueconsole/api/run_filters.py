"""Which runs a list or a bulk action is about."""

from datetime import UTC
from typing import Any

from django.db.models import Q, QuerySet

from agents.models import Agent
from core.errors import Invalid, NotFound
from core.models import User
from jobs.models import Detachment, Job, Run, Status
from jobs.models.name_copies import NameCopy
from jobs.monitoring.search import HELD, search_runs
from jobs.monitoring.totals import lanes_needing
from jobs.queries.hints import in_statuses
from jobs.runs.access import listed_runs
from queueconsole.api.calls import PageQuery
from queueconsole.definitions.fields import Choice, Date, Flag, NameOf, Text, Time, Whole
from queueconsole.definitions.names import Name, Names
from queueconsole.definitions.structures import Many, Shape
from queues.models import Queue, Resource

REMEMBERED = {"job": "job_path", "queue": "queue_name", "agent": "agent_name", "user": "user_name"}
PLAIN = {
    "since": "added_at__gte",
    "until": "added_at__lt",
    "upstream": "upstream",
    "acknowledged": "acknowledged",
    "business_date": "business_date",
    "batch": "batch",
}


class RunFilterShape(Shape):
    status = Many(Choice(Status.values))
    job = NameOf(Job)
    queue = NameOf(Queue)
    agent = NameOf(Agent)
    user = NameOf(User)
    resource = NameOf(Resource, help_text="Runs that need it.")
    upstream = Whole(help_text="Runs that follow, rerun or retry this one.")
    business_date = Date()
    batch = Whole()
    acknowledged = Flag()
    held = Flag(help_text="Waiting runs that are held, or whose job is.")
    since = Time(help_text="Added at or after.")
    until = Time(help_text="Added before.")
    search = Text(max_length=200, help_text="Matches any column or reason in the Queue Monitor, with times in UTC.")


class RunQuery(RunFilterShape, PageQuery):
    pass


def matching_runs(names: Names, filters: dict[str, Any]) -> QuerySet[Run]:
    visible = runs = listed_runs(names.actor)
    for key in filters.keys() & REMEMBERED:
        if filters[key]:
            runs = runs.filter(_named(names, visible, key, filters[key]))
    runs = runs.filter(**{PLAIN[key]: filters[key] for key in filters.keys() & PLAIN if filters[key] is not None})
    if filters.get("held") is not None:
        runs = runs.filter(HELD if filters["held"] else ~HELD)
    # With every status named, SQLite reads only the newest of each from a job's or queue's index, and not all.
    if statuses := filters.get("status") or (Status.values if filters.keys() & {"job", "queue"} else ()):
        runs = runs.filter(in_statuses(statuses))
    if resource := names.resolve({"resource": filters.get("resource")})["resource"]:
        runs = runs.filter(lane__in=lanes_needing(resource))
    # Rights come last, since they are the slowest to test and SQLite tests in this order.
    return search_runs(names.actor, Run.objects.all(), filters.get("search") or "", UTC) & runs


def _named(names: Names, visible: QuerySet[Run], key: str, name: Name) -> Q:
    try:
        return Q(**{key: names.find(name.model, name.text)})
    except NotFound as missing:
        # A run still shows the name of a job or queue that is deleted, or that its viewer may not see.
        # Each case is asked through the run's key, since no index has the name.
        copy, text = Run._meta.get_field(REMEMBERED[key]), name.text.strip()
        assert isinstance(copy, NameCopy)
        hidden = name.model._default_manager.filter(**{f"{copy.name_column}__iexact": text})
        cases = (
            Q(**{f"{key}__in": list(hidden.values_list("pk", flat=True))}),
            Detachment.runs_without(key) & Q(**{f"{copy.name}__iexact": text}),
        )
        if found := [case for case in cases if visible.filter(case).exists()]:
            return Q(*found, _connector=Q.OR)
        raise Invalid(missing.message, key) from None
