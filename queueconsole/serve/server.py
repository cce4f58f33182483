"""Everything in one process, or a web process alone, once Django is set up."""

import logging
import socket
import threading
from contextlib import suppress

import uvicorn
from celery.beat import Service
from django.conf import settings
from django.db import connection

from agents import presence
from agents.models import Agent
from queueconsole import places
from queueconsole.asgi import application
from queueconsole.celery import app
from queueconsole.serve import connections, database, first_start
from queueconsole.serve.first_start import ADMIN
from queueconsole.serve.local import LocalAgent
from runner.protocol import MAX_FRAME

log = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 3


def run(listener: socket.socket, engines: int, demo: bool) -> None:
    host, port = listener.getsockname()[:2]
    own_host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    with database.plain_database_errors():
        database.migrate()
        database.check_key()
        password = first_start.set_up(demo)
        _greet(password)
        if connection.vendor == "sqlite":  # no other process can have connections
            presence.drop(Agent.objects.all())
        local = LocalAgent(f"http://{own_host}:{port}", engines) if engines else None
    connection.close()
    if local:
        local.start()  # it waits in the listener's backlog
    _start_celery()
    try:
        _answer(listener)
    finally:
        # The worker outlives its thread pool by a moment, and would report a task that arrives then as a crash.
        logging.getLogger("celery.worker").disabled = True
        if local:
            local.stop()


def run_web(listener: socket.socket) -> None:
    """One web process of several. Celery and every agent are processes of their own."""
    with database.plain_database_errors():
        database.migrate()
        database.check_key()
        if first_start.set_up(demo=False):  # its password must not end up in a log
            log.info("Made the user %s. `queueconsole password %s` gives its password.", ADMIN, ADMIN)
    connection.close()
    log.info("Answering for %s on port %d.", settings.PUBLIC_URL, listener.getsockname()[1])
    _answer(listener)


def _start_celery() -> None:
    """Beat and a worker, as threads. They hold no state, so they simply end with the process."""
    # Without the event loop, which would take over the process's signals and hub.
    worker = app.WorkController(use_eventloop=False, without_heartbeat=True, without_mingle=True, without_gossip=True)
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    beat = Service(app, scheduler_cls=app.conf.beat_scheduler)
    threading.Thread(target=beat.start, name="beat", daemon=True).start()


def _answer(listener: socket.socket) -> None:
    config = uvicorn.Config(
        application,
        loop="uvloop",
        http=connections.Connection,
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=bool(settings.TRUSTED_PROXIES),
        forwarded_allow_ips=settings.TRUSTED_PROXIES,
        ws="websockets-sansio",
        ws_max_size=MAX_FRAME,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    with suppress(KeyboardInterrupt):  # uvicorn raises the signal again once it has shut down
        connections.Server(config).run([listener])


def _greet(password: str | None) -> None:
    print(f"Queue Console is at {settings.PUBLIC_URL}/ (data in {places.data_dir()})")
    if password:
        print(f"Sign in as {ADMIN} with the password {password}\nIt is shown only this once.")
    else:
        print(f"Sign in with your name and password. Lost it? Run: queueconsole password {ADMIN}")
    print("Ctrl-C stops the console. Running jobs go on.", flush=True)
