"""The Privileges tab of a user or a group."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.utils.functional import cached_property

from core.accounts import AUDIT_PRIVILEGE, MONITOR_PRIVILEGES, privilege_names
from core.models import ConsoleSettings, Right, User
from core.models.secured import secured_kinds
from queueconsole.web.frame.edit_form import EditForm
from queueconsole.web.frame.tabs import Tab, form_tab


@dataclass(frozen=True)
class Box:
    name: str
    label: str
    ticked: bool
    through: str  # the groups that already give it to this user


class PrivilegesForm(EditForm[User | Group]):
    privileges = forms.MultipleChoiceField(
        label="Privileges", required=False, choices=lambda: [(name, name) for name in privilege_names()]
    )
    acts = ("add", *Right.values)

    def read(self, obj: User | Group, name: str) -> list[str]:
        held = obj.user_permissions if isinstance(obj, User) else obj.permissions
        return [permission.codename for permission in held.all() if permission.codename in privilege_names()]

    @cached_property
    def inherited(self) -> dict[str, list[str]]:
        givers = defaultdict(list)
        if isinstance(self.obj, User):
            for group, name in self.obj.groups.order_by("name").values_list("name", "permissions__codename"):
                givers[name].append(group)
        return {name: groups for name, groups in givers.items() if name}

    def _box(self, name: str, label: str) -> Box:
        return Box(name, label, name in self["privileges"].value(), ", ".join(self.inherited.get(name, ())))

    def sections(self) -> list[tuple[str, list[Box]]]:
        labels = dict(ConsoleSettings._meta.permissions)
        names = {"Queue Monitor": MONITOR_PRIVILEGES, "Audit Trail": (AUDIT_PRIVILEGE,)}
        return [(title, [self._box(name, labels[name]) for name in members]) for title, members in names.items()]

    def kind_boxes(self) -> list[tuple[str, list[Box]]]:
        kinds = {model.kind(): str(model._meta.verbose_name_plural) for model in secured_kinds()}
        return [
            (plural, [self._box(f"{act}_{kind}", f"{act.capitalize()} on all {plural}") for act in self.acts])
            for kind, plural in sorted(kinds.items())
        ]


PRIVILEGES: Tab[Any] = form_tab("privileges", "Privileges", PrivilegesForm, "people/privileges.html")
