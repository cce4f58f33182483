"""The conditions that runs wait for in the simulation."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime

from core import sql
from jobs.batches.conditions import judge_again, judge_all, meets
from jobs.batches.history import Result, counts
from jobs.dates.timetables import Timetables
from jobs.forecast.memory import MemoryRuns
from jobs.models import Condition, Run


class OpenConditions:
    def __init__(self, store: MemoryRuns, timetables: Timetables) -> None:
        self.store, self.timetables = store, timetables
        self.of_run: Counter[int] = Counter()  # how many are open
        self._on_job: defaultdict[int, list[Condition]] = defaultdict(list)
        self._waiting: defaultdict[tuple[int | None, date], set[int]] = defaultdict(set)

    def read(self, runs: list[Run]) -> None:
        for chunk in sql.chunked(run.pk for run in runs):
            for condition in Condition.objects.filter(run__in=chunk, met=False):
                condition.run = self.store.runs[condition.run_id]
                self._open(condition)

    def bind(self, run: Run, conditions: list[Condition], now: datetime) -> None:
        """For a foreseen run, as it is made."""
        for condition in conditions:
            condition.run = run
        judge_all(conditions, self.timetables, now, self.store)
        for condition in conditions:
            if not condition.met:
                self._open(condition)
            self.store.add_condition(condition)

    def _open(self, condition: Condition) -> None:
        run = condition.run
        self.of_run[run.pk] += 1
        self._on_job[condition.job_id].append(condition)
        self._waiting[run.job_id, run.business_date].add(run.pk)

    def waiting_on(self, job_id: int, day: date) -> set[int]:
        """The job's runs for that date that have had to wait for a condition."""
        return self._waiting.get((job_id, day), set())

    def unmet(self) -> Iterator[Condition]:
        return (condition for some in self._on_job.values() for condition in some)

    def choose_again(self, job_ids: list[int], now: datetime) -> Iterator[Condition]:
        """For jobs whose steps are no longer to come. Gives the conditions that are met by that."""
        for job_id in job_ids:
            if waiting := self._on_job[job_id]:
                judge_again(waiting, self.timetables, now, self.store)
                yield from self._take_met(job_id)

    def _take_met(self, job_id: int) -> Iterator[Condition]:
        conditions = self._on_job[job_id]
        self._on_job[job_id] = [condition for condition in conditions if not condition.met]
        for condition in conditions:
            if condition.met:
                self.of_run[condition.run.pk] -= 1
                yield condition

    def meet_with(self, runs: Iterable[Run]) -> Iterator[Condition]:
        """For runs that have just succeeded."""
        for result in map(Result.of, filter(counts, runs)):
            for condition in self._on_job[result.job_id]:
                if meets(condition, result):
                    condition.met, condition.met_by_id = True, result.id
            yield from self._take_met(result.job_id)
