"""The runs that conditions and joins can count on, for some jobs and dates."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date, datetime
from typing import Final, Literal, NamedTuple, Self

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from core import sql
from jobs.batches.plans import Plan, read_plan
from jobs.models import (
    STEP_TO_COME,
    UNFINISHED,
    After,
    Batch,
    BatchStatus,
    Condition,
    DateSource,
    Origin,
    Run,
    Status,
    Step,
    StepState,
)
from jobs.queries.success import has_succeeded
from jobs.scheduling.units import DAY

MAX_DATES = 400  # of a longer range, only the first and the newest are read
TO_COME: Final = "to come"


class Result(NamedTuple):
    id: int
    job_id: int
    date: date
    date_source: str
    status: str
    batch_id: int | None
    due_at: datetime
    added_at: datetime
    treated_at: datetime | None
    ended_at: datetime | None  # or when it was treated as completed

    @classmethod
    def of(cls, run: Run) -> Self:
        assert run.job_id
        dated = run.business_date, run.date_source, run.status, run.batch_id
        return cls(
            run.pk, run.job_id, *dated, run.due_at, run.added_at, run.treated_at, run.treated_at or run.finished_at
        )

    @property
    def succeeded(self) -> bool:
        return has_succeeded(self.status, self.treated_at)

    @property
    def asked_at(self) -> datetime:
        """The due time of a run for a given date says nothing of when it was asked for."""
        return self.added_at if self.date_source == DateSource.GIVEN else self.due_at


def results(runs: QuerySet[Run]) -> list[Result]:
    """Newest first."""
    columns = "pk", "job", "business_date", "date_source", "status", "batch", "due_at", "added_at", "treated_at"
    return sorted(map(Result._make, runs.values_list(*columns, Coalesce("treated_at", "finished_at"))), reverse=True)


Newest = Result | Literal["to come"] | None


def counts(run: Run) -> bool:
    """Trials, reruns of "this job only", and runs that another has replaced meet nothing."""
    return run.chain and not run.replaced and run.date_source != DateSource.TRIAL


COUNTING = Run.objects.filter(chain=True, replaced=False).exclude(date_source=DateSource.TRIAL)
_COUNTING_BATCHES = Batch.objects.exclude(date_source=DateSource.TRIAL)


def dates_from(first: date, last: date) -> set[date]:
    return {first, *(last - n * DAY for n in range(min((last - first).days, MAX_DATES)))}


class StepToCome(NamedTuple):
    batch_id: int
    job_id: int
    date: date
    began_at: datetime  # when its batch did


class RunStore:
    """Where conditions and joins read what has happened: the database. The forecast adds what it foresees."""

    def results(self, job_ids: Collection[int], dates: Collection[date]) -> Iterable[Result]:
        """The runs that count. Those of one job come newest first."""
        for chunk in sql.chunked(job_ids):
            yield from results(COUNTING.filter(business_date__in=dates, job__in=chunk))

    def steps_to_come(self, job_ids: Collection[int], dates: Collection[date]) -> Iterable[StepToCome]:
        """Those of one job come oldest first. A step that has all its runs is no longer to come: they count for it."""
        has_run = Exists(Run.objects.filter(batch=OuterRef("batch"), job=OuterRef("job"), finished_at=None))
        has_all_runs = Q(has_run, state=StepState.OPEN, open_links=0, open_triggers=0)
        unfinished = _COUNTING_BATCHES.filter(business_date__in=dates).exclude(status=BatchStatus.COMPLETED)
        for chunk in sql.chunked(job_ids):
            steps = Step.objects.filter(batch__in=unfinished, job__in=chunk, state__in=STEP_TO_COME)
            steps = steps.exclude(has_all_runs).order_by("batch")
            yield from map(
                StepToCome._make, steps.values_list("batch", "job", "batch__business_date", "batch__added_at")
            )

    def waiting_batches(self, dates: Collection[date]) -> Iterable[tuple[int, date, str]]:
        """(id, date, plan) of the batches that have yet to begin."""
        waiting = _COUNTING_BATCHES.filter(business_date__in=dates, status=BatchStatus.WAITING)
        return waiting.values_list("pk", "business_date", "plan")

    def whole_runs(self, run_ids: Collection[int]) -> list[Run]:
        with_batch = Run.objects.select_related("batch")
        return [run for chunk in sql.chunked(run_ids) for run in with_batch.filter(pk__in=chunk)]

    def plan_of(self, batch: Batch) -> Plan:
        return read_plan(batch.plan_id)

    def plans_of(self, batch_ids: Collection[int]) -> dict[int, Plan]:
        return {pk: read_plan(plan) for pk, plan in Batch.objects.filter(pk__in=batch_ids).values_list("pk", "plan")}

    def has_earlier(self, job_id: int, day: date, besides: Collection[int] = ()) -> bool:
        """Whether the job has a run, or a step to come in a batch besides these, for any date before this one."""
        if COUNTING.filter(job=job_id, business_date__lt=day).exclude(status=Status.DELETED, treated_at=None).exists():
            return True
        earlier = _COUNTING_BATCHES.filter(business_date__lt=day).exclude(pk__in=besides)
        if Step.objects.filter(job=job_id, state__in=STEP_TO_COME, batch__in=earlier).exists():
            return True
        waiting = earlier.filter(status=BatchStatus.WAITING).values_list("plan", flat=True).distinct()
        return any(job_id in read_plan(digest).positions for digest in waiting)

    def date_served(self, condition: Condition, job_id: int, day: date) -> date | None:
        """The earlier date, if any, whose run of this job took the same scheduled run."""
        same = Condition.objects.filter(job=condition.job_id, date=condition.date, occurrence__gte=condition.occurrence)
        called_off = {"run__started_at": None, "run__finished_at__isnull": False}
        earlier = same.filter(run__job=job_id, run__business_date__lt=day).exclude(**called_off)
        return earlier.values_list("run__business_date", flat=True).first()

    def has_served_before(self, run_id: int, waiting: Run) -> bool:
        """Whether the run met a condition for an earlier time of the waiting run's job."""
        served = Condition.objects.filter(met_by=run_id, run__job=waiting.job_id, run__due_at__lt=waiting.due_at)
        return served.exists()

    def joined(self, join_id: int, run_ids: Collection[int]) -> set[int]:
        """Those of the runs that a run of the join has used."""
        joined = Condition.objects.filter(met_by__in=run_ids, joined=True, run__job=join_id)
        return set(joined.values_list("met_by", flat=True))

    def used_until(self, join_id: int, links: Collection[int]) -> dict[int, datetime | None]:
        """By link: its completions up to then count as used."""
        entries = After.objects.filter(job=join_id, upstream__in=links).exclude(used_until=None)
        return dict(entries.values_list("upstream", "used_until"))

    def began_with_rerun(self, batch_id: int) -> bool:
        return Run.objects.filter(batch=batch_id).order_by("pk").values_list("origin").first() == (Origin.RERUN,)

    def dates_joined_before(self, join_id: int, run: Result) -> dict[int, date]:
        """If the run takes the place of one that the join has used: the dates of the runs that it was used with."""
        joined = Condition.objects.filter(joined=True, job=run.job_id, date=run.date, run__job=join_id)
        last = joined.filter(met_by__batch=run.batch_id).order_by("-pk").values_list("run", "met_by__replaced").first()
        if not (last and last[1]):
            return {}
        return dict(Condition.objects.filter(run=last[0], joined=True).values_list("job", "date"))


