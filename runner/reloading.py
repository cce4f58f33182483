"""Replaces the agent's program with the one that is installed now, while its jobs go on. Only on Linux.

`exec` keeps the process's children and its open pipes. Meanwhile output waits in the pipes, and a job that ends waits
to be reaped. To the console it is a link that broke for a moment.
"""

import asyncio
import contextlib
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

from msgspec import msgpack

from runner import build
from runner.engines import Engines
from runner.errors import AgentError
from runner.features import FEATURES
from runner.handover import VARIABLE, Handover
from runner.held_requests import HeldRequests
from runner.protocol import ReloadFailed, Reloading
from runner.run import Run
from runner.system import pipes, posix

assert sys.platform == "linux"

log = logging.getLogger(__name__)

MFD_CLOEXEC = 1  # in linux/memfd.h
TRIAL_SECONDS = 60
FIRST_HOLD_SECONDS = 10
POLL_SECONDS = 0.02
READY = "This program can take over."
LONGEST_REASON = 500
HELD_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
PROCESS_NAME = Path("/proc/self/comm")


def pass_trial(handover: Handover) -> int:
    """What a new program does to show that it could take over. It changes nothing."""
    import_module("httpx")  # which the agent loads only for its first url run
    for run in handover.runs:
        Run.take_over(run, Path(handover.data, "output"))
    if any(run.result is None for run in handover.runs) and set(handover.features) - FEATURES.keys():
        sys.exit("It is an older version, which could get the running jobs wrong. Drain the agent first.")
    print(READY)
    return 0


