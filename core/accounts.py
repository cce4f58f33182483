"""Use cases for users, groups and privileges. All but a change of one's own password are for superusers."""

import secrets
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from django.apps import apps
from django.contrib.auth.models import Group, Permission
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from core import audit
from core.actor import Actor
from core.editing import Changes, Edit, Part, check_text, many, remove, reread
from core.errors import Conflict, Invalid, NotFound
from core.lock import writing
from core.models import Right, Secured, User
from core.names import MAX_NAME, clean_name, fold
from core.rights import suggestion

MONITOR_PRIVILEGES = ("monitor", "monitor_jobs", "monitor_edit")
BUILT_IN_GROUPS = ("Monitoring", "Operators")
RESERVED_USER = "scheduler"  # what runs and the audit trail show for the console's own acts


def secured_kinds() -> list[type[Secured]]:
    return [model for model in apps.get_models() if issubclass(model, Secured)]


@cache
def privilege_names() -> tuple[str, ...]:
    """The monitor privileges, `add_KIND`, and `RIGHT_KIND` for a right on every object of a kind."""
    by_kind = [f"{act}_{model.kind()}" for model in secured_kinds() for act in ("add", *Right.values)]
    return (*MONITOR_PRIVILEGES, *by_kind)


def _clean_privileges(names: Iterable[str]) -> set[str]:
    wanted = set(map(fold, names))
    for name in sorted(wanted.difference(privilege_names())):
        raise Invalid(f"There is no privilege “{name}”.{suggestion(name, privilege_names())}", "privileges")
    return wanted


def _privileges(relation: str) -> Part:
    return Part(
        lambda holder: {permission.codename for permission in getattr(holder, relation).all()},
        lambda holder, names: getattr(holder, relation).set(Permission.objects.filter(codename__in=names)),
        _clean_privileges,
    )


def lookup_user(name: str) -> User | None:
    check_text(name, "user")
    return User.objects.filter(key=fold(name)).first()


def lookup_group(name: str) -> Group | None:
    check_text(name, "group")
    exact = Group.objects.filter(name=name.strip())[:1]
    return next((group for group in exact or Group.objects.all() if fold(group.name) == fold(name)), None)


def find_user(name: str, field: str = "") -> User:
    if user := lookup_user(name):
        return user
    message = f"There is no user named “{name[:200]}”."
    raise Invalid(message, field) if field else NotFound(message)


def find_group(name: str, field: str = "") -> Group:
    if group := lookup_group(name):
        return group
    message = f"There is no group named “{name[:200]}”.{suggestion(name, Group.objects.values_list('name', flat=True))}"
    raise Invalid(message, field) if field else NotFound(message)


def _check_password(user: User, password: str) -> None:
    check_text(password, "password")
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), "password") from None


def _keep_a_superuser() -> None:
    if not User.objects.filter(is_superuser=True, is_active=True).exists():
        raise Conflict("The console must keep one active superuser.")


@writing()
def save_user(actor: Actor, user: User | None, changes: Changes) -> User:
    """Fields: name, email, first_name, last_name, is_active, is_superuser, groups, privileges, password."""
    actor.require_superuser("manage users")
    values = dict(changes)
    password = values.pop("password", None)
    if not user or "name" in values:
        name = values["username"] = clean_name(values.pop("name", None) or "")
        if fold(name) == RESERVED_USER or lookup_user(name) not in (None, user):
            raise Invalid(f"The name “{name}” is taken.", "name")
    columns = ("username", "email", "first_name", "last_name", "is_active", "is_superuser")
    parts = {"groups": many("groups"), "privileges": _privileges("user_permissions")}
    edit = Edit(actor, user or User(), values, columns, parts)
    if edit.new:
        edit.obj.set_unusable_password()
    user = edit.commit()
    if not edit.new and edit.touches("is_active", "is_superuser"):
        _keep_a_superuser()
    if password and not user.check_password(password):
        user = set_password(actor, user, password)
    return user


def set_password(actor: Actor, user: User, password: str) -> User:
    """Ends the user's sessions. A page that changes the actor's own asks for the old password first."""
    if actor.user != user or actor.run_id:
        actor.require_superuser("set another user's password")
    _check_password(user, password)
    user.set_password(password)  # slow on purpose, so before the lock
    with writing():
        user.save(update_fields=["password"])
        audit.record(actor, "set password", user)
    return user


def reset_password(actor: Actor, user: User) -> str:
    password = secrets.token_urlsafe(15)
    set_password(actor, user, password)
    return password


@writing()
def delete_user(actor: Actor, user: User) -> None:
    actor.require_superuser("manage users")
    remove(actor, user)
    if user.is_superuser:
        _keep_a_superuser()


@writing()
def save_group(actor: Actor, group: Group | None, changes: Changes) -> Group:
    """Fields: name, privileges, members."""
    actor.require_superuser("manage groups")
    if not group or "name" in changes:
        name = clean_name(changes.get("name") or "")
        if lookup_group(name) not in (None, group):
            raise Invalid(f"The name “{name}” is taken by another group.", "name")
        if group and group.name in BUILT_IN_GROUPS and name != group.name:
            raise Invalid(f"{group.name} is built in and keeps its name.", "name")
        changes = {**changes, "name": name}
    parts = {"privileges": _privileges("permissions"), "members": many("user_set")}
    return Edit(actor, group or Group(), changes, ["name"], parts).commit()


@writing()
def delete_group(actor: Actor, group: Group) -> None:
    actor.require_superuser("manage groups")
    if reread(group).name in BUILT_IN_GROUPS:
        raise Conflict(f"{group.name} is built in and cannot be deleted.")
    remove(actor, group)


def throttled_name(request: HttpRequest, credentials: Mapping[str, Any] | None) -> str:
    """The name under which failed sign-ins are counted, so that each spelling does not get its own tries."""
    return fold(str((credentials or request.POST).get("username", "")))[:MAX_NAME].replace("\0", "")
