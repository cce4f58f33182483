"""What a submission would come to, if it were made now. Nothing here writes, or checks the right to submit."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import NamedTuple

from django.db.models import Q

from core import sql
from core.actor import Actor
from jobs.batches.arrivals import Arrivals
from jobs.dates.timetables import Timetables
from jobs.models import UNFINISHED, Batch, BatchStatus, DateSource, Run, Status
from jobs.models.runs import FAILURES
from jobs.queries.success import SUCCEEDED
from jobs.runs.access import visible_runs
from jobs.runs.batch_access import visible_batches
from jobs.runs.replacing import failed_step, with_failed_steps
from jobs.submission import Submission


class Outcome(NamedTuple):
    job_id: int
    date: date
    trial: bool
    rerun_in: Batch | None = None  # the batch whose failed step it would rerun


def outcomes_of(
    actor: Actor, submissions: Sequence[Submission], timetables: Timetables, now: datetime
) -> list[Outcome]:
    timetables.load(given.job_id for given in submissions)
    arrivals, outcomes = Arrivals(timetables, now), []
    plain = [given.job_id for given in submissions if given.may_mend_step(timetables.graph)]
    may_have_failed = with_failed_steps(plain)
    for given in submissions:
        if given.job_id in may_have_failed and (step := failed_step(actor, given.job_id, given.business_date)):
            batch = step.batch
            outcomes.append(Outcome(given.job_id, batch.business_date, batch.date_source == DateSource.TRIAL, batch))
            continue
        later = given.start_at if given.start_at and given.start_at > now else None
        run = Run(job_id=given.job_id, due_at=given.start_at or now, not_before=later)
        arrivals.set_date(run, given)
        outcomes.append(Outcome(given.job_id, run.business_date, run.date_source == DateSource.TRIAL))
    return outcomes


class EarlierWork(NamedTuple):
    """Pairs of a job's id and a business date. None is in both sets."""

    completed: set[tuple[int, date]]
    under_way: set[tuple[int, date]]


def earlier_work(actor: Actor, asked: Collection[tuple[int, date]]) -> EarlierWork:
    """Which of these jobs and dates would be run a second time, as far as the actor may see. Trials do not count."""
    done = SUCCEEDED & Q(status__in=(Status.COMPLETED, *FAILURES))  # a step that was passed over did no work
    runs = visible_runs(actor).filter(replaced=False).exclude(date_source=DateSource.TRIAL)
    waiting = visible_batches(actor).filter(status=BatchStatus.WAITING).exclude(date_source=DateSource.TRIAL)
    completed, under_way = set[tuple[int, date]](), set[tuple[int, date]]()
    for chunk in sql.chunked(asked):
        these = Q(job__in={job_id for job_id, _ in chunk}, business_date__in={day for _, day in chunk})
        completed.update(runs.filter(these, done).values_list("job", "business_date").distinct())
        under_way.update(runs.filter(these, status__in=UNFINISHED).values_list("job", "business_date").distinct())
        under_way.update(waiting.filter(these).values_list("job", "business_date"))
    return EarlierWork(completed.intersection(asked) - under_way, under_way.intersection(asked))