class Reloader:
    def __init__(
        self,
        engines: Engines,
        requests: HeldRequests,
        describe: Callable[[], Handover],
        report: Callable[[Reloading | ReloadFailed], None],
    ) -> None:
        self._engines, self._requests, self._describe, self._report = engines, requests, describe, report
        self._task: asyncio.Task[None] | None = None
        self._directory = "/"  # the command line may be relative to it, and starting a job leaves it
        with contextlib.suppress(OSError):
            self._directory = os.getcwd()

    def listen(self, on_hang_up: Callable[[], None]) -> None:
        """SIGHUP asks for a reload, unless it means that the agent's terminal has been closed."""
        had_terminal = os.isatty(2)
        asyncio.get_running_loop().add_signal_handler(
            signal.SIGHUP, lambda: on_hang_up() if had_terminal and not os.isatty(2) else self.request()
        )
        signal.pthread_sigmask(signal.SIG_UNBLOCK, HELD_SIGNALS)

    def take_over(self, handover: Handover) -> None:
        posix.agent_size.peak = handover.agent_peak
        with contextlib.suppress(OSError):
            PROCESS_NAME.write_bytes(handover.process_name)  # or `pkill queueconsole` would not find it again
        self._engines.take_over(handover.runs)
        for descriptor in set(handover.pipes) - pipes.open_pipes:
            pipes.Pipe(descriptor, lambda data: None)  # so that the daemon behind it gets no SIGPIPE
        _reap_helpers(jobs={execution.pid for execution in self._engines.running.values()})
        log.info("Reloaded, with %d running job(s).", len(self._engines.running))

    def request(self) -> None:
        self._task = self._task or asyncio.create_task(self._reload())

    async def _reload(self) -> None:
        self._report(Reloading())
        try:
            while True:
                tried = _installed()
                await self._try_new_program()
                with await self._until_runs_can_be_handed_over():
                    if _installed() == tried:  # it may have changed meanwhile
                        self._exec()
        except (AgentError, OSError) as error:
            reason = str(error).replace("\0", " ")[:LONGEST_REASON]
            log.error("Not reloaded, and going on as before. %s", reason)
            self._report(ReloadFailed(reason))
        finally:
            self._task = None

    async def _try_new_program(self) -> None:
        with self._prepared(trial=True) as (descriptor, env):
            try:
                trial = await asyncio.to_thread(
                    subprocess.run,
                    _command_line(),
                    cwd=self._directory,
                    env=env,
                    pass_fds=[descriptor],
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    errors="replace",
                    timeout=TRIAL_SECONDS,
                    start_new_session=True,
                )
            except subprocess.TimeoutExpired:
                raise AgentError(f"The installed program did not start within {TRIAL_SECONDS} s.") from None
        if trial.returncode or READY not in trial.stdout:
            last_words = trial.stderr.strip().rpartition("\n")[2] or f"It exited with code {trial.returncode}."
            raise AgentError(f"The installed program cannot take over: {last_words}")

    async def _until_runs_can_be_handed_over(self) -> contextlib.ExitStack:
        """New URL runs are held back until the result is closed.

        One long request holds none back: only those that overlap it lead to that, and for a limited time. The limit
        doubles, so that in the end it outlasts them.
        """
        seconds = FIRST_HOLD_SECONDS
        while True:
            if present := self._engines.unsteady():
                log.info("The reload waits for %d run(s) that are being stopped or are making a request.", len(present))
            await self._until_steady(among=present)
            with contextlib.suppress(TimeoutError), contextlib.ExitStack() as hold:
                hold.enter_context(self._requests.holding())
                if self._engines.unsteady():
                    log.info("New url runs wait for the reload, for at most %d s.", seconds)
                async with asyncio.timeout(seconds):
                    await self._until_steady()
                return hold.pop_all()
            seconds *= 2

    async def _until_steady(self, among: set[str] | None = None) -> None:
        while any(among is None or key in among for key in self._engines.unsteady()):
            await asyncio.sleep(POLL_SECONDS)

    def _exec(self) -> None:
        """Never awaits, so nothing changes once it is described. If it raises, the agent is as it was."""
        with contextlib.ExitStack() as undo:
            # They wait for the new program's handlers.
            signal.pthread_sigmask(signal.SIG_BLOCK, HELD_SIGNALS)
            undo.callback(signal.pthread_sigmask, signal.SIG_UNBLOCK, HELD_SIGNALS)
            handover, env = undo.enter_context(self._prepared(trial=False))
            lock = _descriptors_of(self._engines.data / "agent.lock")
            for descriptor in [handover, *pipes.open_pipes, *self._engines.turn_pipes(), *lock]:
                os.set_inheritable(descriptor, True)
                undo.callback(os.set_inheritable, descriptor, False)
            os.chdir(self._directory)
            os.execve(sys.executable, _command_line(), env)

    @contextlib.contextmanager
    def _prepared(self, *, trial: bool) -> Iterator[tuple[int, dict[str, str]]]:
        """The handover's descriptor, and the environment that names it."""
        if not os.path.isdir(self._directory):
            self._directory = "/"
        handover = self._describe()
        handover.trial, handover.pipes, handover.agent_peak = trial, list(pipes.open_pipes), posix.agent_size.read()
        handover.process_name = PROCESS_NAME.read_bytes().rstrip(b"\n")
        with open(_file_in_memory(), "w+b") as file:
            file.write(msgpack.encode(handover))
            file.seek(0)
            yield file.fileno(), {**os.environ, VARIABLE: str(file.fileno())}


def _file_in_memory() -> int:
    """The handover holds secrets, so it stays off the disk. Python from conda-forge has no `os.memfd_create`."""
    import ctypes  # an agent that is never reloaded is spared its memory

    library = ctypes.CDLL(None, use_errno=True)
    if not hasattr(library, "memfd_create"):
        raise AgentError("This machine's C library is too old: it lacks memfd_create.")
    if (descriptor := library.memfd_create(b"handover", MFD_CLOEXEC)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(descriptor)


def _installed() -> str:
    return build.fingerprint(build.source_files())


def _reap_helpers(jobs: set[int | None]) -> None:
    """The previous program's other children, such as those that watched for files, end as their pipes close."""
    for pid in set(map(int, filter(str.isdigit, os.listdir("/proc")))) - jobs:
        with contextlib.suppress(ChildProcessError):
            os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)  # only asks whether it is a child
            threading.Thread(target=os.waitpid, args=(pid, 0), daemon=True).start()


def _command_line() -> list[str]:
    return [sys.executable, *sys.orig_argv[1:]]


def _descriptors_of(path: Path) -> Iterator[int]:
    """The lock on the data directory lasts as long as its descriptor, so no other agent can slip in."""
    for link in list(Path("/proc/self/fd").iterdir()):
        with contextlib.suppress(OSError):
            if link.samefile(path):
                yield int(link.name)
