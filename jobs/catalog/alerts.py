"""Editing destinations, and the alerts and deadline of a job or folder."""

from datetime import datetime, time
from typing import TypedDict

from django.utils import timezone

from core import audit
from core.actor import Actor
from core.credentials import secret_part
from core.durations import format_duration, parse_duration
from core.editing import Edit, NamedChanges, Part, reread
from core.errors import Conflict, Invalid
from core.lock import writing
from core.names import clean_name, fold
from core.removing import remove
from core.times import clean_zone
from jobs.alerts import delivery, sending
from jobs.alerts.messages import Digest, Entry, Message
from jobs.alerts.services import service_for
from jobs.catalog.rows import save_rows
from jobs.deadlines.governing import times_of
from jobs.models import AlertRule, Deadline, Destination, Folder, Job
from jobs.scheduling.cleaning import check_keys, check_list, clean_choice, clean_time_of_day

MAX_RULES = 50
MAX_DEADLINE = 31 * 24 * 3600  # seconds after the due time


class CleanRule(TypedDict):
    when: list[str]
    to: Destination


class CleanDeadline(TypedDict, total=False):
    """A time of day and its zone, or else `after`."""

    at: str
    time_zone: str
    after: int


class DestinationChanges(NamedChanges, total=False):
    url: str | None
    admin_alerts: bool


def _clean_rule(given: object, place: str) -> CleanRule:
    rule = check_keys(given, ("when", "to"), place)
    events = rule.get("when", [AlertRule.When.FAILURE])
    listed = check_list([events] if isinstance(events, str) else events, MAX_RULES, f"{place}.when")
    when = {clean_choice(event, AlertRule.When.values, f"{place}.when") for event in listed}
    if not when:
        raise Invalid(f"Say when to alert: {', '.join(AlertRule.When.values)}.", f"{place}.when")
    if not isinstance(destination := rule.get("to"), Destination):
        raise Invalid("Name the destination.", f"{place}.to")
    return {"when": [event for event in AlertRule.When.values if event in when], "to": destination}


def _clean_rules(rules: object) -> list[CleanRule]:
    return [_clean_rule(rule, f"alerts[{index}]") for index, rule in enumerate(check_list(rules, MAX_RULES, "alerts"))]


def _read_rules(node: Job | Folder) -> list[CleanRule]:
    return [{"when": rule.when, "to": rule.to} for rule in node.alertrules.all()]


def _write_rules(node: Job | Folder, rules: list[CleanRule]) -> None:
    save_rows(AlertRule, node, [{**rule, "position": n} for n, rule in enumerate(rules)], match_by=[("to",)])


ALERTS = Part(_read_rules, _write_rules, _clean_rules)


def _clean_deadline(given: object) -> CleanDeadline | None:
    if not given:
        return None
    deadline = check_keys(given, ("at", "time_zone", "after"), "deadline")
    zone = clean_zone(deadline.get("time_zone"), "deadline.time_zone")
    if deadline.get("after") is None:
        return {"at": clean_time_of_day(deadline.get("at"), "deadline.at"), "time_zone": zone}
    if deadline.get("at") or zone != "UTC":
        raise Invalid("Give a time of day (at, time_zone), or a time from each due time (after), not both.", "deadline")
    if not 1 <= (seconds := parse_duration(deadline["after"], "deadline.after")) <= MAX_DEADLINE:
        raise Invalid(f"Give from 1 second to {format_duration(MAX_DEADLINE)}.", "deadline.after")
    return {"after": seconds}


def _read_deadline(node: Job | Folder) -> CleanDeadline | None:
    if not (row := node.deadlines.first()):
        return None
    return {"after": row.after} if row.after else {"at": f"{row.at:%H:%M}", "time_zone": row.time_zone}


def first_look(deadline: Deadline, now: datetime) -> datetime:
    """When a deadline that is set now is first judged."""
    return next(times_of(deadline, now)) if deadline.at else now


def _write_deadline(node: Job | Folder, deadline: CleanDeadline | None) -> None:
    wanted, now = [], timezone.now()
    if deadline:
        at = time.fromisoformat(deadline["at"]) if "at" in deadline else None
        values = {"at": at, "time_zone": deadline.get("time_zone", "UTC"), "after": deadline.get("after")}
        wanted.append({**values, "judged_until": now, "next_at": first_look(Deadline(**values), now)})
    save_rows(Deadline, node, wanted, match_by=[()])


DEADLINE = Part(_read_deadline, _write_deadline, _clean_deadline)


def save_destination(
    actor: Actor, destination: Destination | None, changes: DestinationChanges, version: int | None = None
) -> Destination:
    """Alerts for a destination without a url wait until it has one."""
    actor.require_superuser("manage destinations")
    changes = changes.copy()
    if not destination or "name" in changes:
        changes["name"] = clean_name(changes.get("name") or "")
    if url := changes.get("url"):
        changes["url"] = url.strip()
        service_for(url.strip())  # slow the first time, so before the lock
    with writing():
        parts = {"url": secret_part(actor, "encrypted_url")}
        columns = ("name", "description", "admin_alerts")
        edit = Edit(actor, destination or Destination(), changes, columns, parts, version)
        saved = edit.obj
        saved.key = fold(saved.name)
        if Destination.objects.filter(key=saved.key).exclude(pk=saved.pk).exists():
            raise Invalid(f"The name “{saved.name}” is taken by another destination.", "name")
        if edit.touches("url"):
            saved.send_after, saved.failures, saved.last_error, saved.delivered_at = None, 0, "", None
        return edit.commit()


@writing()
def delete_destination(actor: Actor, destination: Destination) -> None:
    actor.require_superuser("manage destinations")
    remove(actor, destination)


def test_destination(actor: Actor, destination: Destination) -> None:
    """Send a message now, past the outbox. It waits for the service, so never call it under the lock."""
    actor.require_superuser("manage destinations")
    destination = reread(destination)
    if not destination.encrypted_url:
        raise Conflict(f"The destination {destination} has no URL yet.", "url")
    audit.record(actor, "test", destination)
    body = f"{actor.name} sent this to check the destination {destination}. Nothing is wrong."
    receipt = delivery.deliver(destination.encrypted_url, Digest([Entry(Message("Test of alerts", body, "/"))]))
    with writing(runs_only=True):  # so that open pages show the new state
        sending.note_state(destination, receipt, timezone.now())
    if receipt.problem:
        raise Conflict(receipt.problem)
