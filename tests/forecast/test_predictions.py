"""Each job takes 5 minutes, and Load B 20. What is foretold is checked against what dispatch then does."""

from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.catalog.queues import save_queue
from jobs.dates.timetables import Timetables
from jobs.deadlines.governing import Due, deadline_times
from jobs.forecast.forecast import for_ends
from jobs.forecast.occurrences import OccurrencePredictions
from jobs.forecast.predictions import Predictions
from jobs.forecast.starts import expected_starts
from jobs.forecast.wording import HIDDEN, in_words
from jobs.models import Batch, Job, Run, Verdict
from jobs.monitoring.preview import Preview
from jobs.runs.backfilling import backfill
from jobs.runs.batch_actions import pass_over
from tests.batches.shop import MINUTE, daily, december, previous, same
from tests.support.clock import utc


def at(time):
    return utc(f"2026-12-{time}")


def due(shop, name, time):
    return Due(shop[name].pk, at(time).date(), at(time))


def occurrence_predictions():
    now = timezone.now()
    return OccurrencePredictions(lambda: for_ends.get(Preview(now)), now, Timetables())


def predict(shop, name, time):
    occurrence = due(shop, name, time)
    return occurrence_predictions().of_occurrences([occurrence])[occurrence]


def why(shop, prediction, actor=None):
    assert (prediction.expected_end, prediction.latest_end) == (None, None)
    return in_words(actor or shop.admin, [prediction.cause])[prediction.cause].message


def of_batch(batch):
    batch.refresh_from_db()
    return Predictions([batch]).of_batch(batch)


def tonight(shop, **post):
    """The diamond has run once, and has just begun again."""
    shop.diamond(post, schedules=daily("22:00"))
    shop.until("22 22:00")
    return shop.batches()[-1]


def assert_foretold(shop, until):
    """All runs up to then end when the forecast says now that they will."""
    predictions, now = occurrence_predictions(), shop.world.now
    assert predictions.forecast.now == now
    shop.until(until)
    runs = list(Run.objects.filter(finished_at__gt=now, started_at__isnull=False))
    real = {Due(run.job_id, run.business_date, run.due_at): run.finished_at for run in runs}
    Run.objects.all().delete()
    told = predictions.of_occurrences(real)
    assert {occurrence: prediction.expected_end for occurrence, prediction in told.items()} == real
    return len(real)


def test_a_running_batch_has_an_end_and_each_step_a_start(shop):
    batch = tonight(shop)
    prediction, steps = of_batch(batch), Predictions().of_steps(batch)
    assert (prediction.expected_end, prediction.cause) == (at("22 22:30"), None)
    assert at("22 22:35") < prediction.latest_end < at("22 22:45")  # one night says little of the spread
    starts = {Job.objects.get(pk=pk).name: step.expected_start for pk, step in steps.items()}
    assert starts == {"Extract": None, "Load A": at("22 22:05"), "Load B": at("22 22:05"), "Post": at("22 22:25")}
    shop.until("22 23:00")
    assert of_batch(batch).expected_end is None


def test_the_latest_end_follows_the_spread_of_the_history(shop):
    shop.diamond()
    for minutes in (20, 10, 30, 20):
        shop.takes["Load B"] = minutes * MINUTE
        shop.submit("Extract")
        shop.wait(60 * MINUTE)
    prediction = of_batch(shop.submit("Extract").batch)
    assert prediction.expected_end - shop.world.now == timedelta(minutes=30)
    assert (prediction.latest_end - shop.world.now).total_seconds() / MINUTE == pytest.approx(45, abs=0.1)


def test_conditions_joins_and_contention_are_foretold_as_dispatch_then_does_them(shop):
    one = shop.world.queue("One", job_limit=1)
    rates = shop.job("Rates", schedules=daily("22:10"), queue=one)
    shop.diamond(schedules=daily("22:00"))
    for name in ("Load A", "Load B"):
        shop.edit(name, queue=one)
    shop.edit("Post", after=[shop["Load A"], shop["Load B"], same(rates)])
    stock = shop.job("Stock", schedules=daily("01:00"))
    report = shop.job("Report", after=[shop["Post"], stock], triggers=[{"run": shop.job("Mail")}])
    shop.job("Close", schedules=daily("01:02"), after=[report])
    shop.edit("Extract", after=[previous(shop["Post"])])
    shop.until("23 12:00")
    assert assert_foretold(shop, "24 12:00") == 9


def test_a_backfills_waiting_batches_follow_each_other(shop):
    shop.diamond()
    shop.submit("Extract")
    shop.wait(60 * MINUTE)
    backfill(shop.admin, shop["Extract"], december(1), december(3))
    shop.world.dispatch()
    batches = shop.batches()[1:]
    assert [of_batch(batch).expected_end for batch in batches] == [at("21 13:30"), at("21 14:00"), at("21 14:30")]
    assert of_batch(batches[2]).expected_start == at("21 14:00")
    shop.fail("Load A", 1)
    shop.wait(10 * MINUTE)
    assert why(shop, of_batch(batches[2])) == "/Load A did not complete."
    shop.wait(60 * MINUTE)
    assert why(shop, of_batch(batches[2])) == "An earlier batch of its backfill has Failed."


