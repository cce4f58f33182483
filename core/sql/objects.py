"""Making model objects from rows, or from values, without the cost of the ORM."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model
from django.db.models.base import ModelState

from core.sql.statements import chunked, placeholders, rows

M = TypeVar("M", bound=Model)


def load(model: type[M], keys: Iterable[int]) -> dict[int, M]:
    """As `in_bulk`, in the order of the ids, but the statement is built only once."""
    return {obj.pk: obj for obj in load_by(model, "id", keys)}


def load_by(model: type[M], column: str, keys: Iterable[int], order: str = "id") -> list[M]:
    """The rows that have one of the keys in this column."""
    found = []
    for chunk in chunked(sorted(set(keys))):
        everything, names = _select_all(model, connection.vendor)
        found += select(model, names, f"{everything} WHERE {column} IN ({placeholders(chunk)}) ORDER BY {order}", chunk)
    return found


@cache
def _select_all(model: type[Model], _vendor: str) -> tuple[str, tuple[str, ...]]:
    """One for each kind of database, since a draft is SQLite even beside PostgreSQL."""
    statement, _ = model._base_manager.order_by().query.sql_with_params()
    return statement, tuple(field.attname for field in model._meta.concrete_fields)


def select(model: type[M], names: tuple[str, ...], statement: str, params: Sequence[object]) -> list[M]:
    """As `raw`, but several times faster. `names` are the attributes that the statement's columns go to."""
    database = connections[DEFAULT_DB_ALIAS]
    converters, objects = _converters(model, names, database.vendor), []
    for row in rows(statement, params):
        values = list(row)
        for index, converter, column in converters:
            if values[index] is not None:
                values[index] = converter(values[index], column, database)
        objects.append(instance(model, names, values))
    return objects


@cache
def _converters(
    model: type[Model], names: tuple[str, ...], _vendor: str
) -> list[tuple[int, Callable[[object, object, object], object], object]]:
    """Django's own, each with its place in the row and its column."""
    columns = {field.attname: field.get_col(model._meta.db_table) for field in model._meta.concrete_fields}
    compiler = model._base_manager.all().query.get_compiler(DEFAULT_DB_ALIAS)
    converters = compiler.get_converters([columns.get(name) for name in names])
    return [(index, converter, column) for index, (steps, column) in converters.items() for converter in steps]


def instance(model: type[M], names: Sequence[str], values: Sequence[object]) -> M:
    """As `from_db`, but several times faster: it is made as an unpickled one is, without `__init__` and its signals."""
    obj, state = model.__new__(model), ModelState()
    state.adding, state.db = False, DEFAULT_DB_ALIAS
    vars(obj).update(zip(names, values, strict=True), _state=state)
    return obj


def new(model: type[M], **values: object) -> M:
    """As `model(**values)`, but several times faster. Keys are given by id, as in `job_id`."""
    fixed, made_anew = _defaults(model)
    if unknown := values.keys() - fixed.keys() - made_anew.keys():
        raise TypeError(f"{model.__name__} has no column {min(unknown)}.")
    obj = model.__new__(model)
    fresh = {name: default() for name, default in made_anew.items() if name not in values}
    vars(obj).update(fixed, **fresh, **values, _state=ModelState())
    return obj


@cache
def _defaults(model: type[Model]) -> tuple[dict[str, object], dict[str, Callable[[], object]]]:
    fields = [field for field in model._meta.concrete_fields if not field.generated]
    computed = [field for field in fields if field.has_default() and callable(field.default)]
    made_anew = {field.attname: field.get_default for field in computed}
    return {field.attname: field.get_default() for field in fields if field.attname not in made_anew}, made_anew
