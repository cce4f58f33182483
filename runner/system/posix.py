"""Linux, macOS and the BSDs."""

import asyncio
import contextlib
import functools
import os
import pwd
import resource
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from runner.errors import CannotStart
from runner.system.command import Account, Command
from runner.system.detaching import detach as detach
from runner.system.pipes import Pipe
from runner.system.usage import Usage, peak_memory_of

SHELL: str | None = "/bin/sh"
PYTHON = "python3"
INHERITED: tuple[str, ...] = ()
FILES_PER_RUN = 5  # with `keep_files`; two otherwise
OOM_PENALTY, HIGHEST_OOM_SCORE = 500, 1000  # in thousandths of the machine's memory
DEFAULT_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores these, and a job must not inherit that
MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024
SIZE_MARGIN = 1.1  # Linux counts resident pages only roughly


def find_account(name: str) -> Account:
    own = _own_account()
    if not name:
        return own
    try:
        user = pwd.getpwnam(name)
    except (KeyError, ValueError):
        raise CannotStart(f'The agent\'s machine has no account named "{name}".') from None
    if user.pw_uid == os.geteuid():
        return own
    if os.geteuid() != 0:
        raise CannotStart(
            f'The agent is not permitted to switch to the account "{name}": it must run as root for that.'
        )
    groups = tuple(os.getgrouplist(name, user.pw_gid))
    return Account(name, user.pw_dir, _identity(name, user.pw_dir), user.pw_uid, user.pw_gid, groups)


@functools.cache
def _own_account() -> Account:
    try:
        name = pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:  # a container may run under a bare number
        name = str(os.geteuid())
    home = os.path.expanduser("~")
    return Account(name, home, _identity(name, home))


def _identity(name: str, home: str) -> dict[str, str]:
    return {"HOME": home, "USER": name, "LOGNAME": name}


def give(path: Path | int, account: Account) -> None:
    if account.uid is not None:
        os.chown(path, account.uid, account.gid)


def become(account: Account) -> None:
    """Give this process the account's rights, for good."""
    if account.uid is not None:
        os.setgroups(account.groups)
        os.setgid(account.gid)
        os.setuid(account.uid)


class Child:
    """A job's main process, leading a session of its own, with stdout and stderr on one pipe."""

    def __init__(self, command: Command, on_output: Callable[[bytes], None], on_exit: Callable[[], None]) -> None:
        """`on_output` gets b"" once nothing holds the pipe open."""
        self._loop = asyncio.get_running_loop()
        self._on_exit = on_exit
        (self.pid, self._popen), reader = self._start(command)
        self._code: int | None = None
        self.usage = Usage()  # once it is reaped
        self.pipe = Pipe(reader, on_output)
        try:
            pidfd = os.pidfd_open(self.pid)
        except (AttributeError, OSError):  # only Linux 5.3 and later has it
            threading.Thread(target=self._wait_in_thread, daemon=True).start()
        else:
            self._loop.add_reader(pidfd, self._exited, pidfd)

    def _start(self, command: Command) -> tuple["_Spawned", int]:
        reader, writer = os.pipe()
        try:
            with _killed_first():
                spawned = (_spawn if command.account.uid is None else _spawn_as_account)(command, writer)
        except BaseException:
            os.close(reader)
            raise
        finally:
            os.close(writer)
        os.set_blocking(reader, False)
        return spawned, reader

    def read(self) -> None:
        """Pass on all that is in the pipe now."""
        self.pipe.read()

    def reap(self) -> int:
        """Return the exit code, negative for a signal. Until now, no other process can get this pid."""
        if self._code is None:
            _, status, used = os.wait4(self.pid, 0)
            self.usage = Usage(used.ru_utime + used.ru_stime, agent_size.exceeded_by(used.ru_maxrss * MAXRSS_UNIT))
            self._code = os.waitstatus_to_exitcode(status)
            if self._popen:
                self._popen.returncode = self._code  # or it would wait for the pid again
        return self._code

    def _exited(self, pidfd: int) -> None:
        self._loop.remove_reader(pidfd)
        os.close(pidfd)
        self._on_exit()

    def _wait_in_thread(self) -> None:
        if sys.platform == "linux":  # not reaped here, or a reload at this instant would lose the exit code
            os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        else:
            self.reap()
        self._loop.call_soon_threadsafe(self._on_exit)


class HandedChild(Child):
    """One that the agent's previous program started."""

    def __init__(
        self, pid: int, pipe: int, command: Command, on_output: Callable[[bytes], None], on_exit: Callable[[], None]
    ) -> None:
        self._handed = (pid, None), pipe
        super().__init__(command, on_output, on_exit)

    def _start(self, command: Command) -> tuple["_Spawned", int]:
        return self._handed


