"""The two threads that a web process keeps: one runs passes, and one stands in for Celery beat when that is silent."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from celery import Task
from django import db
from django.utils import timezone

from agents import presence
from core import named_queries, notices
from jobs import tasks
from jobs.dispatch import ticking
from jobs.dispatch.dispatcher import dispatcher
from jobs.runs.follow_ups import OUTAGES
from runner.protocol import HEARTBEAT_SECONDS

log = logging.getLogger(__name__)

REREAD_SECONDS = 1.0  # a lost notice costs at most this
PAUSE_AFTER_ERROR = 0.5


class DispatchService:
    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._workers = ThreadPoolExecutor(thread_name_prefix="task")
        self._under_way: dict[str, Future[None]] = {}
        self._heard_at = 0.0
        self._threads = [
            threading.Thread(target=self._repeat, args=[step], name=step.__name__, daemon=True)
            for step in (self.dispatch, self.tick_without_beat)
        ]

    def start(self) -> None:
        notices.local_wakers.append(dispatcher.woken.set)
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        dispatcher.woken.set()
        for thread in self._threads:
            thread.join(5)
        notices.local_wakers.remove(dispatcher.woken.set)
        self._workers.shutdown(wait=False, cancel_futures=True)

    def _repeat(self, step: Callable[[], None]) -> None:
        last_error = ""
        while not self._stopping.is_set():
            try:
                step()
                last_error = ""
            except Exception as error:
                if str(error) != last_error:  # once, not twice a second all night
                    log.error("Dispatch is held up: %s", error, exc_info=not isinstance(error, OUTAGES))
                last_error = str(error)
                db.connection.close()
                self._stopping.wait(PAUSE_AFTER_ERROR)
        db.connection.close()

    def dispatch(self) -> None:
        dispatcher.woken.wait(REREAD_SECONDS)
        dispatcher.woken.clear()
        if db.connection.connection is None:
            named_queries.keep_undo_in_memory()
        dispatcher.run_pass()
        if time.monotonic() - self._heard_at >= HEARTBEAT_SECONDS:
            self._heard_at = time.monotonic()
            _mark_heard_agents()

    def tick_without_beat(self) -> None:
        if ticking.age("beat_at") > ticking.LATE:
            ticking.tick()
            for task in tasks.due_tasks():
                if task.name not in self._under_way or self._under_way[task.name].done():
                    self._under_way[task.name] = self._workers.submit(_run_task, task)
        self._stopping.wait(1.0)


def _mark_heard_agents() -> None:
    heard = [connection for connection in list(dispatcher.connections.values()) if connection.heard]
    for connection in heard:
        connection.heard = False
    if heard:
        agent_ids = [connection.agent_id for connection in heard]
        presence.mark_seen(agent_ids, [connection.id for connection in heard], timezone.now())


def _run_task(task: "Task[[], None]") -> None:
    try:
        task.run()
    except Exception:
        log.exception("%s failed", task.name)
    finally:
        db.connection.close()
