"""The `job` commands."""

from typing import TypedDict

import click

from queueconsole.cli.client import Client, connect
from queueconsole.cli.output import Failure, local_time, note, print_json, print_line, print_records, print_table
from queueconsole.cli.parameters import date_option, json_option, zoned_time

paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True)
without_deleted_option = click.option(
    "--without-deleted", is_flag=True, help="Leave out what it names that has been deleted since."
)
at_option = click.option("--at", type=zoned_time, metavar="TIME", help="One of its coming times.")


class Parameter(TypedDict):
    name: str
    type: str
    required: bool
    default: str | None
    min: str | None
    max: str | None
    choices: list[str]
    description: str


@click.group()
def job() -> None:
    """List, hold and release jobs, skip their times, and restore their versions."""


@job.command("list")
@json_option
def list_jobs(as_json: bool) -> None:
    """List the jobs."""
    jobs = connect().listing("jobs/")
    print_records(jobs, as_json, ["PATH", "TYPE", "QUEUE", "HELD", "DESCRIPTION"], _row)


def _row(record: dict[str, object]) -> list[object]:
    if "held" not in record:  # without Inquire, only the path is shown
        return [record["path"]]
    holds = {"yes": record["held"], "folder": record.get("folder_held")}
    held = ", ".join(word for word, applies in holds.items() if applies) or "no"
    # A queue or a target that the caller may not see is left out of the record.
    job_type = record["type"] if "reference" in record and not record["reference"] else "reference"
    return [record["path"], job_type, record.get("queue"), held, str(record["description"]).partition("\n")[0]]


@job.command()
@click.argument("path")
@json_option
def parameters(path: str, as_json: bool) -> None:
    """List the parameters that a job takes, for `submit --var`."""
    client = connect()
    found = client.call("GET", f"jobs/{find(client, 'job', path)['id']}/parameters/")["parameters"]
    print_records(
        found, as_json, ["NAME", "TYPE", "REQUIRED", "DEFAULT", "MIN", "MAX", "CHOICES", "DESCRIPTION"], _parameter_row
    )


def _parameter_row(record: Parameter) -> list[object]:
    required, choices = "yes" if record["required"] else "no", ", ".join(record["choices"])
    rules = [record["default"], record["min"], record["max"], choices]
    return [record["name"], record["type"], required, *rules, record["description"].partition("\n")[0]]


@job.command()
@paths_argument
def hold(paths: tuple[str, ...]) -> None:
    """Hold jobs: their runs wait, and their scheduled times are skipped."""
    act_on("job", paths, "hold", "Held")


@job.command()
@click.argument("paths", metavar="PATH...", nargs=-1)
@click.option("--below", metavar="FOLDER", help="Every job in and below this folder.")
def release(paths: tuple[str, ...], below: str | None) -> None:
    """Release held jobs."""
    if not paths and below is None:
        raise click.UsageError("Give a PATH, or --below FOLDER.")
    act_on("job", paths, "release", "Released", below)


@job.command()
@click.argument("path")
@at_option
@date_option
@click.option("--note", required=True, metavar="TEXT", help="Why.")
def skip(path: str, at: str | None, business_date: str | None, note: str) -> None:
    """Skip one coming time of a job, or all that are left of a business date."""
    _change_skip(path, "skip", at, business_date, note=note)


@job.command()
@click.argument("path")
@at_option
@date_option
def unskip(path: str, at: str | None, business_date: str | None) -> None:
    """Let a skipped time that is still to come run after all."""
    _change_skip(path, "unskip", at, business_date)


def _change_skip(path: str, action: str, at: str | None, business_date: str | None, **more: str) -> None:
    if bool(at) == bool(business_date):
        raise click.UsageError("Give either --at or --date.")
    client = connect()
    found, when = find(client, "job", path), {"at": at} if at else {"business_date": business_date}
    client.call("POST", f"jobs/{found['id']}/{action}/", {**when, **more})
    done = "Skipped" if action == "skip" else "Un-skipped"
    print_line(f"{done} {found['path']} {f'at {local_time(at)}' if at else f'on {business_date}'}.")


