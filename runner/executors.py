"""How the agent executes each job type."""

import os
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from runner import end_mark
from runner.batch_files import check_values, stopping_at_failures
from runner.commands import PACKAGE, Commands, is_on_share
from runner.errors import CannotStart
from runner.journal import Result
from runner.notation import USUAL_PYTHON
from runner.processes import ProcessExecution
from runner.protocol import JobType, Start
from runner.requests import RequestExecution
from runner.system import system
from runner.system.command import Account, Command

# Writing a file costs as much as the rest of a start. A short script gets one only if it, or code it loads, may use $0.
READS_ITS_NAME = re.compile(r"\$\W{0,2}0")
INLINE_SOURCE = "QUEUECONSOLE_SOURCE"
INLINE_SHELL = f'eval "unset {INLINE_SOURCE}; ${INLINE_SOURCE}"'
LONGEST_INLINE = 8000

POWERSHELL_OPTIONS = ["-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"]
WINDOWS_POWERSHELL = "powershell.exe"  # 5.1, which every Windows has
# No AutoRun commands, no echo, and the usual syntax whatever the registry says.
CMD_OPTIONS = "/d /q /e:on /v:off /s /c"


class Execution(Protocol):
    @property
    def pid(self) -> int | None: ...

    def stop(self, result: Result) -> None: ...


class Launch(NamedTuple):
    """What an executor is given to start one run."""

    start: Start
    console_url: str
    commands: Commands
    on_output: Callable[[bytes], None]
    on_end: Callable[[Result], None]
    expect_end_mark: Callable[[str], None]
    account: Account | None = None  # once it has logged on, where that is needed

    @property
    def source(self) -> str:
        return self.start.source.removeprefix("\ufeff").replace("\r\n", "\n")

    def new_command(self) -> Command:
        return self.commands.build(
            self.start, self.console_url, self.account or system.find_account(self.start.account)
        )

    @property
    def needs_end_mark(self) -> bool:
        """Whether a failing command, which stops the script, could pass for its success."""
        return any(self.start.success_codes or ())

    def ask_for_end_mark(self, command: Command) -> None:
        if self.needs_end_mark:
            path = command.env[end_mark.VARIABLE] = f"{command.script}.{self.start.key}.end"
            self.expect_end_mark(path)

    def spawn(self, command: Command) -> Execution:
        return ProcessExecution(command, self.on_output, self.on_end)


@dataclass(frozen=True)
class Executor:
    execute: Callable[[Launch], Execution]  # raises CannotStart
    is_available: Callable[[Commands], bool] = lambda commands: True


def _shell(launch: Launch) -> Execution:
    command, source = launch.new_command(), launch.source
    if interpreter := _named_interpreter(source):
        source = source.lstrip()
        if may_be_cut_short := launch.needs_end_mark and end_mark.may_stop_at_failures(source):
            first_line, _, rest = source.partition("\n")
            source = f"{first_line}\n{end_mark.with_end_mark(rest)}"
        launch.commands.add_script(command, interpreter, "job", source)
        if may_be_cut_short:
            launch.ask_for_end_mark(command)
        return launch.spawn(command)
    is_short = system.SHELL and len(source) <= LONGEST_INLINE and not launch.needs_end_mark
    if is_short and not (READS_ITS_NAME.search(source) or end_mark.may_load_code(source)):
        return _inline(launch, command)
    if launch.needs_end_mark:
        source = end_mark.with_end_mark(source)
    try:
        # `set -e` goes in the file, so that it holds if the script starts itself again, and on line 1, so that line
        # numbers stay right.
        launch.commands.add_script(command, [system.SHELL or "sh"], "job.sh", f"set -e; {source}")
        launch.ask_for_end_mark(command)
    except CannotStart:
        if not is_short:
            raise
        return _inline(launch, command)  # this may be the very job that clears the disk
    return launch.spawn(command)


