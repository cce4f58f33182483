"""What a new run gets at admission: its business date, its conditions, and perhaps a batch of its own."""

from datetime import date, datetime

from core.errors import Invalid
from jobs.batches import beginning, conditions, plans
from jobs.batches.history import STORED, RunStore
from jobs.batches.plans import Plan
from jobs.batches.targets import target_of
from jobs.dates.timetables import Timetables
from jobs.effective.graph import JobGraph
from jobs.models import Batch, BatchStatus, Condition, DateSource, Origin, Run
from jobs.scheduling.units import DAY
from jobs.submission import Skipped, Submission

MAX_NEW_STEPS = 200_000  # in one submission


def begins_batch(graph: JobGraph, given: Submission) -> bool:
    if given.batch_id or not given.chain or given.origin == Origin.RETRY:
        return False
    return given.origin == Origin.AFTER or plans.has_followers(graph, given.job_id)


class Arrivals:
    """The runs of one admission.

    Call `set_date`, `conditions_of` and `add` for each. Then call `begin_batches`, insert the runs, and call `bind`.
    """

    def __init__(self, timetables: Timetables, now: datetime, store: RunStore = STORED) -> None:
        self.timetables, self.graph, self.now, self.store = timetables, timetables.graph, now, store
        self._beginning: list[tuple[Run, Batch, Plan]] = []
        self._conditions: list[tuple[Run, list[Condition]]] = []
        self._served: dict[tuple[int, int, datetime | None], date] = {}
        self._submitted_steps = 0

    def conditions_of(self, run: Run, given: Submission) -> list[Condition] | Skipped:
        """Or why its time is skipped. This reads other runs, while `set_date` reads only definitions."""
        if given.passed_over:
            return []
        if given.conditions is not None:
            return list(given.conditions)
        for_its_date = given.origin == Origin.SCHEDULE or (given.origin == Origin.SUBMISSION and given.business_date)
        entries = [entry for entry in self.graph.conditions_of(given.job_id) if entry.day or for_its_date]
        wanted = [target_of(entry, self.timetables, run.due_at, run.business_date) for entry in entries]
        if given.origin == Origin.SCHEDULE or given.backfill:
            for condition in wanted:
                if served := self._has_served(condition, given.job_id, run.business_date):
                    upstream = f"The run of {condition.date} that it is after"
                    return Skipped(f"{upstream} has already served {served}.", needed=False)
        return [*given.joined, *wanted]

    def set_date(self, run: Run, given: Submission) -> None:
        dating = self.timetables[given.job_id]
        if given.origin == Origin.SCHEDULE:
            run.business_date, run.date_source = dating.date_of_scheduled(run.due_at), DateSource.SCHEDULE.value
        elif given.business_date:
            run.business_date, run.date_source = given.business_date, given.date_source or DateSource.GIVEN.value
            run.due_at = given.due_at or dating.due_on(given.business_date)
        else:
            run.business_date, run.date_source = dating.days.date_of(run.due_at), DateSource.CLOCK.value
        if dating.timetable and self._is_trial(run, given):
            run.date_source = DateSource.TRIAL.value
        previous = dating.days.previous(run.business_date)
        run.previous_date = None if previous == run.business_date - DAY else previous

    def _is_trial(self, run: Run, given: Submission) -> bool:
        if run.date_source == DateSource.SCHEDULE or given.origin in (Origin.RETRY, Origin.RERUN):
            return False
        dating, starts_at = self.timetables[given.job_id], run.not_before or self.now
        # A step that is tried alone before its batch's very first time is a trial, whatever the date.
        alone = given.origin == Origin.SUBMISSION and not given.business_date and not dating.schedules
        if alone and dating.timetable and not dating.timetable.has_begun(starts_at):
            return True
        return dating.is_too_early(run.business_date, starts_at)

    def _has_served(self, condition: Condition, job_id: int, day: date) -> date | None:
        if not condition.occurrence:
            return None
        served = self._served.get((job_id, condition.job_id, condition.occurrence), day)
        return served if served < day else self.store.date_served(condition, job_id, day)

    def add(self, run: Run, given: Submission, wanted: list[Condition]) -> None:
        if wanted:
            run.awaiting = True
            self._conditions.append((run, wanted))
            for condition in wanted:
                self._served.setdefault((given.job_id, condition.job_id, condition.occurrence), run.business_date)
        if begins_batch(self.graph, given):
            self._begin(run, given)

    def _begin(self, run: Run, given: Submission) -> None:
        plan = plans.plan_from(self.graph, given.job_id)
        by_hand = given.origin in (Origin.SUBMISSION, Origin.RERUN)
        self._submitted_steps += len(plan.steps) if by_hand else 0
        if self._submitted_steps > MAX_NEW_STEPS:
            raise Invalid(f"These runs would begin batches of over {MAX_NEW_STEPS:,} steps in all. Use a backfill.")
        batch = Batch(
            job_id=given.job_id,
            job_path=run.job_path,
            business_date=run.business_date,
            date_source=run.date_source,
            status=BatchStatus.RUNNING.value,
            user=given.user,
            variables=dict(given.variables) if by_hand and plan.links else {},
            submitters=run.submitters,
            due_at=run.due_at,
            added_at=self.now,
        )
        self._beginning.append((run, batch, plan))

    def begin_batches(self) -> None:
        if not self._beginning:
            return
        beginning.begin([(batch, plan) for _, batch, plan in self._beginning])
        self.timetables.load(job_id for plan in {plan for _, _, plan in self._beginning} for job_id in plan.steps)
        for run, batch, _ in self._beginning:
            run.batch_id = batch.pk

    def bind(self) -> None:
        if not self._conditions:
            return
        for run, wanted in self._conditions:
            for condition in wanted:
                condition.run = run
        conditions.bind(
            [condition for _, wanted in self._conditions for condition in wanted], self.timetables, self.now
        )
        released = {run.pk: run for run in conditions.release(run.pk for run, _ in self._conditions)}
        for run, _ in self._conditions:
            if run.pk in released:
                run.awaiting, run.inputs = False, released[run.pk].inputs
