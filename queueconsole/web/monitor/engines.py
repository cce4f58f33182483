"""The Queue Monitor's second tab. An engine whose run the viewer may not see looks idle."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from agents.models import Agent
from core.actor import Actor
from core.models import Right
from core.names import fold
from jobs.models import Run, Status
from jobs.monitoring.search import engine_label
from jobs.runs.access import visible_runs
from queueconsole.web.frame.lists import Column, Table
from queueconsole.web.monitor.job_queue import monitor_frame
from queueconsole.web.monitor.listing import UNSHOWN, describe
from queueconsole.web.monitor.sharing import shared_rendering
from queueconsole.web.templatetags.frame import TIME_FORMAT, duration

COLUMNS = [
    Column("Engine", "engine"),
    Column("JobTypes", "types", css="optional"),
    Column("User", "user", css="optional"),
    Column("Name", "name"),
    Column("Type", "type", css="optional"),
    Column("Priority", "priority", css="number optional"),
    Column("Started", "started", css="optional"),
    Column("Duration", "duration"),
    Column("Actions", css="end"),
]


class Engine(NamedTuple):
    agent: Agent
    number: int
    run: Run | None

    def __str__(self) -> str:
        return engine_label(self.agent.name, self.number)

    @property
    def pk(self) -> str:
        return f"{self.agent.pk}-{self.number}-{self.run.pk if self.run else 0}"

    @property
    def types(self) -> str:
        return ", ".join(self.agent.types)

    def shown(self) -> Iterator[str]:
        yield from (str(self), self.types)
        if run := self.run:
            yield from (run.user_name, run.job_path, run.type, str(run.priority), str(run.pk))
            yield timezone.localtime(run.started_at).strftime(TIME_FORMAT)
            yield duration(self.value("duration"))

    def value(self, column: str) -> Any:
        """What it sorts by. None goes last."""
        if column == "engine":
            return self.agent.key, self.number
        if column == "types":
            return self.types
        if not ((run := self.run) and run.started_at):
            return None
        if column == "duration":
            return (timezone.now() - run.started_at).total_seconds()
        texts = {"user": run.user_name, "name": run.job_path, "type": run.type}
        if column in texts:
            return fold(texts[column])
        return run.priority if column == "priority" else run.started_at


def _engines(actor: Actor) -> Iterator[Engine]:
    agents = Agent.objects.restrict(actor, Right.INQUIRE).order_by("key")
    busy: dict[int | None, list[Run]] = {}
    for run in visible_runs(actor).filter(status=Status.PROCESSING).defer(*UNSHOWN):
        busy.setdefault(run.agent_id, []).append(run)
    for agent in agents.exclude(journal=""):  # until it has connected, its engines are not known
        runs = busy.get(agent.pk, [])
        idle = set(range(1, agent.engines + 1)) - {run.engine for run in runs}
        engines = [*(Engine(agent, run.engine or 0, run) for run in runs), *(Engine(agent, n, None) for n in idle)]
        yield from sorted(engines, key=lambda engine: engine.number)


@shared_rendering
def engines(request: HttpRequest) -> HttpResponse:
    actor = Actor.for_request(request)
    actor.require("monitor")
    listing = Table[Run](request, COLUMNS, (), "-duration")
    text, column = fold(listing.search), listing.sorted_by.key
    found = [engine for engine in _engines(actor) if not text or any(text in fold(cell) for cell in engine.shown())]
    valued = [engine for engine in found if engine.value(column) is not None]
    valued.sort(key=lambda engine: engine.value(column), reverse=listing.sort.startswith("-"))
    ordered = valued + [engine for engine in found if engine.value(column) is None]
    listing.fill(len(ordered), lambda start, end: ordered[start:end])
    describe(actor, [engine.run for engine in listing.rows if engine.run])
    return render(request, "monitor/engines.html", {"listing": listing, **monitor_frame(request, visible_runs(actor))})
