"""The SQLite file through which every backup and every restore passes."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.contrib.contenttypes.models import ContentType
from django.db import DEFAULT_DB_ALIAS, connections

from core.sqlite.base import DatabaseWrapper

# It is synced once, when it is whole.
UNSYNCED = "PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF; PRAGMA cache_size=-32000"


@contextmanager
def as_the_database(file: Path) -> Iterator[None]:
    """Meanwhile, this thread's migrations and use cases work on the file instead of the console's database."""
    real = connections[DEFAULT_DB_ALIAS]
    own = {"ENGINE": "core.sqlite", "NAME": file, "OPTIONS": {"init_command": UNSYNCED}}
    connections[DEFAULT_DB_ALIAS] = staged = DatabaseWrapper({**real.settings_dict, **own})
    ContentType.objects.clear_cache()
    try:
        yield
    finally:
        staged.close()
        connections[DEFAULT_DB_ALIAS] = real
        ContentType.objects.clear_cache()


@contextmanager
def open_raw(file: Path) -> Iterator[sqlite3.Connection]:
    """One transaction that reads and writes values as they are stored, with no conversion."""
    with closing(sqlite3.connect(file)) as database, database:
        database.executescript(UNSYNCED)
        yield database
