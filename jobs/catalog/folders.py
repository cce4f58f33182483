"""Use cases for folders."""

from collections.abc import Collection
from contextlib import suppress

from django.db.models import F

from core.actor import Actor
from core.drafts.transaction import once_stored
from core.editing import Edit, reread, reread_to_change
from core.errors import Conflict, Forbidden, Invalid
from core.lock import writing
from core.models import Right
from core.models.secured import SecuredQuerySet
from core.names import clean_path, path_key
from core.removing import remove
from core.rights import holds, lookup, require
from jobs.catalog import execution, nodes
from jobs.catalog.day_changes import note_days_before
from jobs.catalog.deleted_folders import keep_deleted_folder
from jobs.catalog.effects import check_effects, with_references
from jobs.catalog.holds import pass_holds_down, require_leaving, set_folder_held
from jobs.catalog.versions import note_changed
from jobs.effective.inheritance import resolve
from jobs.effective.local_rule import may_use_local
from jobs.models import Ancestry, Folder, Job
from jobs.models.job_types import INHERITED
from jobs.queries.paths import folder_at, set_paths
from jobs.runs.splitting import follow_move

PASSED_DOWN = ("queue", "agent", *INHERITED)  # a change to one of these is checked for each job below
REACHES_JOBS = frozenset({"path", *PASSED_DOWN})


def home_for(actor: Actor, node: Folder | Job | None, model: type[Folder | Job], given: str) -> tuple[Folder, str]:
    """The folder in which a new, renamed or moved node will live, made if need be, and the node's path there."""
    above, _, name = clean_path(given).rpartition("/")
    if not name:
        raise Invalid(f"Give the {model.kind()} a name, as in /Finance/Close.", "path")
    folder = folder_at(above)
    if not (node and folder and folder.key == path_key(node.path.rpartition("/")[0])):
        if node:
            require(actor, Right.CONTROL, node)
        folder = _seen_or_made(actor, folder, above)
        require_adding(actor, folder, f"add_{model.kind()}")
    assert folder
    return folder, clean_path(f"{folder.path}/{name}")


def check_job_path(actor: Actor, given: str, *, may_name_folder: bool) -> None:
    """Someone who gives a folder's path means a job in that folder, and would get one beside it."""
    path = clean_path(given)
    if path == "/":
        return
    if given.strip().endswith("/"):
        raise Invalid(f"Add the job's name after the folder, as in {path}/Close.", "path")
    if not may_name_folder and lookup(actor, Folder, path):
        raise Invalid(f"{path} is a folder. Add the job's name, as in {path}/Close.", "path")


def _seen_or_made(actor: Actor, folder: Folder | None, path: str) -> Folder:
    """A folder that the actor may not see is refused in the same words as one that is not there."""
    if folder is None:
        with suppress(Forbidden):
            return save_folder(actor, None, {"path": path})
    elif folder.parent_id is None or holds(actor, None, folder):
        return folder
    raise Forbidden(
        f"You see no folder {path}, and may not add it. A new folder needs the Change right on the one above, "
        "or at the top level the privilege add_folder, and a name that is free.",
        "path",
    )


def require_adding(actor: Actor, folder: Folder, privilege: str) -> None:
    if folder.parent_id:
        require(actor, Right.CHANGE, folder, "path")
    elif not (actor.has(privilege) or holds(actor, Right.CHANGE, folder)):
        raise Forbidden(f"Adding at the top level needs the privilege {privilege}, or Change on /.", "path")


def jobs_below(folder: Folder) -> SecuredQuerySet[Job]:
    return Job.objects.filter(folder__ancestry__ancestor=folder)


def may_submit_all(actor: Actor, folder: Folder) -> bool:
    """A folder's retries make runs and its business day chooses their dates, as only Submit may."""
    return not jobs_below(folder).exclude(pk__in=Job.objects.restrict(actor, Right.SUBMIT).values("pk")).exists()


