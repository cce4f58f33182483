"""An open form or dialog never undoes an action that was taken meanwhile."""

import pytest

from core.editing import reread
from core.secrets import decrypt
from jobs.catalog.queues import save_queue
from queueconsole.web.frame.edit_form import EditForm
from queues.editing import stop_queue
from queues.resources import set_quantity


@pytest.fixture
def admin(world, visit):
    return visit(world.admin)


@pytest.mark.parametrize("where", ["tab", "dialog"])
def test_a_quantity_set_meanwhile_is_replaced_only_after_it_was_shown(world, admin, where):
    db = world.resource("db", 4)
    opened = admin.open("resource_summary", db) if where == "tab" else admin.open("resource_quantity", ids=db.pk)
    set_quantity(world.admin, db, 0)
    refused = admin.send(opened, quantity="5")
    assert (refused.status_code, reread(db).quantity) == (409, 0)
    admin.send(refused)
    assert reread(db).quantity == 5


def test_a_quantity_that_was_left_alone_stays_and_the_page_says_so(world, admin):
    db = world.resource("db", 4)
    opened = admin.open("resource_summary", db)
    set_quantity(world.admin, db, 0)
    page = admin.get(admin.send(opened, description="Ledger").url)
    assert (reread(db).quantity, reread(db).description) == (0, "Ledger")
    assert "left as it is now: Quantity" in page.text


def test_the_quantity_is_compared_as_it_is_under_the_lock(world, admin, monkeypatch):
    db = world.resource("db", 4)

    def ask_while_someone_closes_it(form, changes):
        set_quantity(world.admin, db, 0)
        return ""

    monkeypatch.setattr(EditForm, "ask", ask_while_someone_closes_it)
    assert (admin.save("resource_summary", db, quantity="5").status_code, reread(db).quantity) == (409, 0)


def test_a_newer_stop_of_a_stopped_queue_is_not_undone(world, admin):
    queue = stop_queue(world.admin, world.queue("Nightly"), "Quick check")
    tab, dialog = admin.open("queue_status", queue), admin.open("queue_stop", ids=queue.pk)
    stop_queue(world.admin, queue, "Ledger upgrade")
    assert admin.send(tab, started="on").status_code == 409
    assert "Ledger upgrade" in admin.send(dialog, until="2099-01-01T00:00").text
    queue = reread(queue)
    assert (queue.started, queue.stop_note, queue.stopped_until) == (False, "Ledger upgrade", None)


def test_save_this_limit_shows_a_limit_set_meanwhile(world, admin):
    queue = world.queue("Nightly", job_limit=4)
    opened = admin.open("queue_limit", queue, limit=8)
    save_queue(world.admin, queue, {"job_limit": 1})
    assert "The job limit is now 1." in admin.send(opened).text
    assert reread(queue).job_limit == 1


def test_a_new_secret_and_removing_the_secret_exclude_each_other(world, admin):
    from_form = admin.save("credential_add", name="ledger", secret="old-secret", **{"continue": "1"})
    page = admin.get(from_form.url)
    assert "but not both" in admin.send(page, secret="new-secret", remove_secret="on").text
    assert decrypt(reread(page.context["object"]).encrypted_secret) == "old-secret"
