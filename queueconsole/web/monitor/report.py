"""History's Report tab: the top of every table, or one table in full."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from django import forms
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.template.defaultfilters import pluralize
from django.utils import timezone

from core.errors import Invalid
from core.models import Secured
from core.names import fold
from jobs.models import Folder, Job
from jobs.reports.figures import Counts
from jobs.reports.periods import LAST_NIGHT, NAMED, choose_period
from jobs.reports.report import Report
from jobs.reports.troubles import MENDED
from queueconsole.report_tables import table_as_csv
from queueconsole.web.frame.fields import MomentField, UntilField
from queueconsole.web.frame.forms import FilterForm
from queueconsole.web.frame.lists import Column, Table
from queueconsole.web.frame.pickers import REPORTABLE, Picker
from queueconsole.web.monitor.history import history_frame
from queues.models import Queue

TOP_ROWS = 10
PERIODS = dict(zip(NAMED, ("Last night", "24 hours", "7 days", "30 days"), strict=True))
FIGURE, OPTIONAL_FIGURE = "number", "number optional"


@dataclass(frozen=True)
class Section:
    """One table. A column's key is the attribute that it sorts by."""

    title: str
    columns: Sequence[Column]
    sort: str  # the order that the report gives
    searched: Sequence[str] = ("job",)


SECTIONS = {
    "failures": Section(
        "Failures",
        [
            Column("Run", "job"),
            Column("Status", "status", css="optional"),
            Column("Finished", "finished_at", css="optional"),
            Column("Reason", css="optional"),
            Column("Now", "state"),
        ],
        "state",
        ("job", "status", "reason"),
    ),
    "missed_deadlines": Section(
        "Missed Deadlines",
        [
            Column("Job", "job"),
            Column("Business Date", "business_date", css="optional"),
            Column("Deadline", "deadline"),
            Column("Now", "state"),
        ],
        "state",
    ),
    "long_runs": Section(
        "Unusually Long Runs",
        [
            Column("Run", "job"),
            Column("Status", "status", css="optional"),
            Column("Took", "seconds", css=FIGURE),
            Column("Usual", "usual_seconds", css=FIGURE),
            Column("Over By", "excess_seconds", css=OPTIONAL_FIGURE),
        ],
        "-excess_seconds",
    ),
    "jobs": Section(
        "Jobs",
        [
            Column("Job", "job"),
            Column("Runs", "runs", css=OPTIONAL_FIGURE),
            Column("Failed", "failed", css=OPTIONAL_FIGURE),
            Column("Success", "success_rate", css=FIGURE),
            Column("Deadlines Met", "deadlines_met", css=OPTIONAL_FIGURE),
            Column("Median", "median_seconds", css=FIGURE),
            Column("95th Percentile", "p95_seconds", css=OPTIONAL_FIGURE),
            Column("Total Time", "total_seconds", css=OPTIONAL_FIGURE),
            Column("Total CPU", "cpu_seconds", css=OPTIONAL_FIGURE),
            Column("Peak Memory", "peak_memory_bytes", css=OPTIONAL_FIGURE),
            Column("Trend", css=FIGURE),
        ],
        "-total_seconds",
    ),
    "queues": Section(
        "Queues",
        [
            Column("Queue", "queue"),
            Column("Runs", "runs", css=OPTIONAL_FIGURE),
            Column("Median Wait", "median_wait_seconds", css=FIGURE),
            Column("95th Percentile", "p95_wait_seconds", css=OPTIONAL_FIGURE),
            Column("Longest Wait", "longest_wait_seconds", css=FIGURE),
            Column("Most at Once", "most_running", css=OPTIONAL_FIGURE),
            Column("Job Limit", "job_limit", css=OPTIONAL_FIGURE),
            Column("Use of Limit", "limit_use", css=FIGURE),
        ],
        "-longest_wait_seconds",
        ("queue",),
    ),
}


class ReportForm(FilterForm):
    folder = Picker(Folder, right=REPORTABLE, label="Folder", empty="All folders")
    period = forms.ChoiceField(label="Period", choices=PERIODS, required=False)
    since = MomentField(label="From")
    until = UntilField(label="to")
    table = forms.ChoiceField(label="Table", choices=[(name, name) for name in SECTIONS], required=False)

    def read_report(self) -> Report:
        given, zone = self.given(), timezone.get_current_timezone()
        named = None if given["since"] or given["until"] else given["period"]  # the form sends both
        return Report(
            self.actor, given["folder"], choose_period(named, given["since"], given["until"], timezone.now(), zone)
        )


