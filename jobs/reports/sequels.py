"""What has become of a run's work since: its retries and reruns, and later runs that did the same."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import date, datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from core import sql
from jobs.models import UNFINISHED, DateSource, Origin, Run, Status
from jobs.queries.hints import often, seldom
from jobs.queries.paths import JobName
from jobs.runs.repeats import REPEATS

BY_HAND = (DateSource.GIVEN.value, DateSource.CLOCK.value)


class Attempt(NamedTuple):
    """A run, as one try at a piece of work."""

    id: int
    job_id: int | None
    job_path: str
    status: str
    reason: str
    origin: str
    attempt: int
    upstream_id: int | None
    chain: bool
    batch_id: int | None
    triggered_by: int | None
    replaced: bool
    business_date: date
    date_source: str
    start_variables: dict[str, str]
    due_at: datetime
    added_at: datetime
    finished_at: datetime | None
    treated_at: datetime | None

    @property
    def first_id(self) -> int:
        return self.upstream_id if self.origin == Origin.RETRY and self.upstream_id else self.id

    @property
    def succeeded_at(self) -> datetime | None:
        return self.treated_at or (self.finished_at if self.status == Status.COMPLETED else None)

    @property
    def under_way(self) -> bool:
        return self.status in UNFINISHED

    @property
    def job(self) -> JobName:
        return JobName(self.job_id, self.job_path)

    @property
    def step(self) -> tuple[int | None, JobName, int | None]:
        return self.batch_id, self.job, self.triggered_by

    @property
    def work(self) -> tuple[JobName, date, frozenset[tuple[str, str]]]:
        return self.job, self.business_date, frozenset(self.start_variables.items())


def read_attempts(runs: QuerySet[Run], column: str, values: Iterable[int | None]) -> list[Attempt]:
    """Of `runs`, those with one of the values in an indexed column."""
    chunks = (runs.filter(seldom(Q(**{f"{column}__in": chunk}))) for chunk in sql.chunked(set(values) - {None}))
    return [Attempt._make(row) for chunk in chunks for row in chunk.values_list(*Attempt._fields)]


def attempts_of_jobs(runs: QuerySet[Run], jobs: Iterable[JobName]) -> list[Attempt]:
    """Of `runs`, which are on a few dates, those of these jobs. A deleted job's are known by its path."""
    wanted = set(jobs)
    found = read_attempts(runs, "job", (job.job_id for job in wanted))
    for paths in sql.chunked(job.path for job in wanted if not job.job_id):
        found += map(Attempt._make, runs.filter(job=None, job_path__in=paths).values_list(*Attempt._fields))
    return found


class Sequels:
    def __init__(self, visible: QuerySet[Run], runs: Collection[Attempt]) -> None:
        self._repeats: defaultdict[int | None, list[Attempt]] = defaultdict(list)  # by upstream
        self._steps: defaultdict[object, list[Attempt]] = defaultdict(list)
        self._done_by_hand: dict[object, Attempt] = {}  # the newest, by work
        if not runs:
            return
        later = visible.filter(often(Q(pk__gt=min(run.first_id for run in runs))))
        level = {run.first_id for run in runs}
        while level := level - self._repeats.keys():
            repeats = read_attempts(later.filter(origin__in=REPEATS), "upstream", level)
            for repeat in repeats:
                self._repeats[repeat.upstream_id].append(repeat)
            level = {repeat.id for repeat in repeats}
        replaced = [run for run in runs if run.replaced and run.batch_id]
        for jobs in sql.chunked({run.job_id for run in replaced}):
            of_jobs = later.filter(Q(job__in=jobs) | Q(job=None) if None in jobs else Q(job__in=jobs))
            for step_run in read_attempts(of_jobs, "batch", (run.batch_id for run in replaced)):
                self._steps[step_run.step].append(step_run)
        completed = later.filter(often(Q(status=Status.COMPLETED, date_source__in=BY_HAND, chain=True)))
        on_dates = completed.filter(business_date__in={run.business_date for run in runs})
        for done in sorted(attempts_of_jobs(on_dates, (run.job for run in runs))):
            self._done_by_hand[done.work] = done

    def of(self, run: Attempt) -> list[Attempt]:
        """Oldest first. A run that was deleted before it started did nothing, and is left out."""
        # "This job only" leaves a batch as it was.
        found = {other.id: other for other in self._repeats_of(run.first_id) if other.chain or not run.batch_id}
        if run.replaced and run.batch_id:  # perhaps by a rerun of a step before it
            found.update((other.id, other) for other in self._steps.get(run.step, ()))
        sequels = [
            other
            for other in sorted(found.values())
            if other.id > run.id and (other.status != Status.DELETED or other.treated_at)
        ]
        last, done = (sequels or [run])[-1], self._done_by_hand.get(run.work)
        if done and not last.succeeded_at and last.finished_at and done.added_at >= last.finished_at:
            sequels.append(done)
        return sequels

    def _repeats_of(self, run_id: int) -> Iterator[Attempt]:
        unvisited = [run_id]
        while unvisited:
            for repeat in self._repeats.get(unvisited.pop(), ()):
                yield repeat
                unvisited.append(repeat.id)
