from datetime import timedelta

import pytest

from jobs.models import Run
from jobs.runs import actions
from tests.support.clock import Clock


@pytest.fixture
def reports(world, request):
    Clock(world, request, "2027-01-04 00:30")
    return world.queue("Reports", wait_timeout=600, job_timeout=60)


def timeouts(run, since):
    run.refresh_from_db()
    return run.wait_deadline and (run.wait_deadline - since).total_seconds(), run.job_timeout


def test_a_moved_run_takes_its_new_queues_timeouts_unless_it_has_its_own(world, reports):
    job, batch = world.job("/Job", queue=reports), world.queue("Batch")
    plain, own = world.submit(job), world.submit(job, wait_timeout=5, job_timeout=7)
    later = world.submit(job, start_at=world.now + timedelta(hours=1))
    actions.move_runs(world.admin, Run.objects.all(), batch)
    assert [timeouts(run, world.now) for run in (plain, own, later)] == [(None, None), (5, 7), (None, None)]
    actions.move_runs(world.admin, Run.objects.all(), reports)
    assert [timeouts(run, world.now) for run in (plain, own, later)] == [(600, 60), (5, 7), (4200, 60)]


def test_a_retry_keeps_the_timeouts_of_its_submission(world, reports):
    run = world.submit(world.job("/Job", queue=reports, retry_count=1), wait_timeout=9000, job_timeout=7)
    world.dispatch()
    world.finish(run, "failed")
    assert timeouts(Run.objects.get(attempt=2), world.now) == (9000, 7)
