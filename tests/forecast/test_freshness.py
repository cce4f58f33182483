"""A question costs only the forecast that it needs, and an old forecast is not told as the present."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from jobs.forecast import forecast
from jobs.forecast.predictions import Predictions
from jobs.forecast.reading import Reading
from jobs.runs.backfilling import backfill
from tests.batches.shop import MINUTE, daily, december, same
from tests.forecast.test_predictions import at, of_batch, predict, tonight, why

pytestmark = pytest.mark.once
NOT_YET = "It has not been forecast yet."
nearest, middle = forecast.for_near_ends


def frequent(shop, cron="*/5 * * * *"):
    shop.job("Often", schedules=[{"cron": cron}], queue=shop.world.queue("Other"))


def use_up_shares(credit=-3600):
    for shared in (nearest, middle, forecast.for_ends):
        shared.credit = credit


@pytest.mark.parametrize(("cron", "further"), [("*/5 * * * *", False), ("* * * * *", True)])
def test_a_batch_is_simulated_only_as_far_as_its_end_needs(shop, cron, further):
    batch = tonight(shop)
    frequent(shop, cron)
    assert of_batch(batch).expected_end == at("22 22:30")
    assert (middle.forecast is not None, forecast.for_ends.forecast) == (further, None)


def test_a_held_batch_needs_no_long_forecast(shop):
    batch = tonight(shop)
    frequent(shop)
    shop.edit("Load B", held=True)
    assert why(shop, of_batch(batch)) == "/Load B is held."
    assert middle.forecast is None


def test_a_backfill_behind_a_late_file_needs_no_long_forecast(shop):
    tonight(shop)
    shop.until("22 23:00")
    frequent(shop)
    shop.edit("Load B", wait_for={"file": "/data/in.csv"})
    backfill(shop.admin, shop["Extract"], december(1), december(3))
    shop.wait(15 * MINUTE)
    assert why(shop, of_batch(shop.batches()[-1])) == "/Load B depends on when its file arrives."
    assert Predictions().of_date([shop["Post"].pk], december(1), shop.world.now).cause.code == "file"
    assert middle.forecast is None


def test_a_backfill_that_is_only_long_gets_the_long_forecast(shop):
    tonight(shop)
    shop.until("22 23:00")
    frequent(shop)
    backfill(shop.admin, shop["Extract"], december(1), december(5))
    shop.wait(0)
    assert of_batch(shop.batches()[-1]).expected_end == at("23 01:30")


def test_a_frequent_job_does_not_hide_the_end_of_a_batch_in_a_planned_window(shop):
    queue = shop.world.queue("Patched", stops=[{"at": at("22 21:00"), "for": "4h"}])
    batch = tonight(shop, queue=queue)
    frequent(shop)
    assert of_batch(batch).expected_end == at("23 01:05")


def test_a_batch_that_waits_for_a_later_time_has_an_end_or_names_that_job(shop):
    rates = shop.job("Rates", schedules=daily("23:55"))
    batch = tonight(shop)
    shop.edit("Post", after=[shop["Load A"], shop["Load B"], same(rates)])
    frequent(shop)
    assert of_batch(batch).expected_end == at("23 00:05")
    middle.credit = -3600
    shop.edit("Often", held=False, priority=1)
    assert why(shop, of_batch(batch)) == "It waits for /Rates, which is due further ahead than the forecast reaches."


def test_a_forecast_from_before_a_batch_began_says_nothing_of_it(shop):
    of_batch(tonight(shop))
    use_up_shares()
    assert why(shop, of_batch(shop.submit("Extract").batch)) == NOT_YET


def test_a_rationed_forecast_is_kept_while_it_is_young_and_renewed_for_a_failure(shop):
    batch = tonight(shop)
    shop.fail("Load A", 22)
    shop.wait(9 * MINUTE)
    of_batch(batch)
    kept = nearest.forecast
    use_up_shares(-2)
    shop.wait(MINUTE / 2)
    assert of_batch(batch).expected_end == at("22 22:30") and nearest.forecast is kept
    shop.wait(MINUTE)
    assert why(shop, of_batch(batch)) == "/Load A did not complete."


def test_an_end_is_not_told_from_a_forecast_that_a_slow_step_has_overtaken(shop):
    batch = tonight(shop)
    shop.takes["Load B"] = 60 * MINUTE
    of_batch(batch)
    use_up_shares()
    shop.wait(28 * MINUTE)
    assert why(shop, of_batch(batch)) == NOT_YET
    assert Predictions([batch]).of_steps(batch) == {}
    use_up_shares(-2)
    assert abs(of_batch(batch).expected_end - at("22 22:33")).total_seconds() < 1


def test_a_forecast_from_before_an_edit_is_not_used(shop):
    tonight(shop)

    def of_date():
        return Predictions().of_date([shop["Post"].pk], december(23), at("23 22:00"))

    assert of_date().expected_end == at("23 22:30")
    use_up_shares()
    shop.edit("Extract", schedules=daily("20:00"))
    assert why(shop, of_date()) == NOT_YET
    use_up_shares(-2)
    assert of_date().expected_end == at("23 20:30")


def test_a_failed_batch_has_its_own_cause_though_an_earlier_one_of_its_date_completed(shop):
    shop.diamond(schedules=daily("14:00") + daily("22:00"))
    shop.until("21 21:00")
    shop.fail("Load A", 21)
    shop.until("21 23:00")
    assert why(shop, predict(shop, "Post", "21 22:00")) == "/Load A did not complete."
    of_date = Predictions().of_date([shop["Post"].pk], december(21), shop.world.now)
    assert why(shop, of_date) == "/Load A did not complete."


def test_a_request_does_not_wait_for_the_forecast_of_another():
    pool = ThreadPoolExecutor()
    quick = Reading(lambda: "short", None, None)
    slow = Reading(lambda: pool.submit(lambda: quick.forecast).result(timeout=10) + ", then long", None, None)
    assert slow.forecast == "short, then long"
