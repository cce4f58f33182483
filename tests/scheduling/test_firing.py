import threading
from datetime import date, timedelta

import pytest
from django.db import connection
from django.utils import timezone

from core.errors import Conflict, Forbidden, Invalid
from core.models import ConsoleState
from jobs.built_ins import create_built_ins
from jobs.catalog.alerts import save_destination
from jobs.catalog.jobs import save_job, set_job_held
from jobs.catalog.queues import save_queue
from jobs.catalog.schedules import delete_calendar, save_calendar
from jobs.dispatch import firing
from jobs.models import Alert, Run, Schedule, Skip
from jobs.runs.actions import set_runs_held
from jobs.scheduling.skips import record_skip
from jobs.scheduling.stored import upcoming
from jobs.scheduling.workdays import Workdays
from queues.models import Queue
from tests.support.clock import Clock, utc
from tests.support.world import World

HOURLY = {"cron": "0 * * * *"}
AT_FIVE = {"cron": "0 17 * * *"}


def due(job):
    return [f"{run.due_at:%R}" for run in job.runs.order_by("pk")]


def skips(job):
    return [(skip.reason, skip.count, f"{skip.first_at:%R}", f"{skip.last_at:%R}") for skip in job.skips.order_by("pk")]


def test_times_due_together_are_submitted_in_path_order_and_obey_their_queues(world, clock):
    save_queue(world.admin, Queue.default(), {"job_limit": 1})
    names = {"E": "My Queue Z", "d": "My Queue Y", "C": "My Queue Y", "B": "", "a": ""}
    for name, queue in names.items():
        world.job(f"/{name}", override_queue_name=queue, schedules=[AT_FIVE])
    clock.tick("16:59:59")
    assert not Run.objects.exists()
    clock.tick("17:00")
    a, b, c, d, e = runs = Run.objects.order_by("pk")
    assert [run.job_path for run in runs] == ["/a", "/B", "/C", "/d", "/E"]
    assert (a.user_name, a.origin, a.due_at) == ("scheduler", "schedule", utc("2027-01-04 17:00"))
    assert world.processing() == [a, c, e]
    world.finish(a)
    assert world.processing() == [b, c, e]
    world.finish(c)
    assert world.processing() == [b, d, e]


@pytest.mark.parametrize(
    ("missed", "runs"), [("none", []), ("latest", ["05:00"]), ("all", ["01:00", "02:00", "03:00", "04:00", "05:00"])]
)
def test_missed_times_follow_their_policy_and_a_clock_moved_back_repeats_nothing(world, clock, missed, runs):
    job = world.job("/Hourly", schedules=[{**HOURLY, "missed": missed}])
    clock.tick("05:30", "00:30", "01:00", "03:00")
    save_job(world.admin, job, {"schedules": [{"cron": "@hourly", "missed": missed}]})
    clock.tick("04:00", "05:00", "05:59")
    assert due(job) == runs
    assert [skip[:2] for skip in skips(job)] == [(firing.MISSED, 5 - len(runs))] * (missed != "all")


def test_a_time_is_missed_only_after_five_minutes(world, clock):
    job = world.job("/Hourly", overlap="allow", schedules=[{**HOURLY, "missed": "none"}])
    clock.tick("01:05", "02:05:01")
    assert (due(job), skips(job)) == (["01:00"], [(firing.MISSED, 1, "02:00", "02:00")])


def test_a_long_outage_is_accounted_for_whole_and_catches_up_at_most_100(world, clock):
    job = world.job("/Often", schedules=[{"cron": "* * * * *", "missed": "all"}])
    clock.tick(*["2027-01-12 00:30:30"] * 3)
    on_time = 5
    assert job.runs.count() == 100 + on_time
    assert job.runs.count() + job.skips.get().count == 8 * 24 * 60


def test_a_schedule_far_ahead_of_the_clock_is_reset_with_one_alert(world, clock):
    save_destination(world.admin, None, {"name": "admins", "admin_alerts": True})
    job = world.job("/Daily", overlap="allow", schedules=[AT_FIVE])
    clock.tick("2031-01-01 12:00", "2027-01-04 12:00", "12:01", "17:00")
    assert [f"{run.due_at:%F}" for run in job.runs.order_by("pk")] == ["2030-12-31", "2027-01-04"]
    assert "reset" in Alert.objects.get().subject


