"""Creates and updates the console's users from a directory. Every change goes through the audited use cases."""

import logging
from dataclasses import dataclass

from django.contrib.auth.models import Group
from django.db import transaction
from django.utils import timezone

from core import accounts
from core.actor import Actor
from core.errors import Conflict, Forbidden, Invalid
from core.lock import writing
from core.models import User
from core.names import MAX_NAME, fold
from queueconsole.sso.models import Identity

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Person:
    """Someone for whom a directory vouches. `groups` names the console's groups that theirs are mapped to."""

    source: Identity.Source
    subject: str
    name: str
    groups: frozenset[str]
    email: str = ""
    first_name: str = ""
    last_name: str = ""


def _directory(source: str) -> Actor:
    return Actor(None, Identity.Source(source).label, system=True)


def admit(person: Person) -> User:
    """The user as whom the person signs in."""
    with writing():
        identity = Identity.objects.filter(source=person.source, subject=person.subject).first()
        if person.groups:
            identity = identity or _enrol(person)
            identity.name, identity.signed_in_at = person.name, timezone.now()
            identity.save(update_fields=["name", "signed_in_at"])
        if identity:
            follow(identity, person.groups)
            _describe(identity.user, person)
    if not (identity and person.groups):
        raise Forbidden(f"{person.name} is in no directory group that may use this console. Ask an admin.")
    if not identity.user.is_active:
        raise Forbidden(f"An admin has deactivated the user {identity.user}.")
    return identity.user


def _enrol(person: Person) -> Identity:
    if accounts.lookup_user(person.name) or fold(person.name) == accounts.RESERVED_USER:
        log.warning("%s may not sign in as %r, which is another user's name", person.source.label, person.name)
        raise Forbidden(f"The name “{person.name}” belongs to another user of this console. An admin can rename them.")
    user = accounts.save_user(_directory(person.source), None, {"name": person.name})
    return Identity.objects.create(user=user, source=person.source, subject=person.subject)


def _describe(user: User, person: Person) -> None:
    details: list[accounts.UserChanges] = [
        {"email": person.email},
        {"first_name": person.first_name[:MAX_NAME]},
        {"last_name": person.last_name[:MAX_NAME]},
    ]
    for detail in details:
        try:
            accounts.save_user(_directory(person.source), user, detail)
        except Invalid as error:  # a malformed address is no reason to turn someone away
            log.info("Left out the %s of %s: %s", error.field, user, error)


@writing()
def follow(identity: Identity, group_names: frozenset[str]) -> None:
    """Give the user these groups in place of the directory's earlier ones. With none, the user is suspended."""
    identity.refresh_from_db()
    actor, user = _directory(identity.source), identity.user
    wanted = {_group(actor, name) for name in sorted(group_names)}
    own = set(user.groups.all()) - set(identity.granted.all())
    identity.user = accounts.save_user(actor, user, {"groups": own | wanted})
    identity.granted.set(wanted - own)
    if wanted and identity.suspended:
        _set_active(identity, True)
    elif not wanted and user.is_active:
        try:
            with transaction.atomic():
                _set_active(identity, False)
        except Conflict as error:
            log.warning("%s has left the directory's groups, but stays active: %s", user, error)


def _group(actor: Actor, name: str) -> Group:
    return accounts.lookup_group(name) or accounts.save_group(actor, None, {"name": name})


def _set_active(identity: Identity, active: bool) -> None:
    identity.user = accounts.save_user(_directory(identity.source), identity.user, {"is_active": active})
    identity.suspended = not active
    identity.save(update_fields=["suspended"])


def differs(identity: Identity, group_names: frozenset[str]) -> bool:
    """Whether `follow` has anything to do. It takes the lock, which a review of every user should not."""
    granted = {fold(group.name) for group in identity.granted.all()}
    from_admins = {fold(group.name) for group in identity.user.groups.all()} - granted
    wrong_active_state = identity.suspended if group_names else identity.user.is_active
    return wrong_active_state or granted != set(map(fold, group_names)) - from_admins
