"""The one lock under which everything that placement reads is written."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from django.db import InterfaceError, OperationalError, connection, transaction
from django.utils import timezone
from django.utils.functional import cached_property

from core import named_queries, notices, read_ahead, sql
from core.models import ConsoleState
from core.row_tables import Statement

log = logging.getLogger(__name__)

ADVISORY_KEY = 0x51_43_4F_4E
# PostgreSQL ends the session of a holder that stays silent this long, so a frozen process cannot keep the lock.
IDLE_TIMEOUT = "10s"
_SETTINGS = {
    "idle_in_transaction_session_timeout": IDLE_TIMEOUT,
    # A plan that was prepared for a small table is reused after a backlog has arrived. Plain index scans suit
    # any size, and they also remove the dead index entries that each start and end of a run leaves.
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "jit": "off",
}
_SET = ", ".join(f"set_config('{name}', '{value}', true)" for name, value in _SETTINGS.items())
_TAKE = f"SELECT {_SET}, pg_advisory_xact_lock({ADVISORY_KEY})"

# Threads queue here first: SQLite's own wait for its write lock is a sleep of up to 100 ms.
_thread_lock = threading.Lock()


@dataclass
class LockedTransaction:
    """The transaction in which the lock is held."""

    written: bool = False
    definitions_written: bool = False  # it wrote more than runs
    checks: dict[str, Callable[[], None]] = field(default_factory=dict)  # run before the commit, such as "no cycles"
    revision: int | None = None  # the new one, if it changed anything that placement reads
    afterwards: list[Callable[[], None]] = field(default_factory=list)

    @cached_property
    def initial_revisions(self) -> tuple[int, int]:
        """The revisions, of everything and of the definitions, with which the transaction began."""
        return named_queries.read_revisions()

    def run_checks(self) -> None:
        while self.checks:
            _, check = self.checks.popitem()
            check()

    def new_revision(self) -> int:
        """Tell every other dispatcher that what it has cached is out of date."""
        if self.revision is None:
            self.revision = random.getrandbits(62)
            named_queries.write_revision(self.revision)
        return self.revision


class _ThisThread(threading.local):
    locked: LockedTransaction | None = None


this_thread = _ThisThread()


@contextmanager
def _transaction(unlocked: Sequence[Statement]) -> Iterator[None]:
    on_sqlite = connection.vendor == "sqlite"
    with ExitStack() as until_committed:
        if on_sqlite:  # there a transaction begins IMMEDIATE, which is the lock
            until_committed.enter_context(_thread_lock)
        with transaction.atomic():
            for statement in unlocked:
                sql.execute(*statement)
            if not on_sqlite:
                until_committed.enter_context(_thread_lock)
                sql.execute(_TAKE)
            yield


@contextmanager
def dispatch_lock(unlocked: Sequence[Statement] = ()) -> Iterator[LockedTransaction]:
    """Hold the lock for a transaction. A nested use joins the outer one, without a savepoint.

    The transaction begins with the `unlocked` statements, which PostgreSQL runs before the lock is taken. So they may
    only insert rows for which no other writer could have to wait.
    """
    if locked := this_thread.locked:
        assert not unlocked
        yield locked
        return
    this_thread.locked = locked = LockedTransaction()
    try:
        with _transaction(unlocked):
            if (ahead := read_ahead.current()) and ahead.revision != locked.initial_revisions[1]:
                raise read_ahead.OutOfDate
            yield locked
            locked.run_checks()
            if locked.definitions_written:
                ConsoleState.objects.update(definitions=random.getrandbits(62), defined_at=timezone.now())
            if locked.written:
                locked.new_revision()
    finally:
        this_thread.locked = None
    if locked.written:
        transaction.on_commit(notices.written)
    for chore in locked.afterwards:
        try:
            chore()
        except (OperationalError, InterfaceError) as error:  # the write itself has succeeded
            log.warning("A chore was cut short, and retention will finish it: %s", error)


def afterwards(chore: Callable[[], None]) -> None:
    """This thread does the chore once it has committed and released the lock. Retention must be able to finish it."""
    assert this_thread.locked
    this_thread.locked.afterwards.append(chore)


@contextmanager
def writing(*, runs_only: bool = False, unlocked: Sequence[Statement] = ()) -> Iterator[LockedTransaction]:
    """What every use case runs in: all or nothing, and then dispatchers and open pages look again."""
    with dispatch_lock(unlocked) as locked:
        locked.written = True
        locked.definitions_written |= not runs_only
        yield locked


def holds_lock() -> bool:
    return this_thread.locked is not None


@contextmanager
def chore_step() -> Iterator[None]:
    """For one step of a long chore. The lock is not fair, so afterwards it is left alone for as long as it was held."""
    with dispatch_lock():
        began = time.monotonic()
        yield
    if not holds_lock():
        time.sleep(time.monotonic() - began)
