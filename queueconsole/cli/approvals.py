"""The commands of approvers."""

import shlex
from collections.abc import Mapping
from typing import Any

import click

from queueconsole.cli.client import connect
from queueconsole.cli.output import print_line, print_records
from queueconsole.cli.parameters import json_option, limit_option, run_argument

note_option = click.option("--note", required=True, metavar="TEXT", help="Why. It is kept with the run.")


def _pairs(variables: Mapping[str, str] | None) -> str:
    if variables is None:
        return "(too many to list: see `queueconsole why ID --json`)"
    return " ".join(f"{name}={shlex.quote(value)}" for name, value in sorted(variables.items()))


def _file(run: Mapping[str, Any]) -> str:
    return "(not there yet)" if any(wait["code"] == "file" for wait in run["waiting"] or ()) else run["file"] or ""


def _row(run: Mapping[str, Any]) -> list[object]:
    return [
        run["id"],
        run["job"],
        run["business_date"],
        run["user"],
        run["queue"],
        _file(run),
        _pairs(run["variables"]),
    ]


@click.command()
@limit_option
@json_option
def approvals(limit: int, as_json: bool) -> None:
    """List the runs that you may approve or reject."""
    runs = connect().listing("approvals/", {}, limit)
    print_records(runs, as_json, ["ID", "JOB", "DATE", "USER", "QUEUE", "FILE", "VARIABLES"], _row)


@click.command()
@run_argument
@note_option
def approve(run_id: int, note: str) -> None:
    """Approve a run that someone else submitted."""
    run = connect().call("POST", f"runs/{run_id}/approve/", {"note": note})
    print_line(f"Run {run_id} is approved{', and waits for another group too' if run['awaiting_approval'] else ''}.")


@click.command()
@run_argument
@note_option
def reject(run_id: int, note: str) -> None:
    """Reject a run that waits for approval. It becomes Failed."""
    connect().call("POST", f"runs/{run_id}/reject/", {"note": note})
    print_line(f"Run {run_id} is rejected, and Failed.")
