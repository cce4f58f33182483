"""Copying a folder."""

import pytest

from core.acl import acl_of
from core.credentials import save_credential
from core.models import Right
from jobs.catalog.jobs import save_job
from jobs.models import Folder, Job
from tests.api.calling import Caller


def copy(api, folder, path):
    return api.post(f"folders/{folder.pk}/copy/", {"path": path})


def below(api, prefix):
    export = api.get("export/")
    return [entry for entry in export["folders"] + export["jobs"] if f"{entry['path']}/".startswith(f"{prefix}/")]


def test_links_inside_point_at_the_copies_and_triggers_of_outside_jobs_are_left_out(api, world, both_ways):
    api.apply(
        folders=[{"path": "/A", "variables": {"v": "1"}, "retries": {"count": 2}}, {"path": "/A/Empty"}],
        jobs=[
            {"path": "/AB", "source": "echo /A/One"},
            {"path": "/Out", "triggers": [{"run": "/A/One"}]},
            {"path": "/A/One", "source": "echo /A/One", "triggers": [{"run": "/A/Sub/Two"}, {"run": "/AB"}]},
            {"path": "/A/Sub/Two", "after": ["/Out", {"job": "/A/Sub/Two", "day": "previous"}]},
            {"path": "/A/Again", "reference": "/A/One", "retries": {"count": 0, "inherit": False}},
        ],
    )
    before = below(api, "/A")
    made = copy(api, Folder.objects.get(path="/A"), "/New/B")
    assert made["path"] == "/New/B"
    assert made["warnings"] == ["/New/B/One: Its success trigger of /AB, outside the folder, was left out."]
    assert list(Job.objects.filter(links_off=True).values_list("path", flat=True)) == ["/New/B/Sub/Two"]
    assert below(api, "/A") == before
    assert below(api, "/New/B") == [
        {"path": "/New/B", "variables": {"v": "1"}, "retries": {"count": 2}},
        {"path": "/New/B/Empty"},
        {"path": "/New/B/Sub"},
        {"path": "/New/B/Again", "held": True, "reference": "/New/B/One", "retries": {"count": 0, "inherit": False}},
        {
            "path": "/New/B/One",
            "held": True,
            "source": "echo /A/One",
            "triggers": [{"when": "success", "run": "/New/B/Sub/Two"}],
        },
        {"path": "/New/B/Sub/Two", "held": True, "after": ["/Out", {"job": "/New/B/Sub/Two", "day": "previous"}]},
    ]
    assert api.job("/Out")["triggers"] == [{"when": "success", "run": "/A/One"}]
    [version] = api.get(f"jobs/{api.job('/New/B/One')['id']}/versions/")["results"]
    assert len(version["definition"]["triggers"]) == 1


@pytest.mark.parametrize(("path", "words"), [("/a/In", "into itself"), ("/a", "already"), ("/Taken", "already")])
def test_a_copy_never_merges_into_a_folder(api, world, path, words):
    folder = world.job("/A/J").folder
    world.folder("/Taken")
    assert words in api.refused(400, "POST", f"folders/{folder.pk}/copy/", {"path": path})["detail"]
    assert Job.objects.count() == 1


@pytest.fixture
def team(world):
    queue = world.queue("Team", agents=[world.agent("etl").agent])
    user, folder = world.user("olga", "add_folder"), world.folder("/A", queue=queue)
    world.job("/A/First")
    world.grant(user, folder, "inquire")
    world.grant(user, queue, "submit")
    return user, folder


@pytest.mark.parametrize("seen", [False, True])
@pytest.mark.parametrize("uses", ["execute_as", "queue", "reference"])
def test_a_copy_gains_no_right_and_is_all_or_nothing(world, team, uses, seen):
    user, folder = team
    used = {
        "execute_as": save_credential(world.admin, None, {"name": "Obsidian"}),
        "queue": world.queue("Obsidian"),
        "reference": world.job("/Obsidian"),
    }[uses]
    world.job("/A/Last", **{uses: used})
    if seen:
        world.grant(user, used, "inquire")
    refusal = Caller(user).refused(403, "POST", f"folders/{folder.pk}/copy/", {"path": "/B"})["detail"]
    assert ("Obsidian" in refusal, "/A/Last" in refusal) == (seen, seen)
    assert not Folder.objects.filter(path="/B").exists()
    world.grant(user, used, "submit")
    if uses == "execute_as":  # the others lead to Local
        copy(Caller(user), folder, "/B")
        assert [(ace.holder, ace.rights) for ace in acl_of(Folder.objects.get(path="/B"))] == [(user.user, set(Right))]


def test_a_superuser_s_copy_does_not_bring_another_s_source_to_local(api, world, team):
    user, folder = team
    world.grant(user, folder, "change")
    job = save_job(world.fresh(user), None, {"path": "/A/Sub/Hers", "source": "id"})
    assert "Local" in api.refused(403, "POST", f"folders/{job.folder_id}/copy/", {"path": "/Top"})["detail"]
    copy(api, job.folder, "/A/Other")
    assert not Job.objects.get(path="/A/Other/Hers").trusted


def test_the_dialog_copies_and_goes_to_the_copy(world, visit):
    folder = world.job("/A/J").folder
    assert visit(world.admin).act("folder_copy", folder, path="/B").json() == {"go": "/jobs/?folder=/B"}
    assert Job.objects.get(path="/B/J").held
