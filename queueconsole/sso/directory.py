"""Signing in with a name and password that an LDAP directory checks."""

from functools import cache
from typing import Any

import ldap
import ldap.dn
from django.conf import settings
from django.dispatch import receiver
from django_auth_ldap.backend import LDAPBackend, ldap_error
from django_auth_ldap.config import LDAPSearch, NestedMemberDNGroupType

from core.errors import Conflict, Invalid
from core.models import User
from core.names import fold
from queueconsole.settings.sso import TIMEOUT_SECONDS, Ldap
from queueconsole.sso import people
from queueconsole.sso.models import Identity
from queueconsole.sso.people import Person

LASTING_IDS = ("entryUUID", "objectGUID")  # the standard's, and Active Directory's
ACCOUNT_FLAGS, DISABLED = "userAccountControl", 2  # Active Directory keeps a disabled account in its groups
DESCRIPTION = {"email": "mail", "first_name": "givenName", "last_name": "sn"}


class Unreachable(Conflict):
    def __init__(self) -> None:
        super().__init__("The LDAP directory cannot be asked at the moment, and the console's log says why.")


def _plain_dn(dn: str) -> str:
    return fold(ldap.dn.dn2str(ldap.dn.str2dn(dn)))


def _config() -> Ldap:
    assert settings.LDAP  # or nothing imports this module
    return settings.LDAP


@cache
def _library_settings() -> dict[str, Any]:
    config = _config()
    for dn in (config.base, *(theirs for theirs, _ in config.groups)):
        if not ldap.dn.is_dn(dn):
            raise Invalid(f"The LDAP settings need a whole distinguished name, such as cn=ops,dc=example, for “{dn}”.")
    attributes = [config.name_attribute, *LASTING_IDS, ACCOUNT_FLAGS, *DESCRIPTION.values()]
    options = {
        ldap.OPT_NETWORK_TIMEOUT: TIMEOUT_SECONDS,
        ldap.OPT_TIMEOUT: TIMEOUT_SECONDS,
        ldap.OPT_REFERRALS: 0,
        ldap.OPT_X_TLS_REQUIRE_CERT: ldap.OPT_X_TLS_DEMAND,
        ldap.OPT_X_TLS_CACERTFILE: config.ca_file or ldap.get_option(ldap.OPT_X_TLS_CACERTFILE),
        ldap.OPT_X_TLS_CACERTDIR: None if config.ca_file else ldap.get_option(ldap.OPT_X_TLS_CACERTDIR),
        ldap.OPT_X_TLS_NEWCTX: 0,  # last: it puts the other TLS options into effect, and forgets the system's
    }
    return {
        "SERVER_URI": config.url,
        "START_TLS": config.url.lower().startswith("ldap:"),  # a password never travels in the clear
        "CONNECTION_OPTIONS": {option: value for option, value in options.items() if value is not None},
        "BIND_DN": config.bind_dn,
        "BIND_PASSWORD": config.bind_password,
        "USER_SEARCH": LDAPSearch(config.base, ldap.SCOPE_SUBTREE, f"({config.name_attribute}=%(user)s)", attributes),
        "USER_ATTRLIST": attributes,
        "GROUP_SEARCH": LDAPSearch(config.base, ldap.SCOPE_SUBTREE, "(objectClass=*)", ["cn"]),
        "GROUP_TYPE": NestedMemberDNGroupType("member"),
        "ALWAYS_UPDATE_USER": False,
    }


def _person(name: str, entry: Any) -> Person:
    attributes = entry.attrs or {}
    ids = [value for attribute in LASTING_IDS for value in attributes.get(attribute, ())] or [_plain_dn(entry.dn)]
    disabled = any(int(flags) & DISABLED for flags in attributes.get(ACCOUNT_FLAGS, ()))
    memberships = set() if disabled else set(map(_plain_dn, entry.group_dns))
    return Person(
        Identity.Source.LDAP,
        subject=(ids[0] if isinstance(ids[0], bytes) else ids[0].encode()).hex(),
        name=name,
        groups=frozenset(ours for theirs, ours in _config().groups if _plain_dn(theirs) in memberships),
        **{field: attributes.get(attribute, [""])[0] for field, attribute in DESCRIPTION.items()},
    )


class _Directory(LDAPBackend):  # type: ignore[misc]
    @property
    def default_settings(self) -> dict[str, Any]:
        return _library_settings()


class Backend(_Directory):
    def get_user(self, user_id: int) -> User | None:
        """The library's would keep an inactive user signed in."""
        return User.objects.filter(pk=user_id, is_active=True).first()

    def authenticate(self, request: Any, username: str = "", password: str = "", **others: Any) -> Any:
        if User.objects.filter(key=fold(username)).exclude(identity__source=Identity.Source.LDAP).exists():
            return None  # a local user's mistyped password is not the directory's business
        return super().authenticate(request, username, password, **others)

    def get_or_build_user(self, username: str, ldap_user: Any) -> tuple[User, bool]:
        """Called once the password is right."""
        names = ldap_user.attrs.get(_config().name_attribute, ())
        for name in [name for name in names if fold(name) == fold(username)]:
            return people.admit(_person(name, ldap_user)), False
        # A directory also matches looser spellings, each of which would get its own tries at the password.
        raise ldap_user.AuthenticationFailed("the directory spells the name differently")


class _Inquiry(_Directory):
    """Reads a person without their password, and changes nothing."""

    def get_or_build_user(self, username: str, ldap_user: Any) -> tuple[User, bool]:
        self.person = _person(username, ldap_user)
        raise ldap_user.AuthenticationFailed("only asking")


def look_up(name: str) -> Person | None:
    inquiry = _Inquiry()
    inquiry.populate_user(name)
    return getattr(inquiry, "person", None)


@receiver(ldap_error)
def _say_so(**_details: Any) -> None:
    """The library has logged the error, and would go on as if there were no such person."""
    raise Unreachable
