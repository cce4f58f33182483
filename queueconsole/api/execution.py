"""Queues, agents and resources."""

from datetime import timedelta

from django.utils import timezone
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.editing import issue_agent_token, reload_agent, set_drained
from agents.models import Agent
from core.errors import Conflict
from core.models import Secured
from jobs.catalog.queues import copy_queue
from jobs.catalog.windows import end_window, start_now
from jobs.forecast.forecast import for_timelines
from jobs.models import Run, Status
from jobs.monitoring.load import STEP, STEPS, load_of
from jobs.monitoring.preview import Preview
from jobs.monitoring.totals import lanes_needing
from jobs.queries.recent_runs import recent_in_queue
from jobs.runs.access import visible_runs
from queueconsole.api.calls import Call, PageQuery
from queueconsole.api.objects import SecuredCalls
from queueconsole.api.run_records import RunShape, run_records
from queueconsole.definitions import kinds
from queueconsole.definitions.fields import Flag, Number, Text, Time, Whole, iso
from queueconsole.definitions.structures import Shape
from queues.editing import stop_queue
from queues.models import Queue, Resource

TIMELINE_HOURS = 3


class StartShape(Shape):
    end_window = Flag(help_text="Whether to end a planned window too. False by default.")


class StopShape(Shape):
    note = Text(help_text="Why. Waiting runs show it.")
    until = Time(allow_null=True, help_text="When it starts again by itself.")


class QueueCopyShape(Shape):
    name = Text(required=True)


class ForecastQuery(PageQuery):
    job_limit = Whole(min_value=1, allow_null=True, help_text="What if it had this limit; empty for none.")


class ExpectedStartShape(Shape):
    run = Whole(required=True)
    job = Text(required=True)
    expected_start = Time(required=True, allow_null=True)


class TimelineQuery(PageQuery):
    hours = Whole(min_value=1, max_value=24, help_text=f"How far back; {TIMELINE_HOURS} by default.")


class LoadShape(Shape):
    at = Time(required=True, help_text="When the ten minutes began.")
    waiting = Number(required=True)
    running = Number(required=True)


class QueueCalls(SecuredCalls[Queue]):
    kind = kinds.QUEUES

    def _without_repeats(self, obj: Secured, given: dict[str, object]) -> dict[str, object]:
        """A record that was read inside a window says `started: false`, which is not a Stop."""
        sent = self.request.data
        if isinstance(sent, dict) and sent.get("window"):
            if given.get("started"):
                raise Conflict(f"This record of {obj} was read inside a planned window. Use start/.", "started")
            return {key: value for key, value in given.items() if key != "started"}
        return super()._without_repeats(obj, given)

    @action(["post"], detail=True)
    @Call(body=StartShape())
    def start(self, request: Request, name: str) -> Response:
        """Its waiting runs start in order. A planned window stays, unless `end_window` is true. Needs Manage."""
        return self.answer(start_now(self.actor, self.find(), self.body.get("end_window", False)))

    @action(["post"], detail=True, url_path="end-window")
    @Call()
    def end_window(self, request: Request, name: str) -> Response:
        """End the planned window that it is in. A Stop stays, and later windows still come. Needs Manage."""
        return self.answer(end_window(self.actor, self.find()))

    @action(["post"], detail=True)
    @Call(body=StopShape())
    def stop(self, request: Request, name: str) -> Response:
        """No more of its runs start; running ones go on. Needs Manage."""
        return self.answer(stop_queue(self.actor, self.find(), self.body.get("note"), self.body.get("until")))

    @action(["post"], detail=True)
    @Call(body=QueueCopyShape(), status=201)
    def copy(self, request: Request, name: str) -> Response:
        """A new queue with the same settings, agents and windows."""
        return self.answer(copy_queue(self.actor, self.find(), self.body["name"]), 201)

    @action(detail=True)
    @Call(query=ForecastQuery, answer=ExpectedStartShape, listed=True)
    def forecast(self, request: Request, name: str) -> Response:
        """When each of its waiting runs that you may see should start. Needs Inquire."""
        queue = self.inquired()
        forecast = for_timelines.get(Preview())
        if "job_limit" in self.query:
            forecast = forecast.what_if(queue.pk, self.query["job_limit"])

        def show(run: Run) -> dict[str, object]:
            estimate = forecast.estimate(run)
            start = iso(estimate.at) if estimate.kind == "at" else None
            return {"run": run.pk, "job": run.job_path, "expected_start": start}

        waiting = visible_runs(self.actor).filter(queue=queue, status=Status.ADDED)
        return self.page(waiting, "-pk", lambda runs: [show(run) for run in runs])

    @action(detail=True)
    @Call(query=TimelineQuery, answer=RunShape, listed=True)
    def timeline(self, request: Request, name: str) -> Response:
        """The runs that executed in it in the last hours, as far as you may see. Needs Inquire."""
        queue = self.inquired()
        since = timezone.now() - timedelta(hours=self.query.get("hours") or TIMELINE_HOURS)
        runs = visible_runs(self.actor).filter(
            recent_in_queue(queue, [Status.PROCESSING], since), started_at__isnull=False
        )
        return self.page(runs, "-pk", lambda rows: run_records(self.actor, rows))

    @action(detail=True)
    @Call(answer=LoadShape, listed=True)
    def load(self, request: Request, name: str) -> Response:
        """How many runs waited and ran, on average, in each ten minutes of the last day. Needs Inquire."""
        queue = self.inquired()
        since = timezone.now() - STEP * STEPS
        steps = [
            {"at": iso(since + STEP * index), "waiting": waiting, "running": running}
            for index, (waiting, running) in enumerate(zip(*load_of(queue, since, STEP, STEPS), strict=True))
        ]
        return Response({"results": steps, "next": None})


class SecretTokenShape(Shape):
    token = Text(required=True, help_text="Shown only this once.")


class AgentCalls(SecuredCalls[Agent]):
    kind = kinds.AGENTS

    @action(["post"], detail=True)
    @Call(answer=SecretTokenShape)
    def token(self, request: Request, name: str) -> Response:
        """A new token, which replaces the earlier one. Needs Control."""
        return Response({"token": issue_agent_token(self.actor, self.find())})

    @action(["post"], detail=True)
    @Call()
    def drain(self, request: Request, name: str) -> Response:
        """It gets no new runs. Needs Manage."""
        return self.answer(set_drained(self.actor, self.find(), True))

    @action(["post"], detail=True)
    @Call()
    def resume(self, request: Request, name: str) -> Response:
        """End a drain. Needs Manage."""
        return self.answer(set_drained(self.actor, self.find(), False))

    @action(["post"], detail=True)
    @Call()
    def reload(self, request: Request, name: str) -> Response:
        """It switches to the program that is now installed on its machine, and its jobs go on. Needs Manage."""
        return self.answer(reload_agent(self.actor, self.find()))


class HolderShape(Shape):
    run = Whole(required=True)
    job = Text(required=True)
    units = Whole(required=True)


class ResourceCalls(SecuredCalls[Resource]):
    kind = kinds.RESOURCES

    @action(detail=True)
    @Call(query=PageQuery, answer=HolderShape, listed=True)
    def holders(self, request: Request, name: str) -> Response:
        """The runs that hold it, as far as you may see. `runs/?resource=NAME&status=Added` lists those that wait."""
        units = lanes_needing(self.inquired())
        runs = visible_runs(self.actor).filter(status=Status.PROCESSING, lane__in=units)
        return self.page(
            runs,
            "-pk",
            lambda rows: [{"run": run.pk, "job": run.job_path, "units": units[run.lane_id]} for run in rows],
        )
