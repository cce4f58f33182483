"""Reads a crontab as Debian's cron and cronie do, and gives the definitions that do the same work."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from zoneinfo import available_timezones

from core.names import fold
from queueconsole.cli.cron_commands import job_name, job_source, leading_user, split_input
from queueconsole.cli.cron_times import NotCarried, cron_expression, expand_shorthand
from runner.notation import NAME_IN_PATH

MAX_LINE = 100_000
MAX_DESCRIPTION = 10_000
MAX_ENVIRONMENT = 20 << 20  # summed over the jobs, each of which gets a copy

BLANKS = re.compile(r"[ \t]+")
SETTING = re.compile(r"""("[^"=]*"|'[^'=]*'|[^\s="'][^\s=]*)[ \t]*=(.*)""")
# Comments that describe no job: a column heading, a ruler of a diagram, an entry that was switched off.
NO_DESCRIPTION = re.compile(r"m\s+h\s+dom\b|([-\d*/,~]+\s+){3}([-\w*/,~]+\s+){2}\S|@(reboot|\w+ly|midnight)\s|\w+=")
ACCOUNT = re.compile(r"\w[\w.@-]{0,99}\$?", re.ASCII)

DEFAULT_PATH = {
    "debian": "/usr/bin:/bin",
    # Ubuntu starts cron with -P, so that commands get the PATH of /etc/environment.
    "ubuntu": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/games:/usr/local/games:/snap/bin",
    "cronie": "/usr/bin:/bin:/usr/sbin:/sbin",
}

_time_zones = cache(available_timezones)


def is_time_zone(name: str) -> bool:
    """Not every file that `ZoneInfo` loads is one: `localtime` would mean another zone on the console's machine."""
    return name in _time_zones() and name != "localtime"


