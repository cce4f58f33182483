"""Getting the database ready: migrations, the right key, and the first admin."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management import call_command
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from core import secrets, sql
from core.errors import Conflict
from queueconsole.backup import taking

log = logging.getLogger(__name__)

MIGRATION_LOCK = 0x51_43_4D_47


@contextmanager
def plain_database_errors() -> Iterator[None]:
    try:
        yield
    except (Error, sqlite3.Error) as error:
        raise Conflict(f"Cannot use the database: {str(error).splitlines()[0]}") from error


def migrate(*, back_up: bool = True) -> None:
    executor = MigrationExecutor(connection)
    require_known_version(executor.loader)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    # PostgreSQL is its owner's to back up, and may be far larger than this machine's disk.
    if plan and back_up and executor.loader.applied_migrations and connection.vendor == "sqlite":
        taking.take(file := taking.safekeeping("upgrade").with_suffix(".zip"))
        log.info("Upgrading the database. It is backed up in %s.", file)
    if plan or not sql.rows("SELECT 1 FROM core_pulse"):
        with _alone():
            call_command("migrate", verbosity=0, skip_checks=True)


def require_known_version(loader: MigrationLoader | None = None) -> None:
    loader = loader or MigrationLoader(connection)
    ours = {name for name in loader.applied_migrations if name[0] in loader.migrated_apps}
    replaced = {name for migration in loader.disk_migrations.values() for name in migration.replaces}
    if newer := sorted(ours - loader.disk_migrations.keys() - replaced):
        raise Conflict(f"A newer Queue Console has used this database ({'.'.join(newer[0])}). Install that version.")


@contextmanager
def _alone() -> Iterator[None]:
    """Machines that start together must not migrate together. A second connection holds the lock meanwhile."""
    if connection.vendor != "postgresql":
        yield
        return
    other = connection.copy()
    try:
        with other.cursor() as cursor:
            cursor.execute(f"BEGIN; SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
            yield
    finally:
        other.close()


def key_fits() -> bool:
    """The first key that a database meets becomes its own."""
    read = "SELECT key_check FROM core_pulse"
    if sql.rows(read) == [("",)]:
        sql.execute("UPDATE core_pulse SET key_check = %s WHERE key_check = ''", [secrets.key_check()])
    return sql.rows(read) == [(secrets.key_check(),)]


def check_key() -> None:
    """With another key, this process could read no secret, and would refuse every session and job token."""
    if not key_fits():
        raise Conflict(
            "This database belongs to a console with another secret key.\n"
            "Copy that console's secret.key into the data directory, or set QUEUECONSOLE_SECRET_KEY to it."
        )
