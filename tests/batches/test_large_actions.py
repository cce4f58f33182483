"""An action on many runs takes the lock part by part, and passes run in between."""

from types import SimpleNamespace

import pytest

from core.errors import Forbidden
from core.lock import holds_lock
from core.models import AuditEntry
from jobs.models import Claim, Run
from jobs.monitoring.preview import Preview
from jobs.monitoring.waiting import explain
from jobs.retention import prune
from jobs.runs import large_actions, rerunning
from jobs.runs.actions import delete_runs, move_runs, set_priority, set_runs_held
from jobs.runs.rerunning import rerun_many
from tests.batches.shop import MINUTE, same

HOUR = 60 * MINUTE


@pytest.fixture(autouse=True)
def between(world, monkeypatch):
    """Makes the parts tiny. Before each come the next of these acts, and a pass."""
    acts = []

    def pause(_seconds):
        assert not holds_lock()
        if acts:
            acts.pop(0)()
        world.dispatch()

    monkeypatch.setattr(large_actions, "RUNS_AT_ONCE", 2)
    monkeypatch.setattr(rerunning, "BATCHES_AT_ONCE", 1)
    monkeypatch.setattr(large_actions, "time", SimpleNamespace(sleep=pause))
    world.dispatch()
    return acts


def waiting():
    return Run.objects.filter(status="Added")


def backlog(world, count=5, **queue):
    job = world.job("/Many", queue=world.queue("Q", **queue))
    return job, [world.submit(job) for _ in range(count)]


@pytest.mark.parametrize("queue", [{}, {"job_limit": 1}, {"share_by": "user"}])
def test_no_chosen_run_starts_while_a_hold_is_half_done_but_others_do(world, between, queue):
    _, runs = backlog(world, **queue)
    other = world.submit(world.job("/Other"))
    between += [lambda: None, lambda: seen.append(world.processing())]
    seen = []
    assert set_runs_held(world.admin, waiting().exclude(pk=other.pk), True) == 5
    world.dispatch()
    assert seen == [[other]] == [world.processing()]
    audited = AuditEntry.objects.filter(action="hold").order_by("pk").values_list("object_id", flat=True)
    assert list(audited) == [run.pk for run in runs]
    assert not Claim.objects.exists()


def test_nothing_overtakes_the_chosen_runs_and_they_start_when_the_action_ends(world):
    job, runs = backlog(world, job_limit=1)
    last = world.submit(job)
    assert set_priority(world.admin, waiting().exclude(pk=last.pk), 5) == 5
    assert world.processing() == []
    world.dispatch()
    assert world.processing() == runs[:1]


def test_a_run_that_comes_to_match_meanwhile_is_left_alone_and_one_that_has_gone_is_not_counted(world, between):
    job, runs = backlog(world, started=False)
    between += [lambda: world.submit(job), lambda: delete_runs(world.admin, runs[-1].pk)]
    assert delete_runs(world.admin, waiting()) == 4
    assert waiting().count() == 1
    assert AuditEntry.objects.filter(action="delete").count() == 5


def test_a_refusal_for_the_last_run_changes_none(world):
    job, _ = backlog(world, started=False)
    world.submit(job, priority=9)
    operator, spare = world.user("olga", "monitor_edit"), world.queue("Spare")
    world.grant(operator, job, "manage")
    world.grant(operator, spare, "submit")
    with pytest.raises(Forbidden, match="priority"):
        move_runs(world.fresh(operator), waiting(), spare)
    assert not Run.objects.filter(queue=spare).exists()


def test_the_claim_of_a_process_that_died_lapses(world):
    _, runs = backlog(world, 2)
    with large_actions.large_action([run.pk for run in runs]):
        left = Claim.objects.get()
    left.save()
    world.tick(after=1)
    assert world.processing() == []
    [reason] = explain(world.admin, runs, Preview(world.now))[runs[0].pk]
    assert "an action on many runs" in reason.message
    world.tick(after=Claim.LAPSES_AFTER.total_seconds())
    assert world.processing() == runs
    prune(world.now)
    assert not Claim.objects.exists()


def test_a_rerun_waits_for_an_input_that_a_later_part_reruns(shop):
    shop.diamond()
    shop.edit("Post", after=[shop["Load A"], shop["Load B"], same(shop.job("Rates"))])
    shop.job("Publish", after=[shop["Rates"]])
    shop.submit("Extract")
    shop.wait(HOUR)
    shop.submit("Rates")
    shop.wait(HOUR)
    shop.takes["Rates"] = 30 * MINUTE
    old = [shop.last(name, 21).pk for name in ("Post", "Rates", "Publish")]
    assert old == sorted(old)
    made, refused = rerun_many(shop.admin, old, strict=True)
    assert ([run.job.name for run in made], refused) == (["Post", "Rates"], [])
    shop.wait(HOUR)
    rates = shop.last("Rates", 21)
    for name in ("Post", "Publish"):
        _, again = shop.started(name)
        assert (again.started_at, rates.pk in again.inputs) == (rates.finished_at, True)
    assert AuditEntry.objects.filter(action="rerun").count() == 2


def test_a_strict_rerun_makes_nothing_if_its_last_batch_is_refused(world):
    first, guarded = world.job("/First"), world.job("/Guarded")
    operator = world.user("olga", "monitor_edit")
    for job in (first, guarded):
        world.job(f"{job.path} next", after=[job])
        world.grant(operator, job, "manage")
    world.grant(operator, first, "submit")
    run_ids = [world.submit(job).pk for job in (first, first, guarded)]
    for pk in run_ids:
        delete_runs(world.admin, pk)
    with pytest.raises(Forbidden):
        rerun_many(world.fresh(operator), run_ids, strict=True)
    assert Run.objects.count() == 3
    made, refused = rerun_many(world.fresh(operator), run_ids)
    assert (len(made), len(refused)) == (2, 1)
    assert not Claim.objects.exists()
