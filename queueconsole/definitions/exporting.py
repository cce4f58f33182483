"""Writes out all that the actor may Inquire, as definitions that `apply` takes."""

from typing import Any

from core import sql
from core.accounts import BUILT_IN_GROUPS
from core.acl import Ace, acls_of
from core.actor import Actor
from core.models import ConsoleSettings, Right
from queueconsole.definitions.kinds import GROUPS, KINDS, SETTINGS, Kind
from queueconsole.definitions.names import Names
from queueconsole.definitions.records import Record, brief, records


def export_definitions(actor: Actor) -> dict[str, Any]:
    names = Names(actor)
    sections: dict[str, Any] = {}
    if actor.is_superuser:
        sections["settings"] = brief(SETTINGS, records(names, SETTINGS, [ConsoleSettings.load()])[0])
    for kind in KINDS:
        if kind.secured or actor.is_superuser:
            sections[kind.section] = _section(names, kind)
    return {section: entries for section, entries in sections.items() if entries}


def _section(names: Names, kind: Kind) -> list[Record]:
    rows = kind.model.objects.restrict(names.actor, Right.INQUIRE) if kind.secured else kind.model.objects.all()
    objects = sorted(rows, key=lambda obj: getattr(obj, kind.order))  # here, as the databases collate differently
    acls: dict[int, list[Ace]] = {}
    for some in sql.batches(objects if kind.secured else ()):
        acls |= acls_of(kind.model, [obj.pk for obj in some])
    entries = []
    for obj, record in zip(objects, records(names, kind, objects), strict=True):
        entry = brief(kind, record)
        entry.pop("members", None)  # each user lists its groups
        if getattr(obj, "label", "") or (kind is GROUPS and obj.name in BUILT_IN_GROUPS):
            entry = _built_in(entry, record)
        if obj.pk in acls:
            entry["acl"] = [ace.definition() for ace in acls[obj.pk]]
        if entry != {"path": "/"}:
            entries.append(entry)
    return entries


def _built_in(entry: Record, record: Record) -> Record:
    """It exists in an empty console too: some of its keys do not start empty, and it is never created."""
    entry |= {key: record[key] for key in ("description", "privileges") if key in record}
    idle = {"started", "drained", *(["label"] if entry.get("label") == entry["name"] else [])}
    return {key: value for key, value in entry.items() if key not in idle}