STORED = RunStore()


class History:
    def __init__(self, job_ids: Iterable[int], dates: Collection[date], store: RunStore = STORED) -> None:
        self.store, wanted = store, set(job_ids)
        self._runs: defaultdict[tuple[int, date], list[Result]] = defaultdict(list)  # newest first
        self._waiting: defaultdict[date, set[str]] = defaultdict(set)  # the plans of batches that have yet to begin
        for _, day, digest in store.waiting_batches(dates):
            self._waiting[day].add(digest)
        for run in store.results(wanted, dates):
            self._runs[run.job_id, run.date].append(run)
        # The newest batch that has the job to come.
        self._steps = {(step.job_id, step.date): step for step in store.steps_to_come(wanted, dates)}

    def runs(self, job_id: int, dates: Iterable[date]) -> list[Result]:
        """Newest first."""
        return sorted((run for day in dates for run in self._runs.get((job_id, day), ())), reverse=True)

    def step_to_come(self, job_id: int, day: date) -> StepToCome | None:
        return self._steps.get((job_id, day))

    def newest(self, job_id: int, day: date) -> Newest:
        """A step that is still to come counts as a run."""
        if any(job_id in read_plan(digest).positions for digest in self._waiting.get(day, ())):
            return TO_COME
        run = newest_of(self._runs.get((job_id, day), []))
        if (job_id, day) not in self._steps:
            return run
        batch_id, _, _, began_at = self._steps[job_id, day]
        if run is None:
            return TO_COME
        if run.batch_id == batch_id:
            return run if run.status in UNFINISHED else TO_COME
        step_is_newer = run.batch_id < batch_id if run.batch_id else run.added_at <= began_at
        return TO_COME if step_is_newer else run


def newest_of(runs: list[Result]) -> Result | None:
    """A run that was deleted while it waited hides no earlier one."""
    kept = (run for run in runs if run.status != Status.DELETED or run.succeeded)
    return next(kept, runs[0] if runs else None)
