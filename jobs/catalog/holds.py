"""Holding folders. A job waits while it, or any folder above it, is held, and each hold is released by itself.

`Job.folder_held` and `Run.job_held` repeat what follows from the holds, so that the tick and the pass read no folders.
"""

from django.db.models import Q

from core import sql
from core.actor import Actor
from core.drafts.transaction import once_stored
from core.editing import note_action, reread
from core.errors import Forbidden
from core.lock import writing
from core.models import Right
from core.rights import holds, require
from jobs.models import Ancestry, Folder, Job, Run, Status
from jobs.models.catalog import ON_HOLD
from jobs.runs import overlap


@writing()
def set_folder_held(actor: Actor, folder: Folder, held: bool) -> Folder:
    require(actor, Right.MANAGE, folder)
    folder = reread(folder)
    note_action(actor, "hold" if held else "release", folder, held=held)
    pass_holds_down(folder)
    return folder


def pass_holds_down(folder: Folder) -> None:
    """Call it when the folder has been held, released or moved."""
    jobs = Job.objects.filter(folder__in=folder.descent.values("folder"))
    below_held = Q(folder__in=Ancestry.objects.filter(ancestor__held=True).values("folder"))
    jobs.filter(below_held, folder_held=False).update(folder_held=True)
    jobs.filter(~below_held, folder_held=True).update(folder_held=False)
    once_stored(update_waiting_runs, *jobs.values_list("pk", flat=True))


def update_waiting_runs(job_ids: set[int]) -> None:
    jobs = Job.objects.filter(pk__in=sql.among(job_ids))
    for held, those in ((True, jobs.filter(ON_HOLD)), (False, jobs.exclude(ON_HOLD))):
        runs = Run.objects.filter(status=Status.ADDED, job_held=not held, job__in=those.values("pk"))
        taking_turns = set(runs.filter(exclusive=True).values_list("job", flat=True).distinct())
        runs.update(job_held=held)
        overlap.refresh(taking_turns)


def require_leaving(actor: Actor, old_home: int | None, new_home: Folder) -> None:
    """Moving out of a held folder ends that hold for what is moved, as only Manage on the folder may."""
    held = Folder.objects.filter(held=True, descent__folder=old_home)
    for folder in held.exclude(pk__in=Ancestry.objects.filter(folder=new_home).values("ancestor")):
        if not holds(actor, Right.MANAGE, folder):
            name = f"The folder {folder}" if holds(actor, None, folder) else "A folder above it"
            raise Forbidden(f"{name} is held. Moving out of it needs the Manage right on that folder.", "path")
