"""Whoever chose where a credential goes must hold Submit on it when the run starts."""

from importlib import import_module

import pytest
from django.apps import apps

from core import audit
from core.accounts import delete_user, save_user
from core.acl import Ace, set_acl
from core.credentials import save_credential
from core.errors import Forbidden
from core.models import Right
from jobs.catalog.jobs import save_job
from jobs.catalog.queues import save_queue
from jobs.models import Job, Run
from jobs.runs import actions
from jobs.runs.rerunning import rerun
from runner import protocol

SECRET = "hunter2"


class Bank:
    """/Pay runs on the queue Prod. Olga may submit it, and has an agent, a queue and a folder of her own."""

    def __init__(self, world):
        self.world = world
        self.prod, self.own = world.agent("prod"), world.agent("own")
        self.prod_queue = world.queue("Prod", agents=[self.prod.agent])
        self.own_queue = world.queue("Own", agents=[self.own.agent])
        self.credential = save_credential(world.admin, None, {"name": "bank", "secret": SECRET})
        self.pay = world.job("/Pay", queue=self.prod_queue)
        self.user = world.user("olga", "monitor_edit")
        for obj in (self.own.agent, self.own_queue, world.folder("/Olga")):
            world.grant(self.user, obj, *Right.values)
        for obj in (self.pay, self.prod_queue):
            world.grant(self.user, obj, "submit")

    @property
    def olga(self):
        return self.world.fresh(self.user)

    def give_credential(self):
        save_job(self.world.admin, self.pay, {"execute_as": self.credential})

    def allow(self):
        self.world.grant(self.user, self.credential, "submit")

    def revoke(self):
        set_acl(self.world.admin, self.credential, [])

    def reference(self, **place):
        return save_job(self.olga, None, {"path": "/Olga/Ref", "reference": self.pay, **place})

    def outcome(self, run):
        """Whether the run was handed the secret, or denied it."""
        self.world.dispatch()
        run.refresh_from_db()
        orders = [order for agent in (self.own, self.prod) for order in agent.told(protocol.Start)]
        if any(order.key == run.key and SECRET in order.env.values() for order in orders):
            return "handed"
        assert run.status == "Failed" and run.reason.startswith("Access denied"), (run.status, run.reason)
        return "denied"


@pytest.fixture
def bank(world):
    return Bank(world)


PLACES = [
    lambda bank: {"agent": bank.own.agent},
    lambda bank: {"queue": bank.own_queue},
    lambda bank: {"override_queue_name": "Own"},
]


@pytest.mark.parametrize("place", PLACES)
def test_a_reference_does_not_get_a_credential_that_its_target_gains_later(world, bank, place):
    reference = bank.reference(**place(bank))
    bank.give_credential()
    save_job(world.admin, reference, {"description": "An admin's edit does not approve the place."})
    assert bank.outcome(world.submit(reference)) == "denied"
    bank.allow()
    assert bank.outcome(world.submit(reference)) == "handed"


def test_a_reference_that_only_points_at_its_target_runs_where_the_target_does(world, bank):
    reference = bank.reference()
    bank.give_credential()
    assert bank.outcome(world.submit(reference, bank.olga)) == "handed"


@pytest.mark.parametrize("place", PLACES)
def test_the_upgrade_finds_who_placed_each_reference(world, bank, place):
    reference = bank.reference(**place(bank))
    save_job(world.admin, reference, {"description": "edited"})
    bank.give_credential()
    waiting = world.submit(reference)
    Job.objects.update(sender_id=None)
    Run.objects.update(sender_id=None)
    import_module("jobs.migrations.0004_senders").find_senders(apps, None)
    assert Job.objects.get(pk=reference.pk).sender_id == bank.user.user.pk
    assert bank.outcome(waiting) == "denied"


def _picked(bank):
    return bank.world.submit(bank.pay, bank.olga, queue=bank.own_queue)


