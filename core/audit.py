"""Writing the audit trail."""

import json
from collections.abc import Iterable, Mapping
from datetime import date, time
from typing import NamedTuple

from django.db.models import Model
from django.utils import timezone

from core import sql
from core.actor import Actor
from core.audit_text import searchable
from core.lock import dispatch_lock
from core.models import AuditEntry


class Act(NamedTuple):
    """What was done to one of many objects. Its values are as JSON holds them."""

    object_id: int
    name: str
    before: Mapping[str, object]
    after: Mapping[str, object]


def plain(value: object) -> object:
    """The value as JSON holds it, with names in place of objects."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return plain_mapping(value)
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.isoformat() if isinstance(value, date | time) else str(value)


def plain_mapping(values: Mapping[str, object]) -> dict[str, object]:
    return {str(key): plain(item) for key, item in values.items()}


def _address(actor: Actor) -> str:
    return f"{actor.address} (run {actor.run_id})" if actor.run_id else actor.address


def act(obj: Model, before: Mapping[str, object] | None = None, after: Mapping[str, object] | None = None) -> Act:
    return Act(obj.pk, str(obj), plain_mapping(before or {}), plain_mapping(after or {}))


def record(
    actor: Actor,
    action: str,
    obj: Model,
    before: Mapping[str, object] | None = None,
    after: Mapping[str, object] | None = None,
) -> None:
    with dispatch_lock():
        record_many(actor, action, obj._meta.model, [act(obj, before, after)])


def record_many(actor: Actor, action: str, model: type[Model], acts: Iterable[Act]) -> None:
    """The caller holds the lock."""
    at, headline = sql.time_param(timezone.now()), [actor.name, _address(actor), action, str(model._meta.verbose_name)]
    first = (at, actor.user.pk if actor.user else None, *headline)
    rows = [
        (*first, pk, name, json.dumps(old), json.dumps(new), searchable([*headline, name], old, new))
        for pk, name, old, new in acts
    ]
    sql.insert_rows(AuditEntry, rows)
