import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest


class CommandLine:
    """Runs the real command, as a user with an empty home would."""

    def __init__(self, home, processes):
        self.home = home
        self.processes = processes
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "TZ": "UTC", "PYTHONUTF8": "1"}

    def start(self, *arguments, **env):
        process = subprocess.Popen(
            [sys.executable, "-m", "queueconsole", *map(str, arguments)],
            env=self.env | env,
            cwd=self.home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="surrogateescape",
        )
        self.processes.enter_context(process)
        self.processes.callback(process.kill)
        return process

    def __call__(self, *arguments, stdin="", **env):
        process = self.start(*arguments, **env)
        stdout, stderr = process.communicate(stdin, timeout=120)
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def ok(self, *arguments, **options):
        result = self(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def fails(self, *arguments, **options):
        result = self(*arguments, **options)
        assert result.returncode != 0
        assert result.stdout == ""
        assert 1 <= len(result.stderr.splitlines()) <= 2, result.stderr
        return result.stderr


class Gate:
    """`wait` is a line of shell that returns once the test calls `open`."""

    def __init__(self, path):
        self.open = path.touch
        self.wait = f"until [ -e '{path}' ]; do sleep 0.05; done"


@pytest.fixture
def cli(tmp_path):
    with ExitStack() as processes:
        # A suite that was started in the background ignores SIGINT, and the commands would inherit that.
        processes.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        yield CommandLine(tmp_path, processes)


@pytest.fixture
def admin(cli, console):
    """The command line, signed in to the shared console."""
    cli.env |= {"QUEUECONSOLE_URL": console.url, "QUEUECONSOLE_TOKEN": console.token}
    return cli


@pytest.fixture
def gate(tmp_path):
    gate = Gate(tmp_path / "gate")
    yield gate
    gate.open()
