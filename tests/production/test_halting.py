"""What a restore does to unfinished work, with the clock passed in."""

from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.models import Alert, Destination, Run
from queueconsole.backup.halting import halt
from queues.editing import start_queue, stop_queue
from queues.models import Queue
from tests.support.clock import Clock


@pytest.fixture
def clock(world, request):
    return Clock(world, request, "2027-01-18 00:30")


def test_times_that_passed_since_the_backup_are_skipped_and_later_ones_run(world, clock):
    job = world.job("/Hourly", schedules=[{"cron": "0 * * * *", "missed": "all"}])
    clock.set("05:30")
    halt(world.now)
    clock.tick("05:31", "06:00")
    [skip] = job.skips.all()
    assert (skip.count, "restored from a backup" in skip.reason) == (5, True)
    assert [run.due_at.hour for run in job.runs.all()] == [6]


def test_a_timed_stop_does_not_end_by_itself_and_keeps_its_note(world, clock):
    queue = stop_queue(world.admin, world.queue("Tape"), "Cleaning", world.now + timedelta(hours=1))
    halt(world.now)
    clock.tick("03:00")
    queue.refresh_from_db()
    assert (queue.started, queue.stop_note) == (False, "Cleaning")
    assert "Restored from the backup of 2027-01-18 00:30:00 UTC" in Queue.default().stop_note


def test_a_waiting_run_neither_starts_nor_times_out(world, clock):
    run = world.submit(world.job("/Load", wait_timeout=60))
    halt(world.now)
    start_queue(world.admin, Queue.default())
    clock.tick("03:00")
    assert world.statuses(run) == ["Added"]


def test_a_run_that_its_agent_has_forgotten_is_not_started_again_but_one_that_it_has_goes_on(world):
    agent = world.agent("etl")
    job = world.job("/Load", agent=agent.agent)
    forgotten, kept = world.submit(job), world.submit(job)
    world.dispatch()
    agent.keys.remove(forgotten.key)
    halt(timezone.now())
    start_queue(world.admin, Queue.default())
    agent.connect()
    assert [run.out_of_contact for run in Run.objects.order_by("pk")] == [True, False]
    assert world.finish(kept).status == "Completed"


def test_unsent_alerts_are_dropped(world):
    to, now = Destination.objects.create(name="on-call", key="on-call"), timezone.now()
    sent, _ = (Alert.objects.create(destination=to, raised_at=now, sent_at=at) for at in (now, None))
    halt(now)
    assert list(Alert.objects.all()) == [sent]
