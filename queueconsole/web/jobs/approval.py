"""The fields of `approval`, on a job's Settings tab."""

from collections.abc import Mapping
from typing import ClassVar

from django.contrib.auth.models import Group

from core.errors import Refusal
from core.models import Right
from jobs.models import Destination
from queueconsole.web.frame.pickers import Picker
from queueconsole.web.jobs.forms import NodeForm

APPROVAL_KEYS = {"approval_by": "by", "approval_notify": "notify"}  # by field


class ApprovalForm(NodeForm):
    field_rights: ClassVar[Mapping[str, Right]] = dict.fromkeys(APPROVAL_KEYS, Right.CONTROL)

    approval_by = Picker(Group, label="Approved By", empty="No approval", help_text="Changing this needs Control.")
    approval_notify = Picker(Destination, label="Notify", empty="Nobody", help_text="When a run is ready for them.")

    def refuse(self, refusal: Refusal) -> None:
        if refusal.field.startswith("approval"):
            refusal.field = "approval_notify" if refusal.field == "approval.notify" else "approval_by"
        super().refuse(refusal)

    def changes(self) -> dict[str, object]:
        changes = super().changes()
        notify_changed = "approval_notify" in changes
        if rule := self.take_parts(changes, APPROVAL_KEYS):
            changes["approval"] = rule if rule["by"] or notify_changed else None  # a destination alone is refused
        return changes
