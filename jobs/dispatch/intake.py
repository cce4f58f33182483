"""The first half of a pass: taking in what agents have reported."""

from collections import defaultdict
from datetime import datetime, timedelta

from agents import presence
from agents.models import Agent
from core.errors import Forbidden, Refusal
from jobs.dispatch.connections import Closed, Connection
from jobs.models import Run, Status
from jobs.output import chunks, kept_files
from jobs.queries.dispatch import Running
from jobs.runs import overlap, transitions
from jobs.runs.access import MAX_ID
from jobs.runs.transitions import Ending
from runner import protocol
from runner.protocol import Finished, Hello, Inventory, Leaving, Order, Output, Report

STATUSES = {"completed": Status.COMPLETED, "timeout": Status.JOB_TIMEOUT}


def run_id_of(key: str) -> int:
    digits = key.partition("-")[0]
    return min(int(digits), MAX_ID) if digits.isascii() and digits.isdigit() else 0


def _went_to(agent_id: int, key: str) -> bool:
    return Run.objects.filter(pk=run_id_of(key), nonce=key.partition("-")[2], agent=agent_id).exists()


class Intake:
    """Gathers the endings and the answers of one pass. Runs that end leave `running`."""

    def __init__(self, connections: dict[int, Connection], running: dict[int, Running], now: datetime) -> None:
        self.connections, self.running, self.now = connections, running, now
        self.endings: list[tuple[Running, Ending]] = []
        self.answers: defaultdict[Connection, list[Order]] = defaultdict(list)
        self.stored_output = False
        self.file_reports: list[tuple[Connection, protocol.Sighted | protocol.Arrived]] = []
        self.declined: list[int] = []  # runs that wait for their file again

    def take(self, connection: Connection, report: Report | Closed) -> None:
        if isinstance(report, Closed):
            self.forget(connection)
            expected = connection.leaving and not connection.sent_runs
            presence.drop(Agent.objects.filter(link=connection.id), expected=expected, since=self.now)
        elif connection.ended:
            return
        elif isinstance(report, Finished) and connection.has_inventory:
            self._finished(connection, report)
        elif isinstance(report, Output) and connection.has_inventory:
            self._output(connection, report)
        elif isinstance(report, protocol.FilePiece) and connection.has_inventory:
            self._file_piece(connection, report)
        elif isinstance(report, protocol.Sighted | protocol.Arrived) and connection.has_inventory:
            self.file_reports.append((connection, report))
        elif isinstance(report, protocol.Declined) and connection.has_inventory:
            self._declined(connection, report.key)
        elif isinstance(report, Hello) and not connection.agent_id:
            self._hello(connection, report)
        elif isinstance(report, Inventory) and connection.expects_inventory:
            self._inventory(connection, report)
        elif isinstance(report, Leaving) and connection.agent_id:
            connection.leaving = True
            presence.leave(connection.id, report.trouble)
        elif isinstance(report, protocol.Reloading) and connection.agent_id:
            connection.told_to_reload = True
            presence.note_reload(connection.id)
        elif isinstance(report, protocol.ReloadFailed) and connection.agent_id:
            connection.told_to_reload = False
            presence.note_failed_reload(connection.id, report.reason)
        else:
            self.refuse(connection, f"The console did not expect {type(report).__name__} at this point.")

    def refuse(self, connection: Connection, reason: str, final: bool = False) -> None:
        self.answers[connection].append(protocol.Refused(reason, final))
        self.forget(connection)

    def forget(self, connection: Connection) -> None:
        connection.ended = True
        if self.connections.get(connection.agent_id) is connection:
            del self.connections[connection.agent_id]

    def end(self, run: Running, ending: Ending) -> None:
        del self.running[run.id]
        self.endings.append((run, ending))

    def _hello(self, connection: Connection, hello: Hello) -> None:
        try:
            agent = presence.claim(connection.token, hello, connection.id, self.now)
        except Refusal as refusal:
            self.refuse(connection, refusal.message, final=isinstance(refusal, Forbidden))
            return
        if earlier := self.connections.get(agent.pk):
            self.refuse(earlier, "A newer connection of this agent has taken over.")
        connection.agent_id, connection.journal = agent.pk, hello.journal
        self.connections[agent.pk] = connection
        self.answers[connection].append(protocol.Welcome(agent.name, hears_reloading=True))

    def _inventory(self, connection: Connection, inventory: Inventory) -> None:
        connection.has_inventory = True
        connection.unexpected_keys, connection.sent_runs = set(inventory.keys), set()
        never_arrived = []
        for run in [run for run in self.running.values() if run.agent_id == connection.agent_id]:
            if run.key in connection.unexpected_keys:
                connection.unexpected_keys.remove(run.key)
                connection.sent_runs.add(run.id)
                if run.journal != connection.journal:  # a restore forgets journals
                    Run.objects.filter(pk=run.id).update(journal=connection.journal)
                    self.running[run.id] = run._replace(journal=connection.journal)
                    # If the job prints nothing more, no later offset would show that anything is missing.
                    chunks.add_note(run.id, "restored from a backup; what the job printed since then may be missing")
                    self.stored_output = True
            elif run.journal == connection.journal and not run.stopped_by:
                never_arrived.append(self.running.pop(run.id))
        if never_arrived:
            transitions.requeue([run.id for run in never_arrived])
            overlap.refresh(run.job_id for run in never_arrived if run.exclusive)
        self.answers[connection] += map(protocol.Stop, connection.unexpected_keys)
        self._join_when_clean(connection)

    def _join_when_clean(self, connection: Connection) -> None:
        if not (connection.unexpected_keys or connection.joined or connection.leaving):
            connection.joined = True
            own = [run for run in self.running.values() if run.agent_id == connection.agent_id]
            presence.join(connection.id, all_runs_found=all(run.journal == connection.journal for run in own))

    def _own(self, connection: Connection, key: str) -> Running | None:
        run = self.running.get(run_id_of(key))
        return run if run and run.agent_id == connection.agent_id and run.key == key else None

    def _declined(self, connection: Connection, key: str) -> None:
        if run := self._own(connection, key):
            connection.sent_runs.discard(run.id)
            connection.stopping.discard(run.id)
            if not run.stopped_by:  # or the pass ends it, like any stopped run that its agent lacks
                del self.running[run.id]
                transitions.requeue([run.id])
                overlap.refresh([run.job_id] if run.exclusive else [])
                self.declined.append(run.id)

    def _output(self, connection: Connection, report: Output) -> None:
        # An abandoned run's output still shows what it did.
        abandoned = report.key in connection.unexpected_keys and _went_to(connection.agent_id, report.key)
        if abandoned or self._own(connection, report.key):
            chunks.append(run_id_of(report.key), report.offset, report.data)
            self.stored_output = True
        self.answers[connection].append(protocol.Stored(report.key, report.offset + len(report.data)))

    def _file_piece(self, connection: Connection, report: protocol.FilePiece) -> None:
        run = self._own(connection, report.key)
        offset = kept_files.append(run.id, report.offset, report.data) if run else kept_files.UNWANTED
        self.answers[connection].append(protocol.FilesStored(report.key, offset))

    def _finished(self, connection: Connection, report: Finished) -> None:
        if run := self._own(connection, report.key):
            connection.sent_runs.discard(run.id)
            connection.stopping.discard(run.id)
            status, reason = STATUSES.get(report.outcome, Status.FAILED), report.reason
            if run.stopped_by:
                late = " It had already ended, with success." if status == Status.COMPLETED else ""
                status, reason = Status.CANCELLED, f"Stopped by {run.stopped_by}.{late}"
            if report.matched_line or report.kept:
                kept_files.store_result(run.id, report)
            at = self.now - timedelta(seconds=report.ago)
            used = (report.cpu_seconds, report.peak_memory_bytes)
            self.end(run, Ending(run.id, status, at, reason, report.exit_code, *used))
        self.answers[connection].append(protocol.Forget(report.key))
        if report.key in connection.unexpected_keys:
            connection.unexpected_keys.remove(report.key)
            self._join_when_clean(connection)
