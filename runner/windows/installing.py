"""Installs and removes the agent's Windows service."""

import contextlib
import os
import subprocess
import sys
import time
import winreg
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
import pywintypes
import win32security
import win32service
import win32serviceutil
import winerror

from runner.dialling import Settings, environment_for_service
from runner.errors import AgentError
from runner.windows import access
from runner.windows.errors import os_errors
from runner.windows.service import LOG, SETTINGS, STOP_NOW, TOKEN, ServiceSettings

assert sys.platform == "win32"

LOCAL_SYSTEM = "LocalSystem"
PROGRAM = [sys.executable, "-I", "-m", "runner.windows.service"]
DESCRIPTION = "Executes the runs that Queue Console sends to this machine."
RESTART = {"ResetPeriod": 0, "RebootMsg": None, "Command": None, "Actions": [(win32service.SC_ACTION_RESTART, 10_000)]}
SILENT = "It has logged nothing: check that its account can read this installation, and the Python behind it."
CONNECT_SECONDS = 30
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Installation:
    name: str
    data: Path
    url: str
    engines: int
    token: str  # empty to keep the present one
    account: str
    password: str | None


def data_of(name: str) -> Path | None:
    """The data directory of the installed service, if there is one."""
    try:
        return Path(winreg.QueryValue(winreg.HKEY_LOCAL_MACHINE, _data_key(name)))
    except FileNotFoundError:
        return None


def install(wanted: Installation, say: Callable[[str], None]) -> None:
    """Make or change the service, start it, and wait until it has connected. Nothing stops before all is checked."""
    checked = Settings(wanted.url, wanted.token or "kept", wanted.engines).checked()
    with _explained():
        win32service.OpenSCManager(None, None, win32service.SC_MANAGER_ALL_ACCESS)  # fails without the right to install
        exists, sid = _is_installed(wanted.name), _sid_of(wanted.account)
        _check_directory(wanted, sid)
        if exists:
            _stop(wanted.name, say, now=False)
        _write_files(wanted, checked, sid)
        _register(wanted, sid, exists)
        log = wanted.data / LOG
        say(f"The service {wanted.name} is installed, and runs as {wanted.account}. Its log is {log}.")
        say(_start(wanted.name, log))


def remove(name: str, say: Callable[[str], None], *, now: bool) -> None:
    """The journal stays, since it may hold results that the console does not have yet."""
    with _explained():
        if not (_is_installed(name) and (data := data_of(name))):
            raise AgentError(f"There is no service named {name}.")
        _stop(name, say, now=now)
        access.delete_private_file(data / TOKEN)
        win32serviceutil.RemoveService(name)
        say(f"The service {name} and its token are removed. Its journal and log are still in {data}.")


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        with os_errors():
            yield
    except OSError as error:
        advice = ' Use a prompt opened with "Run as administrator".' if isinstance(error, PermissionError) else ""
        place = f" ({error.filename})" if error.filename else ""
        raise AgentError(f"Windows refused: {error.strerror}{place}.{advice}") from None


def _data_key(name: str) -> str:
    return rf"SYSTEM\CurrentControlSet\Services\{name}\QueueConsoleData"


def _state(name: str) -> int:
    return int(win32serviceutil.QueryServiceStatus(name)[1])


def _is_installed(name: str) -> bool:
    try:
        _state(name)
    except pywintypes.error as error:
        if error.winerror == winerror.ERROR_SERVICE_DOES_NOT_EXIST:
            return False
        raise
    if not data_of(name):
        raise AgentError(f"The service {name} is not a Queue Console agent. Choose another --name.")
    return True


def _sid_of(account: str) -> str:
    try:
        return access.LOCAL_SYSTEM if account == LOCAL_SYSTEM else access.sid_of_account(account)
    except OSError:
        raise AgentError(f'This machine knows no account named "{account}".') from None


def _check_directory(wanted: Installation, sid: str) -> None:
    data, earlier = wanted.data, None
    if data.exists():
        with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
            earlier = msgspec.json.decode((data / SETTINGS).read_bytes(), type=ServiceSettings)
        # Any user may make a folder in ProgramData, and its owner can always open it again.
        if access.owner_of(data) not in (access.ADMINISTRATORS, access.LOCAL_SYSTEM, access.own_sid(), sid):
            raise AgentError(f"{data} belongs to another account. Remove it, or give --data.")
        if not (earlier or (data / "journal.sqlite3").exists()) and any(data.iterdir()):
            raise AgentError(f"{data} holds other files. Give --data a directory of the agent's own.")
    has_token = earlier and earlier.account_sid == sid and TOKEN in os.listdir(data)
    if not (wanted.token or has_token):
        raise AgentError(
            "The agent has no token. Its page in the console, under Execution > Agents, issues one. "
            "Without a terminal, give it with --token-file or QUEUECONSOLE_AGENT_TOKEN."
        )


