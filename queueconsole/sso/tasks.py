"""Keeping up with the directory between sign-ins, since sessions and API tokens outlast those."""

import logging
from datetime import datetime, timedelta

from celery import shared_task
from django.conf import settings
from django.utils import timezone

from core.errors import Refusal
from queueconsole.sso import people
from queueconsole.sso.models import Identity

log = logging.getLogger(__name__)

LAPSE = timedelta(days=30)  # a provider cannot be asked about someone who does not come to sign in


@shared_task
def review() -> None:
    lapse_unconfirmed(timezone.now())
    if settings.LDAP:
        try:
            _reread_ldap()
        except Refusal as refusal:
            log.warning("Directory users keep their groups for now: %s", refusal)


def lapse_unconfirmed(now: datetime) -> None:
    for identity in Identity.objects.filter(
        source=Identity.Source.OIDC, signed_in_at__lt=now - LAPSE, user__is_active=True
    ):
        people.follow(identity, frozenset())


def _reread_ldap() -> None:
    from queueconsole.sso.directory import look_up  # its library is optional

    identities = Identity.objects.filter(source=Identity.Source.LDAP)
    for identity in identities.select_related("user").prefetch_related("granted"):
        person = look_up(identity.name)
        groups = person.groups if person and person.subject == identity.subject else frozenset()
        if people.differs(identity, groups):
            people.follow(identity, groups)
