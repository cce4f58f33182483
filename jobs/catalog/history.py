"""Taking a deleted job, queue, agent or user out of its runs, and putting back a job that returns.

A history can have a million runs. So the deletion only records what is to be done, the same request does it in steps
after the commit, and retention finishes it after a crash. Meanwhile those runs hold an id that leads nowhere.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import accumulate, pairwise

import msgspec
from django.db.models import Exists, F, Model, OuterRef, QuerySet

from core import sql
from core.lock import afterwards, chore_step, dispatch_lock, writing
from jobs.models import Batch, DeletedJob, Detachment, Job, Reattachment, Run, Spec
from jobs.models.name_copies import NameCopy
from jobs.queries.hints import as_table

History = Mapping[str, Iterable[int]]  # the ids of the rows that pointed at a job, by the keys of `HISTORY`

# The rows that outlive a job, and their keys to it, which deleting it empties.
HISTORY: dict[str, tuple[type[Model], str]] = {
    "runs": (Run, "job"),
    "batches": (Batch, "job"),
    "specs": (Spec, "defined_by"),
}
RUNS_AT_ONCE = 2000
NEWEST_RUNS = 20  # of each job, that return under the lock however many jobs return together
OBJECTS_AT_ONCE = 500
_COPIES = {field.key: field for field in Run._meta.concrete_fields if isinstance(field, NameCopy)}


def pack(history: History) -> bytes:
    """As the gaps between the ids, which compress far better."""
    ids = {name: sorted(set(history.get(name, ()))) for name in HISTORY}
    gaps = {name: [later - earlier for earlier, later in pairwise([0, *ids[name]])] for name in HISTORY}
    return zlib.compress(msgspec.json.encode(gaps))


def _unpack(packed: bytes | memoryview) -> dict[str, list[int]]:
    gaps = msgspec.json.decode(zlib.decompress(packed), type=dict[str, list[int]])
    return {name: list(accumulate(gaps[name])) for name in HISTORY}


def note_deletion(model: type[Model], ids: Collection[int]) -> None:
    """Called under the lock, just before objects of any kind are deleted."""
    key = next((key for key in _COPIES if Run._meta.get_field(key).related_model is model), None)
    if not key:
        return
    doomed = model._base_manager.filter(pk__in=sql.among(ids))
    if model is Job:  # they come by the thousand, and an index tells which have run
        _keep_history(ids)
        doomed = doomed.filter(Exists(Run.objects.filter(job=OuterRef("pk"))))
    if rows := [(key, pk, name) for pk, name in doomed.values_list("pk", _COPIES[key].name_column)]:
        sql.insert_rows(Detachment, rows)
        afterwards(partial(_detach, key, [pk for _, pk, _ in rows]))


def _keep_history(job_ids: Collection[int]) -> None:
    """All but the runs that still point at the jobs, which `_detach` adds."""
    among = as_table(job_ids)
    returning = Reattachment.objects.filter(job_id__in=among)
    histories: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for chore in returning:
        histories[chore.job_id]["runs"] = _unpack(chore.history)["runs"]
    returning.delete()
    for name, (model, key) in HISTORY.items():
        if model is not Run:
            for job_id, pk in model._base_manager.filter(**{f"{key}__in": among}).values_list(key, "pk"):
                histories[job_id][name].append(pk)
    sql.update_rows(DeletedJob, ["history"], [(job_id, pack(history)) for job_id, history in histories.items()])


def _detach(key: str, object_ids: list[int]) -> None:
    """Two of these may run side by side, and a job may return or be deleted again between any two steps."""
    for chunk in sql.chunked(object_ids, OBJECTS_AT_ONCE):
        chore_ids = list(Detachment.objects.filter(key=key, object_id__in=chunk).values_list("pk", flat=True))
        chores = Detachment.objects.filter(pk__in=sql.among(chore_ids))
        owners = dict(Run.objects.filter(**{f"{key}__in": sql.among(chunk)}).values_list("pk", key).iterator())
        if key == "job":
            _add_to_history(chores, owners)
        name = _COPIES[key].name
        for run_ids in sql.chunked(sorted(owners, reverse=True), RUNS_AT_ONCE):  # the newest are looked at most
            with chore_step():
                still_deleted = _object_ids(chores)
                runs = Run.objects.filter(pk__in=sql.among(pk for pk in run_ids if owners[pk] in still_deleted))
                runs.update(**{name: F(name), key: None})
        with writing(runs_only=True):
            chores.delete()


def _object_ids(chores: QuerySet[Detachment]) -> set[int]:
    return set(chores.values_list("object_id", flat=True))


def _add_to_history(chores: QuerySet[Detachment], owners: Mapping[int, int]) -> None:
    """The histories are read after the runs, so they have every run that was detached before those were read."""
    kept = DeletedJob.objects.filter(pk__in=sql.among(set(owners.values()))).values_list("pk", "history")
    histories = {job_id: _unpack(packed) for job_id, packed in kept}
    for run_id, job_id in owners.items():
        if job_id in histories:
            histories[job_id]["runs"].append(run_id)
    rows = [(job_id, pack(history)) for job_id, history in histories.items()]
    with dispatch_lock():
        still_deleted = _object_ids(chores)
        sql.update_rows(DeletedJob, ["history"], [row for row in rows if row[0] in still_deleted])


def give_back(job_ids: Collection[int]) -> None:
    """Under the lock. The newest runs return at once, since a job's next run may be after one of them."""
    Detachment.objects.filter(key="job", object_id__in=sql.among(job_ids)).delete()
    at_once = max(RUNS_AT_ONCE // len(job_ids), min(RUNS_AT_ONCE, NEWEST_RUNS))
    rows: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    chores = []
    for job_id, packed in DeletedJob.objects.filter(pk__in=sql.among(job_ids)).values_list("pk", "history"):
        history = _unpack(packed)
        if len(history["runs"]) > at_once:
            chores.append(Reattachment(job_id=job_id, history=packed))
        history["runs"] = history["runs"][-at_once:]
        for name, ids in history.items():
            rows[name] += [(pk, job_id) for pk in ids]
    for name, (model, key) in HISTORY.items():
        sql.update_rows(model, [key], rows[name])
    for chore in Reattachment.objects.bulk_create(chores):
        afterwards(partial(_reattach, chore))


def _reattach(chore: Reattachment) -> None:
    pending = Reattachment.objects.filter(pk=chore.pk)
    for ids in sql.chunked(reversed(_unpack(chore.history)["runs"]), RUNS_AT_ONCE):
        with chore_step():
            if not pending.exists():  # it has been deleted again
                return
            Run.objects.filter(pk__in=sql.among(ids)).update(job=chore.job_id)
    with writing(runs_only=True):
        pending.delete()


def finish_chores() -> None:
    """Those that a crash or an outage cut short."""
    for key in set(Detachment.objects.values_list("key", flat=True)):
        _detach(key, sorted(Detachment.ids_of(key)))
    for chore in list(Reattachment.objects.all()):
        _reattach(chore)
