"""Deleting many jobs and folders together, however they use each other.

It takes two steps in one transaction, so that in between the jobs that stay can give up their links to these.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

from django.db import DEFAULT_DB_ALIAS
from django.db.models import CASCADE, DO_NOTHING, ForeignObjectRel, Model, ProtectedError
from django.db.models.deletion import Collector, get_candidate_relations_to_delete

from core import audit, sql
from core.acl import acls_of
from core.actor import Actor
from core.drafts.transaction import once_stored
from core.editing import Parts
from core.errors import Conflict
from core.models import Right
from core.removing import refuse_in_use, whole_record
from core.rights import require
from jobs.catalog import history
from jobs.catalog.deleted import keep_deleted
from jobs.catalog.deleted_folders import keep_deleted_folder
from jobs.models import After, Folder, Job, Trigger
from jobs.monitoring.needs import needed_job_ids
from jobs.queries.hints import as_table

Node = Job | Folder
WHAT_NEXT = "Nothing was changed. Keep it in the files, or apply again once nothing uses it."


def begin_deleting(actor: Actor, nodes: Sequence[Node], parts: Mapping[int, Parts[Node]]) -> None:
    """Check the right, audit, keep what brings a job back, and drop the nodes' own links.

    They are of one kind, and each comes before the folder that holds it. `parts` may omit those that are empty.
    """
    model, ids = type(nodes[0]), sql.among(node.pk for node in nodes)
    allowed = set(model.objects.restrict(actor, Right.DELETE).filter(pk__in=ids).values_list("pk", flat=True))
    for node in nodes:
        if node.pk not in allowed:
            require(actor, Right.DELETE, node)
    acls = acls_of(model, model.objects.filter(pk__in=ids))
    records = ((node, whole_record(node, parts[node.pk], acls.get(node.pk, []))) for node in nodes)
    audit.record_many(actor, "delete", model, (audit.act(node, record) for node, record in records))
    for folder in (node for node in nodes if isinstance(node, Folder)):
        keep_deleted_folder(folder)
    if jobs := [node for node in nodes if isinstance(node, Job)]:
        keep_deleted(actor, jobs)
        After.objects.filter(job__in=ids).delete()
        Trigger.objects.filter(job__in=ids).delete()
        Job.objects.filter(pk__in=ids, reference__isnull=False).update(reference=None)


def finish_deleting(actor: Actor, model: type[Node], ids: Iterable[int]) -> None:
    """Refuses if anything that stays still uses one of them."""
    once_stored(partial(_erase, actor, model), *ids)


def _erase(actor: Actor, model: type[Node], ids: Collection[int]) -> None:
    _refuse_first(actor, model, needed_job_ids().intersection(ids) if model is Job else ())
    try:
        dependents = _collect_dependents(model, ids)
    except ProtectedError as error:
        used = {pk for row in error.protected_objects for pk in _pointed_at(row, model) if pk in ids}
        _refuse_first(actor, model, used)
        raise
    history.note_deletion(model, ids)
    dependents.delete()
    sql.execute(f"DELETE FROM {model._meta.db_table} WHERE id IN ({sql.ids(ids)})")


def _collect_dependents(model: type[Model], ids: Collection[int]) -> Collector:
    """As `Collector.collect`, which would load each node, and let a folder protect a parent that goes with it."""
    collector, among = Collector(DEFAULT_DB_ALIAS), as_table(ids)
    for relation in get_candidate_relations_to_delete(model._meta):
        assert isinstance(relation, ForeignObjectRel)
        key, on_delete = relation.field, relation.on_delete
        rows = key.model._base_manager.filter(**{f"{key.name}__in": among})
        if key.model is model:
            rows = rows.exclude(pk__in=among)
        if on_delete is CASCADE:
            collector.collect(rows)
        elif on_delete and on_delete is not DO_NOTHING and (getattr(on_delete, "lazy_sub_objs", False) or rows):
            on_delete(collector, key, rows, DEFAULT_DB_ALIAS)
    return collector


def _refuse_first(actor: Actor, model: type[Node], ids: Collection[int]) -> None:
    if node := model.objects.filter(pk__in=sql.among(ids)).order_by("key").first():
        try:
            refuse_in_use(actor, node)
        except Conflict as refusal:
            raise Conflict(f"{refusal.message} {WHAT_NEXT}") from None


def _pointed_at(row: Model, model: type[Node]) -> list[int]:
    return [getattr(row, field.attname) for field in row._meta.concrete_fields if field.related_model is model]
