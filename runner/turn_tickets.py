"""How runs that keep the same files take turns across agents. This runs as the job's account, in a process of its own.

For each pattern that it keeps, a run holds a numbered ticket, and waits for the lower ones whose patterns meet its own.
A ticket is a hidden, empty folder. Unlike a lock, that works on any share and between systems, and unlike a file, it
is never taken for a job's input.
"""

import contextlib
import os
import secrets
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import msgspec

from runner.as_account import Channel
from runner.overlapping import patterns_meet
from runner.ticket_places import KeptPath, kept_paths

if sys.platform != "win32":
    import psutil

    from runner.trees import is_alive

PREFIX = ".queueconsole-turn-"
WAITING, TURN = b"waiting", b"turn"
POLL_SECONDS = 0.2
RENEW_SECONDS = 10.0
EXPIRY_SECONDS = 120.0  # unrenewed, as after a crash; NFS may show a folder's time a minute late
LONGEST_PATTERN = 120  # in a name
ANY = ""  # stands for a longer one


class Request(msgspec.Struct, frozen=True):
    directory: str
    patterns: list[str]
    agent: str


class Ticket(NamedTuple):
    """In the order of their turns."""

    number: int
    agent: str
    holder: str
    pattern: str

    @property
    def name(self) -> str:
        return f"{PREFIX}{quote(self.pattern, safe='')}-{self.number}-{self.agent}-{self.holder}"

    def covers(self, pattern: str, agent: str) -> bool:
        """An agent knows its own runs' patterns, however long, and orders them by those."""
        return self.agent != agent if self.pattern == ANY else patterns_meet(self.pattern, pattern)


class _Mark(NamedTuple):
    """A ticket, where it lies."""

    ticket: Ticket
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / self.ticket.name

    def renew(self) -> float:
        """Returns the time by the folder's clock."""
        self.path.mkdir(exist_ok=True)  # the job may have tidied it away
        os.utime(self.path)
        return self.path.stat().st_mtime

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            self.path.rmdir()


def _tickets_in(folder: Path) -> Iterator[Ticket]:
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith(PREFIX):
                with contextlib.suppress(ValueError):
                    pattern, number, agent, holder = name.removeprefix(PREFIX).rsplit("-", 3)
                    yield Ticket(int(number), agent, holder, unquote(pattern))


class _Claim:
    """A run's place in line for the files of one pattern."""

    def __init__(self, path: KeptPath, agent: str) -> None:
        self._path, self._agent = path, agent
        self._own: _Mark | None = None
        self._now = 0.0
        self.rivals: list[_Mark] = []

    def mark(self, number: int, holder: str) -> None:
        """Where the account may write nowhere, it goes on without a ticket."""
        for folder, pattern in self._path.places_to_mark():
            written = pattern if len(quote(pattern, safe="")) <= LONGEST_PATTERN else ANY
            mark = _Mark(Ticket(number, self._agent, holder, written), folder)
            with contextlib.suppress(OSError):
                self._now, self._own = mark.renew(), mark
                return

    def look(self, holder: str) -> None:
        self.rivals = [
            _Mark(ticket, folder)
            for folder, pattern in self._path.places_to_look()
            for ticket in _tickets_in(folder)
            if ticket.holder != holder and ticket.covers(pattern, self._agent)
        ]

    def renew(self) -> None:
        with contextlib.suppress(OSError):
            self._now = self._own.renew() if self._own else time.time()

    def drop_ended_rivals(self) -> None:
        self.renew()
        self.rivals = list(filter(self._is_valid, self.rivals))

    def _is_valid(self, rival: _Mark) -> bool:
        with contextlib.suppress(OSError):
            if self._now - rival.path.stat().st_mtime < EXPIRY_SECONDS:
                return True
        rival.remove()
        return False

    def give_up(self) -> None:
        if self._own:
            self._own.remove()


class _Holder:
    """A run's tickets have one number, so that two runs never wait for each other."""

    def __init__(self, request: Request) -> None:
        self._agent = request.agent
        self.claims = [_Claim(path, request.agent) for path in kept_paths(request.directory, request.patterns)]

    def take(self) -> None:
        number = 1
        while True:
            holder = secrets.token_hex(4)
            for claim in self.claims:
                claim.mark(number, holder)
            for claim in self.claims:
                claim.look(holder)
            last = max(self.ahead(), default=None)
            if not last or last < Ticket(number, self._agent, holder, ANY):
                return
            self.give_up()  # one with a higher number may have looked before ours were there
            number = last.number + 1

    def ahead(self) -> list[Ticket]:
        for claim in self.claims:
            claim.drop_ended_rivals()
        return [rival.ticket for claim in self.claims for rival in claim.rivals]

    def give_up(self) -> None:
        for claim in self.claims:
            claim.give_up()


def hold_tickets(channel: Channel) -> None:
    """Says WAITING if need be, and then TURN, which the agent answers with the job's process id.

    It holds the tickets until the channel is closed and that process has ended: a job outlives an agent that is killed.
    """
    if not (message := channel.receive()):
        return
    holder, released = _Holder(msgspec.msgpack.decode(message, type=Request)), threading.Event()

    def wait_for_release() -> None:
        pid = channel.receive()
        if sys.platform != "win32" and pid:  # Windows ends the jobs with their agent
            with contextlib.suppress(psutil.Error):
                job = psutil.Process(int(pid))
                channel.receive()
                while is_alive(job):
                    time.sleep(POLL_SECONDS)
        channel.receive()  # the job may have ended at once, and its files are still to be copied
        released.set()

    threading.Thread(target=wait_for_release, daemon=True).start()
    try:
        holder.take()
        if waits := holder.ahead():
            channel.send(WAITING)
        while waits and not released.wait(POLL_SECONDS):
            waits = holder.ahead()
        channel.send(TURN)
        while not released.wait(RENEW_SECONDS):
            for claim in holder.claims:
                claim.renew()
    finally:
        holder.give_up()
