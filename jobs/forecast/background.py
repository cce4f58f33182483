"""The longest forecast can take seconds, so a live page does not wait for it, and is told when it is ready."""

import logging
import threading
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor, wait

from django.db import connection

from core import notices
from jobs.forecast.forecast import Forecast, ForecastCache, for_ends
from jobs.monitoring.preview import Preview

log = logging.getLogger(__name__)

WAIT_SECONDS = 0.05


class InBackground:
    def __init__(self, cache: ForecastCache) -> None:
        self._cache = cache
        self._thread = ThreadPoolExecutor(1, "forecast")
        self._lock = threading.Lock()
        self.renewal: Future[None] | None = None

    def latest(self, batch_ids: Collection[int]) -> Forecast | None:
        """As `ForecastCache.get`, but it may be the one before, or none."""
        with self._lock:
            if self.renewal and not self.renewal.done():
                return self._cache.forecast
            renewal = self.renewal = self._thread.submit(self._renew, batch_ids)
        wait([renewal], WAIT_SECONDS)
        return self._cache.forecast

    def _renew(self, batch_ids: Collection[int]) -> None:
        try:
            before = self._cache.forecast
            if self._cache.get(Preview(), batch_ids) is not before:
                notices.publish("changed")
        except Exception:
            log.exception("Could not make the forecast")
        finally:
            connection.close()


for_live_ends = InBackground(for_ends)
