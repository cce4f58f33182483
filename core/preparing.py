"""A large write of runs does all that depends only on the definitions before it takes the lock."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from core import named_queries
from core.actor import Actor
from core.lock import holds_lock, writing
from core.read_ahead import OutOfDate, reading_ahead

P = TypeVar("P")
T = TypeVar("T")
MAX_UNDER_LOCK = 100  # runs; so few are prepared under the lock, where the cached definitions serve
ATTEMPTS = 3  # then the lock is held throughout, so that a stream of edits cannot keep the work out


def prepare_and_write(actor: Actor, size: int, prepare: Callable[[], P], write: Callable[[P], T]) -> T:
    """`write` runs under the lock, and the definitions are then still as `prepare` saw them.

    `prepare` may be called again, so it must begin afresh. It may store only rows that do no harm if left unused.
    """
    for _ in range(ATTEMPTS if size > MAX_UNDER_LOCK and not holds_lock() else 0):
        with suppress(OutOfDate), reading_ahead() as revision:
            prepared = _unless_out_of_date(prepare, revision)
            with writing(runs_only=True), _without_collecting():
                return write(prepared)
        actor.forget_rights()
    with writing(runs_only=True):
        return write(prepare())


@contextmanager
def _without_collecting() -> Iterator[None]:
    """The garbage collector would walk all that was prepared, for a third of the time that the lock is held."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _unless_out_of_date(prepare: Callable[[], P], revision: int) -> P:
    try:
        return prepare()
    except Exception as error:
        if named_queries.read_revisions()[1] != revision:  # it may have read half of an edit
            raise OutOfDate from error
        raise
