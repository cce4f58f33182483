"""The backend's short cuts give what Django's own conversions do."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.db.backends.sqlite3 import base as django_backend

from core.sqlite import base as our_backend

TIMES = [
    None,
    datetime(1, 1, 1, tzinfo=UTC),
    datetime(2027, 3, 28, 1, 0, 0, 500, tzinfo=UTC),
    datetime(2027, 3, 28, 3, tzinfo=ZoneInfo("Europe/Berlin")),
    datetime.fromisoformat("2027-01-02 03:04:05"),
]


@pytest.mark.parametrize("time", TIMES)
def test_times(time):
    ours, theirs = (backend.DatabaseWrapper(connection.settings_dict).ops for backend in (our_backend, django_backend))
    stored = theirs.adapt_datetimefield_value(time)
    assert ours.adapt_datetimefield_value(time) == stored
    for read in (time, stored):
        assert ours.convert_datetimefield_value(read, None, None) == theirs.convert_datetimefield_value(
            read, None, None
        )


@pytest.mark.parametrize("statement", ["SELECT 1", "SELECT %s, %s", "SELECT '%%s', %s LIKE '5%%'", "SELECT 7 % 2, %s"])
def test_placeholders(statement):
    with closing(sqlite3.connect(":memory:")) as database:
        ours, theirs = our_backend.Cursor(database), django_backend.SQLiteCursorWrapper(database)
        assert ours.convert_query(statement) == theirs.convert_query(statement)
