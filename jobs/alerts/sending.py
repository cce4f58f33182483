"""Emptying the outbox. All that waits for a destination goes in one message, so a flood collapses by itself."""

import logging
import time
from datetime import datetime, timedelta

from django.db.models import Count, Max, Min, QuerySet
from django.utils import timezone

from core import secrets, sql
from core.errors import Refusal
from core.lock import dispatch_lock
from jobs.alerts import delivery
from jobs.alerts.delivery import Message
from jobs.alerts.outbox import utc
from jobs.models import Alert, AlertRule, Destination

log = logging.getLogger(__name__)

CLAIM = timedelta(seconds=delivery.TIMEOUT + 15)  # then another sender takes over from one that died
# Both waits double each time: the first between messages in a flood, the second between failed tries.
FIRST_PAUSE, MAX_PAUSE = timedelta(seconds=2), timedelta(minutes=2)
FIRST_RETRY, MAX_RETRY = timedelta(seconds=5), timedelta(minutes=10)
CALM = timedelta(minutes=1)  # a flood is over when nothing was sent for this long after a pause
MAX_LISTED = 20

# A wait longer than any that is set here was set by a wrong clock.
_DUE = """SELECT id FROM jobs_destination d
WHERE encrypted_url != '' AND (send_after IS NULL OR send_after <= %s OR send_after > %s)
AND EXISTS (SELECT 1 FROM jobs_alert WHERE destination_id = d.id AND sent_at IS NULL) ORDER BY failures, id"""


def _due(now: datetime) -> list[int]:
    return [pk for (pk,) in sql.rows(_DUE, [sql.stored(now), sql.stored(now + 2 * MAX_RETRY)])]


def any_due(now: datetime) -> bool:
    return bool(_due(now))


def send_due(now: datetime) -> None:
    """Each destination is claimed only when its turn comes, so a slow one leaves the rest to other workers."""
    began = time.monotonic()

    def clock() -> datetime:
        return now + timedelta(seconds=time.monotonic() - began)

    for pk in _due(now):
        if claimed := _claim(pk, clock()):
            destination, alerts = claimed
            _note(destination, alerts, _send(destination, alerts), clock())


def _claim(pk: int, now: datetime) -> tuple[Destination, QuerySet[Alert]] | None:
    with dispatch_lock():
        if pk not in _due(now):
            return None
        destination = Destination.objects.get(pk=pk)
        if not destination.send_after or now - destination.send_after > CALM:
            destination.streak = 0
        Destination.objects.filter(pk=pk).update(send_after=now + CLAIM)
        unsent = destination.alerts.filter(sent_at=None)
        return destination, unsent.filter(pk__lte=unsent.aggregate(last=Max("pk"))["last"])


def _send(destination: Destination, alerts: QuerySet[Alert]) -> str:
    """Returns why it failed, if it did."""
    try:
        delivery.deliver(secrets.decrypt(destination.encrypted_url), _compose(alerts))
    except Refusal as refusal:
        log.warning("Alerts for %s will be tried again. %s", destination, refusal.message)
        return refusal.message
    return ""


def _compose(alerts: QuerySet[Alert]) -> Message:
    if len(few := alerts[:2]) == 1:
        return Message(few[0].subject, few[0].body, few[0].page)
    groups = alerts.values_list("kind", "subject").annotate(count=Count("pk"), first=Min("pk"))
    # Failures come last: they are what floods, and must not crowd out a deadline or a silent agent.
    ranked = sorted(groups, key=lambda group: (group[0] == AlertRule.When.FAILURE, group[3]))
    lines = [subject + f" ({count:,} times)" * (count > 1) for _, subject, count, _ in ranked[:MAX_LISTED]]
    if rest := sum(count for _, _, count, _ in ranked[MAX_LISTED:]):
        lines.append(f"and {rest:,} more")
    total = alerts.aggregate(count=Count("pk"), since=Min("raised_at"))
    subject = f"{total['count']:,} alerts" + "".join(f", among them: {group[1]}" for group in ranked[:1])
    return Message(subject, "\n".join([f"Since {utc(total['since'] or timezone.now())}:", *lines]), "/")


def _note(destination: Destination, alerts: QuerySet[Alert], error: str, now: datetime) -> None:
    row = Destination.objects.filter(pk=destination.pk)
    with dispatch_lock():
        if error:
            wait = _doubled(FIRST_RETRY, destination.failures, MAX_RETRY)
            row.update(send_after=now + wait, failures=destination.failures + 1, last_error=error)
        else:
            alerts.update(sent_at=now)
            wait = _doubled(FIRST_PAUSE, destination.streak, MAX_PAUSE)
            row.update(send_after=now + wait, streak=destination.streak + 1, failures=0, last_error="")


def _doubled(first: timedelta, times: int, most: timedelta) -> timedelta:
    return min(first * (1 << min(times, 20)), most)
