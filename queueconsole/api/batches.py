"""Batches and their steps."""

from collections.abc import Sequence

from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.actor import Actor
from core.snapshot import read_snapshot
from jobs.forecast.batch_times import BatchTimes
from jobs.forecast.predictions import Predictions
from jobs.forecast.wording import CODES, Worded, in_words
from jobs.models import Batch, BatchStatus, DateSource, Job, Status
from jobs.monitoring.at_risk import marks_of_batches
from jobs.monitoring.outside import verdicts_of_batch
from jobs.monitoring.steps import StepStatus, StepView, read_steps
from jobs.runs import batch_actions
from jobs.runs.batch_access import find_batch, first_job_paths, visible_batches
from queueconsole.api.at_risk import RiskShape, risk_record
from queueconsole.api.calls import Call, Calls, PageQuery
from queueconsole.api.run_records import RunShape, run_records
from queueconsole.api.verdicts import VerdictShape, verdict_page
from queueconsole.definitions.fields import Choice, Date, Flag, NameOf, Text, Time, Whole, iso
from queueconsole.definitions.records import Record
from queueconsole.definitions.structures import Many, Shape

MAX_STEPS = 20_000  # in one answer


class StepShape(Shape):
    job = Text(required=True, allow_null=True, help_text="Null if it has been deleted.")
    status = Choice([*Status.values, *(status.value for status in StepStatus)], required=True)
    run = Whole(required=True, allow_null=True, help_text="The one that decides its status.")
    expected_start = Time(required=True, allow_null=True, help_text="Null once it has started, or if it is unknown.")
    expected_end = Time(required=True, allow_null=True, help_text="Null once it has ended, or if it is unknown.")
    critical = Flag(required=True, help_text="It is on the critical path.")


class UnknownShape(Shape):
    code = Choice(CODES, required=True)
    job = Text(required=True, allow_null=True, help_text="The one that causes it, if you may see it.")
    message = Text(required=True)


class BatchShape(Shape):
    id = Whole(required=True)
    job = Text(required=True, allow_null=True, help_text="Its first step's. Null if you may not see that job.")
    business_date = Date(required=True)
    status = Choice(BatchStatus.values, required=True)
    trial = Flag(required=True)
    backfill = Whole(required=True, allow_null=True, help_text="The same number on all batches of one backfill.")
    added_at = Time(required=True)
    finished_at = Time(required=True, allow_null=True)
    stopped_by = Text(required=True, allow_null=True)
    expected_end = Time(required=True, allow_null=True, help_text="Null once it has finished, or if it is unknown.")
    latest_end = Time(required=True, allow_null=True, help_text="Nine times in ten, it ends by then.")
    end_unknown = UnknownShape(required=True, allow_null=True, help_text="Why an unfinished one has no expected end.")
    at_risk = RiskShape(required=True, allow_null=True, help_text="The nearest deadline that it is expected to miss.")
    steps = Many(StepShape(), max_length=MAX_STEPS, help_text="Not in lists. Those that you may see, in order.")
    steps_omitted = Whole(help_text="How many more come after these. Ask for them with `offset`.")
    hidden_holding_up = Whole(help_text="Steps that you may not see, and that have failed or have a run yet to end.")


class BatchQuery(PageQuery):
    job = NameOf(Job, help_text="Batches that begin with it.")
    status = Many(Choice(BatchStatus.values))
    business_date = Date()
    backfill = Whole()


class StepsQuery(Shape):
    steps = Flag(help_text="False leaves the steps out, which is quicker for polling.")
    offset = Whole(min_value=0, help_text="Leave out this many steps: those that you already have.")


class StopBatchShape(Shape):
    whole_backfill = Flag(help_text="Also stop the other batches of its backfill.")


class StepNameShape(Shape):
    job = NameOf(Job, required=True)


class PassOverShape(StepNameShape):
    note = Text(required=True)


