"""A deletion changes the runs of its history after its commit, a few at a time."""

import re

import pytest
from django.db import OperationalError
from django.utils import timezone

from agents.editing import delete_agent
from core import lock
from core.accounts import delete_user
from jobs import retention
from jobs.catalog import history
from jobs.catalog.jobs import delete_job, save_job
from jobs.catalog.queues import save_queue
from jobs.models import Detachment, Job, Reattachment, Run
from jobs.runs.rerunning import rerun
from queueconsole.definitions import applying
from queueconsole.versions.restoring import bring_back
from queues.editing import delete_queue


@pytest.fixture
def steps(monkeypatch):
    """Each step takes two runs. `steps(n, action)` has the action happen before the step after the next n."""
    monkeypatch.setattr(history, "RUNS_AT_ONCE", 2)
    planned = []

    def chore_step():
        assert not lock.holds_lock()
        if planned and (action := planned.pop(0)):
            action()
        return lock.chore_step()

    monkeypatch.setattr(history, "chore_step", chore_step)
    return lambda count, action: planned.extend([None] * count + [action])


def outage():
    raise OperationalError("The database has gone.")


def finished_runs(world, job, count=5, outcome="completed", **options):
    runs = []
    for _ in range(count):
        run = world.submit(job, **options)
        world.dispatch()
        runs.append(world.finish(run, outcome))
    return runs


def stored(column):
    return list(Run.objects.order_by("pk").values_list(column, flat=True))


def test_retention_finishes_what_an_outage_cut_short(world, steps):
    job = world.job("/Old")
    finished_runs(world, job)
    save_job(world.admin, job, {"path": "/New"})
    steps(1, outage)
    delete_job(world.admin, job)
    assert (stored("job"), stored("job_path")) == ([job.pk] * 3 + [None] * 2, ["/New"] * 5)
    retention.prune(timezone.now())
    assert (stored("job"), stored("job_path"), Detachment.objects.count()) == ([None] * 5, ["/New"] * 5, 0)
    steps(1, outage)
    bring_back(world.admin, job.pk)
    assert stored("job") == [None] * 3 + [job.pk] * 2
    retention.prune(timezone.now())
    assert (stored("job"), Reattachment.objects.count()) == ([job.pk] * 5, 0)


@pytest.mark.parametrize("done", [0, 1, 2])
def test_a_job_that_returns_between_two_steps_keeps_every_run(world, steps, done):
    job = world.job("/J")
    finished_runs(world, job)
    steps(done, lambda: bring_back(world.admin, job.pk))
    delete_job(world.admin, job)
    assert stored("job") == [job.pk] * 5


@pytest.mark.parametrize("done", [0, 1, 2])
def test_a_job_that_is_deleted_again_as_it_returns_can_return_once_more(world, steps, done):
    job = world.job("/J")
    finished_runs(world, job)
    delete_job(world.admin, job)
    steps(done, lambda: delete_job(world.admin, Job.objects.get()))
    bring_back(world.admin, job.pk)
    assert stored("job") == [None] * 5
    bring_back(world.admin, job.pk)
    assert stored("job") == [job.pk] * 5


@pytest.mark.parametrize("limit", [0, 1000], ids=["drafted", "locked"])
def test_pruned_jobs_each_get_their_own_runs_back(world, steps, monkeypatch, limit):
    monkeypatch.setattr(applying, "MAX_UNDER_LOCK", limit)
    one, two = world.job("/F/One"), world.job("/F/Two")
    for job in (one, two, one):
        finished_runs(world, job, 1)
    applying.apply_definitions(world.admin, {"folders": [{"path": "/F"}]}, prune=["/F"])
    assert (stored("job"), stored("job_path")) == ([None] * 3, ["/F/One", "/F/Two", "/F/One"])
    bring_back(world.admin, one.pk)
    assert stored("job") == [one.pk, None, one.pk]


def test_a_rerun_meanwhile_goes_to_the_jobs_queue_and_asks_for_approval(world, steps):
    job, queue, ann = world.job("/J"), world.queue("Q"), world.user("ann")
    for obj in (job, queue):
        world.grant(ann, obj, "submit")
    [old] = finished_runs(world, job, 1, actor=ann, queue=queue)
    waiting = world.submit(job, ann, held=True)
    save_job(world.admin, job, {"approval": {"by": world.group("Approvers"), "notify": None}})
    for delete, obj in ((delete_queue, queue), (delete_user, ann.user)):
        steps(0, outage)
        delete(world.admin, obj)
    assert stored("user") == [ann.user.pk, None] and Run.objects.get(pk=waiting.pk).user_name == "ann"
    new = rerun(world.admin, old.pk)
    assert (new.queue_name, list(new.approvals.get().submitters.all())) == ("Default", [world.admin.user])


PAGES = """monitor/?show=all history/ history/?sort=name history/?q=gone runs/{run}/ monitor/day/ monitor/engines/
history/report/?period=day&date={day} api/v1/runs/ api/v1/runs/{run}/ api/v1/day/ api/v1/runs/?job=/F/Gone
api/v1/runs/?queue=Gone api/v1/runs/?user=gone api/v1/runs/?agent=Gone"""


@pytest.mark.slow
def test_pages_say_the_same_before_and_after_the_runs_are_detached(world, steps, visit):
    agent, ann = world.agent("Gone").agent, world.user("gone")
    queue = save_queue(world.admin, None, {"name": "Gone", "agents": [agent]})
    job = world.job("/F/Gone", queue=queue)
    world.grant(ann, job, "submit")
    [run] = finished_runs(world, job, 1, "failed", actor=ann)
    for delete, obj in ((delete_job, job), (delete_queue, queue), (delete_agent, agent), (delete_user, ann.user)):
        steps(0, outage)
        delete(world.admin, obj)
    client = visit(world.admin)

    def pages():
        answers = {page: client.get("/" + page.format(run=run.pk, day=run.business_date)) for page in PAGES.split()}
        assert {answer.status_code for answer in answers.values()} == {200}
        # Tokens and times differ anyway.
        changing = r'"[\w-]{20,}"|[0-9]+'
        return {page: re.sub(changing, "", answer.text).split() for page, answer in answers.items()}

    meanwhile = pages()
    assert Detachment.objects.count() == 4
    history.finish_chores()
    for page, text in pages().items():
        assert meanwhile[page] == text, page
