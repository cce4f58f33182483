"""The report on a folder and a period."""

from collections.abc import Iterable
from datetime import datetime
from zoneinfo import ZoneInfo

from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.functional import cached_property
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.models import ConsoleSettings
from core.times import clean_zone
from jobs.reports.periods import NAMED, choose_period
from jobs.reports.report import Report
from jobs.reports.selection import find_folder
from queueconsole import report_tables as tables
from queueconsole.api.calls import Call, Calls
from queueconsole.definitions.fields import Choice, Text, Time, Whole, iso
from queueconsole.definitions.structures import Many, Pairs, Shape

USUAL_ROWS, MAX_ROWS = 1000, 10_000


class ReportScopeQuery(Shape):
    folder = Text(help_text="With all below it.")
    period = Choice(NAMED, help_text="Last night (the default), or the last 24 hours, 7 days or 30 days.")
    since = Time(help_text="In place of `period`: runs that ended at or after.")
    until = Time(help_text="Runs that ended before. Now by default.")
    time_zone = Text(help_text="For last night, and the times in CSV. The console's by default.")


class ReportQuery(ReportScopeQuery):
    limit = Whole(min_value=0, max_value=MAX_ROWS, help_text=f"Rows of each table; {USUAL_ROWS} by default.")


class ReportTableQuery(ReportScopeQuery):
    table = Choice(tables.TABLES, help_text="`jobs` by default.")


class ReportShape(Shape):
    folder = Text(required=True)
    since = Time(required=True)
    until = Time(required=True)
    totals = tables.ReportCountsShape(required=True)
    notes = Many(Text(), required=True, help_text="What the figures leave out.")
    rows = Pairs(Whole(), required=True, help_text="How many each table has in all.")
    failures = Many(tables.ReportFailureShape(), required=True)
    missed_deadlines = Many(tables.MissedDeadlineShape(), required=True)
    long_runs = Many(tables.LongRunShape(), required=True)
    jobs = Many(tables.JobFiguresShape(), required=True)
    queues = Many(tables.QueueFiguresShape(), required=True)


class ReportCalls(Calls):
    @cached_property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(clean_zone(self.query.get("time_zone") or ConsoleSettings.load().time_zone, "time_zone"))

    def read_report(self) -> Report:
        query = self.query
        period = choose_period(query.get("period"), query.get("since"), query.get("until"), timezone.now(), self.zone)
        folder = find_folder(self.actor, query["folder"]) if query.get("folder") else None
        return Report(self.actor, folder, period)

    @Call(query=ReportQuery, answer=ReportShape)
    def list(self, request: Request) -> Response:
        """Failures, missed deadlines, long runs, and figures by job and queue, of the runs that you may see."""
        report = self.read_report()
        limit = USUAL_ROWS if self.query.get("limit") is None else self.query["limit"]
        answer = {
            "folder": report.folder.path if report.folder else "/",
            "since": iso(report.period.since),
            "until": iso(report.period.until),
            "totals": _records(tables.ReportCountsShape, [report.totals])[0],
            "notes": report.notes,
            "rows": {table: len(getattr(report, table)) for table in tables.TABLES},
            **{table: _records(shape, getattr(report, table)[:limit]) for table, shape in tables.TABLES.items()},
        }
        return Response(answer)

    @action(detail=False)
    @Call(query=ReportTableQuery, answer=bytes)
    def csv(self, request: Request) -> StreamingHttpResponse:
        """One whole table of the report, as CSV."""
        return tables.table_as_csv(self.read_report(), self.query.get("table") or "jobs", self.zone)


def _records(shape: type[Shape], rows: Iterable[object]) -> list[dict[str, object]]:
    keys = list(shape.shared().by_key)
    return [
        {key: iso(value) if isinstance(value, datetime) else value for key, value in zip(keys, values, strict=True)}
        for values in tables.cells(shape, rows)
    ]