def _inline(launch: Launch, command: Command) -> Execution:
    """The source travels in the environment, which unlike an argument does not show in `ps`."""
    command.argv = [system.SHELL or "sh", "-ec", INLINE_SHELL, "sh"]
    command.env[INLINE_SOURCE] = launch.source
    return launch.spawn(command)


def _python(launch: Launch) -> Execution:
    command, source = launch.new_command(), launch.source
    env = command.env
    interpreter = _named_interpreter(source)
    if interpreter and interpreter != USUAL_PYTHON:
        source = source.lstrip()
        env.setdefault("PYTHONUNBUFFERED", "1")  # the line may name a launcher, which does not accept -u
    else:
        interpreter = [system.PYTHON if shutil.which(system.PYTHON, path=env["PATH"]) else sys.executable, "-u"]
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [command.directory, env.get("PYTHONPATH")]))
    # This is not a valid module name, so the file cannot hide one of the user's modules.
    launch.commands.add_script(command, interpreter, "queueconsole-job.py", source)
    return launch.spawn(command)


def _powershell(launch: Launch) -> Execution:
    command = launch.new_command()
    program, source = "pwsh", launch.source
    if sys.platform == "win32" and not shutil.which(program, path=command.env["PATH"]):
        program, source = WINDOWS_POWERSHELL, f"\ufeff{source}"  # without the mark it reads the ANSI code page
    interpreter = [program, *POWERSHELL_OPTIONS, str(PACKAGE / "powershell" / "run.ps1")]
    launch.commands.add_script(command, interpreter, "job.ps1", source)
    launch.ask_for_end_mark(command)
    command.env.setdefault("POWERSHELL_TELEMETRY_OPTOUT", "1")
    return launch.spawn(command)


def _has_powershell(commands: Commands) -> bool:
    return commands.has_program("pwsh") or (sys.platform == "win32" and commands.has_program(WINDOWS_POWERSHELL))


def _cmd(launch: Launch) -> Execution:
    command = launch.new_command()
    if is_on_share(command.directory):  # it would go on in the Windows directory
        raise CannotStart(
            f'cmd.exe cannot start in the network path "{command.directory}". Begin the script with pushd instead.'
        )
    check_values(launch.source, command.env)
    program = os.path.join(os.environ["SYSTEMROOT"], "System32", "cmd.exe")
    source = stopping_at_failures(launch.source, with_end_mark=launch.needs_end_mark)
    # cmd.exe misses labels in a file with bare line feeds.
    launch.commands.add_script(command, [program], "job.cmd", source.replace("\n", "\r\n") + "\r\n")
    launch.ask_for_end_mark(command)
    command.line = f'"{program}" {CMD_OPTIONS} ""{command.argv[-1]}" & "{PACKAGE / "windows" / "exit.cmd"}""'
    return launch.spawn(command)


def _url(launch: Launch) -> Execution:
    if not launch.start.request:
        raise CannotStart("The job has no URL.")
    return RequestExecution(launch.start.request, launch.on_output, launch.on_end)


def _named_interpreter(source: str) -> list[str]:
    """Reads a `#!` line as the kernel would, so that the script can lie on a file system that allows no execution."""
    first_line = source.lstrip().partition("\n")[0]
    if not first_line.startswith("#!"):
        return []
    return first_line[2:].strip().split(maxsplit=1) or [""]


EXECUTORS: dict[JobType, Executor] = {
    "shell": Executor(_shell, lambda commands: bool(system.SHELL)),
    "python": Executor(_python),
    "powershell": Executor(_powershell, _has_powershell),
    "cmd": Executor(_cmd, lambda commands: sys.platform == "win32"),
    "url": Executor(_url),
}


def available_types(commands: Commands) -> list[JobType]:
    return sorted(name for name, executor in EXECUTORS.items() if executor.is_available(commands))


def execute(launch: Launch) -> Execution:
    if launch.start.type not in EXECUTORS:
        raise CannotStart(f'This agent cannot execute jobs of the type "{launch.start.type}".')
    return EXECUTORS[launch.start.type].execute(launch)
