"""The `batch` commands."""

import click

from queueconsole.cli.batch_waiting import BatchRecord, StepRecord, batch_name, batch_outcome, read_batch
from queueconsole.cli.client import connect
from queueconsole.cli.output import local_time, print_json, print_line, print_records, print_table
from queueconsole.cli.parameters import batch_argument, date_option, json_option, limit_option

STATUSES = ("Waiting", "Running", "Completed", "Failed")


@click.group()
def batch() -> None:
    """List, show and stop batches."""


@batch.command("list")
@click.option("--status", multiple=True, type=click.Choice(STATUSES, case_sensitive=False), help="Repeatable.")
@click.option("--job", metavar="PATH", help="Only batches that begin with this job.")
@date_option
@limit_option
@json_option
def list_batches(limit: int, as_json: bool, **filters: object) -> None:
    """List batches, newest first. Times are local."""
    found = connect().listing("batches/", filters, limit)
    print_records(found, as_json, ["ID", "JOB", "DATE", "STATUS", "ADDED", "FINISHED", "EXPECTED END"], _row)


def _row(record: BatchRecord) -> list[object]:
    times = local_time(record["added_at"]), local_time(record["finished_at"])
    expected = "unknown" if record["end_unknown"] else local_time(record["expected_end"])
    return [record["id"], record["job"] or "(hidden)", record["business_date"], record["status"], *times, expected]


def _step_row(step: StepRecord) -> list[object]:
    forecast = local_time(step["expected_start"]), "yes" if step["critical"] else ""
    return [step["job"] or "(deleted)", step["status"], step["run"], *forecast]


@batch.command()
@batch_argument
@json_option
def show(batch_id: int, as_json: bool) -> None:
    """Show a batch's steps, each after those that lead to it."""
    record = read_batch(connect(), batch_id)
    if as_json:
        print_json(record)
        return
    print_line(batch_outcome(record))
    if unknown := record["end_unknown"]:
        print_line(f"Its end is unknown. {unknown['message']}")
    elif record["expected_end"]:
        expected, latest = local_time(record["expected_end"]), local_time(record["latest_end"])
        print_line(f"It is expected to end at {expected}, and nine times in ten by {latest}.")
    headings = ["JOB", "STATUS", "RUN", *([] if record["finished_at"] else ["EXPECTED START", "CRITICAL"])]
    print_table(headings, (_step_row(step)[: len(headings)] for step in record["steps"]))
    if hidden := record["hidden_holding_up"]:
        print_line(f"Steps that hold it up, and that you may not see: {hidden:,}")


@batch.command()
@batch_argument
@click.option("--backfill", "whole_backfill", is_flag=True, help="Also stop the other batches of its backfill.")
@json_option
def stop(batch_id: int, whole_backfill: bool, as_json: bool) -> None:
    """End what is left of a batch: stop its running steps, and start no more."""
    record: BatchRecord = connect().call("POST", f"batches/{batch_id}/stop/", {"whole_backfill": whole_backfill})
    if as_json:
        print_json(record)
        return
    if record["stopped_by"]:
        print_line(f"{batch_name(record)} is {'stopping' if record['status'] == 'Running' else 'stopped'}.")
    elif record["status"] == "Completed":
        print_line(batch_outcome(record))
    else:
        print_line(f"Only those steps of batch {batch_id} that you may act on are stopped.")
    if record["backfill"] and whole_backfill:
        print_line("The rest of its backfill is stopped, as far as you may act on it.")
    elif record["backfill"]:
        print_line("The rest of its backfill is not stopped. To stop that too, add --backfill.")
