"""A backfill's dates, and starting its batches in order."""

from collections.abc import Collection, Iterator
from datetime import date, datetime
from itertools import islice

from core.errors import Invalid
from jobs.batches import beginning, plans
from jobs.batches.failures import is_open_failure
from jobs.dates.timetable import Timetable
from jobs.dates.timetables import Dating, current_timetables
from jobs.models import Backfill, Batch, BatchStatus
from jobs.scheduling.units import DAY, INSTANT
from jobs.submission import Submission

MAX_DATES = 1000


def dates_between(dating: Dating, first: date, last: date) -> list[date]:
    """Those on which the job's schedule has a time, else its calendar's working days, else every day."""
    if last < first:
        raise Invalid("The last date is before the first.", "to")
    if dating.timetable:
        found = _scheduled_dates(dating.timetable, first, last)
    else:
        found = filter(dating.days.is_working_day, (first + n * DAY for n in range((last - first).days + 1)))
    dates = list(islice(found, MAX_DATES + 1))
    if len(dates) > MAX_DATES:
        raise Invalid(f"A backfill has at most {MAX_DATES:,} dates. This one would reach that on {dates[-2]}.", "to")
    if not dates:
        lacking = "The job's schedule has no time" if dating.timetable else "The job's calendar has no working day"
        raise Invalid(f"{lacking} from {first} to {last}. Submit it for a single date instead.", "to")
    return dates


def _scheduled_dates(timetable: Timetable, first: date, last: date) -> Iterator[date]:
    occurrence = timetable.next(timetable.span(first)[0] - INSTANT)
    while occurrence and occurrence.date <= last:
        if occurrence.date >= first:
            yield occurrence.date
            first = occurrence.date + DAY
        occurrence = timetable.next(max(occurrence.at, timetable.span(first)[0] - INSTANT))


def room_in(backfill: Backfill, batches: Collection[tuple[str, str]]) -> int:
    """How many more may start, given each batch's status and who stopped it. A failure pauses the rest."""
    if any(is_open_failure(status, stopped_by) for status, stopped_by in batches):
        return 0
    return max(0, backfill.parallel - sum(status == BatchStatus.RUNNING for status, _ in batches))


def start_next(backfill_id: int, now: datetime) -> list[Submission]:
    """Start as many Waiting batches as there is room for. Returns their first runs."""
    backfill = Backfill.objects.get(pk=backfill_id)
    states = list(backfill.batches.exclude(status=BatchStatus.COMPLETED).values_list("status", "stopped_by"))
    waiting = backfill.batches.filter(status=BatchStatus.WAITING).select_related("user").order_by("business_date")
    if not (batches := list(waiting[: room_in(backfill, states)])):
        return []
    job_id = batches[0].job_id
    assert job_id  # a job with a Waiting batch cannot be deleted
    plan = plans.plan_from(current_timetables().graph, job_id)  # a batch's steps are fixed when it begins
    plans.store([plan])
    started = Batch.objects.filter(pk__in=[batch.pk for batch in batches])
    started.update(status=BatchStatus.RUNNING, plan=plan.digest, variables=backfill.variables, added_at=now)
    beginning.add_steps([(batch, plan) for batch in batches])
    return [first_run(batch, backfill.variables) for batch in batches]


def first_run(batch: Batch, variables: dict[str, str]) -> Submission:
    assert batch.job_id
    return Submission(
        batch.job_id,
        variables=variables,
        business_date=batch.business_date,
        date_source=batch.date_source,
        due_at=batch.due_at,
        user=batch.user,
        batch_id=batch.pk,
        backfill=True,
        submitted_by_run=batch.submitted_by_run,
        submitters=tuple(batch.submitters or ()),
    )
