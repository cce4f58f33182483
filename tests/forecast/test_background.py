"""A live page does not wait for the longest forecast."""

from core import notices
from jobs.forecast import forecast
from jobs.forecast.background import for_live_ends
from jobs.forecast.predictions import Predictions
from tests.batches.shop import december
from tests.forecast.test_freshness import frequent
from tests.forecast.test_predictions import at, tonight


def test_it_is_told_when_that_is_ready_and_then_gets_the_end(transactional_db, shop, monkeypatch):
    def tomorrow():
        return Predictions(live=True).of_date([shop["Post"].pk], december(23), at("23 22:00"))

    tonight(shop)
    frequent(shop)
    told = []
    monkeypatch.setattr(notices, "publish", told.append)
    with forecast.for_ends.lock:  # as if it took long to make
        assert (tomorrow().cause.code, told) == ("not_forecast", [])
    for_live_ends.renewal.result()
    assert told == ["changed"]
    assert tomorrow().expected_end == at("23 22:30")
    for_live_ends.renewal.result()
