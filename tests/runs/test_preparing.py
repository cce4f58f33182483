"""A large submission or tick prepares its runs before it takes the lock."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core import lock, preparing, read_ahead
from core.acl import set_acl
from core.actor import Actor
from core.errors import Conflict, NotFound
from core.models import AuditEntry
from jobs.catalog.jobs import delete_job, save_job, set_job_held
from jobs.effective.frozen import thaw
from jobs.models import Run, Schedule
from jobs.runs.actions import delete_runs
from jobs.runs.rerunning import rerun_many
from jobs.runs.submitting import submit
from jobs.submission import Submission

MANY = preparing.MAX_UNDER_LOCK + 1


@pytest.fixture
def meanwhile(monkeypatch):
    """Has an action happen after each of the next preparations, as if in another thread."""
    actions, prepare = [], preparing._unless_out_of_date

    def prepare_and_act(*arguments):
        prepared = prepare(*arguments)
        assert not lock.holds_lock()
        if actions:
            with monkeypatch.context() as elsewhere:
                elsewhere.setattr(read_ahead._this_thread, "ahead", None)
                actions.pop(0)()
        return prepared

    monkeypatch.setattr(preparing, "_unless_out_of_date", prepare_and_act)
    return lambda *more: actions.extend(more)


def test_many_runs_are_stored_as_single_ones_are(world):
    job, now = world.job("/Überweisung 100%s"), timezone.now()
    given = [
        Submission(job.pk, priority=n % 3, variables={"n": f'{n} \\ "é" %s'}, held=n % 2 == 0, wait_timeout=n + 1)
        for n in range(MANY)
    ]
    together = submit(world.admin, given, now)
    singly = [submit(world.admin, [one], now)[0] for one in given[:6]]

    def stored(run):
        return Run.objects.values().get(pk=run.pk) | {"id": 0, "nonce": ""}

    assert [stored(run) for run in together[:6]] == [stored(run) for run in singly]
    assert list(Run.objects.order_by("pk").values_list("nonce", flat=True)[:MANY]) == [run.nonce for run in together]
    entry = AuditEntry.objects.filter(action="submit").earliest("pk")
    assert (entry.kind, entry.name, entry.after) == ("job", job.path, {"run": together[0].pk, "runs": MANY})


@pytest.mark.parametrize("edits", [1, preparing.ATTEMPTS])
def test_runs_freeze_the_definition_that_holds_when_they_are_stored(world, meanwhile, edits):
    job = world.job("/J", source="echo 0")
    meanwhile(*(lambda n=n: save_job(world.admin, job, {"source": f"echo {n + 1}"}) for n in range(edits)))
    submit(world.admin, [Submission(job.pk)] * MANY)
    assert [thaw(run.spec).source for run in Run.objects.select_related("spec")] == [f"echo {edits}"] * MANY


@pytest.mark.parametrize("change", ["revoke", "delete"])
def test_what_is_taken_away_meanwhile_refuses_them_all(world, meanwhile, change):
    job, other, actor = world.job("/J"), world.job("/Other"), world.user("ann")
    for target in (job, other):
        world.grant(actor, target, "submit")
    meanwhile(lambda: set_acl(world.admin, job, []) if change == "revoke" else delete_job(world.admin, job))
    with pytest.raises(NotFound):
        submit(actor, [Submission(other.pk)] * MANY + [Submission(job.pk)])
    assert not Run.objects.exists()


def test_a_key_that_is_used_meanwhile_makes_no_second_run(world, meanwhile):
    job = world.job("/J")
    given = [Submission(job.pk, idempotency_key=str(n)) for n in range(MANY)]
    meanwhile(lambda: submit(world.admin, given[5:6]))
    runs = submit(world.admin, given)
    assert runs[5] == Run.objects.earliest("pk")
    assert Run.objects.count() == MANY


def test_a_run_that_arrives_meanwhile_counts_for_overlap(world, meanwhile):
    job, lone = world.job("/J"), world.job("/Lone", overlap="skip")
    meanwhile(lambda: world.submit(lone))
    with pytest.raises(Conflict, match="overlap policy is skip"):
        submit(world.admin, [Submission(job.pk)] * MANY + [Submission(lone.pk)])
    assert Run.objects.count() == 1


def test_the_wait_counts_from_when_the_run_is_stored(world, meanwhile, monkeypatch):
    job, later = world.job("/J"), timezone.now() + timedelta(minutes=1)
    meanwhile(lambda: monkeypatch.setattr("django.utils.timezone.now", lambda: later))
    submit(world.admin, [Submission(job.pk, wait_timeout=5)] * MANY)
    assert set(Run.objects.values_list("added_at", "wait_deadline")) == {(later, later + timedelta(seconds=5))}


def test_rights_take_no_query_for_each_job(world):
    jobs, user = [world.job(f"/F/{n}") for n in range(6)], world.user("ann").user
    world.grant(user, jobs[0].folder, "submit")
    counts = []
    for chosen in (jobs[:2], jobs[2:]):
        with CaptureQueriesContext(connection) as queries:
            submit(Actor(user), [Submission(job.pk) for job in chosen])
        counts.append(len(queries))
    assert counts[1] <= counts[0]


def test_a_job_that_is_held_while_its_time_is_prepared_gets_no_run(world, meanwhile, monkeypatch):
    monkeypatch.setattr(preparing, "MAX_UNDER_LOCK", 1)
    jobs = [world.job(f"/{name}", schedules=[{"cron": "0 3 * * *"}]) for name in "CAB"]
    due = Schedule.objects.earliest("pk").next_at
    meanwhile(lambda: set_job_held(world.admin, jobs[2], True))
    world.tick(due)
    assert list(Run.objects.order_by("pk").values_list("job_path", "due_at")) == [("/A", due), ("/C", due)]
    assert jobs[2].skips.get().reason == "The job was held."


@pytest.mark.parametrize("chain", [True, False])
def test_lone_runs_are_rerun_together_and_a_refusal_holds_up_only_its_own(world, chain):
    job, busy = world.job("/J"), world.job("/Busy", overlap="skip")
    runs = [world.submit(one, variables={"n": str(n)}) for n, one in enumerate([job, job, busy, job, job])]
    delete_runs(world.admin, Run.objects.all())
    world.submit(busy)
    made, [refusal] = rerun_many(world.admin, [run.pk for run in runs], chain=chain)
    assert [(run.upstream_id, run.start_variables) for run in made] == [
        (runs[n].pk, {"n": str(n)}) for n in (0, 1, 3, 4)
    ]
    assert "overlap policy is skip" in refusal.message
    assert not Run.objects.get(pk=runs[2].pk).replaced
    entries = AuditEntry.objects.filter(action="rerun").order_by("pk").values_list("object_id", "after")
    assert list(entries) == [(run.upstream_id, {"run": run.pk}) for run in made]
    assert len(rerun_many(world.admin, [run.pk for run in runs], chain=chain).refused) == 5
