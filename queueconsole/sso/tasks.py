"""Keeping up with the directory between sign-ins, since sessions and API tokens outlast those."""

import logging
from datetime import datetime, timedelta

from celery import shared_task
from django.conf import settings
from django.utils import timezone

from queueconsole.sso import people
from queueconsole.sso.models import Identity

log = logging.getLogger(__name__)

LAPSE = timedelta(days=30)  # a provider cannot be asked about someone who does not come to sign in
MAX_TIMEOUTS_IN_A_ROW = 3  # after which it is the directory that hangs, and not one person's search


@shared_task
def review() -> None:
    """An error with one user is logged, and the others are still reviewed."""
    lapse_unconfirmed(timezone.now())
    if settings.LDAP:
        _reread_ldap()


def lapse_unconfirmed(now: datetime) -> None:
    for identity in Identity.objects.filter(
        source=Identity.Source.OIDC, signed_in_at__lt=now - LAPSE, user__is_active=True
    ):
        try:
            people.follow(identity, frozenset())
        except Exception:
            log.exception("%s could not be suspended", identity.name)


def _reread_ldap() -> None:
    from queueconsole.sso.directory import Unreachable, look_up  # its library is optional

    identities = Identity.objects.filter(source=Identity.Source.LDAP).order_by("pk")
    timeouts = 0
    for identity in identities.select_related("user").prefetch_related("granted", "user__groups"):
        try:
            person = look_up(identity.name)
            timeouts = 0
            groups = person.groups if person and person.subject == identity.subject else frozenset()
            if people.differs(identity, groups):
                people.follow(identity, groups)
        except Unreachable as error:
            timeouts = timeouts + 1 if error.timed_out else 0
            if error.is_outage or timeouts >= MAX_TIMEOUTS_IN_A_ROW:
                log.warning("Directory users keep their groups for now: %s", error)
                return
            log.warning("%s keeps their groups for now: %s", identity.name, error)
        except Exception:
            log.exception("%s keeps their groups for now", identity.name)
