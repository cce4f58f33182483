"""Creates and updates what a definitions file says, all or nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Model

from core.actor import Actor
from core.errors import Forbidden, Invalid
from core.lock import dispatch_lock
from core.models import ConsoleSettings, Right
from core.names import fold
from core.rights import lookup, prove_many
from jobs.catalog.folders import PASSED_DOWN
from queueconsole.definitions.bringing_back import ReturningJobs
from queueconsole.definitions.changes import Change, ChangeLog, add_warnings
from queueconsole.definitions.defaults import OPERATORS_KEYS, with_defaults
from queueconsole.definitions.drafting import change_through_draft, change_under_lock
from queueconsole.definitions.faults import within
from queueconsole.definitions.kinds import FOLDERS, JOBS, KINDS, QUEUES, SETTINGS, USERS, Kind
from queueconsole.definitions.names import Name, Names, key_of
from queueconsole.definitions.pruning import OPTION, Pruning
from queueconsole.definitions.records import Record, holding
from queueconsole.definitions.saving import hash_ahead, save
from queueconsole.definitions.structures import Keys, Many, Shape

T = TypeVar("T")
MAX_OBJECTS = 50_000  # of one kind
MAX_UNDER_LOCK = 50  # objects; for so few, a draft would cost more than it saves
FORWARD_REFERENCES = ("members", "after", "triggers")  # may name what the file defines further down
JOBS_IN_FILES = replace(JOBS, save=partial(JOBS.save, from_file=True))


class DefinitionsShape(Shape):
    def get_fields(self) -> Keys:
        sections = {kind.section: Many(kind.shape_class(), max_length=MAX_OBJECTS) for kind in KINDS}
        return {SETTINGS.section: SETTINGS.shape_class(), **sections}


@dataclass
class Entry:
    place: str
    values: dict[str, Any]
    obj: Model | None = None


def apply_definitions(actor: Actor, data: object, dry_run: bool = False, prune: Sequence[str] = ()) -> list[Change]:
    """Returns what changed, or with `dry_run` what would. `prune` holds the paths of folders."""
    sections = DefinitionsShape.shared().read(data)
    for kind in KINDS:
        if sections.get(kind.section) and not kind.secured:  # before any answer can tell who exists
            actor.require_superuser(f"manage {kind.section}", kind.section)
    users = sections.get(USERS.section, [])
    _check_memberships(sections.get("groups", []), users)
    for user in users:
        hash_ahead(actor, user)
    pruning = Pruning(actor, prune, sections)
    pruning.check()
    size = sum(len(sections.get(kind.section, ())) for kind in KINDS) + pruning.count()
    changes = change_definitions(actor, size, lambda: _Application(actor, pruning, sections).run(), dry_run)
    add_warnings(changes, actor.take_warnings())
    return changes


def change_definitions(actor: Actor, size: int, work: Callable[[], T], dry_run: bool = False) -> T:
    """All or nothing. `size` is the number of objects that `work` may save. It may be called more than once."""

    def attempt() -> T:
        actor.forget_rights()  # an earlier attempt may have found rights that have gone since
        return work()

    try:
        return (change_through_draft if size > MAX_UNDER_LOCK else change_under_lock)(attempt, dry_run)
    finally:
        actor.forget_rights()  # it may hold rights on objects that were never stored


def apply_as_part(actor: Actor, data: object) -> None:
    """Apply folders and jobs, as a step of the `work` that `change_definitions` was given."""
    sections = DefinitionsShape.shared().read(data)
    _Application(actor, Pruning(actor, (), sections), sections).run()


def _check_memberships(groups: list[dict[str, Any]], users: list[dict[str, Any]]) -> None:
    """A file can say it from both sides. If those disagree, each apply would undo half of itself."""
    joined = {fold(user["name"]): {fold(name.text) for name in user["groups"]} for user in users if "groups" in user}
    for index, group in enumerate(groups):
        if "members" in group:
            key, listed = fold(group["name"]), {fold(name.text) for name in group["members"]}
            for user, own_groups in joined.items():
                if (key in own_groups) != (user in listed):
                    message = f"This disagrees with the groups of the user “{user[:200]}”."
                    raise Invalid(message, f"groups[{index}].members")


class _Application:
    def __init__(self, actor: Actor, pruning: Pruning, sections: dict[str, Any]) -> None:
        self.actor, self.pruning, self.sections = actor, pruning, sections
        self.returning = ReturningJobs(actor, pruning, sections.get(JOBS.section, ()))
        self.names, self.log = Names(actor), ChangeLog(actor)
        self.emptied_last: list[Entry] = []

    def run(self) -> list[Change]:
        sections = self.sections
        if settings := sections.get(SETTINGS.section):
            self.log.note(self.names, SETTINGS, [ConsoleSettings.load()])
            self._save(SETTINGS, Entry(SETTINGS.section, settings))
        postponed, acls = [], []
        for kind in KINDS:
            if kind is FOLDERS:
                self.returning.make_folders(sections.get(kind.section, ()))
            if kind is JOBS:  # by now the folders' ACLs count
                self.pruning.begin(self.log)
            if entries := self._entries(kind, sections.get(kind.section, ())):
                acls += [(kind, entry, entry.values.pop("acl")) for entry in entries if self._acl_waits(kind, entry)]
                self._match(kind, entries)
                postponed += [(kind, rest) for entry in _in_order(kind, entries) if (rest := self._apply(kind, entry))]
        for kind, rest in postponed:
            self._save(kind, rest)
        self.pruning.finish()
        for rest in self.emptied_last:
            self._save(FOLDERS, rest)
        self.returning.finish()
        for kind, entry, acl in acls:
            self._save(kind, Entry(entry.place, {"acl": acl}, entry.obj))
        with dispatch_lock() as locked:
            locked.run_checks()
        return self.log.changes()

    def _acl_waits(self, kind: Kind[Model], entry: Entry) -> bool:
        """What is brought back gets its old ACL first, which the file's then replaces as in any later apply."""
        return "acl" in entry.values and self.returning.includes(kind.model, entry.values[kind.name_key])

    def _entries(self, kind: Kind[Model], given: Sequence[dict[str, Any]]) -> list[Entry]:
        entries = [Entry(f"{kind.section}[{index}]", dict(values)) for index, values in enumerate(given)]
        if kind is FOLDERS:
            entries += [Entry(OPTION, {"path": path}) for path in self.pruning.unlisted_folders()]
        return entries

    def _match(self, kind: Kind[Model], entries: list[Entry]) -> None:
        """Find each entry's object, and keep of the entry only what may change it."""
        existing = self.names.load(kind.model, (entry.values[kind.name_key] for entry in entries))
        places: dict[str | int, str] = {}
        for entry in entries:
            name, label = entry.values[kind.name_key], entry.values.get("label")
            key = key_of(kind.model, name)
            entry.obj = existing.get(key)
            if kind is QUEUES and (label or not entry.obj):
                entry.obj = lookup(self.actor, QUEUES.model, label or name)
            if (first := places.setdefault(entry.obj.pk if entry.obj else key, entry.place)) != entry.place:
                message = f"The {kind.name} “{name[:200]}” is already defined at {first}."
                raise Invalid(message, f"{entry.place}.{kind.name_key}")
        found = [(entry, entry.obj) for entry in entries if entry.obj]
        objects = [obj for _, obj in found]
        self.log.note(Names(self.actor), kind, objects)
        changeable = holding(self.actor, kind, objects, Right.CHANGE)
        for entry, obj in found:
            fixed = OPERATORS_KEYS if entry.values.get("label") else (*OPERATORS_KEYS, kind.name_key)
            known = self.log.before[kind][obj.pk] if obj.pk in changeable else {}
            if self.pruning.covers(kind, obj):
                entry.values = with_defaults(kind, entry.values, self.log.before[kind][obj.pk])
            entry.values = {
                key: value
                for key, value in entry.values.items()
                if key not in fixed and not self._is_unchanged(kind, key, value, known)
            }
        if kind is JOBS:
            changing = [obj.pk for entry, obj in found if entry.values]
            for right in (Right.CHANGE, Right.SUBMIT):  # saving each would ask by itself
                prove_many(self.actor, right, JOBS.model, changing)

    def _is_unchanged(self, kind: Kind[Model], key: str, value: object, known: Record) -> bool:
        """Most of a file is unchanged on most days, and need not go through the use cases."""
        if key not in known:
            return False
        return bool(known[key] == (None if value is None else kind.shape.by_key[key].show(value, self.names)))

    def _apply(self, kind: Kind[Model], entry: Entry) -> Entry | None:
        """Returns what must wait until all the other objects exist."""
        values = entry.values
        waiting = [key for key in FORWARD_REFERENCES if not all(map(self.names.knows, _names_in(values.get(key))))]
        rest = {key: values.pop(key) for key in (*waiting, "acl") if waiting and key in values}
        if kind is FOLDERS and entry.obj and (emptied := [key for key in PASSED_DOWN if not values.get(key, True)]):
            self._save_emptying(entry, emptied)
        elif values or not (entry.obj and kind.secured):
            self._save(kind, entry)
        return Entry(entry.place, rest, entry.obj) if rest else None

    def _save_emptying(self, folder: Entry, keys: list[str]) -> None:
        """Its jobs may be refused without these settings, but be about to go or to get their own. Then those wait."""
        try:
            with transaction.atomic():
                self._save(FOLDERS, folder)
        except Forbidden:
            self.emptied_last.append(Entry(folder.place, {key: folder.values.pop(key) for key in keys}, folder.obj))
            self._save(FOLDERS, folder)

    def _save(self, kind: Kind[Model], entry: Entry) -> None:
        saving, values = JOBS_IN_FILES if kind is JOBS else kind, entry.values
        if kind is JOBS and not entry.obj:
            saving, values = self.returning.adding(saving, values)
        elif kind is FOLDERS:  # a draft holds the deleted jobs until it is stored
            saving = replace(kind, save=partial(kind.save, going=self.pruning.deleted_job_ids))
        with within(entry.place):
            entry.obj = save(self.names, saving, entry.obj, values)
        if kind is not SETTINGS:
            self.names.remember(entry.obj)


def _names_in(items: list[Name | dict[str, Name]] | None) -> list[Name]:
    """An item is a name, a trigger or an entry of `after`."""
    return [item if isinstance(item, Name) else item.get("run") or item["job"] for item in items or ()]


def _in_order(kind: Kind[Model], entries: list[Entry]) -> list[Entry]:
    if kind is FOLDERS:  # from the top down, since each passes its settings and ACL on
        return sorted(entries, key=lambda entry: _key(entry).rstrip("/").count("/"))
    if kind is JOBS:
        return sorted(entries, key=_job_rank)
    return sorted(entries, key=lambda entry: "label" not in entry.values)  # a rename may free a name


def _key(entry: Entry) -> str:
    return entry.obj.key if isinstance(entry.obj, FOLDERS.model) else key_of(FOLDERS.model, entry.values["path"])


def _job_rank(entry: Entry) -> tuple[int, bool]:
    """Targets come before their references, and override queue names make their queues before others use them."""
    stage = 0
    if entry.values.get("reference"):
        was_reference = isinstance(entry.obj, JOBS.model) and entry.obj.reference_id
        stage = 1 if was_reference else 2
    return stage, not entry.values.get("override_queue_name")