def test_a_schedule_made_while_the_clock_was_far_ahead_is_in_force_after_the_reset(world, clock):
    clock.set("2031-01-01 12:00")
    job = world.job("/Daily", overlap="allow", schedules=[AT_FIVE])
    clock.set("2027-01-04 12:00")
    world.submit(job)  # admission now remembers the schedule as it was
    firing.fire_due(timezone.now())
    assert world.submit(job).date_source == "trial"


@pytest.mark.parametrize("edited_at", ["16:59:59", "17:00:00", "17:00:00.5"])
@pytest.mark.parametrize("ticked", [False, True])
def test_an_edit_that_keeps_a_time_neither_loses_nor_repeats_it(world, clock, edited_at, ticked):
    job = world.job("/Close", overlap="allow", schedules=[AT_FIVE])
    (clock.tick if ticked else clock.set)(edited_at)
    save_job(world.admin, job, {"schedules": [{"cron": "0 16,17 * * 1-5"}, {"cron": "0 18 * * *"}]})
    clock.tick("17:00:01", "17:00:02")
    assert (due(job), skips(job)) == (["17:00"], [])


def test_a_time_that_an_edit_drops_after_it_came_due_is_a_skip(world, clock):
    job = world.job("/Close", schedules=[AT_FIVE])
    clock.set("17:00:00.5")
    save_job(world.admin, job, {"schedules": [{"cron": "0 16 * * *"}]})
    clock.tick("17:00:01")
    assert (due(job), skips(job)) == ([], [("The schedule was changed.", 1, "17:00", "17:00")])


def test_two_beats_and_an_edit_make_one_run(transactional_db, request):
    create_built_ins()
    world = World()
    clock = Clock(world, request, "2027-01-04 16:59:59")
    job = world.job("/Close", overlap="allow", schedules=[HOURLY])
    together = threading.Barrier(3)

    def beat():
        together.wait()
        firing.fire_due(world.now)
        connection.close()

    for hour in range(17, 23):
        clock.set(f"{hour}:00")
        beats = [threading.Thread(target=beat) for _ in range(2)]
        for each in beats:
            each.start()
        together.wait()
        save_job(world.admin, job, {"schedules": [{"cron": f"0 {hour}-23 * * *"}]})
        for each in beats:
            each.join()
    assert (due(job), skips(job)) == ([f"{hour}:00" for hour in range(17, 23)], [])


def test_a_single_time_runs_once_and_schedules_that_agree_make_one_run(world, clock):
    job = world.job(
        "/Once", overlap="allow", schedules=[{"at": "2027-01-04 17:00"}, AT_FIVE, {"at": "2027-01-04 18:00"}]
    )
    clock.tick("17:00", "18:00", "19:00")
    assert due(job) == ["17:00", "18:00"]
    assert job.schedules.filter(next_at=None).count() == 2


def test_a_held_jobs_times_are_skipped_and_skips_in_a_row_share_a_record(world, clock):
    job = world.job("/Held", held=True, schedules=[HOURLY])
    clock.tick("01:00", "02:00")
    set_job_held(world.admin, job, False)
    clock.tick("03:00")
    set_job_held(world.admin, job, True)
    clock.tick("04:00")
    assert due(job) == ["03:00"]
    assert skips(job) == [(firing.HELD, 2, "01:00", "02:00"), (firing.HELD, 1, "04:00", "04:00")]


@pytest.mark.parametrize(
    ("overlap", "statuses"),
    [("", ["Processing", "Added"]), ("skip", ["Processing"]), ("allow", ["Processing"] * 4)],
)
def test_a_long_run_meets_the_overlap_policy(world, clock, overlap, statuses):
    job = world.job("/Long", overlap=overlap, schedules=[HOURLY])
    clock.tick("01:00", "02:00", "03:00", "04:00")
    assert [run.status for run in job.runs.order_by("pk")] == statuses
    assert sum(skip.count for skip in job.skips.all()) == 4 - len(statuses)


def test_a_stopped_queue_builds_no_avalanche_and_a_held_run_blocks_nothing(world, clock):
    job = world.job("/Hourly", queue=world.queue("Stopped", started=False), schedules=[HOURLY])
    clock.tick("01:00", "02:00", "03:00")
    assert (due(job), skips(job)) == (["01:00"], [(firing.ONE_WAITS, 2, "02:00", "03:00")])
    set_runs_held(world.admin, job.runs.get().pk, True)
    clock.tick("04:00")
    assert due(job) == ["01:00", "04:00"]