@dataclass
class Crontab:
    folder: str
    time_zone: str
    system: bool = False
    owner: str | None = None  # of a user's crontab
    dialect: str | None = None

    jobs: list[dict[str, object]] = field(default_factory=list)
    reports: list[tuple[int, str]] = field(default_factory=list)  # by line number
    assumptions: dict[str, tuple[int, str]] = field(default_factory=dict)  # by variable, made for want of a dialect

    def __post_init__(self) -> None:
        self._env = {"SHELL": "/bin/sh", "PATH": DEFAULT_PATH[self.dialect or "debian"]}
        self._path_given = False
        self._env_copied = 0
        self._zone = self.time_zone
        self._credentials: dict[str, str] = {}
        self._taken: Counter[str] = Counter()

    def definitions(self) -> dict[str, object]:
        credentials = [{"name": name, "os_account": account} for account, name in self._credentials.items()]
        return {"credentials": credentials, "jobs": self.jobs} if credentials else {"jobs": self.jobs}

    def read(self, text: str) -> None:
        comments: list[str] = []
        for number, raw in enumerate(text.split("\n"), 1):
            line = raw.rstrip("\r").lstrip(" \t")
            try:
                if re.search(r"[\0\r\ud800-\udfff]", line):
                    raise NotCarried("The line holds a NUL, or a carriage return that does not end it.")
                if line.startswith("#"):
                    comment = line.lstrip("#").strip() if line.strip("#-=* \t") else ""
                    if NO_DESCRIPTION.match(comment):
                        comments = []
                    else:
                        comments.append(comment)
                    continue
                if len(line) > MAX_LINE:
                    raise NotCarried(f"The line is longer than {MAX_LINE:,} characters.")
                if setting := SETTING.fullmatch(line):
                    remarks = self._set(setting[1].strip("\"'"), _unquoted(setting[2].strip(" \t")))
                else:
                    remarks = self._add_job(line, "\n".join(comments).strip()) if line.strip() else []
                self.reports += [(number, remark) for remark in remarks]
                self._note_assumptions(number)
            except NotCarried as reason:
                self.reports.append((number, f"Not carried over. {reason}"))
            comments = []

    def _note_assumptions(self, number: int) -> None:
        """Each is noted once, at the line where it first matters."""
        if self.dialect:
            return
        if self.jobs and not self._path_given:
            text = (
                f"No PATH is set, so the jobs get Debian's, {DEFAULT_PATH['debian']}. Ubuntu's cron also searches "
                "/usr/local/bin, /usr/sbin, /snap/bin and more, and cronie /usr/sbin. Give --dialect to get theirs."
            )
            self.assumptions.setdefault("PATH", (number, text))
        if self._zone != self.time_zone:
            text = (
                f"CRON_TZ moves the times below it to {self._zone[:60]}, as cronie does. Debian's and Ubuntu's cron "
                f"ignore it, and keep to {self.time_zone}: for those, give --dialect debian or --dialect ubuntu."
            )
            self.assumptions.setdefault("CRON_TZ", (number, text))

    def _set(self, name: str, value: str) -> list[str]:
        """A setting holds for the lines below it."""
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise NotCarried("A variable's name has only letters, digits and _.")
        if name == "LOGNAME":
            raise NotCarried("LOGNAME is always the name of the account, as it was under cron.")
        if name == "CRON_TZ" and self.dialect in (None, "cronie"):
            self._zone = value.removeprefix(":") or self.time_zone
            return []
        self._env[name] = value
        self._path_given |= name == "PATH"
        if name == "MAILTO" and value:
            return [
                f"Output is kept with each run, and not mailed to {value}. To hear of failures, have an admin add a "
                f"destination, and give the folder {self.folder} `alerts: [{{when: [failure], to: DESTINATION}}]`."
            ]
        if name in ("TZ", "CRON_TZ") and value != self._zone:
            return [
                f"As under cron, {name} reaches the commands but does not move their times, which are {self._zone}."
            ]
        if name == "PATH" and NAME_IN_PATH.search(value):
            return ["Cron did not expand $PATH or $HOME here, but the agent will. Check that this is meant."]
        if name == "RANDOM_DELAY" and value != "0":
            return ["RANDOM_DELAY has no effect: jobs start on time. A queue's job limit spreads the load."]
        return []

    def _add_job(self, line: str, description: str) -> list[str]:
        line = line.removeprefix("-")  # with which cronie keeps an entry out of syslog
        if line.startswith("@"):
            (word,), rest = _take(line, 1)
            times = expand_shorthand(word).split()
        elif re.match(r"[\d*~]", line):
            times, rest = _take(line, 5)
        else:
            raise NotCarried("This is neither NAME=value, nor a time and a command.")
        account = self.owner
        if self.system:
            (account,), rest = _take(rest, 1)
        if rest.startswith("*"):
            raise NotCarried("There are more than five time fields.")
        if account and not ACCOUNT.fullmatch(account):
            raise NotCarried(f"“{account}” is not a user's name, which a system crontab has before each command.")
        mailed_failures = re.match(r"-n[ \t]+", rest)
        command, stdin = split_input(rest[mailed_failures.end() :] if mailed_failures else rest, self.dialect)
        cron, remarks = cron_expression(times, command)
        if not is_time_zone(self._zone):
            raise NotCarried(f"Its CRON_TZ, “{self._zone}”, is not a time zone such as Europe/London.")
        if self._env_copied > MAX_ENVIRONMENT:
            raise NotCarried(f"The jobs' variables pass {MAX_ENVIRONMENT >> 20} MiB in all. Split the file.")
        self._env_copied += sum(len(name) + len(value) + 8 for name, value in self._env.items())
        if mailed_failures:
            remarks.append("-n asked for mail on failure. Give the job an alert for that.")
        if "\xa0" in command:
            remarks.append("The command has a no-break space, as text from a web page does. It separates no words.")
        if stdin:
            remarks.append(
                r"As under cron, the command ends at the first %, and the rest is its input. A plain % is \%."
            )
        if not self.system and (user := leading_user(command, self._env["PATH"])):
            remarks.append(
                f"The command begins with “{user}”, which is no program here. If that is its user, give --system."
            )
        job = {
            "path": self._unique(f"{self.folder.rstrip('/')}/{job_name(command)}"),
            "description": description[:MAX_DESCRIPTION],
            "source": job_source(command, stdin, self._env["SHELL"]),
            "env": dict(self._env),
            "working_directory": self._env.get("HOME"),
            "execute_as": account and self._credential(account),
            "held": True,
            # Cron starts a command even while the last one runs, and forgets times at which it was down.
            "overlap": "allow",
            "schedules": [{"cron": cron, "time_zone": self._zone, "missed": "none"}],
        }
        self.jobs.append({key: value for key, value in job.items() if value})
        return remarks

    def _credential(self, account: str) -> str:
        if account not in self._credentials:
            # The prefix keeps it from changing a credential that the console has for something else.
            self._credentials[account] = self._unique(f"cron-{account}")
        return self._credentials[account]

    def _unique(self, name: str) -> str:
        key = fold(name)
        self._taken[key] += 1
        return name if self._taken[key] == 1 else f"{name} ({self._taken[key]})"


def _take(text: str, count: int) -> tuple[list[str], str]:
    *words, rest = BLANKS.split(text, maxsplit=count)
    if len(words) < count:
        raise NotCarried("The line ends before its command.")
    return words, rest


def _unquoted(value: str) -> str:
    """Cron removes one pair of quotes, and expands nothing."""
    if not value.startswith(("'", '"')):
        return value
    if value.find(value[0], 1) != len(value) - 1:
        raise NotCarried("A quoted value must end at its closing quote, with nothing after it.")
    return value[1:-1]
