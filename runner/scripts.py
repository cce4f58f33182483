"""The temporary files that hold the sources of running jobs."""

import asyncio
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from runner.handover import HandedScript
from runner.system import system
from runner.system.command import Account

LINGER_SECONDS = 0.05  # so that removing a file delays no result, and the job's next run need not write it again


@dataclass(frozen=True)
class Script:
    job: str
    name: str  # of its file
    source: str
    account: str


@dataclass
class ScriptFile:
    script: Script
    path: Path
    written: tuple[int, ...] | None
    runs: int = 0


class ScriptFiles:
    """Runs of one job that execute together share a file, so that `flock "$0"` keeps them apart."""

    def __init__(self, journal_id: str) -> None:
        self._prefix = f"queueconsole-{journal_id[:12]}-"
        self._in_use: dict[Script, ScriptFile] = {}
        self._by_path: dict[str, ScriptFile] = {}  # also those that a newer copy has replaced in `_in_use`
        self._removal: asyncio.TimerHandle | None = None
        self._discarded: set[Path] = set()  # directories that are still to be removed
        self._remover = ThreadPoolExecutor(1, "scripts")

    def acquire(self, script: Script, account: Account) -> ScriptFile:
        """Raises `OSError` if it cannot be written."""
        file = self._in_use.get(script)
        if not file or _fingerprint(file.path) != file.written:  # a job may change or remove its own script
            file = self._in_use[script] = self._write(script, account)
            self._by_path[str(file.path)] = file
        file.runs += 1
        return file

    def release(self, file: ScriptFile) -> None:
        file.runs -= 1
        if not (file.runs or self._removal):
            self._removal = asyncio.get_running_loop().call_later(LINGER_SECONDS, self._remove_in_thread)

    def remove_unused(self) -> None:
        """At once, before the program ends or is replaced."""
        self._discard_unused()
        self._remove_discarded()

    def _remove_in_thread(self) -> None:
        """Removing a directory can wait for the disk for longer than it takes to start a job."""
        self._removal = None
        self._discard_unused()
        self._remover.submit(self._remove_discarded)

    def _remove_discarded(self) -> None:
        for directory in self._discarded.copy():
            shutil.rmtree(directory, ignore_errors=True)
            self._discarded.discard(directory)

    def _discard_unused(self) -> None:
        for file in [file for file in self._by_path.values() if not file.runs]:
            self._discarded.add(file.path.parent)
            del self._by_path[str(file.path)]
            if self._in_use.get(file.script) is file:
                del self._in_use[file.script]

    def hand_over(self, path: str) -> HandedScript:
        file = self._by_path[path]
        return HandedScript(
            file.script.job, file.script.name, file.script.source, file.script.account, path, file.written
        )

    def take_over(self, handed: HandedScript) -> ScriptFile:
        """Like `acquire`, for a run that already has its file."""
        script = Script(handed.job, handed.name, handed.source, handed.account)
        file = self._by_path.setdefault(handed.path, ScriptFile(script, Path(handed.path), handed.written))
        self._in_use[script] = file
        file.runs += 1
        return file

    def remove_leftovers(self) -> None:
        for directory in Path(tempfile.gettempdir()).glob(f"{self._prefix}*"):
            shutil.rmtree(directory, ignore_errors=True)

    def _write(self, script: Script, account: Account) -> ScriptFile:
        content = script.source.encode()
        # Not in the agent's data directory, which is closed to other accounts.
        path = Path(tempfile.mkdtemp(prefix=self._prefix), script.name)
        try:
            path.write_bytes(content)
            path.chmod(0o700)  # a script may start itself again, as under `flock`
            system.give(path, account)
            system.give(path.parent, account)
        except OSError:
            shutil.rmtree(path.parent, ignore_errors=True)
            raise
        return ScriptFile(script, path, _fingerprint(path))


def _fingerprint(path: Path) -> tuple[int, ...] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns  # on Windows ctime is creation
