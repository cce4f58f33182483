"""The `queue` commands."""

from functools import partial

import click

from queueconsole.cli.client import Client, connect, given, own_run_id, pauses, segment, with_retries
from queueconsole.cli.output import Failure, print_line, print_records
from queueconsole.cli.parameters import json_option, zoned_time


@click.group()
def queue() -> None:
    """List, start and stop queues."""


@queue.command("list")
@json_option
def list_queues(as_json: bool) -> None:
    """List the queues, with how many runs each has running and waiting."""
    queues = connect().listing("queues/")
    print_records(queues, as_json, ["NAME", "STARTED", "LIMIT", "RUNNING", "WAITING", "DESCRIPTION"], _row)


def _row(record: dict[str, object]) -> list[object]:
    if "started" not in record:  # without Inquire, only the name is shown
        return [record["name"]]
    started = "yes" if record["started"] else "no"
    if record.get("window"):
        started += " (stopped, window)" if record["stopped"] else " (window)"
    state = [started, record["job_limit"] or "-", record["running"], record["waiting"]]
    return [record["name"], *state, str(record["description"]).partition("\n")[0]]


@queue.command()
@click.argument("name")
@click.option("--end-window", is_flag=True, help="Also end the planned window that it is in.")
def start(name: str, end_window: bool) -> None:
    """Start a queue: its waiting runs start in order."""
    client, path = connect(), f"queues/{segment(name)}/"
    was_in_window = end_window and _call(client, "GET", path).get("window")
    record = _call(client, "POST", f"{path}start/", {"end_window": True} if end_window else {})
    if record.get("window"):
        print_line(f"{name} starts when its planned window ends. --end-window ends that early.")
    else:
        print_line(f"Started {name}." + (" Its planned window was ended early." if was_in_window else ""))


@queue.command("end-window")
@click.argument("name")
def end_early(name: str) -> None:
    """End the planned window that a queue is in. A Stop stays, and later windows still come."""
    record = connect().call("POST", f"queues/{segment(name)}/end-window/", {})
    print_line(f"Ended the window of {name}." + (" It is still stopped." if record.get("started") is False else ""))


@queue.command()
@click.argument("name")
@click.option("--note", metavar="TEXT", help="Why; waiting runs show it.")
@click.option("--until", type=zoned_time, metavar="TIME", help="Start it again then, such as '2027-01-18 06:00'.")
@click.option("--wait", is_flag=True, help="Return once its running jobs are done, the caller's own run aside.")
def stop(name: str, wait: bool, **options: object) -> None:
    """Stop a queue: no more runs start, and running ones go on."""
    client = connect()
    path = f"queues/{segment(name)}/"
    _call(client, "POST", f"{path}stop/", given(options))
    if wait:
        _wait_until_idle(client, path)
    print_line(f"Stopped {name}." + (" Its running jobs are done." if wait else ""))


def _call(client: Client, method: str, path: str, body: object = None) -> dict[str, object]:
    call = partial(client.call, method, path, body)
    # Without retries, a restart of the console during a maintenance job would leave the queue stopped.
    record: dict[str, object] = call() if own_run_id() is None else with_retries(call)
    return record


def _wait_until_idle(client: Client, path: str) -> None:
    """Manage on a queue shows all its runs, so this needs no right that stopping it does not."""
    for _ in pauses():
        record = with_retries(partial(client.call, "GET", path))
        if record.get("started"):
            raise Failure(f"{record['name']} was started again while its running jobs were awaited.")
        running = with_retries(partial(client.listing, "runs/", {"queue": record["name"], "status": "Processing"}, 2))
        if all(run["id"] == own_run_id() for run in running):
            return
