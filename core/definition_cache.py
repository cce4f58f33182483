"""What a process remembers of jobs, queues and agents, until any process changes a definition."""

from collections.abc import Callable, Collection, Hashable, Mapping
from functools import partial
from typing import Any, TypeVar

from django.db import transaction

from core import read_ahead
from core.lock import dispatch_lock, holds_lock

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
MAX_CACHED = 2000

_cache: dict[Hashable, Any] = {}


def cached_definition(key: Hashable, read: Callable[[], T]) -> T:
    """`read()`, or what it returned earlier, if no process has changed a definition since."""
    if ahead := read_ahead.current():
        return _cached_in(ahead.cache, key, read)
    with dispatch_lock() as locked:
        _, definitions = locked.initial_revisions
        if locked.definitions_written:
            return read()
        if _cache.get("definitions") != definitions or len(_cache) > MAX_CACHED:
            _cache.clear()
            _cache["definitions"] = definitions
        return _cached_in(_cache, key, read)


def _cached_in(cache: dict[Hashable, Any], key: Hashable, read: Callable[[], T]) -> T:
    if key not in cache:
        cache[key] = read()
    value: T = cache[key]
    return value


def cached_definitions(
    name: str, keys: Collection[K], read: Callable[[set[K]], Mapping[K, T]], *, at_once: bool = False
) -> dict[K, T]:
    """As `cached_definition`, for many keys. `read` gets those that are not known, and may return others besides.

    What it returns is kept only after the commit, so it may be the ids of rows that it has just inserted.
    If it reads nothing but definitions, `at_once` lets the rest of the transaction use it too.
    """
    known: dict[K, T] = cached_definition(name, dict)
    found = {key: known[key] for key in keys if key in known}
    if missing := set(keys) - found.keys():
        fresh = read(missing)
        found.update((key, fresh[key]) for key in missing if key in fresh)
        if read_ahead.current() and not holds_lock():
            known.update(fresh)
        elif len(fresh) <= MAX_CACHED and at_once:
            _remember(known, fresh)
        elif len(fresh) <= MAX_CACHED:
            transaction.on_commit(partial(_remember, known, fresh))
    return found


def _remember(known: dict[K, T], fresh: Mapping[K, T]) -> None:
    if len(known) + len(fresh) > MAX_CACHED:
        known.clear()
    known.update(fresh)
