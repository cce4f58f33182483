"""The runs that an agent holds: starting, stopping and forgetting them, and recovering them after a restart."""

import asyncio
import contextlib
import functools
import glob
import logging
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from runner import keeping
from runner.accounts import account_for, needs_logon
from runner.commands import Commands
from runner.errors import why_not_started
from runner.executors import Execution, Launch, execute
from runner.file_reading import Wanted
from runner.handover import HandedRun, HandedTimeout
from runner.journal import Entry, Journal, Result
from runner.judging import TextSearch
from runner.kept import Kept
from runner.preparing import Preparation
from runner.processes import ProcessExecution, end_tree
from runner.protocol import Start
from runner.run import Run
from runner.spool import Spool
from runner.taking_turns import Turn

log = logging.getLogger(__name__)

KEY = re.compile(r"[0-9a-z-]{1,200}")  # a key names a file
RESTARTED = Result("failed", reason="The agent was restarted during this run, and ended what was left of it.")


class Engines:
    def __init__(self, journal: Journal, spools: Path, on_change: Callable[[Run], None]) -> None:
        self.runs: dict[str, Run] = {}
        self.running: dict[str, Execution] = {}
        self.commands = Commands(journal.id, spools.parent)
        self.data = spools.parent
        self._journal = journal
        self._spools = spools
        self._on_change = on_change
        self._timeouts: dict[str, tuple[asyncio.TimerHandle, Result]] = {}
        self._turns: dict[str, Turn] = {}  # of the runs that keep files

    async def recover(self) -> None:
        entries = self._journal.entries()
        unfinished = {key: entry for key, entry in entries.items() if not entry.result}
        if unfinished:
            log.warning("Ending what is left of %d run(s) from before the restart.", len(unfinished))
            await asyncio.gather(
                *(end_tree(self.commands.marker(key), entry.pid, entry.at) for key, entry in unfinished.items())
            )
        self.commands.scripts.remove_leftovers()
        for key, entry in entries.items():
            run = self.runs[key] = Run(key, Spool.left_at(f"{self._spools}/{key}"))
            if entry.result:
                run.end(entry.result, ago=max(0.0, time.time() - entry.at))
            else:
                self._ended(run, RESTARTED)
        for spool in self._spools.iterdir():
            if spool.name.removesuffix(keeping.SUFFIX) not in entries:
                spool.unlink()

    def unsteady(self) -> set[str]:
        """The runs that cannot be handed over. A request cannot, since its connection lives in this program."""
        return {key for key, each in self.running.items() if not (isinstance(each, ProcessExecution) and each.steady)}

    def hand_over(self) -> list[HandedRun]:
        self._journal.save(durable=True)
        self.commands.scripts.remove_unused()
        runs = {key: run.hand_over() for key, run in self.runs.items()}
        for key, execution in self.running.items():
            if sys.platform == "linux" and isinstance(execution, ProcessExecution):
                runs[key].process = execution.hand_over(self.commands.scripts)
        for key, (timer, result) in self._timeouts.items():
            runs[key].timeout = HandedTimeout(timer.when(), result)
        for key, turn in self._turns.items():
            runs[key].turn_pipe = turn.pipe
        return list(runs.values())

    def take_over(self, runs: list[HandedRun]) -> None:
        """Instead of `recover`."""
        for handed in runs:
            run = self.runs[handed.key] = Run.take_over(handed, self._spools)
            if process := handed.process:
                command = self.commands.take_over(run.key, process.script)
                self.running[run.key] = ProcessExecution(command, *self._listeners(run), process)
                if run.to_keep:
                    self._turns[run.key] = Turn(run.to_keep, handed.turn_pipe)
            if timeout := handed.timeout:
                self._stop_at(timeout.at, run.key, timeout.result)

    def _listeners(self, run: Run) -> tuple[Callable[[bytes], None], Callable[[Result], None]]:
        return functools.partial(self._output, run), functools.partial(self._ended, run)

    def start(self, starts: list[Start], console_url: str) -> None:
        """Raises `sqlite3.Error`, and starts none, if the journal does not take them."""
        new = {start.key: start for start in starts if start.key not in self.runs and KEY.fullmatch(start.key)}
        self._journal.admit(new)
        for key, start in new.items():
            spool = Spool(f"{self._spools}/{key}", start.output_limit)
            run = self.runs[key] = Run(key, spool, [start.token, *start.secrets])
            try:
                self._execute(run, start, console_url)
            except Exception as error:
                self._ended(run, Result("failed", reason=why_not_started(error, key)))

    def stop(self, key: str, result: Result) -> None:
        if execution := self.running.get(key):
            execution.stop(result)

    def forget(self, key: str) -> None:
        """A run that still executes is stopped instead: it stays in the journal until its processes are gone."""
        if key in self.running:
            self.stop(key, Result("stopped"))
        elif run := self.runs.pop(key, None):
            self._journal.forget(key)
            run.spool.delete()
            if run.result and run.result.kept:
                with contextlib.suppress(OSError):
                    os.unlink(run.kept_path)

    def _execute(self, run: Run, start: Start, console_url: str) -> None:
        on_output, on_end = self._listeners(run)
        launch = Launch(start, console_url, self.commands, on_output, on_end, run.expect_end_mark)
        run.success_codes = start.success_codes
        if start.fail_on_output:
            run.search = TextSearch([text.encode() for text in start.fail_on_output])

        self._start_timeout(start)
        if needs_logon(start):
            self.running[run.key] = Preparation(run.key, functools.partial(self._log_on, run, launch), on_end)
        else:
            self._begin(run, launch)

    async def _log_on(self, run: Run, launch: Launch) -> None:
        """This can take longer than a heartbeat may."""
        account = await account_for(launch.start.account, launch.start.password)
        self._begin(run, launch._replace(account=account))

    def _begin(self, run: Run, launch: Launch) -> None:
        self._note_running(run.key, self._in_turn(run, launch) if launch.start.keep_files else execute(launch))

    def _start_timeout(self, start: Start) -> None:
        if start.timeout is not None:
            overdue = Result("timeout", reason=f"Ran past its job timeout of {start.timeout:.10g} s")
            self._stop_at(time.monotonic() + start.timeout, start.key, overdue)

    def _cancel_timeout(self, key: str) -> None:
        if timeout := self._timeouts.pop(key, None):
            timeout[0].cancel()

    def _note_running(self, key: str, execution: Execution) -> None:
        self.running[key] = execution
        if execution.pid:
            self._journal.note(key, Entry(time.time(), execution.pid))

    def _in_turn(self, run: Run, launch: Launch) -> Execution:
        turn = Turn(_files_to_keep(launch))
        ahead = [other for other in self._turns.values() if turn.files.meets(other.files)]
        self._turns[run.key] = turn
        self._cancel_timeout(run.key)  # it counts from when the turn comes

        def say(text: bytes) -> None:
            run.spool.write(text)
            self._on_change(run)

        async def wait_and_begin() -> None:
            await turn.wait(ahead, self._journal.id[:12], say)
            files = _files_to_keep(launch)  # again, since only what is written from now on is this run's
            execution = execute(launch)
            turn.note_process(execution.pid)
            self._note_running(run.key, execution)
            run.to_keep = files
            self._start_timeout(launch.start)

        return Preparation(run.key, wait_and_begin, launch.on_end)

    def turn_pipes(self) -> list[int]:
        return [turn.pipe for turn in self._turns.values() if turn.pipe >= 0]

    def _stop_at(self, when: float, key: str, result: Result) -> None:
        self._timeouts[key] = asyncio.get_running_loop().call_at(when, self.stop, key, result), result

    def _output(self, run: Run, data: bytes) -> None:
        run.write(data)
        if run.spool.size > run.sent:
            self._on_change(run)

    def _ended(self, run: Run, result: Result) -> None:
        self.running.pop(run.key, None)
        self._cancel_timeout(run.key)
        result = run.close(result)
        if not run.to_keep:
            self._report(run, result)
            return
        # A restart during the copy must not turn the job's result into a failure.
        self._journal.note(run.key, Entry(time.time(), result=replace(result, kept=keeping.INTERRUPTED)))
        self._journal.save(durable=False)
        on_end = functools.partial(self._kept, run, result)
        self.running[run.key] = keeping.Keeping(run.to_keep, run.kept_path, run.secrets, on_end)

    def _kept(self, run: Run, result: Result, kept: Kept) -> None:
        del self.running[run.key]
        self._report(run, replace(result, kept=kept))
        self._journal.save(durable=False)  # before any of the files is sent

    def _report(self, run: Run, result: Result) -> None:
        run.end(result)
        self._journal.note(run.key, Entry(time.time(), result=run.result))
        self._on_change(run)
        if turn := self._turns.pop(run.key, None):
            turn.end()


def _files_to_keep(launch: Launch) -> keeping.FilesToKeep:
    command = launch.new_command()
    home = glob.escape(command.account.home)
    patterns = [home + pattern[1:] if pattern.startswith("~/") else pattern for pattern in launch.start.keep_files]
    return keeping.FilesToKeep(Wanted(patterns, command.directory, time.time()), command.account)
