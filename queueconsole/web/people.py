"""Admin > Users and Groups."""

from dataclasses import replace
from typing import TypeVar

from django import forms
from django.contrib import messages
from django.contrib.auth.models import Group
from django.db.models import F, OuterRef, QuerySet
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.urls import path

from core import accounts, acl, lockouts
from core.actor import Actor
from core.errors import Invalid
from core.models import User
from core.names import MAX_NAME
from core.queries import count_subquery
from queueconsole.web.frame.dialogs import dialog, shown_once
from queueconsole.web.frame.edit_form import EditForm
from queueconsole.web.frame.fields import SecretField, name_field
from queueconsole.web.frame.kinds import Kind, delete_action
from queueconsole.web.frame.lists import Action, Column, Listing, search_text
from queueconsole.web.frame.pickers import ManyPicker
from queueconsole.web.frame.tabs import Detail, Tab, form_tab
from queueconsole.web.own_aces import OWN_ACES
from queueconsole.web.privileges import PRIVILEGES
from queueconsole.web.templatetags.people import locked_out

M = TypeVar("M", User, Group)


class UserForm(EditForm[User]):
    name = name_field("User Name")
    password = SecretField(label="Password", strip=False, help_text="Empty: no signing in until you reset it.")
    first_name = forms.CharField(label="First Name", required=False, max_length=MAX_NAME)
    last_name = forms.CharField(label="Last Name", required=False, max_length=MAX_NAME)
    email = forms.EmailField(label="Email", required=False)
    groups = ManyPicker(Group, label="Groups")
    is_active = forms.BooleanField(
        label="Active",
        required=False,
        initial=True,
        help_text="Without it, the user's sessions end and their tokens stop working.",
    )
    is_superuser = forms.BooleanField(
        label="Superuser", required=False, help_text="Has every right, and manages users, groups and settings."
    )

    def adapt(self) -> None:
        if self.obj:
            del self.fields["password"]


class GroupForm(EditForm[Group]):
    name = name_field("Group Name")
    members = ManyPicker(User, label="Members")

    def read(self, obj: Group, name: str) -> object:
        return super().read(obj, "user_set" if name == "members" else name)


def _memberships(obj: User | Group) -> set[tuple[User, Group]]:
    rows = User.groups.through.objects.filter(**{"user" if isinstance(obj, User) else "group": obj})
    return {(row.user, row.group) for row in rows.select_related("user", "group")}


def _warning_of_kept_aces(tab: Tab[M]) -> Tab[M]:
    """Taking someone out of a group leaves their own ACEs, such as those on the jobs that they made for it."""

    def view(detail: Detail[M]) -> HttpResponse:
        if detail.request.method != "POST":
            return tab.view(detail)
        before = _memberships(detail.obj)
        response = tab.view(detail)
        for user in sorted({user for user, _ in before - _memberships(detail.obj)}, key=lambda user: user.key):
            if count := acl.count_aces(user):
                objects = "1 object" if count == 1 else f"{count:,} objects"
                text = f"{user} keeps ACEs of their own on {objects}. The ACEs tab of that user lists them."
                messages.warning(detail.request, text)
        return response

    return replace(tab, view=view)


def _add_lockouts(listing: Listing[User]) -> dict[str, object]:
    locked = lockouts.lockouts_of(listing.rows)
    for user in listing.rows:
        user.lockouts = locked.get(user, [])
    return {}


def _with_counts(actor: Actor, groups: QuerySet[Group]) -> QuerySet[Group]:
    return groups.annotate(
        members=count_subquery(User.groups.through.objects.filter(group=OuterRef("pk"))),
        privileges=count_subquery(Group.permissions.through.objects.filter(group=OuterRef("pk"))),
    )


class Users(Kind[User]):
    def matching(self, request: HttpRequest) -> QuerySet[User]:
        return accounts.search_users(self.visible(Actor.for_request(request)), search_text(request))


USERS = Users(
    model=User,
    title="Users",
    list_template="people/users.html",
    columns=[
        Column("User Name", "name", "key"),
        Column("Full Name", "full-name", Lower("last_name"), "optional"),
        Column("Email", "email", Lower("email"), "optional"),
        Column("Groups"),
        Column("Status", "status", "is_superuser"),
        Column("Last Sign-In", "signed-in", F("last_login"), "optional"),
    ],
    list_rows=lambda actor, rows: rows.prefetch_related("groups"),
    list_context=_add_lockouts,
    save=lambda actor, user, changes, version: accounts.save_user(actor, user, changes),
    delete=accounts.delete_user,
    add_form=UserForm,
    tabs=[
        _warning_of_kept_aces(form_tab("summary", "Summary", UserForm, "people/user_summary.html")),
        PRIVILEGES,
        OWN_ACES,
    ],
    actions=[
        Action("Unlock", "login", "user_unlock", when=locked_out, opens="nothing"),
        Action("Reset Password", "lock", "user_reset", many=False),
        delete_action("user", secured=False),
    ],
    header="people/user_state.html",
    delete_text="Tokens and ACEs go with a user; runs and the audit trail keep the name. This cannot be undone.",
)
GROUPS = Kind(
    model=Group,
    title="Groups",
    list_template="people/groups.html",
    columns=[
        Column("Group Name", "name", Lower("name")),
        Column("Members", "members", css="number"),
        Column("Privileges", "privileges", css="number"),
    ],
    list_rows=_with_counts,
    save=lambda actor, group, changes, version: accounts.save_group(actor, group, changes),
    delete=accounts.delete_group,
    add_form=GroupForm,
    tabs=[_warning_of_kept_aces(form_tab("summary", "Summary", GroupForm)), PRIVILEGES, OWN_ACES],
    actions=[delete_action("group", lambda group: group.name not in accounts.BUILT_IN_GROUPS, secured=False)],
    delete_text="Members lose every right that they held through a deleted group. This cannot be undone.",
    searched=("name",),
)


def reset_password(request: HttpRequest) -> HttpResponse:
    actor, user = Actor.for_request(request), USERS.one(request)

    def act() -> HttpResponse:
        if user == actor.user:  # it would end this session before the new password is read
            raise Invalid("For your own password, use Change Password in the menu under your name.")
        password = accounts.reset_password(actor, user)
        return shown_once(request, f"New Password for {user}", "Hand it over, and ask them to change it.", password)

    text = (
        "The console makes a new password and shows it once. "
        "The user's sessions end and a lock-out is lifted; their API tokens keep working."
    )
    return dialog(request, f"Reset the password of {user}?", "Reset Password", act, text=text, danger=True)


urlpatterns = [
    path("admin/users/reset-password/", reset_password, name="user_reset"),
    path("admin/users/unlock/", USERS.action_view(lockouts.unlock, "Unlocked"), name="user_unlock"),
    *USERS.urls("admin/users"),
    *GROUPS.urls("admin/groups"),
]
