"""What is kept of a deleted job, who may know of it, and handing it back."""

from collections.abc import Collection, Sequence
from datetime import datetime

from django.db.models import Case, F, Q, QuerySet, TextField, When
from django.db.models.functions import Concat
from django.utils import timezone

from core import sql
from core.acl import acls_of
from core.actor import Actor
from core.drafts.transaction import once_stored
from core.errors import Forbidden, NotFound
from core.models import Right
from jobs.catalog import history
from jobs.catalog.deleted_folders import given_to, hand_back_acl, through_deleted_folders
from jobs.catalog.missed_while_deleted import record_missed_times
from jobs.models import DeletedJob, DeletedRight, Folder, Job, JobVersion


def keep_deleted(actor: Actor, jobs: Sequence[Job]) -> None:
    """Call it just before the jobs are deleted. Each has its last version stored already."""
    now, no_history = timezone.now(), history.pack({})
    DeletedJob.objects.bulk_create(
        DeletedJob(
            id=job.pk,
            folder_id=job.folder_id,
            below=f"/{job.name}",
            last_path=job.path,
            held=job.held,
            trusted=job.trusted,
            deleted_at=now,
            deleted_by=actor.name,
            history=no_history,
        )
        for job in jobs
    )
    rights = [
        DeletedRight(job_id=pk, right=right.value, **{ace.holder_kind: ace.holder})
        for pk, acl in acls_of(Job, jobs).items()
        for ace in acl
        for right in ace.rights
    ]
    sql.insert(rights)


def visible_deleted(actor: Actor, right: Right = Right.INQUIRE) -> QuerySet[DeletedJob]:
    """Those on which the actor would hold the right if they had not been deleted. Each has `full_path` to search."""
    full_path = Case(
        When(folder__parent=None, then=F("below")), default=Concat("folder__path", "below"), output_field=TextField()
    )
    rows = DeletedJob.objects.select_related("folder").defer("history").alias(full_path=full_path)
    if Job.held_on_all(actor, right):
        return rows
    if not (actor.user and actor.user.is_active):
        return rows.none()
    own = DeletedRight.objects.filter(given_to(actor.user, right))
    folders = Folder.objects.filter(Folder.held_by_ace(actor, right))
    return rows.filter(Q(pk__in=own.values("job")) | Q(folder__in=folders) | through_deleted_folders(actor.user, right))


def note_on_hidden_runs(actor: Actor, folder: str, since: datetime) -> list[str]:
    """Rights through a job end with it, so a summary of the time before it was deleted must say what it lacks."""
    if Job.held_on_all(actor, Right.INQUIRE):
        return []
    gone = visible_deleted(actor).filter(Q(full_path__istartswith=f"{folder.rstrip('/')}/"), deleted_at__gte=since)
    note = "Jobs have been deleted here since. Seeing all their runs takes the right to inquire of every job."
    return [note] if gone.exists() else []


def find_deleted(actor: Actor, job_id: int) -> DeletedJob:
    if gone := visible_deleted(actor).filter(pk=job_id).first():
        return gone
    raise NotFound("There is no such deleted job. It may have been brought back.")


def require_bringing_back(actor: Actor, gone: DeletedJob, *, moves: bool) -> None:
    """Whoever could delete it may undo that. In another folder its runs are open to other people, as after a move."""
    if not visible_deleted(actor, Right.DELETE).filter(pk=gone.pk).exists():
        raise Forbidden(f"Bringing back {gone} needs the Delete right on it.")
    if (moves or gone.lost_its_folder) and not visible_deleted(actor, Right.CONTROL).filter(pk=gone.pk).exists():
        why = "to another path" if moves else "after its folder was deleted"
        raise Forbidden(f"Bringing back {gone} {why} needs the Control right on it.", "path")


def leaves_held_folder(gone: DeletedJob, *, moves: bool, returning: Collection[int]) -> bool:
    """Bringing a job back must not get it out of a folder's hold. `returning` are the folders that come with it."""
    if gone.ancestry.filter(folder__held=True).exclude(folder__in=returning).exists():
        return True
    return moves and gone.folder.ancestry.filter(ancestor__held=True).exists()


def last_version(gone: DeletedJob) -> JobVersion:
    return JobVersion.objects.filter(job_id=gone.pk).latest("number")


def hand_back(actor: Actor, jobs: Sequence[Job]) -> None:
    """Give jobs that have been made again their history, and their old ACLs."""
    for job in jobs:
        hand_back_acl(actor, job, DeletedRight.objects.filter(job=job.pk))
    once_stored(_end_deletion, *(job.pk for job in jobs))


def _end_deletion(job_ids: set[int]) -> None:
    history.give_back(job_ids)
    record_missed_times(job_ids)
    DeletedJob.objects.filter(pk__in=sql.among(job_ids)).only("pk").delete()
