"""Reading the definitions before the lock is taken, for a large write. `core.preparing` is the way to use it."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from core import named_queries


class OutOfDate(Exception):
    """The definitions have changed since they were read without the lock."""


@dataclass
class ReadAhead:
    revision: int  # of the definitions
    cache: dict[Hashable, object] = field(default_factory=dict)


class _ThisThread(threading.local):
    ahead: ReadAhead | None = None


_this_thread = _ThisThread()


@contextmanager
def reading_ahead() -> Iterator[int]:
    """Gives the definitions' revision. Inside, they are cached without the lock and without a limit.

    Taking the lock raises `OutOfDate` if they have changed.
    """
    _this_thread.ahead = ahead = ReadAhead(named_queries.read_revisions()[1])
    try:
        yield ahead.revision
    finally:
        _this_thread.ahead = None


def current() -> ReadAhead | None:
    return _this_thread.ahead
