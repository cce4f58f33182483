"""The console's Celery tasks. Users' jobs are never among them."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from celery import Task, shared_task
from django.utils import timezone

from agents import waking
from jobs import retention
from jobs.alerts import raising, sending
from jobs.day import recording
from jobs.dispatch import ticking
from jobs.forecast import risk_watch
from jobs.models import RiskLook

TASK_EXPIRY = 5  # seconds; the next tick asks again


@shared_task
def tick() -> None:
    ticking.tick(by_beat=True)
    for task in due_tasks():
        task.apply_async(expires=TASK_EXPIRY)


@shared_task
def send_alerts() -> None:
    sending.send_due(timezone.now())


@shared_task
def wake_agents() -> None:
    waking.wake_due(timezone.now())


@shared_task
def watch_setbacks() -> None:
    risk_watch.look(RiskLook.Kind.SETBACKS, timezone.now())


@shared_task
def watch_near_deadlines() -> None:
    risk_watch.look(RiskLook.Kind.NEAR, timezone.now())


@shared_task
def watch_far_deadlines() -> None:
    risk_watch.look(RiskLook.Kind.FAR, timezone.now())


@shared_task
def record_day_plans() -> None:
    recording.record_plans(timezone.now())


@shared_task
def prune() -> None:
    retention.prune(timezone.now())
    raising.watch_calendars(timezone.now())  # too slow a matter for the tick


def due_tasks() -> list["Task[[], None]"]:
    """Slow work that must not hold up the tick. Each claims its rows, so asking twice is harmless."""
    now = timezone.now()
    checks: list[tuple[Task[[], None], Callable[[datetime], bool]]] = [
        (send_alerts, sending.any_due),
        (wake_agents, waking.any_due),
        (watch_setbacks, partial(risk_watch.is_due, RiskLook.Kind.SETBACKS)),
        (watch_near_deadlines, partial(risk_watch.is_due, RiskLook.Kind.NEAR)),
        (watch_far_deadlines, partial(risk_watch.is_due, RiskLook.Kind.FAR)),
        (record_day_plans, recording.is_due),
    ]
    return [task for task, due in checks if due(now)]