def test_a_run_that_waits_for_a_condition_has_an_expected_start(shop):
    shop.job("Close", schedules=daily("18:00"), after=[shop.job("Daily", schedules=daily("19:00"))])
    shop.until("22 18:30")
    run = shop.last("Close", 22)
    assert expected_starts([run]) == {run.pk: at("22 19:05")}


def test_a_step_that_is_passed_over_takes_no_time(shop):
    batch = tonight(shop)
    pass_over(shop.admin, batch.pk, shop["Load B"].pk, "Not tonight")
    assert of_batch(batch).expected_end == at("22 22:15")


def test_a_step_with_no_history_is_named_to_those_who_may_see_it(shop):
    shop.diamond()
    prediction = of_batch(shop.submit("Extract").batch)
    assert why(shop, prediction) == "/Extract has never Completed, so its duration is not known."
    assert why(shop, prediction, shop.world.user("outsider")) == HIDDEN


def test_a_held_step_makes_only_what_follows_it_unknown(shop):
    batch = tonight(shop)
    shop.edit("Load B", held=True)
    assert why(shop, of_batch(batch)) == why(shop, predict(shop, "Post", "22 22:00")) == "/Load B is held."
    assert predict(shop, "Load A", "22 22:00").expected_end == at("22 22:10")
    shop.wait(10 * MINUTE)
    assert why(shop, of_batch(batch)) == "/Load B is held."


def test_a_failed_step_is_to_blame_before_and_after_its_batch_has_failed(shop):
    batch = tonight(shop)
    shop.fail("Load A", 22)
    shop.wait(12 * MINUTE)
    assert why(shop, of_batch(batch)) == "/Load A did not complete."
    shop.wait(60 * MINUTE)
    assert why(shop, predict(shop, "Post", "22 22:00")) == "/Load A did not complete."
    assert occurrence_predictions().to_blame(due(shop, "Post", "22 22:00")) == shop["Load A"].pk


def test_a_stopped_queue_is_a_cause(shop):
    queue = shop.world.queue("Posting")
    batch = tonight(shop, queue=queue)
    save_queue(shop.admin, queue, {"started": False})
    assert why(shop, of_batch(batch)) == "The queue of /Post is stopped."


def test_an_agent_that_is_away_is_a_cause(shop):
    batch = tonight(shop)
    shop.local.disconnect()
    assert why(shop, of_batch(batch)) == "The agent that runs /Extract is out of contact."


def test_a_condition_on_a_job_that_nothing_submits_is_a_cause(shop):
    batch = tonight(shop)
    shop.edit("Post", after=[shop["Load A"], shop["Load B"], same(shop.job("Rates"))])
    assert why(shop, of_batch(batch)) == "Nothing is set to submit /Rates."


def test_a_run_of_unknown_duration_that_holds_the_slot_is_a_cause(shop):
    queue = shop.world.queue("One", job_limit=1)
    batch = tonight(shop, queue=queue)
    shop.job("Stranger", queue=queue)
    shop.submit("Stranger")
    assert why(shop, of_batch(batch)) == "/Stranger has never Completed, so its duration is not known."


def test_an_overdue_step_has_no_expected_end_but_an_earliest(shop):
    tonight(shop)
    shop.takes["Load A"] = 60 * MINUTE
    shop.until("22 22:40")
    prediction = predict(shop, "Post", "22 22:00")
    assert why(shop, prediction) == "/Load A is taking far longer than usual."
    assert abs(prediction.earliest_end - at("22 22:45")) < timedelta(seconds=1)
    assert occurrence_predictions().to_blame(due(shop, "Post", "22 22:00")) == shop["Load A"].pk


def test_the_blame_is_on_the_step_that_overran_or_else_the_longest_even_in_another_batch(shop):
    shop.diamond(schedules=daily("22:00"))
    shop.job("Close", schedules=daily("22:01"), after=[shop["Post"]])
    shop.until("24 12:00")
    assert occurrence_predictions().to_blame(due(shop, "Close", "24 22:01")) == shop["Load B"].pk
    shop.takes["Extract"] = 15 * MINUTE
    shop.until("24 22:20")
    assert occurrence_predictions().to_blame(due(shop, "Close", "24 22:01")) == shop["Extract"].pk


def test_an_occurrence_may_be_done_to_come_or_too_far_ahead(shop):
    tonight(shop)
    assert predict(shop, "Post", "21 22:00").ended_at == at("21 22:30")
    assert predict(shop, "Post", "23 22:00").expected_end == at("23 22:30")
    assert why(shop, predict(shop, "Post", "28 22:00")) == "It is further ahead than the forecast reaches."
    assert Batch.objects.count() == 2


@pytest.mark.parametrize(("deadline", "judged"), [({"at": "06:00"}, 1), ({"after": 600}, 2)])
def test_the_deadline_of_an_occurrence_is_the_one_by_which_it_is_then_judged(shop, deadline, judged):
    shop.job("Twice", schedules=daily("14:00") + daily("22:00"), deadline=deadline)
    told = deadline_times([due(shop, "Twice", "21 14:00"), due(shop, "Twice", "21 22:00")], Timetables())
    shop.until("22 07:00")
    assert {key.due_at: time for key, time in told.items()} == dict(Verdict.objects.values_list("due_at", "deadline"))
    assert len(told) == judged