def test_a_broken_schedule_stops_no_other_and_still_owes_its_times(world, clock):
    save_destination(world.admin, None, {"name": "admins", "admin_alerts": True})
    first, broken, last = (world.job(f"/{name}", schedules=[AT_FIVE]) for name in "ABC")
    broken.schedules.update(time_zone="Mars/Olympus")
    clock.tick("17:00", "17:20")
    assert [due(job) for job in (first, broken, last)] == [["17:00"], [], ["17:00"]]
    assert "/B" in Alert.objects.get().subject
    broken.schedules.update(time_zone="UTC")
    clock.tick("17:40")
    assert due(broken) == ["17:00"]


def test_after_a_restore_missed_times_are_skipped(world, clock):
    job = world.job("/Hourly", schedules=[{**HOURLY, "missed": "all"}])
    firing.skip_missed(utc("2027-01-04 03:01"), "Restored.")
    clock.tick("03:01", "04:00")
    assert (due(job), skips(job)) == (["04:00"], [("Restored.", 3, "01:00", "03:00")])


def test_a_skip_of_a_deleted_job_is_dropped(world, clock):
    record_skip(12345, world.now, "Gone.")
    assert not Skip.objects.exists()


def test_an_idle_tick_asks_once_and_writes_nothing(world, clock, django_assert_num_queries):
    world.job("/Later", schedules=[AT_FIVE])
    revision = ConsoleState.objects.get().revision
    with django_assert_num_queries(1):
        firing.fire_due(world.now)
    assert ConsoleState.objects.get().revision == revision


def test_editing_a_calendar_moves_its_schedules_but_not_into_the_past(world, clock):
    calendar = save_calendar(world.admin, None, {"name": "Bank", "holidays": " gb-eng", "exclude": ["2027-01-04"]})
    job = world.job("/Close", schedules=[{**AT_FIVE, "calendar": calendar}])
    assert (calendar.holidays, job.schedules.get().next_at) == ("GB-ENG", utc("2027-01-05 17:00"))
    clock.tick("18:00")
    save_calendar(world.admin, calendar, {"exclude": [], "weekdays": ["Wednesday", "MON"]})
    clock.tick("18:01")
    assert (due(job), Schedule.objects.get().next_at) == ([], utc("2027-01-06 17:00"))
    with pytest.raises(Conflict, match="the job /Close"):
        delete_calendar(world.admin, calendar)


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"holidays": "GB-XYZ"}, "holidays"),
        ({"holidays": "utils"}, "holidays"),
        ({"holidays": "MON"}, "holidays"),
        ({"weekdays": ["monkey"]}, "weekdays"),
        ({"weekdays": []}, "weekdays"),
        ({"exclude": "2027-01-18"}, "exclude"),
        ({"exclude": ["2027-01-18", "18/01/2027"]}, "exclude[1]"),
        ({"exclude": ["2027-01-18"], "include": ["2027-01-18"]}, "include"),
    ],
)
def test_a_bad_calendar_is_refused(world, changes, field):
    with pytest.raises(Invalid) as refusal:
        save_calendar(world.admin, None, {"name": "Bad", **changes})
    assert refusal.value.field == field


def test_a_calendar_can_follow_an_exchange(world):
    calendar = save_calendar(world.admin, None, {"name": "Trading", "holidays": "nyse"})
    good_friday, columbus_day = date(2027, 3, 26), date(2027, 10, 11)
    assert [day in Workdays.of(calendar) for day in (good_friday, columbus_day)] == [False, True]


def test_a_calendar_needs_its_rights(world):
    calendar, user = save_calendar(world.admin, None, {"name": "Bank"}), world.user("olga")
    world.grant(user, calendar, "inquire")
    for act in (
        lambda: save_calendar(user, None, {"name": "Own"}),
        lambda: save_calendar(user, calendar, {"holidays": "US"}),
        lambda: delete_calendar(user, calendar),
    ):
        with pytest.raises(Forbidden):
            act()


def test_upcoming_times_come_in_the_order_of_submission(world, clock):
    b = world.job("/B", schedules=[HOURLY, {"cron": "0 2 * * *"}])
    a = world.job("/A", schedules=[{"cron": "0 2 * * *"}])
    world.job("/Held", held=True, schedules=[HOURLY])
    until = world.now + timedelta(hours=3)
    found = [(time.hour, job) for time, job in upcoming(world.now, until, 100)]
    assert found == [(1, b.pk), (2, a.pk), (2, b.pk), (3, b.pk)]
    for limit in (1, 2, 3):
        assert [(time.hour, job) for time, job in upcoming(world.now, until, limit)] == found[:limit]
