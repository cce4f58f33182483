"""Copying a folder: its contents are exported under their new paths, and applied as any file is."""

import re
from collections.abc import Iterator
from typing import cast

from django.db.models import Model, QuerySet

from core import audit, sql
from core.actor import Actor
from core.editing import reread
from core.errors import Conflict, Forbidden, Invalid, Refusal
from core.models import Right
from core.names import clean_path, path_key
from core.rights import require
from jobs.catalog.chains import keep_out_of_batches
from jobs.catalog.effects import check_effects, with_references
from jobs.catalog.folders import jobs_below, save_folder
from jobs.effective.local_rule import may_use_local
from jobs.models import Folder, Job
from queueconsole.definitions.applying import apply_as_part, change_definitions
from queueconsole.definitions.kinds import FOLDERS, JOBS, Kind
from queueconsole.definitions.names import Hidden, Names
from queueconsole.definitions.records import Record, brief, records
from queueconsole.definitions.sizes import total_characters

MAX_COPIED = 20_000  # jobs and folders
MAX_CHARACTERS = 32 * 1024 * 1024
KEPT_HELD = "Its original is held, so you may want to leave it held too."


class _CopiedNames(Names):
    """Names the copy of each job that is copied."""

    def __init__(self, actor: Actor, paths: dict[int, str]) -> None:
        super().__init__(actor)
        self._paths = paths

    def name_of(self, model: type[Model], pk: int) -> str:
        if model is Job and pk in self._paths:
            return self._paths[pk]
        try:
            return super().name_of(model, pk)
        except Hidden:  # an export would leave it out, and the copy would then do something else
            kind = model._meta.verbose_name
            raise Forbidden(f"You need a right on every {kind} that the folder and its jobs use.") from None


def copy_folder(actor: Actor, folder: Folder, path: str) -> Folder:
    """All or nothing. Each copy is checked like any new job or folder, and has the ACL of one. The jobs are held.

    Triggers of jobs outside the folder are left out, or a copy made for a test would start the real ones.
    """
    size = folder.descent.count() + jobs_below(folder).count()
    copy, warnings = change_definitions(actor, size, lambda: _copy(actor, folder, path))
    actor.warnings += warnings
    return reread(copy)


def _copy(actor: Actor, folder: Folder, path: str) -> tuple[Folder, list[tuple[str, str]]]:
    require(actor, Right.INQUIRE, folder)
    folder = reread(folder)
    folders, jobs = Folder.objects.filter(ancestry__ancestor=folder), jobs_below(folder)
    _check(actor, folder, path, folders, jobs)
    copy = save_folder(actor, None, {"path": path})  # refuses a path that is taken, which `apply` would merge into

    def moved(old: str) -> str:
        return copy.path + old[len(folder.path) :]

    paths = {pk: moved(old) for pk, old in jobs.values_list("pk", "path")}
    names = _CopiedNames(actor, paths)
    sections = {
        FOLDERS.section: list(_entries(names, FOLDERS, folders)),
        JOBS.section: list(_entries(names, JOBS, jobs)),
    }
    originals = {section: [str(entry["path"]) for entry in entries] for section, entries in sections.items()}
    for entry in (*sections[FOLDERS.section], *sections[JOBS.section]):
        entry["path"] = moved(str(entry["path"]))
    warnings = [(paths[pk], KEPT_HELD) for pk in jobs.filter(held=True).order_by("key").values_list("pk", flat=True)]
    for entry in sections[JOBS.section]:
        entry["held"] = True
    warnings += _drop_outside_triggers(sections[JOBS.section], set(paths.values()))
    try:
        apply_as_part(actor, sections)
    except Refusal as refusal:
        if not (place := re.match(r"(folders|jobs)\[(\d+)\]", refusal.field)):
            raise
        status = Forbidden if isinstance(refusal, Forbidden) else Invalid
        raise status(f"{originals[place[1]][int(place[2])]} cannot be copied. {refusal.message}") from None
    for rows in (folders, jobs):
        untrusted = [path_key(moved(old)) for old in rows.filter(trusted=False).values_list("path", flat=True)]
        for keys in sql.chunked(untrusted):
            rows.model.objects.filter(key__in=keys, trusted=True).update(trusted=False)
    _check_local_rule(actor, copy)
    keep_out_of_batches(jobs_below(copy))
    said = {"warnings": [f"{path}: {text}" for path, text in warnings]} if warnings else {}
    audit.record(actor, "copy", copy, after={"from": folder.path, "jobs": len(originals[JOBS.section]), **said})
    return copy, warnings


def _drop_outside_triggers(entries: list[Record], copies: set[str]) -> list[tuple[str, str]]:
    """Returns the path of each copy that loses one, and a warning."""
    warnings = []
    for entry in entries:
        triggers = cast(list[dict[str, str]], entry.get("triggers", []))
        if outside := [trigger for trigger in triggers if trigger["run"] not in copies]:
            entry["triggers"] = [trigger for trigger in triggers if trigger["run"] in copies]
            warnings += [
                (str(entry["path"]), f"Its {one['when']} trigger of {one['run']}, outside the folder, was left out.")
                for one in outside
            ]
    return warnings


def _check(actor: Actor, folder: Folder, path: str, folders: QuerySet[Folder], jobs: QuerySet[Job]) -> None:
    if not folder.parent_id or path_key(clean_path(path)).startswith(f"{folder.key}/"):
        raise Invalid("A folder cannot be copied into itself.", "path")
    if jobs.exclude(pk__in=Job.objects.restrict(actor, Right.INQUIRE).values("pk")).exists():
        raise Forbidden(f"Copying needs the Inquire right on every job in {folder}.")
    if folders.count() + jobs.count() > MAX_COPIED or total_characters(jobs) > MAX_CHARACTERS:
        raise Conflict(
            f"A copy takes at most {MAX_COPIED:,} jobs and folders, and {MAX_CHARACTERS >> 20} MiB of text. "
            "Copy the folders inside it one by one."
        )


def _entries(names: Names, kind: Kind[Model], rows: QuerySet[Job] | QuerySet[Folder]) -> Iterator[Record]:
    return (brief(kind, record) for record in records(names, kind, list(rows.order_by("key"))))


def _check_local_rule(actor: Actor, copy: Folder) -> None:
    """Nobody reads a whole folder as they copy it, so what was kept off Local stays off it, whoever copies."""
    if may_use_local(actor):
        jobs = jobs_below(copy)
        if not Folder.objects.filter(ancestry__ancestor=copy, trusted=False).exists():
            jobs = jobs.filter(trusted=False)
        check_effects(actor, with_references(jobs.values_list("pk", flat=True)), {}, brief=True)
