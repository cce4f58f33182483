import pytest
from django.contrib.auth.models import Group, Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.models import Agent
from core.models import ApiToken, AuditEntry, Credential, User
from jobs.models import Destination
from queues.models import Queue, Resource
from tests.web.visiting import listed

SECURED = {"queues": Queue, "agents": Agent, "resources": Resource, "credentials": Credential}
MAKERS = {
    **{name: lambda text, user, model=model: model(name=text, key=text) for name, model in SECURED.items()},
    "destinations": lambda text, user: Destination(name=text, key=text),
    "users": lambda text, user: User(username=text, key=text),
    "groups": lambda text, user: Group(name=text),
    "tokens": lambda text, user: ApiToken(name=text, digest=text, user=user),
    "own_tokens": lambda text, user: ApiToken(name=text, digest=text, user=user),
    "audit": lambda text, user: AuditEntry(name=text, after={"name": text}),
}


def add_rows(name, numbers, user, group):
    rows = [MAKERS[name](f"row {number:04}", user) for number in numbers]
    model = type(rows[0])
    model.objects.bulk_create(rows)
    if name in SECURED:
        table = model._meta.get_field("group_rights").related_model
        inquire = Permission.objects.get(codename=f"inquire_{model.kind()}")
        table.objects.bulk_create(table(content_object=row, group=group, permission=inquire) for row in rows)


@pytest.mark.parametrize("name", MAKERS)
def test_a_list_takes_as_many_queries_for_1000_rows_as_for_10_and_sorts_by_each_column(world, visit, name):
    group = world.group("Finance")
    actor = world.user("olga", groups=[group]) if name in SECURED else world.admin
    visitor, counts = visit(actor), []
    for numbers in (range(10), range(10, 1000)):
        add_rows(name, numbers, actor.user, group)
        visitor.open(name)  # fills Django's cache of content types
        with CaptureQueriesContext(connection) as queries:
            listing = visitor.open(name).context["listing"]
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert listing.count >= 1000

    for column in listing.columns:
        if column.key:
            sorted_listing = visitor.open(name, sort=f"-{column.key}").context["listing"]
            assert (sorted_listing.sort, len(sorted_listing.rows)) == (f"-{column.key}", 50)


def test_the_address_holds_search_sort_and_page(world, visit):
    add_rows("queues", range(120), None, world.group("Finance"))
    admin = visit(world.admin)
    page = admin.open("queues", q="ROW", sort="-name", page=2)
    assert listed(page) == [f"row {number:04}" for number in range(69, 19, -1)]
    assert listed(admin.get("/queues/" + page.context["listing"].next_url))[0] == "row 0019"
    assert next(page.context["listing"].headings).url == "?q=ROW&sort=name"


@pytest.mark.parametrize("query", ["page=0", "page=999999", "page=x", "page=²", "sort=--name", "sort=key", "q=%00"])
def test_a_wrong_address_still_gives_the_list(world, visit, query):
    assert listed(visit(world.admin).get(f"/queues/?{query}")) == ["Default", "RuntimeQueue"]


@pytest.mark.parametrize("ids", ["", "x", "1,,2", "9" * 30, ",".join(["1"] * 1001)])
def test_a_wrong_selection_is_refused_in_words(world, visit, ids):
    response = visit(world.admin).post(f"/queues/stop/?ids={ids}", headers={"HX-Request": "true"})
    assert (response.status_code, response.text) == (400, "Select between 1 and 1,000 rows first.")


def test_search_ignores_case_in_any_script_and_takes_symbols_as_typed(world, visit):
    world.queue("ÜBERWEISUNG")
    world.queue("Other", description="Für ÄRZTE (100%)")
    admin = visit(world.admin)
    assert listed(admin.open("queues", q="überweisung")) == ["ÜBERWEISUNG"]
    assert listed(admin.open("queues", q="ärzte (1")) == listed(admin.open("queues", q="%")) == ["Other"]
    assert "Nothing matches" in admin.open("queues", q="ä.*").text


def test_sorting_does_not_give_away_values_that_need_inquire(world, visit):
    user = world.user("olga", "submit_queue")
    for name, limit in (("A", 3), ("B", 1), ("C", 2)):
        world.queue(name, job_limit=limit)
    for sort in ("limit", "-limit"):
        assert listed(visit(user).open("queues", sort=sort)) == ["A", "B", "C", "Default", "RuntimeQueue"]
    assert listed(visit(world.admin).open("queues", sort="limit"))[:3] == ["B", "C", "A"]


def test_a_picker_with_many_choices_carries_a_few_and_fetches_the_rest(world, visit):
    add_rows("agents", range(300), None, world.group("Finance"))
    queue, admin = world.queue("Nightly", agents=[Agent.objects.get(name="row 0299")]), visit(world.admin)
    page = admin.open("queue_status", queue)
    assert "selected>row 0299" in page.text and "row 0250" not in page.text
    assert 'data-options="/options/agent/?right=submit"' in page.text
    assert [each["text"] for each in admin.get("/options/agent/?q=0250").json()["options"]] == ["row 0250"]