def _write_files(wanted: Installation, checked: Settings, sid: str) -> None:
    data = wanted.data
    if data.exists():
        access.restrict(data, sid, access.ADMINISTRATORS)
    else:
        data.parent.mkdir(parents=True, exist_ok=True)
        access.make_private_directory(data, sid, access.ADMINISTRATORS)
    env = environment_for_service()
    (data / SETTINGS).write_bytes(msgspec.json.encode(ServiceSettings(checked.url, checked.engines, sid, env)))
    if wanted.token:
        access.delete_private_file(data / TOKEN)
        access.write_private_file(data / TOKEN, checked.token.encode(), sid)


def _register(wanted: Installation, sid: str, exists: bool) -> None:
    if sid != access.LOCAL_SYSTEM:
        policy = win32security.LsaOpenPolicy("", win32security.POLICY_ALL_ACCESS)
        win32security.LsaAddAccountRights(policy, win32security.ConvertStringSidToSid(sid), ("SeServiceLogonRight",))
    name, title = wanted.name, f"Queue Console agent ({wanted.name})"
    # Windows wants a local account as .\name.
    account = (
        wanted.account
        if wanted.account == LOCAL_SYSTEM or {"\\", "@"} & set(wanted.account)
        else f".\\{wanted.account}"
    )
    line = subprocess.list2cmdline([*PROGRAM, name, str(wanted.data)])
    kind = (win32service.SERVICE_WIN32_OWN_PROCESS, win32service.SERVICE_AUTO_START, win32service.SERVICE_ERROR_NORMAL)
    settings = (*kind, line, None, False, None, account, wanted.password)
    manager = win32service.OpenSCManager(None, None, win32service.SC_MANAGER_ALL_ACCESS)
    if exists:
        service = win32service.OpenService(manager, name, win32service.SERVICE_ALL_ACCESS)
        win32service.ChangeServiceConfig(service, *settings, title)
    else:
        service = win32service.CreateService(manager, name, title, win32service.SERVICE_ALL_ACCESS, *settings)
    winreg.SetValue(winreg.HKEY_LOCAL_MACHINE, _data_key(name), winreg.REG_SZ, str(wanted.data))
    win32service.ChangeServiceConfig2(service, win32service.SERVICE_CONFIG_DESCRIPTION, DESCRIPTION)
    win32service.ChangeServiceConfig2(service, win32service.SERVICE_CONFIG_FAILURE_ACTIONS, RESTART)
    with contextlib.suppress(pywintypes.error):  # restart after an error too, not only a crash; Wine lacks this
        win32service.ChangeServiceConfig2(service, win32service.SERVICE_CONFIG_FAILURE_ACTIONS_FLAG, True)


def _stop(name: str, say: Callable[[str], None], *, now: bool) -> None:
    if _state(name) == win32service.SERVICE_STOPPED:
        return
    say("Stopping the service, and ending its jobs." if now else "Stopping the service, once its jobs have finished.")
    while (state := _state(name)) != win32service.SERVICE_STOPPED:
        if state == win32service.SERVICE_RUNNING:
            win32serviceutil.ControlService(name, STOP_NOW if now else win32service.SERVICE_CONTROL_STOP)
            break
        time.sleep(POLL_SECONDS)
    while _state(name) != win32service.SERVICE_STOPPED:
        time.sleep(POLL_SECONDS)


def _start(name: str, log: Path) -> str:
    """Return the line which says that the agent has connected, or raise with what it said instead."""
    offset = log.stat().st_size if log.exists() else 0
    try:
        win32serviceutil.StartService(name)
    except pywintypes.error as error:
        if error.winerror != winerror.ERROR_SERVICE_REQUEST_TIMEOUT:  # which an early exit also gives
            raise
    deadline, said = time.monotonic() + CONNECT_SECONDS, ""
    while True:
        stopped = _state(name) == win32service.SERVICE_STOPPED
        with contextlib.suppress(FileNotFoundError):
            written = log.read_bytes()
            said = written[offset if offset <= len(written) else 0 :].decode(errors="replace").strip()
        last = said.rpartition("\n")[2].split(" agent: ", 1)[-1]
        if last.startswith("Connected to"):
            return last
        if stopped or time.monotonic() > deadline:
            raise AgentError(f"The agent has not connected. {last or SILENT}")
        time.sleep(POLL_SECONDS)
