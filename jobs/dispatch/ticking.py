"""The tick: everything that happens because time has passed. Ticking twice is harmless."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Literal

from django.utils import timezone

from agents import presence
from agents.contact import in_contact
from agents.models import Agent
from core import sql
from core.actor import SCHEDULER
from core.durations import format_duration
from core.lock import dispatch_lock, writing
from core.models import ConsoleState
from jobs.alerts import raising
from jobs.alerts.skipped import watch_skips
from jobs.deadlines.judging import judge_deadlines
from jobs.dispatch.dispatcher import Dispatcher, dispatcher
from jobs.dispatch.firing import fire_due
from jobs.models import Run, Status
from jobs.queries.ticking import agents_to_check, any_queue_due, runs_past, swap_tick_time
from jobs.runs import overlap
from jobs.runs.actions import abandon_runs
from jobs.runs.approval_requests import tell_approvers
from jobs.runs.finishing import finish_large_actions
from jobs.runs.follow_ups import OUTAGES, end_waiting
from jobs.scheduling.windows import note_next_change
from queues.editing import restart_due
from queues.models import Queue

log = logging.getLogger(__name__)

LATE = timedelta(seconds=3)  # a tick that is this overdue is not coming
STALLED = timedelta(seconds=10)  # the console then says that it is not dispatching
EXPIRIES_AT_ONCE = 1000  # so that dispatch goes on between them


def release_due(now: datetime) -> None:
    while runs_past("not_before", now, 1):
        with writing(runs_only=True):
            runs = runs_past("not_before", now, sql.CHUNK)
            Run.objects.filter(pk__in=[pk for pk, _, _ in runs]).update(not_before=None)
            overlap.refresh(job for _, job, exclusive in runs if exclusive and job)


def expire_waits(now: datetime) -> None:
    if runs_past("expires_at", now, 1):
        with writing(runs_only=True):
            expired = [pk for pk, _, _ in runs_past("expires_at", now, EXPIRIES_AT_ONCE)]
            end_waiting(expired, Status.WAIT_TIMEOUT, "It did not start within its wait timeout.", now)


def watch_queues(now: datetime) -> None:
    """Placement reads windows from the clock. The write here only has open pages and forecasts look again."""
    if any_queue_due(now):
        with writing():
            restart_due(now)
            for queue in Queue.objects.filter(window_changes_at__lte=now):
                note_next_change(queue, now)


def watch_agents(now: datetime) -> None:
    if agent_ids := agents_to_check(now, silent_before=now - presence.SILENCE):
        with dispatch_lock():
            presence.drop_silent(now)
            presence.end_back_offs(now)
            for agent in Agent.objects.filter(pk__in=agent_ids, silent_since__isnull=False):
                _watch_silence(agent, now)


def _watch_silence(agent: Agent, now: datetime) -> None:
    assert agent.silent_since
    silence, runs = now - agent.silent_since, Run.objects.filter(agent=agent, status=Status.PROCESSING)
    lost = [pk for pk, journal in runs.values_list("pk", "journal") if not in_contact(agent, journal)]
    if agent.missed and silence >= presence.SILENCE:
        Agent.objects.filter(pk=agent.pk).update(missed=False)
        if agent.link:
            if lost:
                raising.agent_lost_runs(agent, len(lost), now)
        elif not agent.on_demand or lost:
            raising.agent_silent(agent, now)
    wakeable = agent.on_demand and not (agent.link or agent.wake_retry_at)
    reportable = runs.filter(journal__in=[agent.journal, ""])  # a restore forgets journals
    if wakeable and silence >= presence.SILENCE and reportable.exists():
        presence.request_wake([agent.pk], now)  # its host may have restarted, and only a new process can report them
    if agent.give_up_after and silence.total_seconds() >= agent.give_up_after and lost:
        reason = f"Abandoned after its agent had been out of contact for {format_duration(agent.give_up_after)}."
        abandon_runs(SCHEDULER, runs.filter(pk__in=lost), reason)


STEPS: list[Callable[[datetime], object]] = [
    fire_due,
    finish_large_actions,
    release_due,
    expire_waits,
    tell_approvers,
    watch_queues,
    watch_agents,
    raising.watch_slow_runs,
    watch_skips,
    judge_deadlines,
]


def tick(now: datetime | None = None, *, by_beat: bool = False, through: Dispatcher = dispatcher) -> None:
    _record_tick(now, by_beat)
    for step in STEPS:
        try:
            step(now or timezone.now())
        except OUTAGES:
            raise
        except Exception:
            log.exception("The tick's %s failed; the rest goes on", step.__name__)
    through.run_pass(now)


def _record_tick(now: datetime | None, by_beat: bool) -> None:
    with dispatch_lock():
        now = now or timezone.now()
        last = swap_tick_time(now, by_beat)
        if last and now - last > 2 * LATE:
            presence.excuse_downtime(now - last, now)


def age(column: Literal["ticked_at", "beat_at"]) -> timedelta:
    """How long ago the last tick (`ticked_at`), or the last through Celery (`beat_at`), was."""
    at: datetime | None = ConsoleState.objects.values_list(column, flat=True).get()
    return abs(timezone.now() - at) if at else timedelta.max


def is_ticking() -> bool:
    return age("ticked_at") < STALLED
