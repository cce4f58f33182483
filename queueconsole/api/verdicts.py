"""Whether deadlines were met, as JSON holds it."""

from collections.abc import Sequence

from django.db.models import QuerySet
from rest_framework.response import Response

from core.actor import Actor
from jobs.models import Verdict
from jobs.queries.paths import job_names
from queueconsole.api.calls import Calls
from queueconsole.api.run_records import visible_ids
from queueconsole.definitions.fields import Date, Flag, Text, Time, Whole, iso
from queueconsole.definitions.records import Record
from queueconsole.definitions.structures import Shape


class VerdictShape(Shape):
    job = Text(required=True)
    business_date = Date(required=True)
    due_at = Time(required=True, allow_null=True, help_text="Null if the job follows no schedule.")
    deadline = Time(required=True)
    met = Flag(required=True)
    run = Whole(required=True, allow_null=True, help_text="The one that met it, or else the newest at the time.")


def verdict_page(view: Calls, verdicts: QuerySet[Verdict] | list[Verdict]) -> Response:
    """The caller has checked that the actor may see their jobs' names."""
    if isinstance(verdicts, list):
        verdicts = Verdict.objects.filter(pk__in=[verdict.pk for verdict in verdicts])
    return view.page(verdicts, "-pk", lambda rows: _records(view.actor, rows))


def _records(actor: Actor, verdicts: Sequence[Verdict]) -> list[Record]:
    seen_runs = visible_ids(actor, (verdict.run_id for verdict in verdicts))
    paths = {job_id: name.path for job_id, name in job_names(verdict.job_id for verdict in verdicts).items()}
    return [
        {
            "job": paths.get(verdict.job_id, ""),
            "business_date": verdict.business_date.isoformat(),
            "due_at": iso(verdict.due_at),
            "deadline": iso(verdict.deadline),
            "met": verdict.met,
            "run": verdict.run_id if verdict.run_id in seen_runs else None,
        }
        for verdict in verdicts
    ]
