"""`variables`, `env`, `execute_as` and `retries` pass down folders, and gain nobody a right."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from core.credentials import save_credential
from core.errors import Forbidden
from core.models import Right
from jobs.catalog.folders import save_folder
from jobs.catalog.jobs import save_job
from jobs.catalog.queues import save_queue
from jobs.effective.inheritance import resolve
from jobs.effective.local_rule import NeedsLocal
from jobs.models import Job, Run
from runner import protocol
from tests.jobpages.definition import words


def credential(world, name="bank", **fields):
    return save_credential(world.admin, None, {"name": name, "secret": f"{name}-secret", **fields})


def sent(world, job):
    world.submit(job)
    world.dispatch()
    return world.local.told(protocol.Start)[-1].env


def test_the_nearest_value_of_each_name_reaches_the_agent(world):
    world.folder("/A", env={"X": "a", "Y": "a"}, variables={"p": "a", "q": "a"}, execute_as=credential(world))
    world.folder("/A/B", env={"Y": "b", "Z": "b"}, variables={"Q": "b", "r": "b"})
    env = sent(world, world.job("/A/B/J", env={"Z": "j"}, variables={"r": ""}))
    wanted = {
        "X": "a",
        "Y": "b",
        "Z": "j",
        "QC_VAR_P": "a",
        "QC_VAR_Q": "b",
        "QC_VAR_R": "",
        "QC_SECRET": "bank-secret",
    }
    assert wanted.items() <= env.items()


def test_a_reference_takes_env_and_credential_only_from_its_target_s_side(world):
    world.folder("/Lib", env={"X": "lib"}, variables={"p": "lib"})
    world.folder(
        "/Mine", env={"X": "mine", "Y": "mine"}, variables={"p": "mine", "q": "mine"}, execute_as=credential(world)
    )
    env = sent(world, world.job("/Mine/R", reference=world.job("/Lib/T")))
    assert [env.get(name) for name in ("X", "Y", "QC_SECRET", "QC_VAR_P", "QC_VAR_Q")] == [
        "lib",
        None,
        None,
        "lib",
        "mine",
    ]


@pytest.mark.parametrize(
    ("given", "count"),
    [
        ({}, 2),
        ({"retries": None}, 2),
        ({"retries": {"count": 0}}, 0),
        ({"retries": {"count": 1, "inherit": True}}, 1),
        ({"reference": "/A/T"}, 2),
        ({"reference": "/A/T", "retries": {"count": 0}}, 0),
        ({"reference": "/A/T", "retries": {"count": 0, "delay": 0, "backoff": 1}}, 2),  # a record of version 0.1.0
        ({"reference": "/A/T", "retries": {"count": 0, "delay": 60}}, 2),  # as in an export from before folders had any
        ({"reference": "/A/T", "retries": {"count": 0, "inherit": False}}, 0),
    ],
)
def test_retries_mean_the_same_when_read_and_sent_back(api, world, given, count):
    api.apply(folders=[{"path": "/A", "retries": {"count": 2}}], jobs=[{"path": "/A/T"}, {"path": "/A/J", **given}])
    record = api.job("/A/J")
    assert api.patch(f"jobs/{record['id']}/", **record)["version"] == record["version"]
    assert api.apply(**api.get("export/")) == []
    assert resolve([record["id"]])[record["id"]].retrying.retry_count == count


def test_a_folder_s_retries_are_made(world):
    world.folder("/A", retry_count=1, retry_delay=60)
    run = world.submit(world.job("/A/J"))
    world.dispatch()
    world.finish(run, "failed")
    assert Run.objects.get(attempt=2).not_before


@pytest.fixture
def team(world):
    """Olga has every right in /Team and /Bank, and may use their queue, but not the credential of /Bank."""
    user, bank = world.user("olga"), credential(world)
    queue = world.queue("Q", agents=[world.agent("etl").agent])
    folders = world.folder("/Team", queue=queue), world.folder("/Bank", queue=queue, execute_as=bank)
    for folder in folders:
        world.grant(user, folder, *Right)
    world.grant(user, queue, "submit", "change")
    return SimpleNamespace(user=user, bank=bank, queue=queue, folder=folders[0], job=world.job("/Team/Sub/J"))


ACTS = {
    "set it on a folder": lambda world, team, user: save_folder(
        user, None, {"path": "/Team/E", "execute_as": team.bank}
    ),
    "add a job": lambda world, team, user: save_job(user, None, {"path": "/Bank/New", "source": "id"}),
    "move a job in": lambda world, team, user: save_job(user, team.job, {"path": "/Bank/J"}),
    "move a folder in": lambda world, team, user: save_folder(user, team.job.folder, {"path": "/Bank/Sub"}),
    "edit a source": lambda world, team, user: save_job(user, team.pay, {"source": "id"}),
    "edit the folder's env": lambda world, team, user: save_folder(user, team.pay.folder, {"env": {"BASH_ENV": "x"}}),
    "pick a queue": lambda world, team, user: world.submit(team.pay, user, team.other),
    "add an agent": lambda world, team, user: save_queue(user, team.queue, {"agents": [team.agent]}),
    "send a reference": lambda world, team, user: save_job(
        user, None, {"path": "/Team/R", "reference": team.pay, "queue": team.other}
    ),
}


@pytest.mark.parametrize("act", ACTS)
def test_an_inherited_credential_needs_submit_as_a_job_s_own_does(world, team, act):
    team.pay, team.agent = world.job("/Bank/Pay"), world.agent("hers").agent
    team.other = world.queue("Other", agents=[team.agent])
    for obj in (team.agent, team.other):
        world.grant(team.user, obj, "submit")
    with pytest.raises(Forbidden, match="Submit right on the credential"):
        ACTS[act](world, team, world.fresh(team.user))
    world.grant(team.user, team.bank, "submit")
    ACTS[act](world, team, world.fresh(team.user))


def test_a_credential_that_a_folder_gains_later_does_not_follow_a_run_that_was_sent_elsewhere(world, team):
    other = world.queue("Other", agents=[world.agent("hers").agent])
    world.grant(team.user, other, "submit")
    reference = save_job(world.fresh(team.user), None, {"path": "/Team/R", "reference": team.job, "queue": other})
    save_folder(world.admin, team.folder, {"execute_as": team.bank})
    run = world.submit(reference)
    world.dispatch()
    assert Run.objects.get(pk=run.pk).reason.startswith("Access denied: olga")


def test_a_folder_s_retries_need_submit_on_its_jobs(world, team):
    user = world.user("editor")
    world.grant(user, team.folder, "change")
    with pytest.raises(Forbidden, match="Submit right on every job"):
        save_folder(user, team.folder, {"retry_count": 5})
    assert save_folder(user, team.folder, {"variables": {"a": "1"}}).variables


def test_another_s_env_in_an_empty_folder_keeps_even_a_superuser_s_later_job_off_local(world):
    user, folder, outside = world.user("olga"), world.folder("/Hers"), world.job("/J")
    world.grant(user, folder, "change")
    save_folder(user, folder, {"env": {"BASH_ENV": "/tmp/hers"}})
    for job, path in ((None, "/Hers/Sub/J"), (outside, "/Hers/J")):
        with pytest.raises(NeedsLocal, match="env of a folder"):
            save_job(world.admin, job, {"path": path})
    save_folder(world.admin, folder, {"env": {"TZ": "UTC"}})
    assert sent(world, world.job("/Hers/J"))["TZ"] == "UTC"


def test_a_job_cannot_lose_the_account_that_let_it_on_local(world):
    user, account = world.user("olga"), credential(world, os_account="batch")
    folder = world.folder("/A", execute_as=account, queue=(queue := world.queue("Q")))
    for obj in (folder, account, queue):
        world.grant(user, obj, "change", "submit")
    job = save_job(world.fresh(user), None, {"path": "/A/J", "source": "id"})
    with pytest.raises(NeedsLocal):
        save_folder(world.admin, folder, {"execute_as": None})
    with pytest.raises(NeedsLocal):
        save_job(world.admin, job, {"path": "/J"})


def test_forms_say_what_is_inherited_and_from_where_to_those_who_may_know(world, visit):
    world.folder("/A", env={"X": "tin"}, variables={"p": "zinc"}, execute_as=credential(world), retry_count=3)
    job, user = world.job("/A/J"), world.user("olga")
    world.grant(user, job, "inquire", "submit")

    def shown(actor):
        pages = [visit(actor).open(f"job_{tab}", job) for tab in ("source", "settings")]
        return " ".join(map(words, pages)) + visit(actor).open("job_submit", ids=job.pk).text

    for hint in ("X=tin, from /A", "p=zinc, from /A", "bank, from /A", "3, from /A"):
        assert hint in shown(world.admin)
    assert not re.search(r"\b(tin|zinc|bank)\b", shown(user))
    visit(world.admin).save("job_settings", job, retry_count="0")
    assert Job.objects.get(pk=job.pk).retry_count == 0


def test_no_code_reads_a_job_s_own_value_for_the_inherited_one():
    root, direct = Path(__file__).parents[2], re.compile(r"\btarget\.(execute_as|env\b|variables|retry_)")
    sources = [path for package in ("jobs", "queueconsole") for path in (root / package).rglob("*.py")]
    assert sources and [str(path) for path in sources if direct.search(path.read_text())] == []
