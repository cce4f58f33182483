"""The part of a pass that deals with files: telling agents what to watch, and acting on what they see.

Agents report only changes, so runs that wait cost the console nothing.
"""

import logging
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet

from agents import presence
from agents.models import Agent
from core import sql
from core.lock import writing
from jobs.dispatch.arrived_files import take_files
from jobs.dispatch.connections import Connection
from jobs.dispatch.file_sightings import release_or_hold_back, store_sightings
from jobs.dispatch.file_watches import WatchesByKey, WatchPlan
from jobs.dispatch.intake import Intake
from jobs.dispatch.orders import Orders
from jobs.dispatch.state import DispatchState
from jobs.files import taken
from jobs.files.sightings import Wait, read_waits
from jobs.files.waits import last_serial
from jobs.models import UNFINISHED, FileWait, Origin, Sighting
from jobs.queries.files import files_in_use
from jobs.runs.follow_ups import OUTAGES
from runner import protocol
from runner.features import FILES
from runner.protocol import Arrived, AwaitedFile, Sighted, Watch

log = logging.getLogger(__name__)

SWEEP = timedelta(seconds=10)  # how long a watch may outlast its run
RETRY_BROKEN = timedelta(minutes=1)


@dataclass
class _AgentFiles:
    """What one connected agent watches, and has reported."""

    watches: WatchesByKey = field(default_factory=dict)  # as it has been told
    sightings: dict[str, Sighted] = field(default_factory=dict)
    arrivals: deque[Arrived] = field(default_factory=deque)  # not taken yet; lost ones are reported again


