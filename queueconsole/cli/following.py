"""Copies a run's output to stdout, once or until the run ends."""

import sys
from typing import Any

import click

from queueconsole.cli.client import Client, patiently, pauses
from queueconsole.cli.output import note

UNFINISHED = ("Added", "Processing")


class Log:
    """Counts the bytes that it has printed, so that a broken connection loses and repeats none."""

    def __init__(self, client: Client, run_id: int) -> None:
        self.client = client
        self.path = f"runs/{run_id}/"
        self.offset = 0

    def print_new(self) -> None:
        for chunk in self.client.download(f"{self.path}log/", {"offset": self.offset}):
            click.echo(chunk, nl=False)
            self.offset += len(chunk)

    def follow(self) -> Any:
        """Returns the finished run."""
        told: set[str] = set()
        for _ in pauses():
            # The status is read first: by the time it is final, all the output is stored.
            run = patiently(lambda: self.client.call("GET", self.path))
            if run["status"] != "Added":
                patiently(self.print_new)
            elif sys.stderr.isatty():
                for cause in run["waiting"]:
                    if cause["code"] not in told:
                        note(f"Waiting: {cause['message']}")
                        told.add(cause["code"])
            if run["status"] not in UNFINISHED:
                break
        return run


def outcome(run: Any) -> str:
    status = f"Run {run['id']} ({run['job']}) is {run['status']}"
    return f"{status}: {run['reason']}" if run["reason"] else f"{status}."


def exit_code(run: Any) -> int:
    """The job's own code where a process can exit with it. Only a Completed run gives 0."""
    if run["status"] == "Completed":
        return 0
    code: int = run["exit_code"] or 1
    if code < 0:  # a signal, as a shell reports it
        code = 128 - code
    return code if code < 256 else 1
