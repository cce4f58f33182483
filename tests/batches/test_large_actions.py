"""An action on many runs takes the lock part by part, and passes run in between."""

from types import SimpleNamespace

import pytest
from django.contrib.auth.models import Group
from django.utils import timezone

from core.errors import Forbidden
from core.lock import holds_lock
from core.models import AuditEntry
from jobs.models import Claim, Run
from jobs.monitoring.preview import Preview
from jobs.monitoring.waiting import explain
from jobs.runs import actions, large_actions, rerunning
from jobs.runs.actions import delete_runs, move_runs, set_priority, set_runs_held
from jobs.runs.finishing import USE_CASES
from jobs.runs.rerunning import rerun_many
from queueconsole.backup.halting import halt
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


def cut_off(between, action):
    """The process dies once the first part is done."""

    def die():
        raise SystemExit

    between += [lambda: None, die]
    with pytest.raises(SystemExit):
        action()


def take_over(world):
    world.tick(Claim.objects.get().renewed_at + Claim.LAPSES_AFTER)
    assert not Claim.objects.exists()


def test_no_run_of_a_delete_that_a_crash_cut_off_ever_starts(world, between):
    _, runs = backlog(world)
    operator = world.user("olga", "monitor_edit", "manage_job")
    cut_off(between, lambda: delete_runs(operator, waiting()))
    world.tick(after=1)
    [reason] = explain(world.admin, runs[-1:], Preview(world.now))[runs[-1].pk]
    assert (waiting().count(), "an action on many runs" in reason.message) == (3, True)
    take_over(world)
    assert list(Run.objects.values_list("status", "reason")) == [("Deleted", "Deleted by olga.")] * 5
    assert AuditEntry.objects.filter(action="delete").count() == 5


@pytest.mark.parametrize("name", sorted(USE_CASES.keys() - {"delete", "rerun"}))
def test_the_tick_finishes_each_action(world, between, name):
    _, runs = backlog(world, started=name in ("stop", "acknowledge"))
    admin, everything = world.admin, Run.objects.all()
    spare, agent = world.queue("Spare", started=False), world.agent("etl").agent
    group = Group.objects.create(name="Readers")
    world.dispatch()
    everything.update(held=name == "release")
    for run in runs if name == "acknowledge" else ():
        world.finish(run, "failed")
    action, changed = {
        "stop": (lambda: actions.stop_runs(admin, everything), {"stopped_by": admin.name}),
        "acknowledge": (lambda: actions.acknowledge_runs(admin, everything), {"acknowledged": True}),
        "hold": (lambda: set_runs_held(admin, everything, True), {"held": True}),
        "release": (lambda: set_runs_held(admin, everything, False), {"held": False}),
        "set priority": (lambda: set_priority(admin, everything, 7), {"priority": 7}),
        "move": (lambda: move_runs(admin, everything, spare), {"queue": spare}),
        "set agent": (lambda: actions.pin_runs(admin, everything, agent), {"lane__agent": agent}),
        "share": (lambda: actions.share_runs(admin, everything, [group]), {"shares__group": group}),
    }[name]
    cut_off(between, action)
    assert everything.filter(**changed).count() == 2
    take_over(world)
    assert everything.filter(**changed).count() == 5


@pytest.mark.parametrize("many", [False, True])
@pytest.mark.parametrize("column", ["held", "priority", "queue", "lane__agent"])
def test_the_rest_of_an_action_does_not_undo_a_later_one(world, between, column, many):
    _, runs = backlog(world, started=False)
    waiting().update(held=True)
    change, earlier, later = {
        "held": (set_runs_held, False, True),
        "priority": (set_priority, 7, 0),
        "queue": (move_runs, world.queue("Spare", started=False), runs[0].queue),
        "lane__agent": (actions.pin_runs, world.agent("etl").agent, None),
    }[column]
    cut_off(between, lambda: change(world.admin, waiting(), earlier))
    change(world.admin, waiting() if many else runs[-1].pk, later)
    take_over(world)
    assert list(waiting().filter(**{column: later}).order_by("pk")) == (runs if many else runs[-1:])


def test_a_later_action_of_another_kind_or_without_the_right_leaves_the_rest_to_be_done(world, between):
    backlog(world, started=False)
    cut_off(between, lambda: set_runs_held(world.admin, waiting(), True))
    set_priority(world.admin, waiting(), 3)
    assert set_runs_held(world.user("olga", "monitor_edit"), waiting(), False) == 0
    take_over(world)
    assert waiting().filter(held=True, priority=3).count() == 5


def test_an_idle_queue_is_not_called_full_while_claimed_runs_keep_their_places(world, between):
    _, runs = backlog(world, job_limit=1)
    cut_off(between, lambda: set_priority(world.admin, waiting(), 3))
    [reason] = explain(world.admin, runs[-1:], Preview(world.now))[runs[-1].pk]
    assert reason.message.startswith("The runs ahead of it keep their places")


def test_a_rerun_by_hand_is_not_repeated_by_the_rest_of_one_that_was_cut_off(shop, between):
    shop.diamond()
    for day in (14, 15, 16):
        shop.submit("Extract", day)
    shop.wait(HOUR)
    old = [run.pk for run in shop.runs("Post")]
    cut_off(between, lambda: rerun_many(shop.admin, old))
    again = rerunning.rerun(shop.admin, old[-1])
    shop.world.dispatch()
    shop.world.finish(again)
    take_over(shop.world)
    assert sorted(shop.days("Post")) == [14, 14, 15, 15, 16, 16]


def test_a_rerun_that_was_cut_off_reruns_each_batch_once(shop, between):
    shop.diamond()
    for day in (14, 15, 16):
        shop.submit("Extract", day)
    shop.wait(HOUR)
    cut_off(between, lambda: rerun_many(shop.admin, [run.pk for run in shop.runs("Post")]))
    take_over(shop.world)
    assert sorted(shop.days("Post")) == [14, 14, 15, 15, 16, 16]


def test_a_process_that_was_only_slow_repeats_no_part(shop, between):
    shop.diamond()
    for day in (14, 15, 16):
        shop.submit("Extract", day)
    shop.wait(HOUR)
    between += [lambda: None, lambda: (take_over(shop.world), shop.wait(HOUR))]
    rerun_many(shop.admin, [run.pk for run in shop.runs("Post")])
    assert len(shop.runs("Post")) == 6


def test_the_rest_is_not_done_for_someone_who_has_lost_the_right(world, between, caplog):
    backlog(world)
    operator = world.user("olga", "monitor_edit", "manage_job")
    cut_off(between, lambda: delete_runs(operator, waiting()))
    operator.user.user_permissions.clear()
    take_over(world)
    assert len(world.processing()) == 3
    assert "You need the privilege monitor_edit" in caplog.text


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


def test_a_restore_drops_a_release_that_the_backup_caught_halfway(world, between):
    backlog(world, started=False)
    waiting().update(held=True)
    cut_off(between, lambda: set_runs_held(world.admin, waiting(), False))
    halt(Claim.objects.get().renewed_at)
    world.tick(timezone.now() + Claim.LAPSES_AFTER)
    assert waiting().filter(held=True).count() == 5
