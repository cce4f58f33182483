"""Finding and writing paths, which a bulk save does for each job."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from core import sql
from core.names import path_key
from jobs.models import DeletedJob, Folder, Job


def folder_at(path: str) -> Folder | None:
    found = sql.rows('SELECT id, "key", path, parent_id FROM jobs_folder WHERE "key" = %s', [path_key(path)])
    return sql.instance(Folder, ["id", "key", "path", "parent_id"], found[0]) if found else None


class JobName(NamedTuple):
    """As a run has it."""

    job_id: int | None  # none once it has been deleted
    path: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def job_names(job_ids: Iterable[int]) -> dict[int, JobName]:
    """For the rows that outlive their job."""
    among = sql.among(set(job_ids))
    deleted = DeletedJob.objects.filter(pk__in=among).values_list("pk", "last_path")
    present = Job.objects.filter(pk__in=among).values_list("pk", "path")
    return {pk: JobName(None, path) for pk, path in deleted} | {pk: JobName(pk, path) for pk, path in present}


def is_key_taken(node: Job | Folder) -> bool:
    """By another of its kind."""
    found = sql.rows(f'SELECT id FROM {node._meta.db_table} WHERE "key" = %s', [node.key])
    return any(pk != node.pk for (pk,) in found)


def set_paths(model: type[Job | Folder], paths: Mapping[int, str]) -> None:
    rename = f'UPDATE {model._meta.db_table} SET path = %s, "key" = %s WHERE id = %s'
    sql.execute_many(rename, [(path, path_key(path), pk) for pk, path in paths.items()])


def held_and_trusted(folder_id: int) -> tuple[bool, bool]:
    """Of the folder and those above it: whether any is held, and whether all are trusted."""
    found = sql.rows(
        "SELECT f.held, f.trusted FROM jobs_ancestry a JOIN jobs_folder f ON f.id = a.ancestor_id"
        " WHERE a.folder_id = %s",
        [folder_id],
    )
    return any(held for held, _ in found), all(trusted for _, trusted in found)
