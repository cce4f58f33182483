"""The stored steps of occurrences."""

from collections import defaultdict
from collections.abc import Collection

from django.utils.functional import cached_property

from core import sql
from jobs.batches.plans import read_plan
from jobs.deadlines.governing import Due
from jobs.models import STEP_FAILURES, STEP_TO_COME, Batch, DateSource, Instruction, Step, StepState


class StoredSteps:
    """A date may have many batches of one job, so they are told apart by their due times."""

    def __init__(self, occurrences: Collection[Due]) -> None:
        self._steps: dict[Due, tuple[int, str]] = {}
        dates = {due.date for due in occurrences}
        counting = Step.objects.filter(batch__business_date__in=dates, batch__backfill=None)
        counting = counting.exclude(batch__date_source=DateSource.TRIAL).order_by("batch")
        columns = "job", "batch__business_date", "batch__due_at", "batch__added_at", "batch", "state"
        for chunk in sql.chunked({due.job_id for due in occurrences}):
            for job_id, day, due_at, added_at, batch_id, state in counting.filter(job__in=chunk).values_list(*columns):
                self._steps[Due(job_id, day, due_at)] = batch_id, state  # as a scheduled time names it
                self._steps[Due(job_id, day, due_at, added_at)] = batch_id, state
        self._soon_blocked: dict[int, set[int]] = {}  # by batch
        self._wanted = [self._steps[due] for due in occurrences if due in self._steps]

    def batch_of(self, due: Due) -> int | None:
        return self._steps[due][0] if due in self._steps else None

    def failures_beside(self, due: Due) -> dict[int, str]:
        """If its step has failed, or is or will be blocked, the states of its batch's failed steps, by job."""
        batch_id, state = self._steps.get(due, (0, ""))
        if state == StepState.OPEN and self._failures[batch_id]:
            return self._failures[batch_id] if due.job_id in self._to_be_blocked(batch_id) else {}
        return self._failures[batch_id] if state in (*STEP_FAILURES, StepState.BLOCKED) else {}

    def _to_be_blocked(self, batch_id: int) -> set[int]:
        """A step stays open until all that lead to it have ended, even when one of them has failed."""
        if batch_id not in self._soon_blocked:
            plan, failed = read_plan(Batch.objects.get(pk=batch_id).plan_id), self._failures[batch_id].keys()
            steps = Step.objects.filter(batch=batch_id, state__in=STEP_TO_COME, open_runs=0)
            without_run = set(steps.exclude(instruction=Instruction.PASS).values_list("job", flat=True))
            blocked = self._soon_blocked[batch_id] = set()
            for job_id in filter(without_run.__contains__, plan.steps[1:]):
                links = plan.links.get(job_id)
                links_fail = not links or any(link in failed or link in blocked for link in links)
                if links_fail and plan.triggers.get(job_id, set()) <= blocked:
                    blocked.add(job_id)
        return self._soon_blocked[batch_id]

    @cached_property
    def _failures(self) -> defaultdict[int, dict[int, str]]:
        found: defaultdict[int, dict[int, str]] = defaultdict(dict)
        for chunk in sql.chunked({batch_id for batch_id, _ in self._wanted}):
            failed = Step.objects.filter(batch__in=chunk, state__in=STEP_FAILURES)
            for batch_id, job_id, state in failed.values_list("batch", "job", "state"):
                found[batch_id][job_id] = state
        return found