class BatchCalls(Calls):
    shape = BatchShape.shared()

    def answer(self, batch_id: int, offset: int = 0) -> Response:
        with read_snapshot():  # so that its status agrees with its steps
            batch = find_batch(self.actor, batch_id)
            found = read_steps(self.actor, batch)
            predictions = Predictions([batch])
            times = BatchTimes(batch, predictions)
        steps = found.steps[offset:]
        [record] = _records(self.actor, [batch], predictions)
        critical = set(times.critical_path)
        record["steps"] = [_step_record(step, times, critical) for step in steps[:MAX_STEPS]]
        record["steps_omitted"] = len(steps[MAX_STEPS:])
        record["hidden_holding_up"] = found.hidden_holding_up
        return Response(record)

    def named_step(self, batch_id: int) -> int:
        """The job that the body names. A hidden batch answers 404 first, whatever the body."""
        find_batch(self.actor, batch_id)
        job: Job = self.names.resolve(self.body)["job"]
        return job.pk

    @Call(query=BatchQuery, listed=True)
    def list(self, request: Request) -> Response:
        """Those that you may see, newest first."""
        given, batches = self.names.resolve(self.query), visible_batches(self.actor)
        for key in ("job", "business_date", "backfill"):
            if given.get(key) is not None:
                batches = batches.filter(**{key: given[key]})
        if given.get("status"):
            batches = batches.filter(status__in=given["status"])
        return self.page(batches, "-pk", lambda rows: _records(self.actor, rows))

    @Call(query=StepsQuery)
    def retrieve(self, request: Request, id: str) -> Response:
        """One batch, with its steps."""
        if self.query.get("steps") is False:
            return Response(_records(self.actor, [find_batch(self.actor, int(id))])[0])
        return self.answer(int(id), self.query.get("offset") or 0)

    @action(["post"], detail=True)
    @Call(body=StopBatchShape())
    def stop(self, request: Request, id: str) -> Response:
        """End what is left of it, as far as you may. It stays Running until its processes are gone."""
        batch_actions.stop_batch(self.actor, int(id), **self.body)
        return self.answer(int(id))

    @action(["post"], detail=True, url_path="pass-over")
    @Call(body=PassOverShape())
    def pass_over(self, request: Request, id: str) -> Response:
        """A step that is still to come never starts, and counts as completed."""
        batch_actions.pass_over(self.actor, int(id), self.named_step(int(id)), self.body["note"])
        return self.answer(int(id))

    @action(["post"], detail=True, url_path="rerun-step")
    @Call(body=StepNameShape(), answer=RunShape, status=201)
    def rerun_step(self, request: Request, id: str) -> Response:
        """A new run for a step that failed, or was skipped or stopped."""
        run = batch_actions.rerun_step(self.actor, int(id), self.named_step(int(id)))
        return Response(run_records(self.actor, [run])[0], 201)

    @action(detail=True)
    @Call(query=PageQuery, answer=VerdictShape, listed=True)
    def verdicts(self, request: Request, id: str) -> Response:
        """Whether its steps met their deadlines, newest first."""
        batch = find_batch(self.actor, int(id))
        return verdict_page(self, verdicts_of_batch(batch, read_steps(self.actor, batch).steps))


def _records(actor: Actor, batches: Sequence[Batch], predictions: Predictions | None = None) -> list[Record]:
    ends = (predictions or Predictions(batches)).of_batches(batches)
    unknown = in_words(actor, (prediction.cause for prediction in ends.values()))
    paths, risks = first_job_paths(actor, batches), marks_of_batches(actor, batches)
    return [
        {
            "id": batch.pk,
            "job": paths.get(batch.pk),
            "business_date": batch.business_date.isoformat(),
            "status": batch.status,
            "trial": batch.date_source == DateSource.TRIAL,
            "backfill": batch.backfill_id,
            "added_at": iso(batch.added_at),
            "finished_at": iso(batch.finished_at),
            "stopped_by": batch.stopped_by or None,
            "expected_end": iso(ends[batch.pk].expected_end),
            "latest_end": iso(ends[batch.pk].latest_end),
            "end_unknown": _unknown_record(unknown[cause]) if (cause := ends[batch.pk].cause) else None,
            "at_risk": risk_record(risks.get(batch.pk)),
        }
        for batch in batches
    ]


def _unknown_record(unknown: Worded) -> Record:
    return {"code": unknown.code, "job": unknown.path, "message": unknown.message}


def _step_record(step: StepView, times: BatchTimes, critical: set[int]) -> Record:
    prediction = times.steps[step.step.job_id].prediction
    return {
        "job": step.job.path if step.job else None,
        "status": step.status,
        "run": step.run.pk if step.run else None,
        "expected_start": iso(prediction.expected_start),
        "expected_end": iso(prediction.expected_end),
        "critical": step.step.job_id in critical,
    }
