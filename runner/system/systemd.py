"""Installs the agent as a systemd service."""

import os
import pwd
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from runner.dialling import Settings, environment_for_service
from runner.errors import AgentError

OWN_ACCOUNT = "queueconsole-agent"  # the only one that is made if it is missing
RUNNING_SYSTEMD = Path("/run/systemd/system")  # see sd_booted(3)
UNITS = Path("/etc/systemd/system")
TOKENS = Path("/etc/queueconsole")
NAME = re.compile(r"[A-Za-z0-9_][\w.-]*", re.ASCII)

HEADING = "# Written by `queueconsole service install`. Put changes of your own in a drop-in: `systemctl edit`.\n"
# deploy/systemd/queueconsole-agent.service is the same unit, and says why it has each setting.
UNIT = """\
[Unit]
Description=Queue Console agent
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
Type=exec
User={account}
Environment={environment}
LoadCredential=token:{token_file}
ExecStart={python} -P -m queueconsole agent --token-file ${{CREDENTIALS_DIRECTORY}}/token --data {data}
ExecReload=/bin/kill -HUP $MAINPID
Restart=always
RestartSec=5
StateDirectory={name}
StateDirectoryMode=0700
KillMode=mixed
TimeoutStopSec=12h
OOMPolicy=continue

[Install]
WantedBy=multi-user.target
"""


class Service:
    def __init__(self, name: str, say: Callable[[str], None]) -> None:
        if not RUNNING_SYSTEMD.is_dir():
            command = f"{sys.executable} -P -m queueconsole agent --url URL --token-file FILE"
            raise AgentError(f"This machine does not run systemd. Have its service manager run `{command}`.")
        if os.geteuid() != 0:
            raise AgentError("Only root can install or remove a service.")
        self._name, self._say = _checked(name), say
        self._unit_name = f"{name}.service"
        self._unit, self._token_file = UNITS / self._unit_name, TOKENS / f"{name}.token"
        self.installed = self._unit.exists()
        if self.installed and not self._unit.read_text().startswith(HEADING):
            raise AgentError(f"{self._unit} was not written by this command. Remove it first, or give another --name.")

    def install(self, url: str, token: str, engines: int, account: str, data: Path | None) -> None:
        """An empty token keeps the present one."""
        present = self._token_file.read_text() if self._token_file.exists() else ""
        settings = Settings(url, token or present, engines).checked()
        user = self._prepare_account(_checked(account))
        if data and not data.exists():  # systemd makes only the usual one
            data.mkdir(mode=0o700, parents=True)
            os.chown(data, user.pw_uid, user.pw_gid)
        unit = HEADING + self._unit_text(settings, account, data or Path("/var/lib", self._name))
        unchanged = self.installed and (unit, settings.token) == (self._unit.read_text(), present)
        TOKENS.mkdir(mode=0o700, exist_ok=True)
        self._token_file.touch(mode=0o600)
        self._token_file.chmod(0o600)
        self._token_file.write_text(settings.token)
        self._unit.write_text(unit)
        _run("systemctl", "daemon-reload")
        _run("systemctl", "enable", self._unit_name)
        if self.installed and not unchanged:
            self._say("Restarting the agent with its new settings, once its running jobs have finished.")
        _run("systemctl", "reload-or-restart" if unchanged else "restart", self._unit_name)
        self._say(f"The service {self._name} runs as {account}. `journalctl -u {self._name}` shows its log.")

    def remove(self, *, now: bool) -> None:
        if not self.installed:
            raise AgentError(f"There is no service named {self._name}.")
        self._say("Stopping the agent." if now else "Stopping the agent, once its running jobs have finished.")
        if now:  # at a second signal the agent ends its jobs; this fails if it is not running
            subprocess.run(["systemctl", "kill", "--kill-who=main", "-s", "INT", self._unit_name], capture_output=True)
        _run("systemctl", "disable", "--now", self._unit_name)
        self._unit.unlink()
        self._token_file.unlink(missing_ok=True)
        _run("systemctl", "daemon-reload")
        self._say(f"Removed the service {self._name} and its token. Its account and its data directory are kept.")

    def _prepare_account(self, account: str) -> pwd.struct_passwd:
        try:
            user = pwd.getpwnam(account)
        except KeyError:
            if account != OWN_ACCOUNT:
                raise AgentError(f'This machine has no account named "{account}".') from None
            _run("useradd", "--system", "--create-home", account)
            user = pwd.getpwnam(account)
        trial = [sys.executable, "-P", "-m", "queueconsole", "--version"]
        groups = os.getgrouplist(account, user.pw_gid)
        try:
            subprocess.run(trial, user=account, group=user.pw_gid, extra_groups=groups, capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            advice = "Install it, and its Python, where every account can read, such as in /opt."
            raise AgentError(f"The account {account} cannot run the program in {sys.prefix}. {advice}") from None
        return user

    def _unit_text(self, settings: Settings, account: str, data: Path) -> str:
        environment = {"QUEUECONSOLE_URL": settings.url, "QUEUECONSOLE_AGENT_ENGINES": str(settings.engines)}
        environment |= environment_for_service()
        return UNIT.format(
            name=self._name,
            account=account,
            environment=" ".join(_quoted(f"{name}={value}") for name, value in environment.items()),
            token_file=self._token_file,
            python=_quoted(sys.executable),
            data=_quoted(str(data.absolute()).replace("$", "$$")),
        )


def _checked(name: str) -> str:
    if not NAME.fullmatch(name):
        raise AgentError(f'"{name}" cannot name a service or its account. Use letters, digits, ".", "-" and "_".')
    return name


def _quoted(text: str) -> str:
    """See Quoting in systemd.syntax(7), and Specifiers in systemd.unit(5)."""
    return '"' + text.translate(str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "%": "%%"})) + '"'


def _run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, errors="replace")
    if done.returncode:
        raise AgentError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
