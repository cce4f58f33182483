"""Inserting and updating the rows of models."""

from collections.abc import Collection, Sequence
from datetime import date
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import NamedTuple, cast

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Field, Model
from django.db.models.expressions import DatabaseDefault

from core import row_tables
from core.sql.statements import chunked, execute, execute_many, insert_one, placeholders, rows

UPDATE_CHUNK = 32  # rows in one UPDATE that picks their values with CASE
MAX_UPDATES_BY_CASE = 256  # more rows than this are joined as a table
MAX_SINGLE_INSERTS = 50  # more rows than this share statements
_USUAL_PRE_SAVES = (Field.pre_save, models.DateField.pre_save, models.DateTimeField.pre_save)


def update_rows(
    model: type[Model], names: Sequence[str], changes: Sequence[Sequence[object]], only_if: str = "TRUE"
) -> int:
    """Each change is an id, and then its values, ready for the database. Returns how many rows met `only_if`."""
    table = model._meta.db_table
    fields = [cast("Field[object, object]", model._meta.get_field(name)) for name in ("id", *names)]
    # CASE hides the condition from the planner, which then uses only the primary key.
    condition = f"CASE WHEN {only_if} THEN TRUE END"
    if len(changes) > MAX_UPDATES_BY_CASE:
        return sum(execute(*statement) for statement in row_tables.updates(table, fields, changes, condition))
    return sum(_update_by_case(table, fields, chunk, condition) for chunk in chunked(changes, UPDATE_CHUNK))


def _update_by_case(
    table: str, columns: row_tables.Columns, changes: Sequence[Sequence[object]], condition: str
) -> int:
    """Even a few rows share a statement: PostgreSQL prepares a table's constraints and partial indexes for each."""
    keys, *by_column = zip(*changes, strict=True)
    assignments, params = [], []
    for field, values in zip(columns[1:], by_column, strict=True):
        if values.count(values[0]) == len(values):
            assignments.append(f'"{field.column}" = %s')
            params.append(values[0])
        else:
            assignments.append(f'"{field.column}" = CASE id{" WHEN %s THEN %s" * len(keys)} END')
            params += chain(*zip(keys, values, strict=True))
    where = f"id IN ({placeholders(keys)}) AND {condition}"
    return execute(f"UPDATE {table} SET {', '.join(assignments)} WHERE {where}", [*params, *keys])


def overwrite(obj: Model, names: Collection[str]) -> None:
    """As `save(update_fields=names)`, but several times faster. Only under the dispatch lock, where the row stays."""
    database = connections[DEFAULT_DB_ALIAS]
    fields = [field for field in obj._meta.concrete_fields if field.name in names or field.attname in names]
    values = [field.get_db_prep_save(field.pre_save(obj, add=False), database) for field in fields]
    update_rows(type(obj), [field.name for field in fields], [(obj.pk, *values)])


def insert(objects: Sequence[Model]) -> None:
    """As `bulk_create`, but several times faster. Only under the dispatch lock, where the newest ids are these.

    Plain text, integers and flags are not converted, so they must have their field's type already.
    """
    if not objects:
        return
    model = type(objects[0])
    plan = _insert_plan(model)
    if plan is None or any(obj.pk is not None for obj in objects) or _need_defaults(plan.with_db_default, objects):
        model._base_manager.bulk_create(objects)
        return
    database = connections[DEFAULT_DB_ALIAS]
    new_ids = [_insert_one(plan, objects[0], database)] if len(objects) == 1 else _insert_many(plan, objects, database)
    for obj, pk in zip(objects, new_ids, strict=True):
        obj.pk, obj._state.adding, obj._state.db = pk, False, DEFAULT_DB_ALIAS


def _insert_one(plan: "_InsertPlan", obj: Model, database: BaseDatabaseWrapper) -> int:
    values = list(plan.read(obj))
    for index, field in plan.to_prepare:
        if (value := field.pre_save(obj, add=True)) is not None:
            value = field.get_db_prep_save(value, database)
        values[index] = value
    return insert_one(plan.statement, values)


def _insert_many(plan: "_InsertPlan", objects: Sequence[Model], database: BaseDatabaseWrapper) -> list[int]:
    model = type(objects[0])
    by_column: list[Sequence[object]] = list(zip(*map(plan.read, objects), strict=True))
    for index, field in plan.to_prepare:
        by_column[index] = _prepared(field, objects, by_column[index], database)
    insert_rows(model, list(zip(*by_column, strict=True)))
    newest = rows(f"SELECT id FROM {model._meta.db_table} ORDER BY id DESC LIMIT %s", [len(objects)])
    return [pk for (pk,) in reversed(newest)]


def _need_defaults(names: Sequence[str], objects: Sequence[Model]) -> bool:
    """Whether any value is left to the database."""
    return any(isinstance(getattr(obj, name), DatabaseDefault) for name in names for obj in objects)


def _prepared(
    field: "Field[object, object]", objects: Sequence[Model], values: Sequence[object], database: BaseDatabaseWrapper
) -> list[object]:
    fills_itself = getattr(field, "auto_now", False) or getattr(field, "auto_now_add", False)
    if fills_itself or type(field).pre_save not in _USUAL_PRE_SAVES:
        values = [field.pre_save(obj, add=True) for obj in objects]
    column, previous, prepared = [], object(), None
    for value in values:
        # Most rows repeat the one before. Other equal values may differ, as 1 and True do inside JSON.
        if value is not previous and not (value == previous and (type(value) is date or value == {})):
            previous, prepared = value, field.get_db_prep_save(value, database)
        column.append(prepared)
    return column


def insert_rows(model: type[Model], values: Sequence[Sequence[object]]) -> None:
    """Each row has the model's columns in order, without the id, and ready for the database."""
    plan = _insert_plan(model)
    assert plan
    if len(values) <= MAX_SINGLE_INSERTS:
        execute_many(plan.statement, values)
        return
    for statement in row_tables.inserts(model._meta.db_table, plan.columns, values):
        execute(*statement)


class _InsertPlan(NamedTuple):
    statement: str
    columns: row_tables.Columns
    read: "attrgetter[tuple[object, ...]]"
    to_prepare: "list[tuple[int, Field[object, object]]]"  # each with its place in the row
    with_db_default: list[str]


@cache
def _insert_plan(model: type[Model]) -> _InsertPlan | None:
    """None for a model that needs more than a plain INSERT with a serial `id`."""
    meta = model._meta
    fields = [field for field in meta.concrete_fields if not (field.primary_key or field.generated)]
    serial_id = isinstance(meta.pk, models.AutoField) and meta.pk.column == "id"
    if not serial_id or len(fields) < 2:
        return None
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return _InsertPlan(
        f"INSERT INTO {meta.db_table} ({columns}) VALUES ({placeholders(fields)})",
        fields,
        attrgetter(*(field.attname for field in fields)),
        [(index, field) for index, field in enumerate(fields) if not _is_plain(field)],
        [field.attname for field in fields if field.has_db_default()],
    )


def _is_plain(field: "Field[object, object]") -> bool:
    """Whether Django would hand the field's values to the driver unchanged."""
    kind = type(field.target_field if isinstance(field, models.ForeignKey) else field)
    steps = ("pre_save", "get_db_prep_save", "get_db_prep_value", "get_prep_value")
    plain_kinds = (models.CharField, models.TextField, models.IntegerField, models.BooleanField, models.BigAutoField)
    return any(all(getattr(kind, step) is getattr(plain, step) for step in steps) for plain in plain_kinds)
