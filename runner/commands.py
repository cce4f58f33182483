"""Turns a run into a command line, an environment and a directory."""

import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from runner.errors import CannotStart
from runner.protocol import JobType, Start
from runner.system import system
from runner.system.account import Account

MARKER = "QUEUECONSOLE_RUN_KEY"
INHERITED = ("TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "DOTNET_ROOT", *system.INHERITED)

# A short script travels in the environment: that needs no file, and unlike an argument it does not show in `ps`.
INLINE_SOURCE = "QUEUECONSOLE_SOURCE"
INLINE_SHELL = f'eval "unset {INLINE_SOURCE}; ${INLINE_SOURCE}"'
LONGEST_INLINE = 8000

PACKAGE = Path(__file__).resolve().parent
COMMAND_DIRECTORY = str(PACKAGE / "bin")
POWERSHELL = ["pwsh", "-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"]


@dataclass
class Command:
    argv: list[str]
    env: dict[str, str]
    directory: str
    account: Account
    scratch: Path | None = None  # holds the script, if it needs a file

    def clean_up(self) -> None:
        if self.scratch:
            shutil.rmtree(self.scratch, ignore_errors=True)


class Commands:
    def __init__(self, journal_id: str) -> None:
        self._journal_id = journal_id
        self._scratch_prefix = f"queueconsole-{journal_id[:12]}-"
        inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self._base = {"PATH": _path_outside_own_environment(), **inherited}

    def types(self) -> list[JobType]:
        types: list[JobType] = ["python", "url"]
        if system.SHELL:
            types.append("shell")
        if shutil.which("pwsh", path=self._base["PATH"]):
            types.append("powershell")
        return sorted(types)

    def marker(self, key: str) -> str:
        return f"{self._journal_id}:{key}"

    def remove_leftovers(self) -> None:
        for scratch in Path(tempfile.gettempdir()).glob(f"{self._scratch_prefix}*"):
            shutil.rmtree(scratch, ignore_errors=True)

    def build(self, start: Start, console_url: str) -> Command:
        account = system.find_account(start.account)
        env = self._base | account.env | start.env
        if "LANG" not in env:
            env.setdefault("LC_CTYPE", "C.UTF-8")  # UTF-8 text, and the same sorting and dates on every agent
        env["PATH"] = COMMAND_DIRECTORY + os.pathsep + env["PATH"]
        env["QUEUECONSOLE_PYTHON"] = sys.executable
        env["QUEUECONSOLE_URL"] = console_url
        env["QUEUECONSOLE_TOKEN"] = start.token
        env[MARKER] = self.marker(start.key)
        command = Command([], env, _directory(start.working_directory, account), account)
        source = start.source.removeprefix("\ufeff").replace("\r\n", "\n")
        if start.type == "python":
            self._python(command, source)
        elif start.type == "powershell":
            self._powershell(command, source)
        else:
            self._shell(command, source)
        return command

    def _shell(self, command: Command, source: str) -> None:
        if source.lstrip().startswith("#!"):
            # Read here as the kernel would, so that the script can lie on a file system that allows no execution.
            source = source.lstrip()
            interpreter = source.partition("\n")[0][2:].strip().split(maxsplit=1)
            self._script(command, interpreter or [""], "job", source)
        elif system.SHELL and len(source) <= LONGEST_INLINE:
            command.argv = [system.SHELL, "-ec", INLINE_SHELL, "sh"]
            command.env[INLINE_SOURCE] = source
        else:
            self._script(command, [system.SHELL or "sh", "-e"], "job.sh", source)

    def _python(self, command: Command, source: str) -> None:
        env = command.env
        python = system.PYTHON if shutil.which(system.PYTHON, path=env["PATH"]) else sys.executable
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [command.directory, env.get("PYTHONPATH")]))
        # Its name can be no module's, so it hides none of the user's.
        self._script(command, [python, "-u"], "queueconsole-job.py", source)

    def _powershell(self, command: Command, source: str) -> None:
        self._script(command, [*POWERSHELL, str(PACKAGE / "powershell" / "run.ps1")], "job.ps1", source)
        command.env.setdefault("POWERSHELL_TELEMETRY_OPTOUT", "1")

    def _script(self, command: Command, interpreter: list[str], name: str, source: str) -> None:
        if not shutil.which(interpreter[0], path=command.env["PATH"]):
            raise CannotStart(f'The interpreter "{interpreter[0]}" was not found on the agent\'s machine.')
        try:
            # Not in the agent's data directory, which is closed to other accounts.
            command.scratch = Path(tempfile.mkdtemp(prefix=self._scratch_prefix))
            script = command.scratch / name
            script.write_bytes(source.encode())
            system.give(script, command.account)
            system.give(command.scratch, command.account)
        except OSError as error:
            command.clean_up()
            raise CannotStart(f"The agent could not write the script to a temporary file: {error.strerror}.") from None
        command.argv = [*interpreter, str(script)]


def _directory(wanted: str, account: Account) -> str:
    wanted = wanted.strip()
    if not wanted:
        return account.home if os.path.isdir(account.home) else os.sep  # service accounts often have none
    directory = os.path.normpath(os.path.join(account.home, "" if wanted == "~" else wanted.removeprefix("~/")))
    if not os.path.isdir(directory):
        raise CannotStart(f'The working directory "{directory}" does not exist on the agent\'s machine.')
    return directory


def _path_outside_own_environment() -> str:
    """The agent's PATH, less the virtual environment that it is installed in, whose tools are not the jobs'."""
    own = os.path.dirname(sys.executable) if sys.prefix != sys.base_prefix else None
    entries = [entry for entry in os.get_exec_path() if os.path.isabs(entry) and os.path.normpath(entry) != own]
    return os.pathsep.join(dict.fromkeys(entries)) or os.defpath