@job.command()
@click.argument("path")
@json_option
def versions(path: str, as_json: bool) -> None:
    """List a job's versions and its folders' changes, newest first. With --json, the versions in full."""
    client = connect()
    job_id = find(client, "job", path)["id"]
    found = client.listing(f"jobs/{job_id}/versions/")
    if as_json:
        print_json(found)
        return
    rows = [(one["changed_at"], one["version"], one["changed_by"], ", ".join(one["changes"] or ())) for one in found]
    for change in client.call("GET", f"jobs/{job_id}/folder-changes/")["folder_changes"]:
        what = f"{', '.join(change['changed_keys'])} of the folder {change['folder']}"
        rows.append((change["changed_at"], "-", change["changed_by"], what))
    rows.sort(key=lambda row: row[0], reverse=True)
    table = ([number, local_time(when), who, what] for when, number, who, what in rows)
    print_table(["VERSION", "WHEN", "WHO", "CHANGED"], table)


@job.command()
@click.argument("path")
@click.argument("version", type=click.IntRange(1, 999_999_999))
@without_deleted_option
def restore(path: str, version: int, without_deleted: bool) -> None:
    """Edit a job back to one of its versions. Its path, hold and ACL stay."""
    client = connect()
    found = find(client, "job", path)
    now = client.call("POST", f"jobs/{found['id']}/versions/{version}/restore/", {"without_deleted": without_deleted})
    if now["version"] == found["version"]:
        print_line(f"{found['path']} is already as in version {version}.")
    else:
        print_line(f"Restored version {version} of {found['path']}, as version {now['version']}.")
    for warning in now.get("warnings", ()):
        note(warning)


@job.command()
@json_option
def deleted(as_json: bool) -> None:
    """List the deleted jobs."""
    found = connect().listing("deleted-jobs/")
    print_records(found, as_json, ["PATH", "DELETED", "BY"], _deleted_row)


def _deleted_row(record: dict[str, str]) -> list[str]:
    return [record["path"], local_time(record["deleted_at"]), record["deleted_by"]]


@job.command("bring-back")
@click.argument("path")
@click.option("--to", metavar="PATH", help="Another path for it.")
@without_deleted_option
def bring_back(path: str, to: str | None, without_deleted: bool) -> None:
    """Bring back the job that was last deleted at this path, with its versions, ACL and runs."""
    client = connect()
    found = client.listing("deleted-jobs/", {"path": path}) if path.strip("/ ") else []
    if not found:
        raise Failure(
            f"There is no deleted job {path}. `queueconsole job deleted` lists them.",
            "For the jobs of a folder, use `queueconsole folder bring-back`.",
        )
    last = max(found, key=lambda gone: str(gone["deleted_at"]))
    made = client.call("POST", f"deleted-jobs/{last['id']}/restore/", {"path": to, "without_deleted": without_deleted})
    print_brought_back(made)


def print_brought_back(made: dict[str, object]) -> None:
    note = " It is held." if made["held"] else " A folder above it is held." if made.get("folder_held") else ""
    print_line(f"Brought back {made['path']}.{note}")


def act_on(kind: str, paths: tuple[str, ...], action: str, done: str, below: str | None = None) -> None:
    client = connect()
    # All are found first, so that a mistyped path changes nothing.
    chosen = [find(client, kind, path) for path in paths]
    if below is not None:
        chosen += client.listing("jobs/", {"folder": find(client, "folder", below)["path"]})
    for found in chosen:
        now = client.call("POST", f"{kind}s/{found['id']}/{action}/", {})
        note = " A folder above it is still held." if action == "release" and now.get("folder_held") else ""
        print_line(f"{done} {found['path']}.{note}")


def find(client: Client, kind: str, path: str) -> dict[str, object]:
    # An empty filter would match everything.
    found: list[dict[str, object]] = client.listing(f"{kind}s/", {"path": path}, limit=1) if path.strip() else []
    if not found:
        raise Failure(f"There is no {kind} {path}.")
    return found[0]
