"""File work done with a job's account, in a process of its own.

The system then decides what may be read, just as for the job. And a share that hangs stalls only that process.
"""

import asyncio
import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, Self

from runner.errors import CannotStart
from runner.system import system
from runner.system.command import Account

SIZE_BYTES = 4
MAX_MESSAGE = 64 * 1024 * 1024
_PACKAGES = str(Path(__file__).resolve().parent.parent)
_PROGRAM = "import sys; sys.path.append(sys.argv[1]); from runner.as_account import serve; serve()"
EXIT_SECONDS = 1.0
_closed: set[asyncio.subprocess.Process] = set()


async def wait_for_closed_workers() -> None:
    """Before the event loop closes. Otherwise asyncio prints an error for each process that it has not seen end."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(EXIT_SECONDS):
            for process in list(_closed):
                await process.wait()


def _framed(message: bytes) -> bytes:
    return len(message).to_bytes(SIZE_BYTES) + message


class Channel:
    """The worker's end: whole messages, with blocking calls."""

    def __init__(self, reader: BinaryIO, writer: BinaryIO) -> None:
        self._reader, self._writer = reader, writer

    def receive(self) -> bytes | None:
        """None once the agent has gone."""
        size = self._reader.read(SIZE_BYTES)
        return self._reader.read(int.from_bytes(size)) if size else None

    def send(self, message: bytes) -> None:
        self._writer.write(_framed(message))
        self._writer.flush()


class Worker:
    """The agent's end."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process

    @classmethod
    async def start(cls, work: Callable[[Channel], None], account: Account) -> Self:
        """Raises CannotStart. `work` is a function at the top of a module.

        That module is imported before the account is taken on, since the account may be unable to read the agent's
        installation. So `work` must import nothing later.
        """
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", "-X", "utf8", "-c", _PROGRAM, _PACKAGES),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                env={name: os.environ[name] for name in (*system.INHERITED, "LD_LIBRARY_PATH") if name in os.environ},
                cwd=os.path.abspath(os.sep),
                # Ctrl+C is for the agent alone. Each system ignores the other's way of saying so.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise CannotStart(f"The agent could not start a process to read files: {error.strerror}.") from None
        worker = cls(process)
        worker.send(pickle.dumps((work, account)))
        try:
            refusal = await worker.receive()
        except BaseException:
            worker.close()
            raise
        if refusal != b"":
            worker.close()
            why = refusal.decode() if refusal else "its process ended"
            raise CannotStart(f'The agent could not read files as the account "{account.name}": {why}.')
        return worker

    def send(self, message: bytes) -> None:
        assert self._process.stdin
        self._process.stdin.write(_framed(message))

    async def receive(self) -> bytes | None:
        """None once the worker has ended. It runs as the job's account, so never unpickle what it sends."""
        assert self._process.stdout
        try:
            size = int.from_bytes(await self._process.stdout.readexactly(SIZE_BYTES))
            return await self._process.stdout.readexactly(size) if size <= MAX_MESSAGE else None
        except asyncio.IncompleteReadError:
            return None

    @property
    def pipe(self) -> int:
        """The descriptor that `send` writes to, or -1 if the worker has ended."""
        stdin = self._process.stdin
        assert stdin
        return -1 if stdin.is_closing() else int(stdin.get_extra_info("pipe").fileno())

    def let_go(self) -> None:
        """The worker tidies up and ends by itself."""
        assert self._process.stdin
        self._process.stdin.close()
        _closed.difference_update([process for process in _closed if process.returncode is not None])
        _closed.add(self._process)

    def close(self) -> None:
        """Does not wait: a process that is stuck on a share may outlast even a kill."""
        self.let_go()
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()


def serve() -> None:
    """The worker's program. Its first message is empty, or says why it cannot take on the account."""
    channel = Channel(sys.stdin.buffer, sys.stdout.buffer)
    if (opening := channel.receive()) is None:
        return
    work, account = pickle.loads(opening)
    try:
        system.become(account)
    except OSError as error:
        channel.send(str(error.strerror).encode())
        return
    with contextlib.suppress(BrokenPipeError):
        channel.send(b"")
        work(channel)
    os._exit(0)  # without waiting for a thread that is stuck on a share
