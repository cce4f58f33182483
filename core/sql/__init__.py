"""Plain SQL for the few statements where building a queryset would cost more than running it."""

from core.sql.objects import instance, load, load_by, new, select
from core.sql.statements import CHUNK, among, aware, chunked, execute, execute_many, ids, placeholders, rows, time_param
from core.sql.writing import MAX_UPDATES_BY_CASE, UPDATE_CHUNK, insert, insert_rows, overwrite, update_rows

__all__ = [
    "instance",
    "load",
    "load_by",
    "new",
    "select",
    "CHUNK",
    "among",
    "aware",
    "chunked",
    "execute",
    "execute_many",
    "ids",
    "placeholders",
    "rows",
    "time_param",
    "MAX_UPDATES_BY_CASE",
    "UPDATE_CHUNK",
    "insert",
    "insert_rows",
    "overwrite",
    "update_rows",
]
