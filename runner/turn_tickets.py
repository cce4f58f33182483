"""How agents that share a working directory take turns in it. This runs as the job's account, in a process of its own.

For each pattern that it keeps, a run holds a numbered ticket, and waits for the lower ones whose patterns meet its own.
A ticket is a hidden, empty folder. Unlike a lock, that works on any share and between systems, and unlike a file, it
is never taken for a job's input.
"""

import contextlib
import os
import secrets
import threading
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import msgspec

from runner.as_account import Channel

PREFIX = ".queueconsole-turn-"
WAITING, TURN = b"waiting", b"turn"
POLL_SECONDS = 0.2
RENEW_SECONDS = 10.0
EXPIRY_SECONDS = 120.0  # unrenewed, as after a crash; NFS may show a folder's time a minute late
LONGEST_PATTERN = 120  # in a name
ANY = ""  # stands for a longer one


class Request(msgspec.Struct, frozen=True):
    directory: str
    patterns: list[str]  # from there, with / between names
    agent: str


def patterns_meet(one: str, other: str) -> bool:
    """Whether either covers the other."""
    ours, theirs = one.split("/"), other.split("/")
    return len(ours) == len(theirs) and all(
        a == b or fnmatch(a, b) or fnmatch(b, a) for a, b in zip(ours, theirs, strict=True)
    )


class Ticket(NamedTuple):
    """In the order of their turns."""

    number: int
    agent: str
    holder: str
    pattern: str

    @property
    def name(self) -> str:
        return f"{PREFIX}{quote(self.pattern, safe='')}-{self.number}-{self.agent}-{self.holder}"

    def meets(self, other: "Ticket") -> bool:
        """An agent orders its own runs without tickets."""
        patterns = self.pattern, other.pattern
        return self.agent != other.agent and (ANY in patterns or patterns_meet(*patterns))


class _Holder:
    def __init__(self, request: Request) -> None:
        self._directory, self._agent = Path(request.directory), request.agent
        self._patterns = {text if len(quote(text, safe="")) <= LONGEST_PATTERN else ANY for text in request.patterns}
        self._own: list[Ticket] = []
        self._now = 0.0  # by the directory's clock

    def take(self) -> list[Ticket]:
        """Returns the tickets that are ahead."""
        while True:
            number, holder = 1 + max((ticket.number for ticket in self._listed()), default=0), secrets.token_hex(4)
            self._own = [Ticket(number, self._agent, holder, pattern) for pattern in self._patterns]
            self.renew()
            valid = filter(self.is_valid, self._listed())
            rivals = [ticket for ticket in valid if any(map(ticket.meets, self._own))]
            if all(rival < self._own[0] for rival in rivals):
                return rivals
            self.give_up()  # one with a higher number may have looked before ours were there

    def renew(self) -> None:
        for ticket in self._own:
            path = self._directory / ticket.name
            path.mkdir(exist_ok=True)  # the job may have tidied it away
            os.utime(path)
            self._now = path.stat().st_mtime

    def is_valid(self, ticket: Ticket) -> bool:
        try:
            if self._now - (self._directory / ticket.name).stat().st_mtime < EXPIRY_SECONDS:
                return True
        except FileNotFoundError:
            return False
        self._remove(ticket)
        return False

    def give_up(self) -> None:
        for ticket in self._own:
            self._remove(ticket)

    def _remove(self, ticket: Ticket) -> None:
        with contextlib.suppress(OSError):
            (self._directory / ticket.name).rmdir()

    def _listed(self) -> list[Ticket]:
        tickets = []
        for name in os.listdir(self._directory):
            if name.startswith(PREFIX):
                with contextlib.suppress(ValueError):
                    pattern, number, agent, holder = name.removeprefix(PREFIX).rsplit("-", 3)
                    tickets.append(Ticket(int(number), agent, holder, unquote(pattern)))
        return tickets


def hold_tickets(channel: Channel) -> None:
    """Says WAITING if need be, and then TURN. It holds the tickets until the agent closes the channel."""
    if not (message := channel.receive()):
        return
    holder, released = _Holder(msgspec.msgpack.decode(message, type=Request)), threading.Event()

    def wait_for_release() -> None:
        channel.receive()
        released.set()

    threading.Thread(target=wait_for_release, daemon=True).start()
    try:
        with contextlib.suppress(OSError):  # where the account may not write, it goes on without a ticket
            if ahead := holder.take():
                channel.send(WAITING)
            while ahead and not released.wait(POLL_SECONDS):
                holder.renew()
                ahead = list(filter(holder.is_valid, ahead))
        channel.send(TURN)
        while not released.wait(RENEW_SECONDS):
            with contextlib.suppress(OSError):
                holder.renew()
    finally:
        holder.give_up()
