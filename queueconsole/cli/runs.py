"""The commands that show runs and act on them."""

import shlex

import click

from queueconsole.cli.client import connect
from queueconsole.cli.following import Log, outcome
from queueconsole.cli.output import local_time, print_json, print_line, print_records
from queueconsole.cli.parameters import batch_id, date_option, json_option, limit_option, run_argument

STATUSES = ("Added", "Processing", "Completed", "Failed", "WaitTimeout", "JobTimeout", "Cancelled", "Deleted")


@click.command()
@click.option("--status", multiple=True, type=click.Choice(STATUSES, case_sensitive=False), help="Repeatable.")
@click.option("--queue", metavar="NAME", help="Only runs in this queue.")
@click.option("--job", metavar="PATH", help="Only runs of this job.")
@click.option("--held", flag_value="true", default=None, help="Only waiting runs that are held, or whose job is.")
@click.option("--search", metavar="TEXT", help="Only runs that match this text.")
@date_option
@click.option("--batch", type=batch_id, metavar="ID", help="Only runs of this batch.")
@limit_option
@json_option
def runs(limit: int, as_json: bool, **filters: object) -> None:
    """List runs, newest first. Times are local."""
    found = connect().listing("runs/", filters, limit)
    headings = ["ID", "JOB", "QUEUE", "AGENT", "USER", "STATUS", "PRIORITY", "ADDED", "STARTED", "FINISHED", "DATE"]
    print_records(found, as_json, headings, _row)


def _row(run: dict[str, str | None]) -> list[str | None]:
    plain = [run[key] for key in ("id", "job", "queue", "agent", "user", "status", "priority")]
    times = [local_time(run[key]) for key in ("added_at", "started_at", "finished_at")]
    return [*plain, *times, run["business_date"]]


@click.command()
@run_argument
@click.option("--follow", "-f", is_flag=True, help="Go on printing until the run ends.")
def logs(run_id: int, follow: bool) -> None:
    """Print a run's output."""
    log = Log(connect(), run_id)
    log.print_new()  # so that a console that is not there at the start is an error, not a wait
    if follow:
        log.follow()


@click.command()
@run_argument
@json_option
def why(run_id: int, as_json: bool) -> None:
    """Say why a run waits and until when, or why it failed."""
    run = connect().call("GET", f"runs/{run_id}/")
    if as_json:
        print_json(run)
    elif run["status"] != "Added":
        print_line(outcome(run))
    elif not run["waiting"]:
        print_line(f"Run {run_id} ({run['job']}) is about to start.")
    else:
        print_line(f"Run {run_id} ({run['job']}) waits:")
        for cause in run["waiting"]:
            print_line(f"  - {cause['message']}")
        print_line(f"Expected start: {local_time(run['expected_start']) or 'unknown'}")


@click.command()
@run_argument
def stop(run_id: int) -> None:
    """Stop a Processing run, with all its processes."""
    connect().call("POST", f"runs/{run_id}/stop/", {})
    print_line(f"Run {run_id} is stopping.")


@click.command()
@run_argument
def delete(run_id: int) -> None:
    """Delete a waiting run. Its record stays."""
    connect().call("DELETE", f"runs/{run_id}/")
    print_line(f"Run {run_id} is Deleted.")


@click.command()
@run_argument
def hold(run_id: int) -> None:
    """Keep a waiting run from starting."""
    connect().call("POST", f"runs/{run_id}/hold/", {})
    print_line(f"Run {run_id} is held.")


@click.command()
@run_argument
def release(run_id: int) -> None:
    """Let a held run start."""
    run = connect().call("POST", f"runs/{run_id}/release/", {})
    holds = [reason["message"] for reason in run.get("waiting", ()) if reason["code"] == "held"]
    if by_folders := [message for message in holds if "folder" in message]:
        print_line(f"Run {run_id} still waits. {' '.join(by_folders)} See: queueconsole folder release --help")
    elif run.get("job_held"):
        command = f"queueconsole job release {shlex.quote(run['job'])}"
        print_line(f"Run {run_id} still waits, because its job is held. Release that with: {command}")
    else:
        print_line(f"Run {run_id} is released.")