class ReportTable(Table[Secured]):
    """With `whole`, it is searched, sorted and paged as the address asks. Otherwise it has only the top rows."""

    def __init__(self, request: HttpRequest, report: Report, name: str, *, whole: bool) -> None:
        self.name, self.section = name, SECTIONS[name]
        super().__init__(request, self.section.columns, (), self.section.sort)
        rows = getattr(report, name)
        if whole:
            rows = self._sorted(self._found(rows))
            self.fill(len(rows), lambda start, end: rows[start:end])
        else:
            self.sort, self.count, self.rows = self.section.sort, len(rows), rows[:TOP_ROWS]
        self.trends = report.trends(self.rows) if name == "jobs" else [None] * len(self.rows)

    def _found(self, rows: list[object]) -> list[object]:
        text, searched = fold(self.search), self.section.searched
        return [row for row in rows if any(text in fold(getattr(row, key)) for key in searched)] if text else rows

    def _sorted(self, rows: list[object]) -> list[object]:
        """What is unknown comes last."""
        if self.sort == self.section.sort:
            return rows
        key, descending = self.sorted_by.key, self.sort.startswith("-")
        if key == "state":
            return rows[::-1]
        values = [fold(value) if isinstance(value, str) else value for value in map(attrgetter(key), rows)]
        known = [pair for pair in zip(values, rows, strict=True) if pair[0] is not None]
        unknown = [row for value, row in zip(values, rows, strict=True) if value is None]
        return [row for _, row in sorted(known, key=lambda pair: pair[0], reverse=descending)] + unknown

    def _url(self, **changes: object) -> str:
        return super()._url(**changes, table=self.name)

    @property
    def lines(self) -> list[tuple[object, object, bool]]:
        """Each row, its trend, and whether the viewer may open the job or queue that it is about."""
        ids: list[int | None] = [None] * len(self.rows)
        seen: set[int] = set()
        if model := {"jobs": Job, "queues": Queue}.get(self.name):
            ids = [getattr(row, f"{model.kind()}_id") for row in self.rows]
            seen = set(model.objects.restrict(self.actor).filter(pk__in=ids).values_list("pk", flat=True))
        return [(row, trend, pk in seen) for row, trend, pk in zip(self.rows, self.trends, ids, strict=True)]


def report_page(request: HttpRequest) -> HttpResponse:
    form = ReportForm(request)
    own_times = request.GET.get("since") or request.GET.get("until")
    period = "" if own_times else request.GET.get("period") or LAST_NIGHT
    context = {**history_frame(), "form": form, "periods": PERIODS, "period": period}
    try:
        report = form.read_report()
    except Invalid as refusal:
        form.errors.clear()  # the note says it
        return render(request, "report/page.html", {**context, "refusal": refusal.message}, status=400)
    only = form.cleaned_data["table"]
    context |= {
        "report": report,
        "only": only,
        "tables": [ReportTable(request, report, name, whole=bool(only)) for name in ([only] if only else SECTIONS)],
    }
    if not only:
        failures = [failure for failure in report.failures if not failure.trial]
        mended = sum(failure.state in MENDED for failure in failures)
        context |= {"failed": len(failures), "mended": mended, "unmended": len(failures) - mended}
        context["left_out"] = _left_out(report.totals)
    return render(request, "report/page.html", context)


def _left_out(totals: Counts) -> list[tuple[int, str]]:
    counts = [
        (totals.retried, f"retried attempt{pluralize(totals.retried)}"),
        (totals.reruns, f"rerun{pluralize(totals.reruns)}"),
        (totals.trials, "submitted ahead of schedule"),
        (totals.cancelled, "cancelled"),
        (totals.passed_over, "passed over"),
        (totals.deleted, "deleted"),
    ]
    return [(count, words) for count, words in counts if count]


def export(request: HttpRequest) -> HttpResponseBase:
    form = ReportForm(request)
    return table_as_csv(form.read_report(), form.cleaned_data["table"] or "jobs", timezone.get_current_timezone())
