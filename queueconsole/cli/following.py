"""Copies a run's output to stdout, once or until the run ends."""

import sys
from functools import partial
from typing import TypedDict

import click

from queueconsole.cli.client import Client, pauses, with_retries
from queueconsole.cli.output import note

UNFINISHED = ("Added", "Processing")


class RunRecord(TypedDict):
    """The keys of the API's run that the commands read."""

    id: int
    job: str
    status: str
    reason: str
    out_of_contact: bool
    exit_code: int | None
    waiting: list[dict[str, str]]
    origin: str
    business_date: str
    trial: bool
    batch: int | None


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

    def follow(self) -> RunRecord:
        """Returns the finished run."""
        told: set[str] = set()
        for _ in pauses():
            # The status is read first: by the time it is final, all the output is stored.
            run: RunRecord = with_retries(lambda: self.client.call("GET", self.path))
            if run["status"] != "Added":
                with_retries(self.print_new)
            elif sys.stderr.isatty():
                for cause in run["waiting"]:
                    if cause["code"] not in told:
                        note(f"Waiting: {cause['message']}")
                        told.add(cause["code"])
            if run["status"] not in UNFINISHED:
                break
        return run


def last_attempt(client: Client, run_id: int) -> RunRecord:
    """Waits for a run and its retries, and prints nothing."""
    attempt_id = run_id
    for _ in pauses():
        run: RunRecord = with_retries(partial(client.call, "GET", f"runs/{attempt_id}/"))
        if run["status"] in UNFINISHED:
            continue
        # A retry is stored together with the failure, and names the first attempt as its upstream.
        later: list[RunRecord] = with_retries(partial(client.listing, "runs/", {"upstream": run_id}))
        newest = max((other["id"] for other in later if other["origin"] == "retry"), default=attempt_id)
        if newest == attempt_id:
            break
        attempt_id = newest
    return run


def outcome(run: RunRecord) -> str:
    status = f"Run {run['id']} ({run['job']}) is {run['status']}"
    if run["out_of_contact"]:
        return (
            f"{status}, but out of contact: its agent cannot tell whether it still runs. It keeps its slot until the"
            " agent reports it. If it is gone for good, choose Abandon on the run's page."
        )
    if run.get("awaiting_turn"):
        return f"{status}, but has not begun: it waits for another run that keeps the same files."
    return f"{status}: {run['reason']}" if run["reason"] else f"{status}."


def exit_code(run: RunRecord) -> int:
    """The job's own code where a process can exit with it. Only a Completed run gives 0."""
    if run["status"] == "Completed":
        return 0
    code = run["exit_code"] or 1
    if code < 0:  # a signal, as a shell reports it
        code = 128 - code
    return code if code < 256 else 1
