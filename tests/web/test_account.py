import re

import pytest

from core.models import ApiToken
from core.tokens import issue_token, user_for_token
from tests.support.world import PASSWORD


def sign_in(visitor, name, password, **query):
    return visitor.send(visitor.open("sign_in", **query), username=name, password=password)


def test_signing_in_leads_back_to_the_page_but_never_to_another_site(world, visit):
    visitor = visit(None)
    assert visitor.get("/queues/?q=a").url == "/sign-in/?next=/queues/%3Fq%3Da"
    assert "is wrong" in sign_in(visitor, "admin", "wrong").text
    assert sign_in(visitor, " ADMIN ", PASSWORD, next="/queues/?q=a").url == "/queues/?q=a"
    assert sign_in(visit(None), "admin", PASSWORD, next="https://example.org/").url == "/"


def test_repeated_failures_lock_the_name_out_and_say_for_how_long(world, visit):
    visitor = visit(None)
    for _ in range(5):
        sign_in(visitor, "admin", "wrong")
    locked = sign_in(visitor, "Admin", PASSWORD)
    assert locked.status_code == 429 and "Wait 10m" in locked.text


def test_after_signing_out_pages_lead_to_sign_in_and_scripts_get_401(world, visit):
    admin = visit(world.admin)
    assert "no-store" in admin.open("queues")["Cache-Control"]
    assert admin.get("/sign-out/").status_code == 405
    admin.post("/sign-out/")
    assert admin.open("queues").status_code == 302
    assert admin.get("/queues/", headers={"X-Refresh": "1"}).status_code == 401


def test_a_user_with_no_rights_lands_on_a_page_that_says_what_to_do(world, visit):
    page = visit(world.user("olga")).get("/", follow=True)
    assert page.status_code == 200 and "An admin can give you" in page.text
    assert "Audit Trail" not in page.text


@pytest.mark.parametrize(
    ("old", "new", "again", "field"),
    [
        ("wrong", "a new password", "a new password", "old"),
        (PASSWORD, "a new password", "other", "again"),
        (PASSWORD, "short", "short", "password"),
    ],
)
def test_a_wrong_password_change_names_its_field(world, visit, old, new, again, field):
    page = visit(world.admin).save("password", old=old, password=new, again=again)
    assert list(page.context["form"].errors) == [field]
    assert world.fresh(world.admin).user.check_password(PASSWORD)


def test_guessing_the_present_password_is_throttled_too(world, visit):
    admin = visit(world.admin)
    for old in ["wrong"] * 5 + [PASSWORD]:
        page = admin.save("password", old=old, password="a new password", again="a new password")
    assert page.status_code == 429
    assert world.fresh(world.admin).user.check_password(PASSWORD)


def test_a_new_password_keeps_this_session_and_ends_the_others(world, visit):
    user = world.user("olga")
    here, elsewhere = visit(user), visit(user)
    here.save("password", old=PASSWORD, password="a new password", again="a new password")
    assert (here.open("queues").status_code, elsewhere.open("queues").status_code) == (200, 302)
    assert sign_in(visit(None), "olga", "a new password").status_code == 302


def test_a_user_issues_and_revokes_only_their_own_tokens(world, visit):
    user = world.user("olga")
    olga, theirs = visit(user), issue_token(world.admin, world.admin.user, "Theirs")
    shown = olga.act("own_token_add", name="Mine", user=f"user-{world.admin.user.pk}", expires_at="2099-01-01T00:00")
    token = re.search(r'id="shown-once">(.*?)<', shown.text)[1]
    assert user_for_token(token) == user.user
    page = olga.open("own_tokens").text
    assert "2099-01-01" in page and token not in page and "Theirs" not in page

    olga.act("own_token_revoke", *ApiToken.objects.all())
    assert (user_for_token(token), user_for_token(theirs)) == (None, world.admin.user)


def test_a_form_without_its_csrf_token_changes_nothing_and_says_what_to_do(world, visit):
    page = visit(world.admin, enforce_csrf_checks=True).post("/queues/add/", {"name": "Forged"})
    assert page.status_code == 403 and "reload the page" in page.text


def test_a_missing_page_and_a_failure_each_have_a_page(world, visit, monkeypatch):
    for visitor in (visit(None), visit(world.admin)):
        page = visitor.get("/nowhere/")
        assert page.status_code == 404 and "There is no such page" in page.text
    monkeypatch.setattr("queueconsole.web.queues.with_load", None)
    page = visit(world.admin, raise_request_exception=False).open("queues")
    assert page.status_code == 500 and "its log says why" in page.text
