"""The Alerts tab of a job or folder: who is told of what, and its deadline."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils import timezone

from core.models import Right
from jobs.alerts.editing import ALERTS, DEADLINE
from jobs.models import AlertRule, Destination
from queueconsole.web.frame.pickers import ManyPicker
from queueconsole.web.frame.tabs import Detail
from queueconsole.web.jobs.forms import NodeForm, zone_field
from queueconsole.web.jobs.inherited import Inheritance

EVENTS = {f"on_{when}": when for when in AlertRule.When.values}
WORDS = {"failure": "failure or timeout", "slow": "running long", "deadline": "a missed deadline"}


class AlertsForm(NodeForm):
    on_failure = ManyPicker(Destination, label="Failed or Timed Out", help_text="Sent after the last retry.")
    on_slow = ManyPicker(Destination, label="Running Much Longer Than Usual")
    on_deadline = ManyPicker(
        Destination, label="Not Completed by the Deadline", help_text="With none here or above, the admins are told."
    )
    deadline = forms.CharField(
        label="Deadline",
        required=False,
        widget=forms.TextInput({"type": "time"}),
        help_text="It counts even if the job never started.",
    )
    time_zone = zone_field()

    def read(self, obj: Any, name: str) -> Any:
        if name in EVENTS:
            return list(dict.fromkeys(rule["to"] for rule in ALERTS.read(obj) if EVENTS[name] in rule["when"]))
        deadline = DEADLINE.read(obj) or {"at": "", "time_zone": timezone.get_current_timezone_name()}
        return deadline["at" if name == "deadline" else name]

    def changes(self) -> dict[str, Any]:
        typed, changes = super().changes(), dict[str, Any]()
        if typed.keys() & EVENTS:
            changes["alerts"] = self._rules({when: self.after_saving(name, typed) for name, when in EVENTS.items()})
        if typed.keys() - EVENTS:
            at, zone = self.after_saving("deadline", typed), self.after_saving("time_zone", typed)
            changes["deadline"] = {"at": at, "time_zone": zone} if at else None
        return changes

    def _rules(self, told: Mapping[str, list[Destination]]) -> list[dict[str, Any]]:
        """One rule for each destination, with those that it had before first."""
        order = [*(rule["to"] for rule in ALERTS.read(self.obj)), *(each for some in told.values() for each in some)]
        rules = [{"when": [when for when in told if to in told[when]], "to": to} for to in dict.fromkeys(order)]
        return [rule for rule in rules if rule["when"]]


def from_above(detail: Detail[Any]) -> dict[str, Any]:
    if detail.refreshing or Right.INQUIRE not in detail.rights:
        return {}
    inheritance = Inheritance(detail.actor, detail.obj)
    rules = [
        (folder, rule["to"], ", ".join(WORDS[when] for when in rule["when"]))
        for folder in filter(inheritance.readable, inheritance.folders)
        for rule in ALERTS.read(folder)
    ]
    nearest = next(((folder, found) for folder in inheritance.folders if (found := DEADLINE.read(folder))), None)
    return {
        "rules_above": rules,
        "deadline_above": nearest if nearest and inheritance.readable(nearest[0]) else None,
        "no_destinations": not Destination.objects.exists(),
    }
