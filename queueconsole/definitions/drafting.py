"""Makes a large change of the definitions without keeping dispatch waiting.

The use cases run on a draft, with all their checks. The lock is taken only to see that nobody has changed the
definitions since they were copied, and to store the rows that differ.
"""

import gc
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TypeVar

from django.apps import apps
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.db import IntegrityError, OperationalError, transaction
from django.db.models import Model
from guardian.models import BaseObjectPermission

from core import sql
from core.drafts.database import ALL_ROWS, Draft
from core.drafts.transaction import drafting
from core.lock import holds_lock, writing
from core.models import AuditEntry, ConsoleState
from core.read_ahead import OutOfDate
from jobs.catalog.catching_up import catching_up
from jobs.models import (
    Ancestry,
    Deadline,
    DeletedAncestry,
    DeletedFolder,
    DeletedFolderRight,
    DeletedJob,
    DeletedRight,
    JobVersion,
    Schedule,
)
from jobs.models.catalog import JobPart, NodePart
from queueconsole.definitions.kinds import KINDS, SETTINGS
from queues.models import PoolMember

T = TypeVar("T")
log = logging.getLogger(__name__)
ATTEMPTS = 3  # then the lock is held throughout, so that a stream of edits cannot keep a deployment out
LOGS: dict[type[Model], str] = {
    AuditEntry: "kind = 'agent' AND action = 'issue token'",  # for `is_own_agent`
    JobVersion: (  # the last of each deleted job, whose numbering goes on if it returns
        "id IN (SELECT (SELECT v.id FROM jobs_jobversion v WHERE v.job_id = d.id ORDER BY v.number DESC LIMIT 1)"
        " FROM jobs_deletedjob d)"
    ),
}

_one_draft = threading.Lock()  # of two at once, the second would only be out of date


class _Undo(Exception):
    """Leaves the transaction, which undoes it."""


class _NeedsLock(Exception):
    """A use case needs a table that drafts lack, or rows cannot be stored in bulk, as when two names are swapped."""


def change_under_lock(work: Callable[[], T], dry_run: bool) -> T:
    with suppress(_Undo), writing() as locked:
        result = work()
        locked.run_checks()
        if dry_run:
            raise _Undo
    return result


def change_through_draft(work: Callable[[], T], dry_run: bool) -> T:
    """`work` may be called again, so it must begin afresh each time."""
    if holds_lock():  # as at the first start, which loads the examples
        return change_under_lock(work, dry_run)
    with _one_draft, _collecting_seldom():
        for _ in range(ATTEMPTS):
            try:
                return _attempt(work, dry_run)
            except OutOfDate:
                continue
            except _NeedsLock as error:
                log.info("Dispatch waits for this apply, which a draft cannot do: %s", error.__cause__)
                break
    return change_under_lock(work, dry_run)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A full collection would walk all that the work has built, again and again, and stop every thread meanwhile."""
    usual = gc.get_threshold()
    gc.set_threshold(10_000, 10, 1000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _attempt(work: Callable[[], T], dry_run: bool) -> T:
    with closing(Draft(dict.fromkeys(copied_tables(), ALL_ROWS), LOGS)) as draft:
        draft.copy()
        try:
            with draft.in_use(), drafting() as drafted:
                result = work()
        except OperationalError as error:
            raise _NeedsLock from error
        changes = draft.changes()
    if not drafted.once_stored and (dry_run or not any(changes.values())):
        return result
    audited = list(changes.pop(AuditEntry).statements())  # the most bytes, and no unique value
    statements = [statement for table in changes.values() for statement in table.statements()]
    schedules = changes[Schedule].old_values("job", "next_at")
    deadlines = [*changes[Deadline].after, *(row[0] for row in changes[Deadline].added)]
    with suppress(_Undo), writing(unlocked=audited) as locked:
        if locked.initial_revisions[1] != draft.revision:
            raise OutOfDate
        with catching_up(schedules, deadlines):
            try:
                for statement in statements:
                    sql.execute(*statement)
            except IntegrityError as error:
                raise _NeedsLock from error
        for step, ids in drafted.once_stored.items():
            step(ids)
        if dry_run:
            raise _Undo
        for callback in draft.on_commit:
            transaction.on_commit(callback)
    return result


def copied_tables() -> list[type[Model]]:
    """The definitions, and all that their rights depend on."""
    owners = [kind.model for kind in (SETTINGS, *KINDS)]
    parts = [model for model in apps.get_models() if issubclass(model, JobPart | NodePart | BaseObjectPermission)]
    links = [field.remote_field.through for model in owners for field in model._meta.many_to_many]
    others = [ConsoleState, ContentType, Permission, Ancestry, PoolMember]
    deleted = [DeletedJob, DeletedRight, DeletedFolder, DeletedFolderRight, DeletedAncestry]
    return list(dict.fromkeys(model for model in (*owners, *parts, *links, *others, *deleted) if model))
