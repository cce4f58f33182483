"""The Alerts tab of a job or folder: who is told of what, and its deadline."""

from collections.abc import Mapping
from itertools import chain

from django.db.models import Q, QuerySet
from django.utils import timezone

from jobs.alerts import outbox
from jobs.catalog.alerts import ALERTS, DEADLINE
from jobs.models import Alert, AlertRule, Ancestry, Deadline, Destination, Folder, Job
from jobs.monitoring.outside import verdicts_of_job
from queueconsole.web.frame.fields import DurationField, time_of_day_field, zone_field
from queueconsole.web.frame.pickers import ManyPicker
from queueconsole.web.frame.tabs import Detail
from queueconsole.web.jobs.forms import NodeForm
from queueconsole.web.jobs.inherited import Inheritance

RECENT_ALERTS = 20
RECENT_VERDICTS = 10
EVENTS = {f"on_{when}": when for when in AlertRule.When.values}
OF_DEADLINES = {AlertRule.When.DEADLINE.value, AlertRule.When.AT_RISK.value}
WORDS = {
    "failure": "failure or timeout",
    "slow": "running long",
    "deadline": "a missed deadline",
    "at_risk": "a deadline at risk",
    "skipped": "skipped times",
}


class AlertsForm(NodeForm):
    on_failure = ManyPicker(Destination, label="Failed or Timed Out", help_text="Sent after the last retry.")
    on_slow = ManyPicker(Destination, label="Running Much Longer Than Usual")
    on_deadline = ManyPicker(Destination, label="Not Completed by the Deadline")
    on_at_risk = ManyPicker(
        Destination, label="Expected to Miss the Deadline", help_text="Those told of a missed deadline get this too."
    )
    on_skipped = ManyPicker(Destination, label="A Due Time Was Skipped", help_text="At most one a day for each job.")
    deadline = time_of_day_field("Time of Day", "For the last run due in the 24 hours before.")
    time_zone = zone_field("Of that time of day.")
    deadline_after = DurationField(label="Or After Each Due Time", help_text="Such as 10m. For every run that is due.")

    refusal_fields: Mapping[str, str] = {
        "deadline.time_zone": "time_zone",
        "deadline.after": "deadline_after",
    }

    def adapt(self) -> None:
        self.fields["on_deadline"].help_text = (
            "With none here or above, the destinations with Admin Alerts are told."
            if outbox.admins()
            else "With none here or above, a missed deadline is recorded, but nobody is told."
        )

    def clean(self) -> None:
        """A destination for a deadline that does not exist would never be told anything."""
        typed = super().changes() if not self.errors else {}
        if self.obj and typed.keys() & {"on_deadline", "on_at_risk", "deadline", "deadline_after"}:
            deadline = self._deadline(typed)
            if "at" in deadline and "after" in deadline:
                self.add_error("deadline_after", "A deadline is a time of day or this, not both. Clear one of them.")
            has_deadline = deadline or _deadline_elsewhere(self.obj)
            awaited = self.after_saving("on_deadline", typed) or self.after_saving("on_at_risk", typed)
            if awaited and not has_deadline:
                self.add_error("deadline", "Give a deadline, or remove the destinations that are told of a missed one.")

    def read(self, obj: Job | Folder, name: str) -> object:
        if name in EVENTS:
            return list(dict.fromkeys(rule["to"] for rule in ALERTS.read(obj) if EVENTS[name] in rule["when"]))
        deadline = DEADLINE.read(obj) or {}
        if name == "time_zone":
            return deadline.get("time_zone", timezone.get_current_timezone_name())
        return deadline.get("at", "") if name == "deadline" else deadline.get("after")

    def changes(self) -> dict[str, object]:
        typed, changes = super().changes(), dict[str, object]()
        if typed.keys() & EVENTS:
            changes["alerts"] = self._rules({when: self.after_saving(name, typed) for name, when in EVENTS.items()})
        if typed.keys() - EVENTS:
            changes["deadline"] = self._deadline(typed) or None
        return changes

    def _deadline(self, typed: Mapping[str, object]) -> dict[str, object]:
        """Someone who cannot see the stored deadline replaces it, whichever kind it is."""
        if self.blind and typed.keys() & {"deadline", "deadline_after"}:
            typed = {"deadline": "", "deadline_after": None, **typed}
        deadline = {}
        if at := self.after_saving("deadline", typed):
            deadline = {"at": at, "time_zone": self.after_saving("time_zone", typed)}
        if (after := self.after_saving("deadline_after", typed)) is not None:
            deadline["after"] = after
        return deadline

    def _rules(self, told: Mapping[str, list[Destination]]) -> list[dict[str, object]]:
        """One rule for each destination, with those that it had before first."""
        stored = ALERTS.read(self.obj) if self.obj else []
        order = [*(rule["to"] for rule in stored), *chain(*told.values())]
        rules = [{"when": [when for when in told if to in told[when]], "to": to} for to in dict.fromkeys(order)]
        return [rule for rule in rules if rule["when"]]


def _deadline_elsewhere(node: Job | Folder) -> bool:
    """Whether a folder above has a deadline, or anything below."""
    related = Q(folder__in=node.inherits_from())
    if isinstance(node, Folder):
        below = Ancestry.objects.filter(ancestor=node).values("folder")
        related |= Q(job__folder__in=below) | Q(folder__in=below.exclude(folder=node))
    return Deadline.objects.filter(related).exists()


def _recent_alerts(node: Job | Folder) -> QuerySet[Alert]:
    """Inquire on a folder holds for every job below it."""
    about = Q(job__folder__ancestry__ancestor=node) if isinstance(node, Folder) else Q(job=node)
    return Alert.objects.filter(about).select_related("destination").order_by("-pk")[:RECENT_ALERTS]


def alerts_context(detail: Detail[Job] | Detail[Folder]) -> dict[str, object]:
    live: dict[str, object] = {}
    if isinstance(detail.obj, Job):
        verdicts = verdicts_of_job(detail.actor, detail.obj).order_by("-business_date", "-deadline")
        live["verdicts"] = list(verdicts[:RECENT_VERDICTS])
    if detail.refreshing:
        return live
    inheritance = Inheritance(detail.actor, detail.obj)
    rules = [
        (folder, rule["to"], ", ".join(WORDS[when] for when in rule["when"]))
        for folder in filter(inheritance.readable, inheritance.folders)
        for rule in ALERTS.read(folder)
    ]
    nearest = next(((folder, found) for folder in inheritance.folders if (found := DEADLINE.read(folder))), None)
    awaits_deadline = any(OF_DEADLINES.intersection(rule["when"]) for rule in ALERTS.read(detail.obj))
    return {
        **live,
        "lacks_deadline": awaits_deadline and not (DEADLINE.read(detail.obj) or _deadline_elsewhere(detail.obj)),
        "recent_alerts": _recent_alerts(detail.obj),
        "rules_above": rules,
        "deadline_above": nearest if nearest and inheritance.readable(nearest[0]) else None,
        "no_destinations": not Destination.objects.exists(),
    }
