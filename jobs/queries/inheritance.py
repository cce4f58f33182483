"""What `resolve` reads. The no-gain rule asks before and after each job that is saved, so no queryset is built."""

from collections.abc import Collection, Iterator, Mapping

from django.db.models import Model

from core import sql
from jobs.models import Folder, Job
from jobs.models.job_types import LONG_TEXTS

BRIEF_CHARACTERS = 1000
_FOLDER_COLUMNS = {field.attname: f'f."{field.column}"' for field in Folder._meta.concrete_fields}
_FOLDER_COLUMNS["below_id"] = "a.folder_id"


def jobs_with_flags(job_ids: Collection[int], flags: Mapping[str, type[Model]], brief: bool) -> list[Job]:
    """Each flag says whether the job has rows of that model. With `brief`, `source_start` replaces the long texts."""
    if not job_ids:
        return []
    fields = [field for field in Job._meta.concrete_fields if not (brief and field.name in LONG_TEXTS)]
    columns = {field.attname: f'j."{field.column}"' for field in fields}
    for flag, part in flags.items():
        columns[flag] = f"EXISTS (SELECT 1 FROM {part._meta.db_table} p WHERE p.job_id = j.id)"
    if brief:
        columns["source_start"] = f"substr(j.source, 1, {BRIEF_CHARACTERS})"
    statement = f"SELECT {', '.join(columns.values())} FROM jobs_job j WHERE j.id IN ({sql.placeholders(job_ids)})"
    return sql.select(Job, tuple(columns), statement, list(job_ids))


def folders_above(folder_ids: Collection[int]) -> Iterator[tuple[int, Folder]]:
    """Each id with its folder and with each one above that, nearest first."""
    if not folder_ids:
        return
    statement = (
        f"SELECT {', '.join(_FOLDER_COLUMNS.values())} FROM jobs_ancestry a JOIN jobs_folder f ON f.id = a.ancestor_id"
        f" WHERE a.folder_id IN ({sql.placeholders(folder_ids)}) ORDER BY a.distance"
    )
    for folder in sql.select(Folder, tuple(_FOLDER_COLUMNS), statement, list(folder_ids)):
        yield vars(folder).pop("below_id"), folder


def needs_of_folders(folder_ids: Collection[int]) -> list[tuple[int, int, int]]:
    """Each is a folder, a resource and its units."""
    statement = f"SELECT folder_id, resource_id, units FROM jobs_need WHERE folder_id IN ({sql.ids(folder_ids)})"
    return sql.rows(statement) if folder_ids else []
