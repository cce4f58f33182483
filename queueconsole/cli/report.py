"""The command that prints the report."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from queueconsole.cli.client import connect
from queueconsole.cli.output import local_time, print_json, print_line, print_table
from queueconsole.cli.parameters import json_option, zoned_time

TIMEOUT_SECONDS = 120
REASON_WIDTH = 60


def _seconds(value: float) -> str:
    minutes, seconds = divmod(round(value), 60)
    return f"{value:.2f}s" if value < 60 else f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _share(value: float) -> str:
    return f"{int(round(value * 1000, 6)) / 10:g}%"  # rounded down, so that 100% means all


def _megabytes(value: int) -> str:
    return f"{value / 2**20:,.1f} MB"


def _state(value: str) -> str:
    return value.replace("_", " ")


# Each table's title, and for each column its heading, its key and how it is written.
Column = tuple[str, str, Callable[[Any], str]]
SINCE: list[Column] = [("NOW", "state", _state), ("LATEST RUN", "latest_run", str)]
TABLES: dict[str, tuple[str, list[Column]]] = {
    "failures": (
        "Failures",
        [
            ("RUN", "run", str),
            ("JOB", "job", str),
            ("STATUS", "status", str),
            ("FINISHED", "finished_at", local_time),
            *SINCE,
            ("REASON", "reason", lambda reason: reason[:REASON_WIDTH]),
        ],
    ),
    "missed_deadlines": (
        "Missed deadlines",
        [("JOB", "job", str), ("DATE", "business_date", str), ("DEADLINE", "deadline", local_time), *SINCE],
    ),
    "long_runs": (
        "Unusually long runs",
        [("RUN", "run", str), ("JOB", "job", str), ("TOOK", "seconds", _seconds), ("USUAL", "usual_seconds", _seconds)],
    ),
    "jobs": (
        "Jobs",
        [
            ("JOB", "job", str),
            ("RUNS", "runs", str),
            ("SUCCESS", "success_rate", _share),
            ("MEDIAN", "median_seconds", _seconds),
            ("95TH", "p95_seconds", _seconds),
            ("CPU", "cpu_seconds", _seconds),
            ("MEMORY", "peak_memory_bytes", _megabytes),
        ],
    ),
    "queues": (
        "Queues",
        [
            ("QUEUE", "queue", str),
            ("RUNS", "runs", str),
            ("MEDIAN WAIT", "median_wait_seconds", _seconds),
            ("LONGEST WAIT", "longest_wait_seconds", _seconds),
            ("MOST AT ONCE", "most_running", str),
            ("LIMIT", "job_limit", str),
            ("USE", "limit_use", _share),
        ],
    ),
}


@click.command()
@click.option("--folder", metavar="PATH", help="Only jobs in and below this folder.")
@click.option("--period", type=click.Choice(["night", "day", "week", "month"]), help="Last night by default.")
@click.option("--since", type=zoned_time, metavar="TIME", help="In place of --period: runs that ended from then.")
@click.option("--until", type=zoned_time, metavar="TIME", help="Runs that ended before then.")
@click.option("--time-zone", metavar="ZONE", help="For last night and CSV. The console's by default.")
@click.option("--limit", type=click.IntRange(min=0), metavar="N", help="Rows of each table: 20, or with --json 1000.")
@click.option("--csv", "table", type=click.Choice(list(TABLES)), help="Print this whole table as CSV.")
@json_option
def report(limit: int | None, table: str | None, as_json: bool, **scope: object) -> None:
    """Show failures, missed deadlines, long runs, and figures by job and queue. Times are local."""
    if table and (as_json or limit is not None):
        raise click.UsageError("--csv prints one whole table, and takes neither --json nor --limit.")
    if table:
        for chunk in connect().download("report/csv/", {**scope, "table": table}):
            click.echo(chunk, nl=False)
        return
    limit = 20 if limit is None and not as_json else limit
    answer = connect().call("GET", "report/", query={**scope, "limit": limit}, timeout=TIMEOUT_SECONDS)
    if as_json:
        print_json(answer)
        return
    print_line(f"{answer['folder']}, from {local_time(answer['since'])} to {local_time(answer['until'])}")
    _print_totals(answer["totals"])
    for note in answer["notes"]:
        print_line(note)
    for name, (title, columns) in TABLES.items():
        _print_rows(title, columns, answer[name], answer["rows"][name])


def _print_totals(totals: Mapping[str, Any]) -> None:
    print_line(f"Runs ended: {totals['runs']:,}")
    if totals["success_rate"] is not None:
        decided = totals["completed"] + totals["failed"]
        print_line(f"Success rate: {_share(totals['completed'] / decided)} ({totals['completed']:,} of {decided:,})")
    if deadlines := totals["deadlines_met"] + totals["deadlines_missed"]:
        print_line(f"Deadlines met: {totals['deadlines_met']:,} of {deadlines:,}")


def _print_rows(title: str, columns: Sequence[Column], rows: Sequence[Mapping[str, object]], count: int) -> None:
    print_line("")
    print_line(f"{title}: {count:,}" + (f", of which the first {len(rows):,}" if 0 < len(rows) < count else ""))
    if rows:
        cells = ([None if row[key] is None else write(row[key]) for _, key, write in columns] for row in rows)
        print_table([heading for heading, _, _ in columns], cells)
