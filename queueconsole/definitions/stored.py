"""Reads the values that are not plain columns, for many objects in a fixed number of queries.

Each function takes objects and gives, for each key of their shape, a function from an object to its stored value.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import Model, QuerySet
from django.utils import timezone

from core import sql
from core.models import User
from jobs.models import (
    After,
    AlertRule,
    Association,
    BusinessDay,
    Deadline,
    Folder,
    Job,
    JobSecret,
    Need,
    Schedule,
    Trigger,
)
from jobs.monitoring.totals import demands, with_load
from jobs.scheduling.planned_skips import next_run_times
from jobs.scheduling.windows import Window, current_window, starts_runs, windows_of
from jobs.scheduling.workdays import warnings_on
from queueconsole.definitions.job_shapes import AlertShape, BusinessDayShape, DeadlineShape, ScheduleShape
from queues.models import DEFAULT, RUNTIME, PlannedStop, PoolMember, Queue

Readers = dict[str, Callable[[Any], object]]
LABELS = {DEFAULT: "Default", RUNTIME: "RuntimeQueue"}


def _rows(model: type[Model], owner: str, objects: Sequence[Model], *columns: str) -> QuerySet[Model, tuple[Any, ...]]:
    rows = model._default_manager.all() if objects else model._default_manager.none()
    return rows.filter(**{f"{owner}__in": sql.among(obj.pk for obj in objects)}).values_list(owner, *columns)


def _lists(rows: Iterable[Sequence[object]], keys: Iterable[str] = ()) -> Callable[[Model], list[Any]]:
    """Groups rows by their first column. The rest is one value, or a mapping with these keys."""
    groups, keys = defaultdict(list), list(keys)
    for pk, *rest in rows:
        groups[pk].append(dict(zip(keys, rest, strict=True)) if keys else rest[0])
    return lambda obj: groups.get(obj.pk, [])


def _parts(
    model: type[Model], owner: str, objects: Sequence[Model], keys: Iterable[str]
) -> Callable[[Model], list[Any]]:
    return _lists(_rows(model, owner, objects, *keys), keys)


def nothing(objects: Sequence[Model]) -> Readers:
    return {}


def of_users(users: Sequence[Model]) -> Readers:
    return {
        "groups": _lists(_rows(User.groups.through, "user", users, "group")),
        "privileges": _lists(_rows(User.user_permissions.through, "user", users, "permission__codename")),
    }


def of_groups(groups: Sequence[Model]) -> Readers:
    return {
        "members": _lists(_rows(User.groups.through, "group", groups, "user")),
        "privileges": _lists(_rows(Group.permissions.through, "group", groups, "permission__codename")),
    }


def of_credentials(credentials: Sequence[Model]) -> Readers:
    return {"has_secret": lambda credential: bool(credential.encrypted_secret)}


def of_destinations(destinations: Sequence[Model]) -> Readers:
    return {"has_url": lambda destination: bool(destination.encrypted_url)}


def of_queues(queues: Sequence[Model]) -> Readers:
    agents = _lists(_rows(PoolMember, "queue", queues, "agent"))
    return {
        "agents": agents,
        "label": lambda queue: LABELS.get(queue.label),
        "share_by": lambda queue: queue.share_by or None,
        "stops": lambda queue: [_stop(stop) for stop in queue.stops],
    }


def _stop(stop: PlannedStop) -> dict[str, object]:
    return {**stop, "at": datetime.fromisoformat(stop["at"]) if stop["at"] else None}


def _window(window: Window | None) -> dict[str, object] | None:
    return {"start": window.start, "until": window.until, "note": window.note} if window else None


def of_folders(nodes: Sequence[Model], owner: str = "folder") -> Readers:
    needs = _parts(Need, owner, nodes, ("resource", "units"))
    deadlines = _parts(Deadline, owner, nodes, DeadlineShape.shared().by_key)
    business_days = _parts(BusinessDay, owner, nodes, BusinessDayShape.shared().by_key)
    return {
        "resources": lambda node: {need["resource"]: need["units"] for need in needs(node)},
        "retries": _retries,
        "alerts": _parts(AlertRule, owner, nodes, AlertShape.shared().by_key),
        "deadline": lambda node: next(map(_deadline, deadlines(node)), None),
        "business_day": lambda node: next(map(_business_day, business_days(node)), None),
    }


def _retries(node: Job | Folder) -> dict[str, object]:
    """`inherit` is shown only where a count of 0 could be mistaken."""
    retries: dict[str, object] = {
        "count": node.retry_count or 0,
        "delay": node.retry_delay,
        "backoff": node.retry_backoff,
    }
    if node.retry_count is None or (node.retry_count == 0 and isinstance(node, Job) and node.reference_id):
        retries["inherit"] = node.retry_count is None
    return retries


def _deadline(row: dict[str, object]) -> dict[str, object]:
    return {"after": row["after"]} if row["after"] else {"at": f"{row['at']:%H:%M}", "time_zone": row["time_zone"]}


def _business_day(row: dict[str, object]) -> dict[str, object]:
    return {**row, "starts": f"{row['starts']:%H:%M}" if row["starts"] else ""}


def of_jobs(jobs: Sequence[Model]) -> Readers:
    return of_folders(jobs, "job") | {
        "associations": _lists(_rows(Association, "job", jobs, "queue")),
        "secrets": _lists(_rows(JobSecret, "job", jobs, "credential")),
        "after": _lists(_rows(After, "job", jobs, "upstream", "day"), ("job", "day")),
        "triggers": _lists(_rows(Trigger, "job", jobs, "when", "target"), ("when", "run")),
        "schedules": _parts(Schedule, "job", jobs, ScheduleShape.shared().by_key),
        "approval": lambda job: job.approval_by_id and {"by": job.approval_by_id, "notify": job.approval_notify_id},
        "override_queue_name": lambda job: job.override_queue_id,
        "overlap": lambda job: job.overlap or None,
    }


def queue_totals(queues: Sequence[Model]) -> Readers:
    loaded = with_load(Queue.objects.only("pk")).in_bulk([queue.pk for queue in queues])
    now = timezone.now()

    def reader(key: str, if_deleted: object) -> Callable[[Queue], object]:
        return lambda queue: getattr(loaded.get(queue.pk), key, if_deleted)

    return {
        "started": lambda queue: starts_runs(queue, now),
        "stopped": lambda queue: not queue.started,
        "window": lambda queue: _window(current_window(queue, now)),
        "next_window": lambda queue: _window(windows_of(queue).next_to_begin(now)),
        "running": reader("running", 0),
        "waiting": reader("waiting", 0),
        "waiting_since": reader("waiting_since", None),
    }


def resource_totals(resources: Sequence[Model]) -> Readers:
    found = demands()
    return {"in_use": lambda resource: found[resource.pk].in_use}


def calendar_warnings(calendars: Sequence[Model]) -> Readers:
    return {"warnings": warnings_on}


def next_times(jobs: Sequence[Model]) -> Readers:
    times = next_run_times((job.pk for job in jobs), timezone.now())
    return {"next_at": lambda job: times.get(job.pk), **no_warnings(jobs)}


def no_warnings(nodes: Sequence[Model]) -> Readers:
    """Only the answer to an edit has any."""
    return {"warnings": lambda node: []}
