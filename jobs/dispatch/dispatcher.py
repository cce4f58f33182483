"""The dispatch pass: one transaction, under the one lock. Take in reports, place, mark Processing, commit, tell."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterable
from datetime import datetime

from django.utils import timezone

from agents import presence
from core import notices
from core.errors import Refusal
from core.lock import LockedTransaction, dispatch_lock, writing
from jobs.dispatch.connections import Closed, Connection
from jobs.dispatch.files import Files
from jobs.dispatch.intake import Intake
from jobs.dispatch.orders import Orders
from jobs.dispatch.state import DispatchState
from jobs.models import Run, Status
from jobs.queries.dispatch import read_revisions_and_running
from jobs.queries.orders import read_details
from jobs.runs import transitions
from jobs.runs.follow_ups import OUTAGES, end_waiting, follow_up
from jobs.runs.repeats import REPEATS
from jobs.runs.transitions import Assignment, Ending
from queues.placement import Placed, place
from runner import protocol

log = logging.getLogger(__name__)

GIVE_WAY_SECONDS = 0.01
BUSY_STARTS, BUSY_SECONDS = 25, 0.5  # faster than anyone can follow on a screen
SUPERSEDED = "The console has ended this connection: it fell silent, or its token was replaced."


class Dispatcher:
    """One for each process. It delivers only to the agents that are connected to that process."""

    def __init__(self) -> None:
        self.connections: dict[int, Connection] = {}  # by agent
        self.woken = threading.Event()
        self._inbox: deque[tuple[Connection, protocol.Report | Closed]] = deque()
        self._passing = threading.Lock()  # held until agents have been told, so that their orders stay in order
        self._passed = threading.Condition()
        self._last_used: dict[int, int] = {}
        self._start_times: deque[float] = deque(maxlen=BUSY_STARTS)
        self._files = Files()
        self._revision: int | None = None
        self._definitions: int | None = None
        self._state: DispatchState
        self._orders: Orders

    def receive(self, connection: Connection, reports: Iterable[protocol.Report | Closed]) -> None:
        """From any thread. All that has arrived by the next pass shares its one commit."""
        self._inbox.extend((connection, report) for report in reports)
        self.woken.set()

    @property
    def busy(self) -> bool:
        return len(self._start_times) == BUSY_STARTS and time.monotonic() - self._start_times[0] < BUSY_SECONDS

    def give_way(self) -> None:
        """Wait a moment for a pass that is due. Work beside it would share the interpreter, and delay its starts."""
        with self._passed:
            if self.woken.is_set() or self._passing.locked():
                self._passed.wait(GIVE_WAY_SECONDS)

    def run_pass(self, now: datetime | None = None) -> None:
        with self._passing:
            reports = [self._inbox.popleft() for _ in range(len(self._inbox))]
            intake = None
            try:
                with dispatch_lock() as locked:
                    locked.initial_revisions, running = read_revisions_and_running()
                    intake = Intake(self.connections, running, now or timezone.now())
                    elsewhere = self._pass(locked, intake, reports)
            except BaseException:
                self._recover_from_rollback(reports, intake)
                raise
            for connection, orders in intake.answers.items():
                if orders:
                    connection.send(orders)
        with self._passed:
            self._passed.notify_all()
        if elsewhere:
            notices.publish("wake")
        if locked.revision is not None or intake.endings or intake.stored_output:
            notices.publish("changed")

    def _pass(
        self, locked: LockedTransaction, intake: Intake, reports: list[tuple[Connection, protocol.Report | Closed]]
    ) -> bool:
        """Returns whether it started runs on agents that other processes must tell."""
        runs_changed = self._revision != locked.initial_revisions[0]
        self._refresh(*locked.initial_revisions, intake)
        for connection, report in reports:
            intake.take(connection, report)
        self._finish(intake)
        if locked.written:
            runs_changed = True
            self._refresh(locked.new_revision(), None if locked.definitions_written else self._definitions, intake)
            locked.written = False  # this pass has seen it, and need not wake another
        self._files.update(self._state, self._orders, intake, runs_changed=runs_changed)
        if locked.written:
            self._state.forget_backlogs()
            self._revision, locked.written = locked.new_revision(), False
        starts = self._place(intake)
        if starts:
            self._revision = locked.new_revision()
        self._deliver(intake, starts)
        self._order_reloads(intake)
        if locked.written:  # again, since the state was read
            self._revision = None
        return any(placed.agent_id not in self.connections for placed in starts)

    def _refresh(self, revision: int, definitions: int | None, intake: Intake) -> None:
        if definitions is not None and definitions == self._definitions:
            if revision != self._revision:
                self._state.forget_backlogs()
            self._revision = revision
            return
        self._state, self._revision, self._definitions = DispatchState(), revision, definitions
        self._orders = Orders(self._state.local_id)
        for connection in list(self.connections.values()):
            contact = self._state.contacts.get(connection.agent_id)
            if not contact or contact.link != connection.id:
                intake.refuse(connection, SUPERSEDED)

    def _finish(self, intake: Intake) -> None:
        if not intake.endings:
            return
        transitions.end(Status.PROCESSING, [ending for _, ending in intake.endings])
        follow_up(
            [
                run.id
                for run, ending in intake.endings
                if ending.status != Status.COMPLETED
                or run.exclusive
                or run.batch_id
                or run.origin in REPEATS
                or self._orders.leads_on(run.job_id, run.spec_id)
            ],
            intake.now,
        )

    def _place(self, intake: Intake) -> list[Placed]:
        state = self._state
        claimed = state.claimed.read()
        plan = place(state.snapshot(intake.running.values(), intake.now, self._last_used, claimed))
        self._last_used = plan.last_used
        if plan.starts:
            contacts = state.contacts
            assignments = [
                Assignment(run_id, agent_id, contacts[agent_id].name, contacts[agent_id].journal, engine)
                for run_id, _, agent_id, engine in plan.starts
            ]
            transitions.start(assignments, intake.now)
            state.started(plan)
            self._start_times += [time.monotonic()] * len(plan.starts)
        if asleep := {placed.agent_id for placed in plan.wakes} - state.waking:
            presence.request_wake(asleep, intake.now)
            state.waking |= asleep
        if broken := state.broken & state.backlogs.keys():
            stuck = list(Run.objects.filter(ready=1, lane__in=broken).values_list("pk", flat=True))
            end_waiting(stuck, Status.FAILED, "The console cannot read what this run needs.", intake.now)
        return plan.starts

    def _deliver(self, intake: Intake, starts: list[Placed]) -> None:
        """Make each connected agent agree with its Processing rows, whichever process wrote them."""
        unsent = [placed.run_id for placed in starts if placed.agent_id in self.connections]
        unstarted: list[Ending] = []
        for run in intake.running.values():
            connection = self.connections.get(run.agent_id)
            if not (connection and connection.has_inventory and connection.journal == run.journal):
                continue
            if run.id not in connection.sent_runs:
                if run.stopped_by:
                    unstarted.append(Ending(run.id, Status.CANCELLED, intake.now, f"Stopped by {run.stopped_by}."))
                else:
                    unsent.append(run.id)
            elif run.stopped_by and run.id not in connection.stopping:
                connection.stopping.add(run.id)
                intake.answers[connection].append(protocol.Stop(run.key))
        to_send = list(read_details(unsent))
        self._orders.read_ahead(details.spec_id for details in to_send)
        for details in to_send:
            connection = self.connections[details.agent_id]
            try:
                file = self._files.give_file(details.id, connection, intake.now)
                intake.answers[connection].append(self._orders.start(details, file))
                connection.sent_runs.add(details.id)
            except OUTAGES:
                raise
            except Exception as error:
                if isinstance(error, Refusal):
                    reason = str(error)
                else:  # the error's message may quote the secret
                    log.exception("Could not make the order for run %s", details.id)
                    reason = f"The console cannot read this run ({type(error).__name__}). Its log says more."
                unstarted.append(Ending(details.id, Status.FAILED, intake.now, reason))
        if unstarted:
            with writing(runs_only=True):  # so that another pass fills their slots
                transitions.end(Status.PROCESSING, unstarted)
                follow_up([ending.run_id for ending in unstarted], intake.now, retry=False)

    def _order_reloads(self, intake: Intake) -> None:
        for agent_id in self._state.reloading:
            if (connection := self.connections.get(agent_id)) and not connection.told_to_reload:
                connection.told_to_reload = True
                intake.answers[connection].append(protocol.Reload())

    def _recover_from_rollback(
        self, reports: list[tuple[Connection, protocol.Report | Closed]], intake: Intake | None
    ) -> None:
        """Nothing was committed. Agents keep all that was not acknowledged, and say it again when they reconnect."""
        self._definitions = None
        if intake is None:  # it never got the lock
            self._inbox.extendleft(reversed(reports))
            return
        self._inbox.extendleft((connection, report) for connection, report in reports if isinstance(report, Closed))
        for connection in {*self.connections.values(), *intake.answers, *(connection for connection, _ in reports)}:
            intake.forget(connection)
            connection.send([protocol.Refused("The console cannot write to its database at the moment.")])


dispatcher = Dispatcher()
