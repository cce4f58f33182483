"""Use cases that put an earlier definition back. Each is an ordinary edit, and needs the rights that one would."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from django.db.models import Model
from django.utils import timezone

from core import audit
from core.actor import Actor
from core.editing import reread
from core.errors import Conflict, Forbidden, Invalid, Refusal
from core.lock import writing
from core.models import Right
from core.names import clean_path, listed, path_key
from core.rights import require
from jobs.catalog import deleted
from jobs.catalog.deleted_folders import MissingFolder, hand_back_folder, missing_folders
from jobs.catalog.jobs import SELF_STARTING
from jobs.models import DeletedJob, Folder, Job, JobVersion
from queueconsole.definitions.defaults import with_defaults
from queueconsole.definitions.kinds import FOLDERS, JOBS, Kind
from queueconsole.definitions.names import Names
from queueconsole.definitions.records import Record
from queueconsole.definitions.saving import save
from queueconsole.versions.packing import LeftOut, Mention, is_same, mentions_in, rewrite, snapshots, unpack
from queueconsole.versions.reading import Gone, Reader, find_version

MAX_NAMED = 8
WITHOUT_DELETED = "without_deleted"


class Restoration:
    """The keys of a version that are to be saved, with the names that their objects have now."""

    def __init__(self, reader: Reader, wanted: Record, kind: Kind[Model] = JOBS) -> None:
        self.reader, self.wanted, self.kind = reader, wanted, kind

    def _mentioning(self, cause: type[LeftOut]) -> list[tuple[str, Mention]]:
        found = ((key, mention) for key, value in self.wanted.items() for mention in mentions_in(value))
        return [(key, mention) for key, mention in found if self.reader.present_name(mention) is cause]

    def deleted_since(self) -> str:
        """In words. Empty if all that it names still exists."""
        named = dict.fromkeys(f"{self._describe(mention)} (in {key})" for key, mention in self._mentioning(Gone))
        return listed(list(named), MAX_NAMED)

    def _describe(self, mention: Mention) -> str:
        kind = mention.model._meta.verbose_name
        return f"the {kind} {mention.name}" if self.reader.may_know(mention.model, mention.pk) else f"one {kind}"

    def _name(self, mention: Mention) -> str:
        name = self.reader.present_name(mention)
        if not isinstance(name, str):
            raise LeftOut
        return name

    def values(self, *, without_deleted: bool) -> dict[str, object]:
        """As the kind's shape reads them."""
        if hidden := self._mentioning(LeftOut):
            key, mention = hidden[0]
            raise Forbidden(f"You need a right on the {mention.model._meta.verbose_name} that it names in {key}.", key)
        if not without_deleted and (gone := self.deleted_since()):
            raise Conflict(
                f"It names what has been deleted since: {gone}. Add that again, or restore it without.", WITHOUT_DELETED
            )
        entry = {}
        for key, value in self.wanted.items():
            with suppress(LeftOut):
                entry[key] = rewrite(value, self._name)
        return self.kind.shape.read(entry, partial=True)


def _without_spent_times(definition: Record, now: Record) -> Record:
    """A single time that has passed can never run, and an edit may not add one."""
    present, schedules = now.get("schedules"), definition.get("schedules")
    if not isinstance(schedules, list):
        return definition
    kept = [
        schedule
        for schedule in schedules
        if not schedule.get("at")
        or datetime.fromisoformat(schedule["at"]) > timezone.now()
        or (isinstance(present, list) and schedule in present)
    ]
    return definition | {"schedules": kept}


def plan_restore(actor: Actor, job: Job, version: JobVersion) -> tuple[Restoration, Record]:
    """What differs from the job as it is now, and the keys that only the job has. It keeps its path."""
    now = next(snapshots([job])).definition
    then = _without_spent_times(unpack(version).definition, now)
    wanted = {key: value for key, value in then.items() if key != "path" and not is_same(value, now.get(key))}
    surplus = {key: value for key, value in now.items() if key not in then}
    return Restoration(Reader(actor, job.folder_id), wanted), surplus


