"""The commands that run on the console's machine. Django reads the environment once, so they import it last."""

import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import django

from core.errors import Invalid, NotFound
from queueconsole import places
from queueconsole.serve import listening, tuning


def set_up_django() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "queueconsole.settings"
    django.setup()


def serve(bind: str, engines: int, demo: bool) -> None:
    # A directory that is in use is the likelier cause of a busy port, and a new one is not made in vain.
    claim = listening.claim_data_dir() if places.data_dir().exists() else None
    with listening.listen(bind) as listener, claim or listening.claim_data_dir():
        _set_up_server(bind, listener, engines)
        from queueconsole.serve import server

        server.run(listener, engines, demo)


def web(bind: str) -> None:
    for name in ("QUEUECONSOLE_DATABASE_URL", "QUEUECONSOLE_REDIS_URL"):
        if not os.environ.get(name, "").strip():
            raise Invalid(f"A web process of its own needs {name}. `queueconsole serve` does without.")
    with listening.listen(bind) as listener:
        _set_up_server(bind, listener, engines=0)
        from queueconsole.serve import server

        server.run_web(listener)


def _set_up_server(bind: str, listener: socket.socket, engines: int) -> None:
    host = bind.strip().rpartition(":")[0]
    os.environ.update(QUEUECONSOLE_BIND=f"{host}:{listener.getsockname()[1]}", QUEUECONSOLE_ENGINES=str(engines))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    tuning.share_one_heap()
    tuning.leave_out_unused_libraries()
    set_up_django()


@contextmanager
def existing_console() -> Iterator[None]:
    """For commands that must not make a new, empty console because of a mistyped directory."""
    data = places.data_dir()
    keyed = os.environ.get("QUEUECONSOLE_SECRET_KEY") or (data / places.KEY_FILE).exists()
    if not (keyed and (os.environ.get("QUEUECONSOLE_DATABASE_URL") or (data / places.SQLITE_FILE).exists())):
        raise NotFound(f"There is no console in {data}. Start one with `queueconsole serve`, or name it with --data.")
    set_up_django()
    from queueconsole.serve import database

    with database.plain_database_errors():
        yield


def migrate() -> bool:
    """Returns whether there was anything to do. Processes of the older version could not use what this leaves."""
    with existing_console(), listening.claim_data_dir():
        from django.db import connection

        from queueconsole.backup import postgres
        from queueconsole.serve import database

        if connection.vendor == "postgresql":
            postgres.require_alone()
        return database.migrate()


def issue_token(user: str) -> str:
    with existing_console():
        from core import accounts, tokens
        from core.actor import COMMAND_LINE

        return tokens.issue_token(COMMAND_LINE, accounts.find_user(user), "command line")


def issue_local_token() -> str:
    with existing_console():
        from agents.editing import issue_agent_token
        from agents.models import Agent
        from core.actor import COMMAND_LINE

        return issue_agent_token(COMMAND_LINE, Agent.local())


def reset_password(user: str) -> str:
    with existing_console():
        from core import accounts
        from core.actor import COMMAND_LINE

        return accounts.reset_password(COMMAND_LINE, accounts.find_user(user))
