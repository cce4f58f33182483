"""While Redis is down, Celery beat and the channel layer would each log the same stack trace every second."""

import logging
import time

QUIET_SECONDS = 60


class OnceAMinute(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._quiet_until: dict[tuple[str, int], float] = {}  # by the line that logs

    def filter(self, record: logging.LogRecord) -> bool:
        line, now = (record.pathname, record.lineno), time.monotonic()
        if now < self._quiet_until.get(line, now):
            return False
        self._quiet_until[line] = now + QUIET_SECONDS
        return True
