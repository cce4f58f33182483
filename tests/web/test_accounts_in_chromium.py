"""Users, the audit trail and the explanation of rights, in a browser."""

from playwright.sync_api import expect

from tests.support.console import unique
from tests.support.world import PASSWORD
from tests.web.browsing import accessibility_faults, add_user, pick


def sign_in(page, name, password=PASSWORD):
    page.goto("/sign-in/")
    page.get_by_label("User Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign In", exact=True).click()


def rows(page):
    return page.locator("#list tbody tr")


def test_a_lockout_shows_and_is_lifted(console, browse):
    name = add_user(console, name=unique("Mª José"))
    visitor = browse("/sign-in/", user=None)
    for _ in range(5):
        sign_in(visitor, name, "wrong")
    expect(visitor.get_by_text("Signing in failed too often")).to_be_visible()

    page = browse(f"/admin/users/?q={name}")
    expect(rows(page)).to_contain_text("Locked out")
    page.get_by_role("link", name=name).click()
    expect(page.get_by_text("Signing in from 127.0.0.1 failed too often")).to_be_visible()
    assert accessibility_faults(page) == []
    page.get_by_role("button", name="Unlock").click()
    expect(page.get_by_text("Locked out")).to_be_hidden()
    expect(page.get_by_text("failed too often")).to_be_hidden()
    sign_in(visitor, name)
    assert visitor.request.get("/api/v1/me/").json()["name"] == name


def test_the_present_password_is_refused_as_the_new_one(console, browse):
    page = browse("/account/password/", add_user(console))
    for label in ("Present Password", "New Password", "New Password Again"):
        page.get_by_label(label, exact=True).fill(PASSWORD)
    page.get_by_label("New Password Again").press("Enter")
    expect(page.get_by_text("That is the present password")).to_be_visible()


def test_users_are_found_by_full_name_and_by_group(console, browse):
    group, surname = console.post("groups/", {"name": unique("Økonomi")})["name"], unique("Lund")
    name = add_user(console, first_name="Olga", last_name=surname, groups=[group])
    for text in (f"olga {surname}", group.lower()):
        page = browse("/admin/users/")
        page.get_by_role("searchbox").fill(text)
        expect(rows(page).get_by_role("link")).to_have_text([name])
        assert [user["name"] for user in console.get(f"users/?search={text}")["results"]] == [name]


def test_taking_someone_out_of_a_team_tells_of_the_aces_that_they_keep(console, browse):
    group = console.post("groups/", {"name": unique("Team")})
    name, path = add_user(console, groups=[group["name"]]), f"/{unique('Team')}/Load"
    console.post("jobs/", {"path": path, "source": "true", "acl": [{"user": name, "rights": ["change", "submit"]}]})
    page = browse(f"/admin/groups/?q={group['name']}")
    page.get_by_role("link", name=group["name"]).click()
    page.get_by_role("combobox", name="Members", exact=True).press("Backspace")
    page.get_by_role("button", name="Save").press("Enter")  # the picker's list may lie over it
    expect(page.get_by_text(f"{name} keeps ACEs of their own on 1 object.")).to_be_visible()

    page.goto(f"/admin/users/?q={name}")
    page.get_by_role("link", name=name).click()
    page.get_by_role("link", name="ACEs of their own on 1 object").click()
    expect(rows(page).locator("th, td")).to_have_text([path, "Job", "Yes", "", "", "Yes", "", ""])
    assert accessibility_faults(page) == []
    page.get_by_role("link", name=path).click()
    expect(page.get_by_role("heading", name="Access Control List")).to_be_visible()


def test_an_auditor_goes_from_an_object_to_its_trail_and_cuts_it_by_date(console, browse):
    queue, renamed = console.post("queues/", {"name": unique("Old")}), unique("New")
    console.call("PATCH", f"queues/{queue['name']}/", {"name": renamed, "job_limit": 2})
    page = browse(f"/queues/?q={renamed}", add_user(console, privileges=["audit", "inquire_queue"]))
    page.get_by_role("link", name=renamed).click()
    page.get_by_role("link", name="All changes").click()
    expect(rows(page)).to_have_count(2)
    expect(page.get_by_text(f"Only the queue {renamed}")).to_be_visible()
    assert accessibility_faults(page) == []
    page.get_by_role("searchbox").fill("Job Limit")
    expect(rows(page)).to_have_count(1)
    page.get_by_label("From", exact=True).fill("2999-01-01T00:00")
    expect(rows(page)).to_have_count(0)
    page.get_by_label("From", exact=True).fill("2020-01-01T00:00")
    expect(rows(page)).to_have_count(1)
    page.get_by_label("From", exact=True).fill("0001-01-01T00:00")
    expect(page.locator("#list")).to_contain_text("Give a year from")
    page.get_by_role("button", name="Admin").click()
    expect(page.locator(".dropdown-menu.show").get_by_role("link")).to_have_text(["Audit Trail"])


def test_the_explanation_names_what_is_missing(console, browse):
    name, queue = add_user(console), console.post("queues/", {"name": unique("Nightly")})["name"]
    acl = [{"user": name, "rights": ["inquire", "change", "manage"]}]
    job = console.post("jobs/", {"path": f"/{unique('Load')}", "source": "true", "queue": queue, "acl": acl})
    page = browse(f"/jobs/{job['id']}/security/")
    pick(page.locator("#explanation"), "User", name)
    page.get_by_role("button", name="Explain").click()
    expect(page.get_by_role("heading", name=f"What may {name} do here?")).to_be_visible()
    answers = page.locator("#explanation tr")
    expect(answers.filter(has_text="Edit what it executes")).to_contain_text(f"Missing: Submit on the queue {queue}")
    expect(answers.filter(has_text="Read the output")).to_contain_text("Missing: the privilege monitor_jobs")
    expect(answers.filter(has_text="Hold and release it")).to_contain_text("Yes")
    assert accessibility_faults(page) == []