class _AgentSize:
    """A child begins in the agent's memory, so its `ru_maxrss` is the agent's peak unless the job took more."""

    def __init__(self) -> None:
        self.peak = 0

    def read(self) -> int:
        try:
            now = peak_memory_of(os.getpid())
        except OSError:  # only a second choice, since this in turn may be the peak of the agent's parent
            now = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_UNIT
        self.peak = max(self.peak, now)  # the program before a reload may have been larger
        return self.peak

    def exceeded_by(self, child_peak: int) -> int | None:
        """The child's peak, if it must be the job's own."""
        # A peak never falls, so most runs need no new reading.
        return child_peak if child_peak > self.peak * SIZE_MARGIN and child_peak > self.read() * SIZE_MARGIN else None


agent_size = _AgentSize()


@contextlib.contextmanager
def _killed_first() -> Iterator[None]:
    """When memory runs out, Linux kills a process that was started in this block before the agent or the console.

    The child inherits the score. Set on the child afterwards, it would miss whatever that had forked by then.
    """
    try:
        own = int(os.pread(_oom_score_file(), 16, 0))
        os.write(_oom_score_file(), b"%d" % min(max(own, 0) + OOM_PENALTY, HIGHEST_OOM_SCORE))
    except OSError:  # other systems have no such file
        own = None
    try:
        yield
    finally:
        if own is not None:
            with contextlib.suppress(OSError):  # the job has started, and must not be reported as if it had not
                os.write(_oom_score_file(), b"%d" % own)


@functools.cache
def _oom_score_file() -> int:
    return os.open("/proc/self/oom_score_adj", os.O_RDWR)


_Spawned = tuple[int, subprocess.Popen[bytes] | None]  # the pid, and the Popen if one was needed


def _spawn(command: Command, out: int) -> _Spawned:
    """This costs half of what Popen does."""
    argv, env = command.argv, command.env
    program = argv[0] if argv[0].startswith("/") else shutil.which(argv[0], path=env["PATH"]) or argv[0]
    streams = [(os.POSIX_SPAWN_DUP2, _dev_null(), 0), (os.POSIX_SPAWN_DUP2, out, 1), (os.POSIX_SPAWN_DUP2, out, 2)]
    os.chdir(command.directory)  # posix_spawn takes no directory; the agent's own paths are all absolute
    try:
        pid = os.posix_spawn(program, argv, env, file_actions=streams, setsid=True, setsigdef=DEFAULT_SIGNALS)
    except NotImplementedError:  # builds for old C libraries, such as conda-forge's, lack `setsid` here
        return _popen(argv, env, out)
    finally:
        os.chdir("/")
    return pid, None


def _spawn_as_account(command: Command, out: int) -> _Spawned:
    # Linux opens /dev/stderr anew, and so checks the pipe's owner. macOS and the BSDs copy the descriptor instead, and
    # their fchown(2) refuses a pipe.
    if sys.platform == "linux":
        give(out, command.account)
    # Popen would enter the directory as root, and so let the account into places that are closed to it.
    entering = ["/bin/sh", "-c", 'cd "$1" && shift && exec "$@"', "sh", command.directory, *command.argv]
    return _popen(entering, command.env, out, command.account)


def _popen(argv: list[str], env: dict[str, str], out: int, account: Account | None = None) -> _Spawned:
    process = subprocess.Popen(
        argv,
        env=env,
        stdin=_dev_null(),
        stdout=out,
        stderr=out,
        start_new_session=True,
        user=account.uid if account else None,
        group=account.gid if account else None,
        extra_groups=account.groups if account else None,
    )
    return process.pid, process


@functools.cache
def _dev_null() -> int:
    return os.open(os.devnull, os.O_RDONLY)


def session_of(pid: int) -> int | None:
    try:
        return os.getsid(pid)
    except OSError:
        return None


def signal_processes(pids: list[int], leader: int | None, *, kill: bool) -> None:
    """Signal each once. The leader's group is signalled as a whole, which also reaches a child born this instant."""
    targets = set()
    for pid in pids:
        with contextlib.suppress(OSError):
            group = os.getpgid(pid)
            targets.add(-group if group == leader else pid)
    for target in targets:
        with contextlib.suppress(OSError):
            os.kill(target, signal.SIGKILL if kill else signal.SIGTERM)


def on_shutdown_signal(handler: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, handler)


def prepare() -> None:
    """Keep from jobs whatever the agent's own launcher left open or ignored."""
    for number in (signal.SIGHUP, signal.SIGQUIT):  # by `nohup` or `&`; unlike ignoring, a handler is not inherited
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    with contextlib.suppress(OSError):
        for descriptor in map(int, os.listdir("/dev/fd")):
            with contextlib.suppress(OSError):
                os.set_inheritable(descriptor, descriptor <= 2)


def make_room_for(engines: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = engines * FILES_PER_RUN + 256
    if 0 <= soft < needed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (needed if hard < 0 else min(needed, hard), hard))
