"""What stands in for the lock while use cases run on a draft."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from core.lock import LockedTransaction, this_thread


@dataclass
class DraftTransaction(LockedTransaction):
    once_stored: dict[Callable[[set[int]], None], set[int]] = field(default_factory=dict)  # the steps put off


@contextmanager
def drafting() -> Iterator[DraftTransaction]:
    """Stands in for `writing()` while this thread's queries go to a `Draft`, which needs no lock."""
    this_thread.locked = drafted = DraftTransaction(written=True, definitions_written=True)
    try:
        yield drafted
        drafted.run_checks()
    finally:
        this_thread.locked = None


def in_draft() -> bool:
    return isinstance(this_thread.locked, DraftTransaction)


def once_stored(step: Callable[[set[int]], None], *ids: int) -> None:
    """For what an edit does to runs. A draft has none, so there the step waits, and then gets all its ids together."""
    if not ids:
        return
    if isinstance(this_thread.locked, DraftTransaction):
        this_thread.locked.once_stored.setdefault(step, set()).update(ids)
    else:
        step(set(ids))
