import os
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


@pytest.fixture
def cli(tmp_path):
    with ExitStack() as processes:
        yield CommandLine(tmp_path, processes)
