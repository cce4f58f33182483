"""One search box over runs: it ignores case, and matches any column as it is shown, and any reason.

Names are looked up in their own small tables, so that only the conditions that can match reach the runs.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.models import Agent
from core import sql
from core.actor import SCHEDULER, Actor
from core.models import AuditEntry, User
from core.names import fold, is_storable
from core.queries import contains
from jobs.models import JOB_TYPES, UNFINISHED, Detachment, Job, Run, Status
from jobs.models.runs import ENDED, LONG_REASON, SHORT_REASON
from jobs.monitoring.search_causes import waiting_because
from jobs.monitoring.search_dates import dates_like
from jobs.monitoring.search_matches import Match, among_finished, any_of, ids_if_few, ids_or_test
from jobs.monitoring.search_times import durations_like, times_like
from jobs.queries.hints import often, row_by_row
from queues.models import Queue

MAX_LISTED = 500  # more matching objects than this are passed as a subquery
MAX_ENGINE_DIGITS = 5
HELD = Q(Q(held=True) | Q(job_held=True), status=Status.ADDED)
WITH_REASON = [status for status in Status.values if status not in (*UNFINISHED, Status.COMPLETED)]


def engine_label(agent_name: str, engine: int | None) -> str:
    return f"{agent_name} #{engine}" if engine else ""


def search_runs(
    viewer: Actor,
    runs: QuerySet[Run],
    typed: str,
    zone: tzinfo,
    *,
    finished: bool = False,
    since: datetime | None = None,
) -> QuerySet[Run]:
    """Two promises make it quicker: `finished`, that only finished runs are wanted, and `since`, none before that."""
    if not (text := fold(typed)):
        return runs
    if not is_storable(text):
        return runs.none()
    now = timezone.now()
    matches = [
        *_names(text),
        *_words(text),
        *_numbers(text),
        *times_like(text, zone, now, finished),
        *(ids_or_test(dated, Run.objects.all()) for dated in dates_like(text, Run)),
        *durations_like(text, now, since),
        *_reasons(typed.strip(), since),
        *([] if finished else map(ids_if_few, waiting_because(viewer, text))),
    ]
    return runs.filter(condition) if (condition := any_of(matches)) else runs.none()


def _names(text: str) -> Iterator[Match]:
    for field, model in (("job", Job), ("queue", Queue), ("user", User), ("agent", Agent)):
        matching = model._default_manager.filter(key__contains=text).values_list("pk", flat=True)
        ids = list(matching[: MAX_LISTED + 1])
        if len(ids) > MAX_LISTED:
            yield row_by_row(Q(**{f"{field}__in": matching}))
        elif ids:
            named = Q(**{f"{field}__in": ids})
            yield named if model is Agent else ids_if_few(named)  # no index has all of an agent's runs
    for field, column, names in _of_deleted_objects():
        if kept := [name for name in names if text in fold(name)]:
            yield Q(**{field: None, f"{column}__in": kept})
    for field, pk, name in Detachment.objects.values_list("key", "object_id", "name")[:MAX_LISTED]:
        if text in fold(name):
            yield Q(**{field: pk})


def _of_deleted_objects() -> Iterator[tuple[str, str, list[str]]]:
    """The names that only runs still hold. No index finds the runs without a user or an agent; the audit trail does."""
    for field, column in (("job", "job_path"), ("queue", "queue_name")):
        yield field, column, list(Run.objects.filter(**{field: None}).values_list(column, flat=True).distinct())
    yield "user", "user_name", [SCHEDULER.name, *deleted_names("user")]
    yield "agent", "agent_name", deleted_names("agent")


def deleted_names(kind: str) -> list[str]:
    return list(AuditEntry.objects.filter(kind=kind, action="delete").values_list("name", flat=True))


def priorities_in_use() -> set[int]:
    return {0, *Run.objects.exclude(priority=0).values_list("priority", flat=True).distinct()}


def with_priority(priorities: Sequence[int]) -> Q:
    return Q(priority__in=priorities) & (Q() if 0 in priorities else ~Q(priority=0))  # as `run_priority` has it


def _words(text: str) -> Iterator[Q]:
    for column, values in (("status", Status.values), ("type", list(JOB_TYPES))):
        if matching := [value for value in values if text in value.lower()]:
            yield Q(**{f"{column}__in": matching})


def _reasons(text: str, since: datetime | None) -> Iterator[Match]:
    """Why a run failed or was ended. Whoever may see the run is shown that."""
    mentions = often(Q(status__in=WITH_REASON)) & contains("reason", text)
    return among_finished(mentions, [SHORT_REASON, LONG_REASON], since)


def _numbers(text: str) -> Iterator[Match]:
    if re.fullmatch("[0-9]{1,18}", text):
        yield [int(text)]
    in_use = priorities_in_use() if re.fullmatch("-?[0-9]{1,7}", text) else ()
    if priorities := [priority for priority in in_use if text in str(priority)]:
        yield with_priority(priorities)
    if engine := re.fullmatch(f"(?:(.*) )?#([0-9]{{0,{MAX_ENGINE_DIGITS}}})", text):
        agents = Agent.objects.filter(key__endswith=engine[1] or "").values_list("pk", flat=True)
        if ranges := _beginning_with(engine[2]):
            on_engine = Q(agent__in=sql.among(agents)) & row_by_row(Q(*ranges, _connector=Q.OR))
            yield from among_finished(on_engine & ENDED, ranges)
            yield ids_or_test(on_engine, Run.objects.filter(status=Status.PROCESSING))


def _beginning_with(digits: str) -> list[Q]:
    """Engines, as ranges. Their index serves one at a time."""
    if digits[:1] in ("", "0"):
        return [] if digits else [Q(engine__isnull=False)]
    scales = (10**more for more in range(MAX_ENGINE_DIGITS - len(digits) + 1))
    return [Q(engine__gte=int(digits) * scale, engine__lt=(int(digits) + 1) * scale) for scale in scales]
