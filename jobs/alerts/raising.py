"""The events that raise alerts, and what each says."""

import logging
from datetime import datetime, timedelta

from django.db.models import F

from agents.models import Agent
from core import sql
from core.durations import format_duration
from core.lock import dispatch_lock
from jobs.alerts import outbox
from jobs.alerts.messages import Message
from jobs.alerts.outbox import utc
from jobs.alerts.time_limits import SLOW_MARGIN, newly_silent
from jobs.models import Alert, AlertRule, Calendar, Job, Run, SlowRunCheck, Status
from jobs.queries.alerts import possibly_slow_runs
from jobs.queries.durations import usual_seconds
from jobs.scheduling.workdays import advice_on_end

log = logging.getLogger(__name__)

# A run is slow once it has taken this many times its job's usual time, and at least SLOW_MARGIN longer.
SLOW_FACTOR = 2
MIN_COMPLETIONS = 3
REMINDER = timedelta(days=1)
HOLIDAYS_NOTICE, HOLIDAYS_REMINDER = timedelta(days=60), timedelta(days=7)

OUTCOMES = {Status.WAIT_TIMEOUT.value: "did not start in time", Status.JOB_TIMEOUT.value: "timed out"}


def run_failed(run: Run, now: datetime) -> None:
    """In the transaction that ends the run's last attempt."""
    kind = AlertRule.When.FAILURE
    if run.job_id and (destinations := outbox.listeners([run.job_id], kind)[run.job_id]):
        attempts = f" after {run.attempt} attempts" if run.attempt > 1 else ""
        body = f"Run {run.pk} is {run.status}{attempts}. {run.reason}\n{_run_details(run)}"
        subject = f"{run.job_path} {OUTCOMES.get(run.status, 'failed')}"
        message = Message(subject, body, f"/runs/{run.pk}/", run.job_id)
        outbox.post(kind, [(message, destinations)], now)


def _run_details(run: Run) -> str:
    agent = f", agent {run.agent_name}" if run.agent_name else ""
    return f"Due {utc(run.due_at)}, queue {run.queue_name}{agent}."


def agent_silent(agent: Agent, now: datetime) -> None:
    body = f"Nothing has been heard from it since {utc(agent.silent_since or now)}."
    if count := Run.objects.filter(agent=agent, status=Status.PROCESSING).count():
        body += f" Its runs ({count:,}) keep their slots until it returns, or an operator abandons them."
    _tell_admins(Message(f"The agent {agent.name} is out of contact", body, f"/agents/{agent.pk}/"), now)


def agent_lost_runs(agent: Agent, count: int, now: datetime) -> None:
    body = (
        f"It is connected, but has no record of its earlier runs ({count:,}), as when its data directory is emptied. "
        "They keep their slots until an operator abandons them."
    )
    _tell_admins(Message(f"The agent {agent.name} came back without its runs", body, f"/agents/{agent.pk}/"), now)


def schedules_reset(count: int, reached: datetime, now: datetime) -> None:
    body = (
        f"Schedules ({count:,}) had got as far as {utc(reached)}, but the clock says {utc(now)}. "
        "They now follow the clock, so times in between may run again. Check the clock of the console's machines."
    )
    _tell_admins(Message("Schedules were ahead of the clock, and have been reset", body, "/"), now)


def schedule_broken(job_id: int, error: Exception, now: datetime) -> None:
    subject = f"The schedule of {Job.objects.get(pk=job_id)} cannot make runs"
    if not Alert.objects.filter(kind=outbox.ADMIN, subject=subject, raised_at__gt=now - REMINDER).exists():
        body = f"The console keeps trying, and its log has the details ({type(error).__name__})."
        to = outbox.admins() | outbox.listeners([job_id], AlertRule.When.FAILURE)[job_id]
        outbox.post(outbox.ADMIN, [(Message(subject, body, f"/jobs/{job_id}/", job_id), to)], now)