class Files:
    """One for each dispatcher."""

    def __init__(self) -> None:
        self._agents: dict[Connection, _AgentFiles] = {}
        self._state: DispatchState | None = None
        self._plan: WatchPlan | None = None  # None while no job or run has to do with files
        self._waits: dict[int, Wait] = {}  # by run
        self._serial = 0
        self._sweep_at: datetime | None = None
        self._on_demand: set[int] = set()
        self._broken_until: dict[str, datetime] = {}

    def update(self, state: DispatchState, orders: Orders, intake: Intake, *, runs_changed: bool) -> None:
        fresh, self._state = state is not self._state, state
        if fresh:
            self._plan = WatchPlan(state, orders) if files_in_use() else None
            if not self._plan:
                self._tell({}, intake)
                self._waits = {}
        if not (plan := self._plan):
            return
        sighted = self._take_reports(intake)
        runs_changed |= self._take_arrivals(plan, intake)
        if (runs_changed or intake.endings) and not self._sweep_at:
            self._sweep_at = intake.now + SWEEP
        if fresh or (self._sweep_at and self._sweep_at <= intake.now):
            waits = self._read_all(plan)
        elif runs_changed or sighted:
            waits = self._read_changed(sighted, intake)
        else:
            return
        allowed = plan.add_runs(waits)
        self._tell(self._watches_by_agent(plan, state), intake)
        release_or_hold_back([wait for wait in waits if wait.waiting], allowed, state)
        if asleep := {pk for pk in plan.needed if pk in state.agents and state.agents[pk].asleep} - state.waking:
            presence.request_wake(asleep, intake.now)
            state.waking |= asleep

    def _read_all(self, plan: WatchPlan) -> list[Wait]:
        self._serial, self._sweep_at = last_serial(), None
        self._on_demand = set(Agent.objects.filter(on_demand=True).values_list("pk", flat=True))
        self._waits = {}
        plan.start_over()
        return self._read(FileWait.objects.filter(open=True))

    def _read_changed(self, sighted: set[str], intake: Intake) -> list[Wait]:
        run_ids = {wait.run_id for wait in self._waits.values() if wait.key in sighted} if sighted else set()
        newer = dict(FileWait.objects.filter(serial__gt=self._serial).values_list("pk", "serial"))
        self._serial = max([self._serial, *newer.values()])
        chunks = sql.chunked(run_ids.union(newer, intake.declined))
        return [wait for chunk in chunks for wait in self._read(FileWait.objects.filter(pk__in=chunk))]

    def _read(self, rows: QuerySet[FileWait]) -> list[Wait]:
        waits = read_waits(rows)
        self._waits.update((wait.run_id, wait) for wait in waits)
        for chunk in sql.chunked(wait.run_id for wait in waits if wait.status not in UNFINISHED):
            FileWait.objects.filter(pk__in=chunk).update(open=False)
            for run_id in chunk:
                del self._waits[run_id]
        return [wait for wait in waits if wait.status in UNFINISHED]

    def _watches_by_agent(self, plan: WatchPlan, state: DispatchState) -> dict[int, WatchesByKey]:
        """An agent stays while it has a watch, so one that connects on demand gets none for work that is far off."""
        awake = (agent for agent in state.agents.values() if not agent.asleep and FILES in agent.features)
        wanted = (agent.id for agent in awake if agent.id in plan.needed or agent.id not in self._on_demand)
        return {pk: plan.by_agent[pk] for pk in wanted}

    def _tell(self, wanted: dict[int, WatchesByKey], intake: Intake) -> None:
        connections = list(intake.connections.values())
        self._agents = {connection: self._agents.get(connection) or _AgentFiles() for connection in connections}
        for connection, known in self._agents.items():
            watches, told = wanted.get(connection.agent_id, {}), known.watches
            if watches == told:
                continue
            if not told:  # what its earlier connections saw
                Sighting.objects.filter(agent=connection.agent_id).delete()
            gone = [key for key in told if watches.get(key) != told[key]]
            new = {key: watch for key, watch in watches.items() if watch != told.get(key)}
            for chunk in sql.chunked(gone):
                with writing(runs_only=True):
                    Sighting.objects.filter(agent=connection.agent_id, key__in=chunk).delete()
                for key in chunk:
                    known.sightings.pop(key, None)
            refused = [Sighted(key, "unreadable", detail=why) for key, why in new.items() if isinstance(why, str)]
            store_sightings(connection, refused)
            known.watches = dict(watches)
            added = sql.chunked(watch for watch in new.values() if isinstance(watch, Watch))
            intake.answers[connection] += [protocol.Watches(remove=chunk) for chunk in sql.chunked(gone)]
            intake.answers[connection] += [protocol.Watches(add=chunk) for chunk in added]

    def _take_reports(self, intake: Intake) -> set[str]:
        """Returns the watches of which there is news."""
        news: defaultdict[Connection, dict[str, Sighted]] = defaultdict(dict)
        for connection, report in intake.file_reports:
            if (known := self._agents.get(connection)) and isinstance(known.watches.get(report.key), Watch):
                if isinstance(report, Arrived):
                    known.arrivals.append(report)
                else:
                    news[connection][report.key] = known.sightings[report.key] = report
        for connection, sightings in news.items():
            store_sightings(connection, sightings.values())
        declined = (self._waits[pk].key for pk in intake.declined if pk in self._waits)
        return {key for sightings in news.values() for key in sightings}.union(declined)

    def _take_arrivals(self, plan: WatchPlan, intake: Intake) -> bool:
        took = False
        for connection, known in self._agents.items():
            for _ in range(0 if connection.ended else len(known.arrivals)):
                arrived = known.arrivals.popleft()
                if not isinstance(plan.by_agent[connection.agent_id].get(arrived.key), Watch):
                    continue  # the watch is about to end, and the next one reports these files again
                if self._take(plan, arrived, connection.agent_id, intake.now):
                    intake.answers[connection].append(protocol.SendMore(arrived.key))
                    took = True
                else:
                    known.arrivals.append(arrived)
        return took

    def _take(self, plan: WatchPlan, arrived: Arrived, agent_id: int, now: datetime) -> bool:
        if arrived.key not in plan.jobs or self._broken_until.get(arrived.key, now) > now:
            return False
        try:
            with transaction.atomic():
                return take_files(plan.jobs[arrived.key], arrived.files, agent_id, now)
        except OUTAGES:
            raise
        except Exception:  # one job's bad data must not stop dispatch
            log.exception("Could not submit %s for its files", plan.jobs[arrived.key].job)
            self._broken_until[arrived.key] = now + RETRY_BROKEN
            return False

    def give_file(self, run_id: int, connection: Connection, now: datetime) -> AwaitedFile | None:
        """The file of a run that is starting, if it has one. The agent declines the run unless that is still so."""
        if not (wait := self._waits.get(run_id)):
            return None
        sighted = self._agents.get(connection, _AgentFiles()).sightings.get(wait.key)
        settled = sighted.file if sighted and sighted.state == "settled" else None
        row = FileWait.objects.filter(pk=run_id)
        if wait.under_approval:  # read again, since the choice may be newer than `wait`
            path, version = read_waits(row)[0].chosen or (wait.path, wait.version)
        elif settled and wait.origin != Origin.FILE:
            path, version = settled.path, settled.version
        else:
            path, version = wait.path, wait.version
        if wait.submitted_by_file and version != wait.version:
            taken.add(wait.job_id, [(path, version)], connection.agent_id, now)
        row.update(given_path=path, given_version=version)
        return AwaitedFile(wait.key, path, version, may_be_absent=wait.may_be_absent and not settled)
