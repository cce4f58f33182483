"""Celery beat and a worker, as threads of `serve`."""

import threading

from celery.beat import Service

from queueconsole.celery import app


def start_celery() -> None:
    """They hold no state, so they simply end with the process."""
    # Without the event loop, which would take over the process's signals and hub.
    worker = app.WorkController(use_eventloop=False, without_heartbeat=True, without_mingle=True, without_gossip=True)
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    beat = Service(app, scheduler_cls=app.conf.beat_scheduler)
    threading.Thread(target=beat.start, name="beat", daemon=True).start()
