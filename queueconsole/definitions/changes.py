"""What an `apply` changed, in the keys of the definitions, and no more of it than the actor may see."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from typing import NotRequired, TypedDict

from django.db.models import Max, Model, Q
from django.utils import timezone

from core import sql
from core.actor import Actor
from core.models import AuditEntry, Credential, Right
from jobs.catalog.approval_rules import approvers_warning
from jobs.catalog.parameters import missing_value_warning
from jobs.catalog.schedules import schedules_of
from jobs.dates.misdating import misdated
from jobs.effective.inheritance import resolve
from jobs.models import Ancestry, Calendar, Folder, Job
from jobs.monitoring.missing_type import MissingTypes
from jobs.scheduling.mistakes import Schedules, mistakes_in
from jobs.scheduling.workdays import warnings_on
from queueconsole.definitions.kinds import KINDS, SETTINGS, Kind
from queueconsole.definitions.names import Names
from queueconsole.definitions.records import Record, blank_record, records

BY_NAME = {kind.name: kind for kind in (SETTINGS, *KINDS)}
SECRET = "(secret)"
ENDS = ("create", "delete")  # any other action in the audit trail is an update


class Change(TypedDict):
    kind: str
    name: str
    action: str
    fields: dict[str, list[object]]  # each as [before, after]
    warnings: NotRequired[list[str]]
    brought_back: NotRequired[bool]


def _job_warnings(job: Job, changed_keys: Container[str], schedules: Schedules) -> Iterator[str]:
    if "schedules" in changed_keys:
        yield from (f"{mistake.field}: {mistake.message}" for mistake in mistakes_in(schedules))
    deciding = ("schedules", "on_file", "parameters", "variables", "set_variables", "reference")
    if any(key in changed_keys for key in deciding) and (job.reference or job).parameters:
        yield missing_value_warning(resolve([job.pk], brief=True)[job.pk])
    if "approval" in changed_keys:
        yield approvers_warning(job)


def _warnings(obj: object, changed_keys: Container[str], schedules: Schedules) -> list[str]:
    """A form would refuse these. Here they only warn, so that an export with past schedules still applies."""
    if isinstance(obj, Job):
        return list(filter(None, _job_warnings(obj, changed_keys, schedules)))
    if isinstance(obj, Credential) and obj.lacks_secret:
        return [f"It has no secret to put in {obj.secret_name}, so its jobs fail until one is entered."]
    if isinstance(obj, Calendar) and "holidays" in changed_keys:
        return warnings_on(obj)
    return []


def _set_keys(kind: Kind[Model], record: Record) -> list[tuple[str, object]]:
    blank = blank_record(kind)
    return [(key, value) for key, value in record.items() if value != blank[key] and key != kind.name_key]


def add_warnings(changes: Collection[Change], warnings: Iterable[tuple[str, str]]) -> None:
    """Each is a job's path and a text. It goes on the job's change, or else on that of the nearest folder above.

    A job with neither was affected by another's schedule, so its warning goes with a change of schedules.
    """
    jobs = {change["name"]: change for change in changes if change["kind"] == "job"}
    folders = {f"{change['name'].rstrip('/')}/": change for change in changes if change["kind"] == "folder"}
    rescheduled = next((change for change in jobs.values() if "schedules" in change["fields"]), None)
    for path, warning in warnings:
        if path in jobs:
            jobs[path].setdefault("warnings", []).append(warning)
        elif cause := folders.get(max(filter(path.startswith, folders), default=""), rescheduled):
            cause.setdefault("warnings", []).append(f"{path}: {warning}")


class ChangeLog:
    """Create it inside `writing()`. The audit trail says which objects changed, even those made on the way."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.start = AuditEntry.objects.aggregate(last=Max("pk"))["last"] or 0
        self.before: defaultdict[Kind[Model], dict[int, Record]] = defaultdict(dict)

    def note(self, names: Names, kind: Kind[Model], objects: Sequence[Model]) -> None:
        """Keep how these objects are, before they change."""
        self.before[kind].update(zip((obj.pk for obj in objects), records(names, kind, objects), strict=True))

    def changes(self) -> list[Change]:
        found: dict[tuple[Kind[Model], int], Change] = {}
        entries = AuditEntry.objects.filter(pk__gt=self.start, actor=self.actor.name, kind__in=BY_NAME)
        rows = entries.order_by("pk").values_list("kind", "object_id", "name", "action", "before", "after")
        for kind_name, pk, name, action, before, after in rows:
            assert pk is not None  # entries of these kinds always name their object
            first = Change(kind=kind_name, name=name, action=action if action in ENDS else "update", fields={})
            change = found.setdefault((BY_NAME[kind_name], pk), first)
            if action == "bring back":
                change["brought_back"] = True
                continue
            # Records hold no write-only keys. The trail has masked the secrets among them.
            shape = BY_NAME[kind_name].shape.by_key
            unshown = [key for key in after if key in shape and shape[key].write_only]
            change["fields"] |= {key: [before.get(key), after[key]] for key in unshown}
            if action == "set password":
                change["fields"]["password"] = [None if change["action"] == "create" else SECRET, SECRET]
        names, missing_types = Names(self.actor), MissingTypes(self.actor)
        deleted = {key for key, change in found.items() if change["action"] == "delete"}
        for kind, pk in deleted:
            found[kind, pk]["fields"] = {key: [value, None] for key, value in _set_keys(kind, self.before[kind][pk])}
        for kind in {kind for kind, _ in found}:
            for chunk in sql.chunked(pk for its_kind, pk in found.keys() - deleted if its_kind is kind):
                objects = list(sql.load(kind.model, chunk).values())
                schedules = schedules_of(chunk if kind.model is Job else ())
                cannot_start = missing_types.of_jobs(obj for obj in objects if isinstance(obj, Job))
                for obj, record in zip(objects, records(names, kind, objects), strict=True):
                    change = found[kind, obj.pk]
                    change["fields"] = self._differences(kind, obj.pk, record, change["action"]) | change["fields"]
                    warnings = _warnings(obj, change["fields"], schedules[obj.pk])
                    if obj.pk in cannot_start:
                        warnings.append(cannot_start[obj.pk])
                    if warnings:
                        change["warnings"] = warnings
        self._warn_of_dates({(kind.model, pk): change for (kind, pk), change in found.items()})
        return list(found.values())

    def _warn_of_dates(self, found: dict[tuple[type[Model], int], Change]) -> None:
        redated = {key: change for key, change in found.items() if {"schedules", "business_day"} & {*change["fields"]}}
        if not redated:
            return
        ids = {model: sql.among([pk for its, pk in redated if its is model]) for model in (Job, Folder)}
        below = Ancestry.objects.filter(ancestor__in=ids[Folder]).values("folder")
        jobs = Job.objects.restrict(self.actor, Right.INQUIRE).filter(Q(pk__in=ids[Job]) | Q(folder__in=below))
        add_warnings(redated.values(), misdated(jobs, timezone.now()))

    def _differences(self, kind: Kind[Model], pk: int, now: Record, action: str) -> dict[str, list[object]]:
        if action == "create":
            return {key: [None, value] for key, value in _set_keys(kind, now)}
        was = self.before[kind].get(pk, {})
        return {key: [was[key], value] for key, value in now.items() if was.get(key, value) != value}
