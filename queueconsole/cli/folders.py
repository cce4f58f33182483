"""The `folder` commands."""

import shlex
from datetime import datetime
from typing import TypedDict

import click

from queueconsole.cli.client import Client, Refused, connect
from queueconsole.cli.jobs import act_on, find, paths_argument, print_brought_back, without_deleted_option
from queueconsole.cli.output import Failure, note, print_line
from queueconsole.cli.parameters import zoned_time


class DeletedJob(TypedDict):
    id: int
    path: str
    deleted_at: str


@click.group()
def folder() -> None:
    """Hold, release, copy and bring back folders."""


@folder.command()
@paths_argument
def hold(paths: tuple[str, ...]) -> None:
    """Hold folders: the runs of all jobs below them wait, and their scheduled times are skipped."""
    act_on("folder", paths, "hold", "Held")


@folder.command()
@paths_argument
def release(paths: tuple[str, ...]) -> None:
    """Release held folders. The holds of their jobs stay."""
    act_on("folder", paths, "release", "Released")


@folder.command()
@click.argument("path")
@click.argument("new_path")
def copy(path: str, new_path: str) -> None:
    """Copy a folder with all that it holds. Links inside it point at the copies, which arrive held."""
    client = connect()
    found = find(client, "folder", path)
    made = client.call("POST", f"folders/{found['id']}/copy/", {"path": new_path})
    print_line(f"Copied {found['path']} to {made['path']}. Its jobs are held, until you run:")
    print_line(f"  queueconsole job release --below {shlex.quote(made['path'])}")
    for warning in made.get("warnings", ()):
        note(warning)


@folder.command("bring-back")
@click.argument("path")
@click.option("--since", type=zoned_time, metavar="TIME", help="Only the jobs that were deleted at or after this time.")
@without_deleted_option
def bring_back(path: str, since: str | None, without_deleted: bool) -> None:
    """Bring back the deleted jobs below a folder, with the folders that they were in."""
    client = connect()
    waiting = _deleted_below(client, path, since)
    if not waiting:
        raise Failure(f"There is no such deleted job below {path}. `queueconsole job deleted` lists them.")
    refusals = _bring_back_all(client, list(waiting))
    if without_deleted:
        for job_id in list(refusals):
            # The others are tried again after each, so that as few as possible lose a link.
            if job_id in refusals and not _bring_back(client, job_id, without_deleted=True):
                refusals = _bring_back_all(client, [other for other in refusals if other != job_id])
    if refusals:
        raise Failure(*(f"{waiting[job_id]} stays deleted. {why}" for job_id, why in refusals.items()))


def _deleted_below(client: Client, path: str, since: str | None) -> dict[int, str]:
    """By id, the path of the job that was last deleted at each path that is free."""
    if not path.strip():
        return {}
    start = f"/{path.strip().strip('/')}/".replace("//", "/")
    found: list[DeletedJob] = client.listing("deleted-jobs/", {"search": start[:200]})
    last = {
        gone["path"].casefold(): gone
        for gone in sorted(found, key=lambda gone: gone["deleted_at"])
        if gone["path"].casefold().startswith(start.casefold())
        and not (since and datetime.fromisoformat(gone["deleted_at"]) < datetime.fromisoformat(since))
    }
    return {
        gone["id"]: gone["path"]
        for gone in last.values()
        if not client.listing("jobs/", {"path": gone["path"]}, limit=1)
    }


def _bring_back_all(client: Client, job_ids: list[int]) -> dict[int, str]:
    """Returns why some could not. A job must wait for those that it names, and a chain may be listed either way."""
    while True:
        refusals = {job_id: why for job_id in job_ids if (why := _bring_back(client, job_id))}
        if len(refusals) in (0, len(job_ids)):
            return refusals
        job_ids = list(reversed(refusals))


def _bring_back(client: Client, job_id: int, *, without_deleted: bool = False) -> str:
    """Returns the refusal, if there is one."""
    try:
        print_brought_back(client.call("POST", f"deleted-jobs/{job_id}/restore/", {"without_deleted": without_deleted}))
    except Refused as refusal:
        return refusal.message
    return ""
