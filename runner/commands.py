"""Prepares a run's process: its environment, directory, account and script file."""

import functools
import os
import re
import shutil
import sys
from pathlib import Path

from runner.errors import CannotStart
from runner.handover import HandedScript
from runner.notation import NAME_IN_PATH
from runner.protocol import Start
from runner.scripts import Script, ScriptFile, ScriptFiles
from runner.system import system
from runner.system.command import MARKER, Account, Command, below_home

INHERITED = ("TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "DOTNET_ROOT", *system.INHERITED)

PACKAGE = Path(__file__).resolve().parent


class Commands:
    def __init__(self, journal_id: str, data: Path) -> None:
        self._data = data
        self._journal_id = journal_id
        self.scripts = ScriptFiles(journal_id)
        inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self._base = {"PATH": _path_outside_own_environment(), **inherited}

    @functools.cached_property
    def _command_directory(self) -> Path:
        """Where jobs find `queueconsole`."""
        if sys.platform == "win32":
            from runner.windows.job_command import make_command

            make_command(self._data / "bin")
            return self._data / "bin"
        return PACKAGE / "bin"

    def has_program(self, name: str) -> bool:
        return bool(shutil.which(name, path=self._base["PATH"]))

    def marker(self, key: str) -> str:
        return f"{self._journal_id}:{key}"

    def build(self, start: Start, console_url: str, account: Account) -> Command:
        """The executor fills in `argv`."""
        given = _as_the_agent_spells(start.env)
        env = self._base | account.env | given
        if start.file:
            env["QC_FILE"] = os.fsdecode(start.file.path)
        if "PATH" in given:
            own = {"PATH": self._base["PATH"], "HOME": account.home}
            env["PATH"] = NAME_IN_PATH.sub(lambda name: own[name[0].strip("${}")], given["PATH"])
        if "LANG" not in env:
            env.setdefault("LC_CTYPE", "C.UTF-8")  # UTF-8 text, and the same sorting and dates on every agent
        env["PATH"] = f"{self._command_directory}{os.pathsep}{env['PATH']}"
        env["QUEUECONSOLE_PYTHON"] = sys.executable
        env["QUEUECONSOLE_URL"] = console_url
        env["QUEUECONSOLE_TOKEN"] = start.token
        env[MARKER] = self.marker(start.key)
        return Command([], env, _directory(start.working_directory, account), account)

    def add_script(self, command: Command, interpreter: list[str], name: str, source: str) -> None:
        """Writes the source to a file of that name, and has the command run it."""
        if not shutil.which(interpreter[0], path=command.env["PATH"]):
            raise CannotStart(f'The interpreter "{interpreter[0]}" was not found on the agent\'s machine.')
        script = Script(command.env.get("QC_JOB", ""), name, source, command.account.name)
        try:
            file = self.scripts.acquire(script, command.account)
        except OSError as error:
            raise CannotStart(f"The agent could not write the script to a temporary file: {error.strerror}.") from None
        self._hold(command, file)
        command.argv = [*interpreter, str(file.path)]

    def take_over(self, key: str, script: HandedScript | None) -> Command:
        """What is still needed of the command of a process that has been started."""
        command = Command([], {MARKER: self.marker(key)}, "", system.find_account(""))
        if script:
            self._hold(command, self.scripts.take_over(script))
        return command

    def _hold(self, command: Command, file: ScriptFile) -> None:
        command.script, command.clean_up = str(file.path), functools.partial(self.scripts.release, file)


def _as_the_agent_spells(env: dict[str, str]) -> dict[str, str]:
    """On Windows, `Path` is `PATH`, and `%PATH%` in it is `$PATH`."""
    if sys.platform == "win32":
        env = {name.upper() if name.upper() in ("PATH", "PYTHONPATH") else name: value for name, value in env.items()}
        if "PATH" in env:
            env["PATH"] = re.sub("(?i)%PATH%", "${PATH}", env["PATH"])
    return env


def is_on_share(directory: str) -> bool:
    return os.path.splitdrive(directory)[0].startswith("\\\\")


def _directory(wanted: str, account: Account) -> str:
    wanted = wanted.strip()
    if not wanted:
        return account.home if os.path.isdir(account.home) else os.sep  # service accounts often have none
    directory = os.path.normpath(os.path.join(account.home, below_home(wanted)))
    # A share may be open to the job's account alone, or hang, so the job's own process finds out.
    if not is_on_share(directory) and not os.path.isdir(directory):
        raise CannotStart(f'The working directory "{directory}" does not exist on the agent\'s machine.')
    return directory


def _path_outside_own_environment() -> str:
    """The agent's PATH, less the virtual environment that it is installed in, whose tools are not the jobs'."""
    own = os.path.dirname(sys.executable) if sys.prefix != sys.base_prefix else None
    entries = [entry for entry in os.get_exec_path() if os.path.isabs(entry) and os.path.normpath(entry) != own]
    return os.pathsep.join(dict.fromkeys(entries)) or os.defpath