def _moved(bank):
    run = bank.world.submit(bank.pay, bank.olga)
    actions.move_runs(bank.olga, run.pk, bank.own_queue)
    return run


def _pinned(bank):
    run = bank.world.submit(bank.pay, bank.olga)
    actions.pin_runs(bank.olga, run.pk, bank.own.agent)
    return run


def _own_job(bank):
    job = {"path": f"/Olga/J{Run.objects.count()}", "execute_as": bank.credential, "queue": bank.own_queue}
    return bank.world.submit(save_job(bank.olga, None, job))


@pytest.mark.parametrize("send", [_picked, _moved, _pinned, _own_job])
@pytest.mark.parametrize(
    "lapse",
    [
        Bank.revoke,
        lambda bank: save_user(bank.world.admin, bank.user.user, {"is_active": False}),
        lambda bank: delete_user(bank.world.admin, bank.user.user),
    ],
)
def test_a_right_that_lapses_while_a_run_waits_keeps_the_secret_back(bank, send, lapse):
    bank.give_credential()
    bank.allow()
    assert bank.outcome(send(bank)) == "handed"
    run = send(bank)
    lapse(bank)
    assert bank.outcome(run) == "denied"


def test_a_retry_is_checked_like_the_first_attempt(world, bank):
    save_job(world.admin, bank.pay, {"execute_as": bank.credential, "retry_count": 1})
    bank.allow()
    run = _picked(bank)
    assert bank.outcome(run) == "handed"
    bank.revoke()
    world.finish(run, "failed")
    assert bank.outcome(Run.objects.get(attempt=2)) == "denied"


def test_a_rerun_does_not_take_a_new_credential_to_where_someone_sent_the_old_run(world, bank):
    old = _picked(bank)
    world.dispatch()
    world.finish(old)
    bank.give_credential()
    with pytest.raises(Forbidden, match="Whoever sent the old run"):
        rerun(world.admin, old.pk)


def test_an_agent_slipped_into_anothers_queue_does_not_get_a_later_credential(world, bank):
    world.grant(bank.user, bank.prod_queue, "change")
    save_queue(bank.olga, bank.prod_queue, {"agents": [bank.own.agent]})
    bank.give_credential()
    assert bank.outcome(world.submit(bank.pay)) == "denied"
    assert bank.outcome(world.submit(save_job(world.admin, bank.pay, {"override_queue_name": "Alone"}))) == "denied"
    assert bank.outcome(world.submit(save_job(world.admin, bank.pay, {"agent": bank.own.agent}))) == "handed"


def test_an_agent_whose_token_someone_issued_is_still_theirs_under_a_new_name(world, bank):
    audit.record(bank.olga, "issue token", bank.own.agent)
    set_acl(world.admin, bank.own.agent, [Ace(bank.user.user, frozenset([Right.SUBMIT]))])
    save_user(world.admin, bank.user.user, {"name": "olga.new"})
    world.grant(bank.user, bank.prod_queue, "change")
    save_queue(bank.olga, bank.prod_queue, {"agents": [bank.own.agent]})
    bank.give_credential()
    assert bank.outcome(world.submit(bank.pay)) == "denied"


def test_putting_a_job_in_a_queue_trusts_the_agents_of_the_queues_owner(world, bank):
    save_queue(bank.olga, bank.own_queue, {"agents": []})
    save_queue(bank.olga, bank.own_queue, {"agents": [bank.own.agent]})
    job = save_job(world.admin, bank.pay, {"execute_as": bank.credential, "queue": bank.own_queue})
    assert bank.outcome(world.submit(job)) == "handed"


def test_a_job_on_agents_that_are_not_its_authors_outlives_the_authors_rights(world, bank):
    bank.allow()
    job = save_job(bank.olga, None, {"path": "/Olga/J", "execute_as": bank.credential, "queue": bank.prod_queue})
    delete_user(world.admin, bank.user.user)
    assert bank.outcome(world.submit(job)) == "handed"
