"""A business date's work, by folder and by job."""

from django.utils import timezone
from rest_framework.request import Request
from rest_framework.response import Response

from core.snapshot import read_snapshot
from jobs.day.details import Details, JobDetail
from jobs.day.overview import FILTERS, Day, Part
from jobs.day.tallies import STATES
from queueconsole.api.calls import MAX_PAGE_SIZE, PAGE_SIZE, Call, Calls
from queueconsole.definitions.fields import Choice, Date, Flag, Text, Time, Whole, iso
from queueconsole.definitions.structures import Many, Pairs, Shape


class DayQuery(Shape):
    date = Date(help_text="The business date; today's by default.")
    folder = Text(max_length=2000, help_text="Only jobs below this folder, at any depth.")
    state = Many(Choice(FILTERS), help_text="Only jobs that are in one of these states, or are late.")
    limit = Whole(min_value=0, max_value=MAX_PAGE_SIZE, help_text=f"Jobs; {PAGE_SIZE} by default.")
    offset = Whole(min_value=0, help_text="Jobs to leave out first.")


class DayFolderShape(Shape):
    folder = Text(required=True)
    totals = Pairs(Whole(), required=True, help_text="How many jobs are in each state, and how many are late.")
    expected_end = Time(required=True, allow_null=True)


class DayJobShape(Shape):
    job = Text(required=True)
    state = Choice(STATES, required=True)
    counts = Pairs(Whole(), required=True, help_text="Its runs, steps and times, by state.")
    late = Flag(required=True, help_text="It has missed a deadline for this date.")
    at_risk = Flag(required=True, help_text="Its deadline is at risk, or its run is to blame for one that is.")
    run = Whole(required=True, allow_null=True, help_text="The newest of the runs that give it its state.")
    due_at = Time(required=True, allow_null=True, help_text="Its next time of the date, or else its last.")
    deadline = Time(required=True, allow_null=True)
    ended_at = Time(required=True, allow_null=True)
    expected_end = Time(required=True, allow_null=True)
    latest_end = Time(required=True, allow_null=True)
    unknown = Text(required=True, help_text="Why it has no expected end.")
    reason = Text(required=True, help_text="Why work is skipped or blocked.")


class DayShape(DayFolderShape):
    date = Date(required=True)
    folders = Many(DayFolderShape(), required=True, help_text="Those directly in the folder.")
    count = Whole(required=True, help_text="How many jobs match.")
    notes = Many(Text(), required=True, help_text="What it leaves out.")
    jobs = Many(DayJobShape(), required=True, help_text="Those that need attention first.")


def _folder_record(part: Part, details: Details) -> dict[str, object]:
    return {"folder": part.path, "totals": part.totals, "expected_end": iso(details.end_of(part))}


def _job_record(detail: JobDetail) -> dict[str, object]:
    line = detail.line
    return {
        "job": line.job.path,
        "state": line.state,
        "counts": line.tally.counts,
        "late": line.missed > 0,
        "at_risk": detail.at_risk,
        "run": detail.run_id,
        "due_at": iso(detail.due_at),
        "deadline": iso(detail.deadline),
        "ended_at": iso(detail.ended_at),
        "expected_end": iso(detail.expected_end),
        "latest_end": iso(detail.latest_end),
        "unknown": detail.unknown.message if detail.unknown else "",
        "reason": line.tally.reason,
    }


class DayCalls(Calls):
    @Call(query=DayQuery, answer=DayShape)
    def list(self, request: Request) -> Response:
        """What is due, done, failed and late on a business date, of the work that you may see."""
        query = self.query
        offset, limit = query.get("offset") or 0, PAGE_SIZE if query.get("limit") is None else query["limit"]
        with read_snapshot():
            day = Day(self.actor, query.get("date"), query.get("folder") or "", timezone.now())
            details, lines = Details(day), day.find(query.get("state") or ())
            answer = {
                "date": day.date.isoformat(),
                **_folder_record(day.whole, details),
                "folders": [_folder_record(part, details) for part in day.folders()],
                "notes": day.notes,
                "count": len(lines),
                "jobs": [_job_record(detail) for detail in details.of_jobs(lines[offset : offset + limit])],
            }
        return Response(answer)
