from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from core import accounts, tokens
from core.actor import Actor
from core.errors import Conflict, Forbidden, Invalid
from core.models import ApiToken


def test_a_token_is_stored_hashed_and_ends_with_expiry_revocation_or_its_user(world):
    olga, tomorrow = world.user("olga"), timezone.now() + timedelta(days=1)
    expiring, revoked = (tokens.issue_token(olga, olga.user, name, tomorrow) for name in ("a", "b"))
    tokens.revoke_token(olga, ApiToken.objects.get(name="b").pk)
    assert [tokens.user_for_token(each) for each in (expiring, revoked)] == [olga.user, None]
    assert expiring not in str(ApiToken.objects.values().get())
    with time_machine.travel(tomorrow):
        assert tokens.user_for_token(expiring) is None
    accounts.save_user(world.admin, olga.user, {"is_active": False})
    assert tokens.user_for_token(expiring) is None


def test_a_job_cannot_make_itself_a_lasting_token(world):
    with pytest.raises(Forbidden):
        tokens.issue_token(Actor(world.admin.user, run_id=1), world.admin.user, "kept")


def test_the_last_superuser_stays(world):
    for act in (
        lambda: accounts.save_user(world.admin, world.admin.user, {"is_superuser": False}),
        lambda: accounts.delete_user(world.admin, world.admin.user),
    ):
        with pytest.raises(Conflict, match="superuser"):
            act()


def test_an_unknown_privilege_gets_the_nearest_match(world):
    with pytest.raises(Invalid, match="monitor_jobs"):
        world.group("Team", "monitor_job")