def watch_calendars(now: datetime) -> None:
    for calendar in Calendar.objects.exclude(holidays=""):
        if body := advice_on_end(calendar, now.date()) or advice_on_end(calendar, (now + HOLIDAYS_NOTICE).date()):
            subject = f"The calendar {calendar.name} needs its holidays"
            told = Alert.objects.filter(kind=outbox.ADMIN, subject=subject, raised_at__gt=now - HOLIDAYS_REMINDER)
            with dispatch_lock():
                if not told.exists():
                    _tell_admins(Message(subject, body, f"/calendars/{calendar.pk}/"), now)


def _tell_admins(message: Message, now: datetime) -> None:
    log.warning("%s. %s", message.subject, message.body)
    outbox.post(outbox.ADMIN, [(message, outbox.admins())], now)


def slow_after(usual: float) -> float:
    """The seconds from which a run is slow, if its job usually takes `usual`."""
    return max(usual * SLOW_FACTOR, usual + SLOW_MARGIN.total_seconds())


def watch_slow_runs(now: datetime) -> None:
    if not possibly_slow_runs(now - SLOW_MARGIN, now, limit=1, or_silent=True):
        return
    with dispatch_lock():
        messages = _newly_slow(now) + [_silent(run, silence) for run, silence in newly_silent(now)]
        if messages:
            listeners = outbox.listeners(
                {message.job_id for message in messages if message.job_id}, AlertRule.When.SLOW
            )
            heard = [(message, to) for message in messages if message.job_id and (to := listeners[message.job_id])]
            outbox.post(AlertRule.When.SLOW, heard, now)


def _newly_slow(now: datetime) -> list[Message]:
    """A run is looked at twice at most: once to work out when it will be slow, and again at that time."""
    if not (run_ids := possibly_slow_runs(now - SLOW_MARGIN, now, sql.CHUNK)):
        return []
    runs = list(Run.objects.filter(pk__in=run_ids).annotate(limit=F("spec__body__slow_after")))
    usual = usual_seconds({run.job_id for run in runs if run.job_id}, MIN_COMPLETIONS)
    checks, messages = [], []
    for run in runs:
        slow_at = None
        takes = usual.get(run.job_id or 0)
        if run.started_at and run.limit:  # its check was set for this very time
            messages.append(_overdue(run, now - run.started_at, run.limit))
        elif run.started_at and takes is not None:
            slow_at = run.started_at + timedelta(seconds=slow_after(takes))
            if slow_at <= now:
                messages.append(_slow(run, now - run.started_at, timedelta(seconds=takes)))
                slow_at = None
        checks.append(SlowRunCheck(run=run, slow_at=slow_at))
    SlowRunCheck.objects.bulk_create(checks, update_conflicts=True, update_fields=["slow_at"], unique_fields=["run"])
    # For the report, which cannot read each job's history.
    sql.update_rows(Run, ["usual_seconds"], [(run.pk, usual[run.job_id]) for run in runs if run.job_id in usual])
    return messages


def _overdue(run: Run, elapsed: timedelta, limit: int) -> Message:
    body = f"Run {run.pk} has been running for {format_duration(elapsed.total_seconds())}.\n{_run_details(run)}"
    subject = f"{run.job_path} is running longer than {format_duration(limit)}"
    return Message(subject, body, f"/runs/{run.pk}/", run.job_id)


def _silent(run: Run, silence: timedelta) -> Message:
    body = f"Run {run.pk} has printed nothing for {format_duration(silence.total_seconds())}.\n{_run_details(run)}"
    return Message(f"{run.job_path} has gone silent", body, f"/runs/{run.pk}/", run.job_id)


def _slow(run: Run, elapsed: timedelta, usual: timedelta) -> Message:
    so_far, usually = format_duration(elapsed.total_seconds()), format_duration(usual.total_seconds())
    body = f"Run {run.pk} has been running for {so_far}, and usually takes {usually}.\n{_run_details(run)}"
    return Message(f"{run.job_path} is running much longer than usual", body, f"/runs/{run.pk}/", run.job_id)
