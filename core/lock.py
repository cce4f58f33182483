"""The one lock under which everything that placement reads is written."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.db import connection, transaction

from core import notices, sql

ADVISORY_KEY = 0x51_43_4F_4E
# PostgreSQL ends the session of a holder that stays silent this long, so a frozen process cannot keep the lock.
IDLE_TIMEOUT = "10s"
_TAKE = (
    f"SELECT set_config('idle_in_transaction_session_timeout', '{IDLE_TIMEOUT}', true),"
    f" pg_advisory_xact_lock({ADVISORY_KEY})"
)

# Threads queue here first: SQLite's own wait for its write lock is a sleep of up to 100 ms.
_threads = threading.Lock()
_local = threading.local()


@dataclass
class Turn:
    """One holding of the lock, which is one transaction."""

    written: bool = False
    checks: dict[str, Callable[[], None]] = field(default_factory=dict)  # rules on the whole, such as "no cycles"
    revision: int | None = None  # what it leaves in the database, if it changed anything that placement reads

    def check(self) -> None:
        while self.checks:
            self.checks.popitem()[1]()

    def revise(self) -> int:
        """Tell every other dispatcher that what it has cached is out of date."""
        if self.revision is None:
            self.revision = random.getrandbits(62)
            sql.execute("UPDATE core_pulse SET revision = %s", [self.revision])
        return self.revision


@contextmanager
def dispatch_lock() -> Iterator[Turn]:
    """Hold the lock for a transaction. A nested use joins the outer one, without a savepoint."""
    if turn := getattr(_local, "turn", None):
        yield turn
        return
    _local.turn = turn = Turn()
    try:
        with _threads, transaction.atomic():  # on SQLite this begins IMMEDIATE, which is the lock
            if connection.vendor == "postgresql":
                sql.execute(_TAKE)
            yield turn
            turn.check()
            if turn.written:
                turn.revise()
    finally:
        _local.turn = None
    if turn.written:
        transaction.on_commit(notices.written)


@contextmanager
def writing() -> Iterator[Turn]:
    """What every use case runs in: all or nothing, and then dispatchers and open pages look again."""
    with dispatch_lock() as turn:
        turn.written = True
        yield turn
