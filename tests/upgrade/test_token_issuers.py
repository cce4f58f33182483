from importlib import import_module

from django.apps import apps

from core import audit
from core.accounts import save_user
from core.models import AuditEntry
from jobs.effective.senders import is_own_agent


def test_a_token_that_was_issued_before_the_upgrade_stays_its_issuers_after_a_rename(world):
    olga, other, agent = world.user("olga"), world.user("other"), world.agent("etl").agent
    audit.record(olga, "issue token", agent)
    AuditEntry.objects.update(user_id=None)  # as version 0.1.0 stored them
    import_module("core.migrations.0008_token_issuers").note_issuers(apps, None)
    save_user(world.admin, olga.user, {"name": "olga.new"})
    save_user(world.admin, other.user, {"name": "olga"})
    assert is_own_agent(world.fresh(olga), agent)
    assert not is_own_agent(world.fresh(other), agent)
