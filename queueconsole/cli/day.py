"""The command that prints a business date's work."""

from collections.abc import Mapping
from typing import Any

import click

from queueconsole.cli.client import connect
from queueconsole.cli.output import local_time, print_json, print_line, print_table
from queueconsole.cli.parameters import business_date, json_option, limit_option

PAGE_SIZE = 1000


@click.command()
@click.argument("date", required=False, type=business_date)
@click.option("--folder", metavar="PATH", help="Only jobs in and below this folder.")
@click.option(
    "--state", "states", multiple=True, metavar="STATE", help="Such as failed, late, due or done. Repeatable."
)
@limit_option
@json_option
def day(date: str | None, folder: str | None, states: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Show what is due, done, failed and late on a business date: today's by default. Times are local."""
    client, query = connect(), {"date": date, "folder": folder, "state": list(states)}
    answer = client.call("GET", "day/", query={**query, "limit": min(limit, PAGE_SIZE)})
    for offset in range(PAGE_SIZE, min(limit, answer["count"]), PAGE_SIZE):
        page = {"date": answer["date"], "offset": offset, "limit": min(limit - offset, PAGE_SIZE)}
        answer["jobs"] += client.call("GET", "day/", query={**query, **page})["jobs"]
    if as_json:
        print_json(answer)
        return
    subject = "All jobs" if answer["folder"] == "/" else answer["folder"]
    print_line(f"{subject} on {answer['date']}: {_counts(answer['totals']) or 'nothing is due or has run'}")
    for note in answer["notes"]:
        print_line(note)
    if answer["folders"]:
        print_line("")
        rows = ([row["folder"], _counts(row["totals"]), local_time(row["expected_end"])] for row in answer["folders"])
        print_table(["FOLDER", "JOBS", "EXPECTED END"], rows)
    if answer["jobs"]:
        print_line("")
        print_table(["JOB", "STATE", "DUE", "END", "DEADLINE", "NOTE"], map(_row, answer["jobs"]))
    if more := answer["count"] - len(answer["jobs"]):
        print_line(f"And {more:,} more. See --limit.")


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {state.replace('_', ' ')}" for state, count in counts.items() if count)


def _row(job: Mapping[str, Any]) -> list[str]:
    state = ", ".join([job["state"], *(mark for mark in ("late", "at_risk") if job[mark])]).replace("_", " ")
    end = f"about {local_time(job['expected_end'])}" if job["expected_end"] else local_time(job["ended_at"])
    several = f"{_counts(job['counts'])}." if sum(job["counts"].values()) > 1 else ""
    note = " ".join(filter(None, [several, job["reason"], job["unknown"]]))
    return [job["job"], state, local_time(job["due_at"]), end, local_time(job["deadline"]), note]
