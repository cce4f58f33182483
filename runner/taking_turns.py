"""Runs that keep the same files take turns. Side by side, each could keep what the other wrote."""

import asyncio
import contextlib
import os
from collections.abc import Callable

from msgspec import msgpack

from runner import keeping
from runner.as_account import Worker
from runner.errors import CannotStart
from runner.keeping import FilesToKeep
from runner.protocol import WAITING_FOR_TURN
from runner.turn_tickets import WAITING, Request, hold_tickets

TURN_HAS_COME = b"[Its turn has come.]\n"


class Turn:
    """Lasts from a run's arrival until its files are copied."""

    def __init__(self, files: FilesToKeep, handed_pipe: int = -1) -> None:
        self.files = files
        self._over = asyncio.Event()
        self._worker: Worker | None = None  # holds the tickets, which other agents go by
        self._handed_pipe = handed_pipe  # to such a worker of the agent's previous program
        if handed_pipe >= 0:
            os.set_inheritable(handed_pipe, False)

    @property
    def pipe(self) -> int:
        """The tickets are held for as long as this is open."""
        return self._worker.pipe if self._worker else self._handed_pipe

    def note_process(self, pid: int | None) -> None:
        if self._worker and pid:
            self._worker.send(str(pid).encode())

    def end(self) -> None:
        self._over.set()
        if self._worker:
            self._worker.let_go()
        elif self._handed_pipe >= 0:
            os.close(self._handed_pipe)

    async def wait(self, ahead: list["Turn"], agent: str, say: Callable[[bytes], None]) -> None:
        """`ahead` are this agent's own runs."""
        if ahead:
            say(WAITING_FOR_TURN)
        for turn in ahead:
            await turn._over.wait()
        waits_for_others = await self._take_tickets(agent)
        if waits_for_others and self._worker:
            if not ahead:
                say(WAITING_FOR_TURN)
            await self._worker.receive()
        if ahead or waits_for_others:
            say(TURN_HAS_COME)

    async def _take_tickets(self, agent: str) -> bool:
        """Whether a run of another agent is ahead."""
        # The job still runs if its directory cannot be read. Keeping its files then says what is wrong.
        with contextlib.suppress(CannotStart, TimeoutError):
            async with asyncio.timeout(keeping.PATIENCE_SECONDS):
                self._worker = await Worker.start(hold_tickets, self.files.account)
                request = Request(self.files.wanted.directory, self.files.wanted.patterns, agent)
                self._worker.send(msgpack.encode(request))
                return await self._worker.receive() == WAITING
        return False
