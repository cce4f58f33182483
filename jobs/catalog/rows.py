"""Saving the rows that belong to a job or folder, such as its schedules, so that each keeps its id."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import TypeVar

from django.db.models import Model

from core import sql
from jobs.models import Folder, Job
from jobs.queries.parts import rows_of

M = TypeVar("M", bound=Model)


def save_rows(
    model: type[M],
    owner: Job | Folder,
    wanted: Sequence[Mapping[str, object]],
    match_by: Sequence[Sequence[str]],
    present: Sequence[M] | None = None,
) -> None:
    """Make the owner's rows hold the `wanted` values. Columns that those do not name are left alone.

    A stored row is updated in place if it agrees with a wanted one in the first set of fields in `match_by`, or
    failing that in a later set. An empty set matches any row. Rows that match nothing are deleted.
    `present` spares reading the stored rows.
    """
    rows = model._default_manager
    unmatched = [_new_row(model, {owner.kind(): owner, **values}) for values in wanted]
    spare = {row.pk: row for row in (rows_of(model, owner) if present is None else present)}
    columns = list(wanted[0]) if wanted else []
    changed = []
    for fields in match_by if spare else ():
        candidates: defaultdict[tuple[object, ...], deque[M]] = defaultdict(deque)
        for row in spare.values():
            candidates[_values(row, fields)].append(row)
        for row in unmatched:
            if matches := candidates[_values(row, fields)]:
                stored = spare.pop(matches.popleft().pk)
                row.pk = stored.pk
                if _values(row, columns) != _values(stored, columns):
                    changed.append(row)
        unmatched = [row for row in unmatched if row.pk is None]
    if spare:
        rows.filter(pk__in=spare).delete()
    if len(changed) == 1:  # the usual case, and a tenth of the cost
        sql.overwrite(changed[0], columns)
    elif changed:
        rows.bulk_update(changed, columns)
    sql.insert(unmatched)


def _new_row(model: type[M], values: Mapping[str, object]) -> M:
    keys = {field.name: field.attname for field in model._meta.concrete_fields}
    by_id = {keys[name]: value.pk if isinstance(value, Model) else value for name, value in values.items()}
    return sql.new(model, **by_id)


def _values(row: Model, fields: Sequence[str]) -> tuple[object, ...]:
    """A foreign key gives its id, so that nothing more is read."""
    return tuple(row.serializable_value(name) for name in fields)
