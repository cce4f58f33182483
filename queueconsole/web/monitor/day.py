"""The Queue Monitor's Day tab."""

from datetime import timedelta

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from core.actor import Actor
from core.snapshot import read_snapshot
from jobs.day.details import Details
from jobs.day.overview import FILTERS, LATE, Day
from jobs.day.tallies import DONE, DUE, FAILED
from jobs.models import Job
from jobs.runs.access import visible_runs
from queueconsole.web.frame.fields import DayField
from queueconsole.web.frame.forms import FilterForm
from queueconsole.web.frame.lists import Column, Table
from queueconsole.web.monitor.job_queue import monitor_frame

FOLDERS_SHOWN = 25
ALWAYS_OFFERED = (FAILED, DUE, DONE, LATE)
COLUMNS = [
    Column("Job"),
    Column("State", "state"),
    Column("Due", css="optional"),
    Column("End"),
    Column("Deadline", css="optional"),
    Column("Actions", css="end"),
]


class DayForm(FilterForm):
    date = DayField(label="Date")
    folder = forms.CharField(label="Folder", required=False, max_length=2000)
    state = forms.ChoiceField(label="State", choices=[(name, name) for name in FILTERS], required=False)


def _folders_above(path: str) -> list[tuple[str, str]]:
    """The name and path of each, and of the folder itself."""
    names = path.split("/")[1:] if path != "/" else []
    return [(name, "/" + "/".join(names[: depth + 1])) for depth, name in enumerate(names)]


def day_page(request: HttpRequest) -> HttpResponse:
    actor = Actor.for_request(request)
    actor.require("monitor")
    given, listing = DayForm(request).given(), Table[Job](request, COLUMNS, (), "state")
    with read_snapshot():
        day = Day(actor, given["date"], given["folder"], timezone.now())
        details, folders = Details(day, live=True), day.folders()
        lines = day.find([given["state"]] if given["state"] else [], listing.search)
        if listing.sort.startswith("-"):
            lines.reverse()
        listing.fill(len(lines), lambda start, end: details.of_jobs(lines[start:end]))
        shown = folders if "all_folders" in request.GET else folders[:FOLDERS_SHOWN]
        ends = [(part, details.end_of(part)) for part in shown]
        expected_end = details.end_of(day.whole)
    context = {
        "day": day,
        "listing": listing,
        "state": given["state"],
        "filters": [(name, count) for name, count in day.whole.totals.items() if count or name in ALWAYS_OFFERED],
        "folders": ends,
        "more_folders": len(folders) - len(shown),
        "above": _folders_above(day.whole.path),
        "expected_end": expected_end,
        "previous": (day.date - timedelta(days=1)).isoformat(),
        "following": (day.date + timedelta(days=1)).isoformat(),
    }
    return render(request, "day/page.html", context | monitor_frame(request, visible_runs(actor)))