@writing()
def save_folder(
    actor: Actor,
    folder: Folder | None,
    changes: nodes.NodeChanges,
    version: int | None = None,
    *,
    was: int | None = None,
    going: Collection[int] = (),
) -> Folder:
    """A new path renames or moves it, with all that it holds.

    `was` is a deleted folder's id, for a new one to take. `going` are jobs that the same transaction deletes.
    """
    values = execution.tidy(changes)
    held = values.pop("held", None)
    parent = None
    if folder:
        folder = reread_to_change(actor, folder, values)
    elif held:
        values["held"] = True
    if not folder or values.get("path", folder.path) != folder.path:
        given = values.get("path") or ""
        if folder and (not folder.parent_id or path_key(given).startswith(f"{folder.key}/")):
            raise Invalid("A folder cannot move into itself.", "path")
        parent, values["path"] = home_for(actor, folder, Folder, given)
    old_path = folder.path if folder else ""
    edit = Edit[Folder](actor, folder or Folder(), values, (*nodes.COLUMNS, "held"), nodes.PARTS, version)
    nodes.check_node(actor, edit)
    _check_uses(actor, edit)
    if edit.touches("env"):
        edit.obj.trusted = not edit.obj.env or may_use_local(actor)
    moved = parent is not None and parent.pk != edit.obj.parent_id
    affected: set[int] = set()
    if not edit.new and (moved or edit.touches(*PASSED_DOWN)):
        affected = with_references(jobs_below(edit.obj).values_list("pk", flat=True)).difference(going)
    before = resolve(affected, brief=True)
    if not edit.new and (moved or edit.touches("business_day")):
        note_days_before(actor, set(jobs_below(edit.obj).exclude(schedules=None).values_list("pk", flat=True)))
    if parent and moved:
        if not edit.new:
            require_leaving(actor, edit.obj.parent_id, parent)
        edit.obj.parent = parent
    if was:
        edit.obj.pk = was
    folder = edit.commit()
    if moved:
        _set_ancestry(folder, edit.new)
    if moved and not edit.new:
        pass_holds_down(folder)
        once_stored(follow_move, *jobs_below(folder).values_list("pk", flat=True))
    if old_path and edit.touches("path"):
        _rename_contents(actor, folder, old_path)
    check_effects(actor, affected, before, brief=True)
    return folder if held is None or edit.new else set_folder_held(actor, folder, held)


def _check_uses(actor: Actor, edit: Edit[Folder]) -> None:
    folder = edit.obj
    if edit.touches("execute_as") and folder.execute_as:
        require(actor, Right.SUBMIT, folder.execute_as, "execute_as")
    for name, fields in (("business day", ["business_day"]), ("retries", nodes.RETRIES)):
        if not edit.new and edit.touches(*fields) and not may_submit_all(actor, folder):
            raise Forbidden(f"Changing the {name} needs the Submit right on every job in {folder}.", fields[0])


def _set_ancestry(folder: Folder, new: bool) -> None:
    if new:
        below = [(folder.pk, 0)]
        Ancestry.objects.create(folder=folder, ancestor=folder, distance=0)
    else:
        below = list(folder.descent.values_list("folder", "distance"))
        inside = folder.descent.values("folder")
        Ancestry.objects.filter(folder__in=inside).exclude(ancestor__in=inside).delete()
    Ancestry.objects.bulk_create(
        Ancestry(folder_id=pk, ancestor_id=ancestor, distance=down + 1 + up)
        for ancestor, up in Ancestry.objects.filter(folder=folder.parent_id).values_list("ancestor", "distance")
        for pk, down in below
    )


def _rename_contents(actor: Actor, folder: Folder, old_path: str) -> None:
    """Each gets a new version, or a record that was read before would move it back to the old path."""
    for contents in (Folder.objects.filter(ancestry__ancestor=folder).exclude(pk=folder.pk), jobs_below(folder)):
        paths = {pk: clean_path(folder.path + path[len(old_path) :]) for pk, path in contents.values_list("pk", "path")}
        set_paths(contents.model, paths)
        contents.update(version=F("version") + 1, changed_at=folder.changed_at, changed_by=actor.name)
        if contents.model is Job:
            note_changed(paths)


@writing()
def delete_folder(actor: Actor, folder: Folder) -> None:
    """Only an empty folder can be deleted."""
    require(actor, Right.DELETE, folder)
    if not folder.parent_id:
        raise Conflict("The top folder cannot be deleted.")
    keep_deleted_folder(reread(folder))
    remove(actor, folder, nodes.PARTS)