@writing()
def restore_version(actor: Actor, job: Job, number: int, *, without_deleted: bool = False) -> Job:
    """Its path, its hold and its ACL stay as they are."""
    job = reread(job)
    stored = find_version(actor, job, number)
    require(actor, Right.CHANGE, job)
    restoration, surplus = plan_restore(actor, job, stored)
    values = with_defaults(JOBS, restoration.values(without_deleted=without_deleted), surplus)
    restored = save(Names(actor), JOBS, job, values)
    if restored.version != job.version:
        audit.record(actor, "restore", restored, {"version": job.version}, {"version": number})
    return restored


def plan_bringing_back(actor: Actor, gone: DeletedJob) -> tuple[Restoration, Record, JobVersion]:
    """Its last definition, but for its links to itself, which can be made only once it exists; and those."""
    last = deleted.last_version(gone)
    definition = unpack(last).definition

    def without_itself(mention: Mention) -> str:
        if (mention.model, mention.pk) == (Job, gone.pk):
            raise LeftOut
        return mention.as_text()

    wanted = {key: rewrite(value, without_itself) for key, value in definition.items()}
    linking_itself = {key: value for key, value in definition.items() if value != wanted[key]}
    return Restoration(Reader(actor, gone.folder_id), wanted), linking_itself, last


def plan_folders(actor: Actor, gone: DeletedJob) -> list[tuple[MissingFolder, Restoration]]:
    """The folders that come back with the job, from the top down."""
    reader = Reader(actor, gone.folder_id)
    return [
        (missing, Restoration(reader, unpack(missing.kept).definition, FOLDERS))
        for missing in missing_folders(gone, gone.path)
    ]


def _make_again(actor: Actor, missing: MissingFolder, restoration: Restoration, without_deleted: bool) -> Folder:
    kept = missing.kept
    kind = replace(FOLDERS, save=partial(FOLDERS.save, was=kept.pk))
    try:
        values = restoration.values(without_deleted=without_deleted)
        folder = save(Names(actor), kind, None, values | {"path": missing.path, "held": kept.held})
    except Refusal as refusal:
        why = f"Its folder {missing.path} cannot come back with its settings. {refusal.message}"
        status = next((status for status in (Forbidden, Conflict) if isinstance(refusal, status)), Invalid)
        raise status(why, WITHOUT_DELETED if refusal.field == WITHOUT_DELETED else "") from None
    if not kept.trusted:  # whoever brings the job back has not read this env
        Folder.objects.filter(pk=folder.pk).update(trusted=False)
    return folder


@writing()
def bring_back(actor: Actor, job_id: int, path: str = "", *, without_deleted: bool = False) -> Job:
    """With its id, versions, ACL and runs. It is held if it was, or could start or miss a deadline by itself.

    At its old path, the folders that it was in come back too, with their settings, holds and ACLs.
    """
    gone = deleted.find_deleted(actor, job_id)
    path = clean_path(path) if path.strip() else gone.path
    moves = path_key(path) != path_key(gone.path)
    deleted.require_bringing_back(actor, gone, moves=moves)
    folders = [
        (missing.kept, _make_again(actor, missing, settings, without_deleted))
        for missing, settings in ([] if moves else plan_folders(actor, gone))
    ]
    restoration, linking_itself, last = plan_bringing_back(actor, gone)
    values = restoration.values(without_deleted=without_deleted)
    held = gone.held or deleted.leaves_held_folder(gone, moves=moves, returning=[kept.pk for kept, _ in folders])
    held = held or any(values.get(key) for key in SELF_STARTING)
    kind = replace(JOBS, save=partial(JOBS.save, from_file=path == gone.path, was=last))
    job = save(Names(actor), kind, None, values | {"path": path, "held": held})
    if linking_itself:
        links = Restoration(Reader(actor, job.folder_id), linking_itself).values(without_deleted=without_deleted)
        job = save(Names(actor), JOBS, job, links)
    if not gone.trusted:  # whoever brings it back has not read its source
        job.trusted = False
        job.save(update_fields=["trusted"])
    for kept, folder in folders:
        hand_back_folder(actor, kept, folder)
    deleted.hand_back(actor, [job])
    return job
