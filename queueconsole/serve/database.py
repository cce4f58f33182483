"""Getting the database ready: migrations, the right key, and the first admin."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management import call_command
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor

from core import secrets, sql
from core.errors import Conflict

MIGRATION_LOCK = 0x51_43_4D_47


@contextmanager
def plain_database_errors() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise Conflict(f"Cannot use the database: {str(error).splitlines()[0]}") from error


def migrate() -> None:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    ours = {name for name in loader.applied_migrations if name[0] in loader.migrated_apps}
    if newer := sorted(ours - loader.disk_migrations.keys() - _replaced(executor)):
        raise Conflict(f"A newer Queue Console has used this database ({'.'.join(newer[0])}). Install that version.")
    if executor.migration_plan(loader.graph.leaf_nodes()) or not sql.rows("SELECT 1 FROM core_pulse"):
        with _alone():
            call_command("migrate", verbosity=0, skip_checks=True)


def _replaced(executor: MigrationExecutor) -> set[tuple[str, str]]:
    return {name for migration in executor.loader.disk_migrations.values() for name in migration.replaces}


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


def check_key() -> None:
    """With another key, this process could read no secret, and would refuse every session and job token."""
    sql.execute("UPDATE core_pulse SET key_check = %s WHERE key_check = ''", [secrets.key_check()])
    if sql.rows("SELECT key_check FROM core_pulse") != [(secrets.key_check(),)]:
        raise Conflict(
            "This database belongs to a console with another secret key.\n"
            "Copy that console's secret.key into the data directory, or set QUEUECONSOLE_SECRET_KEY to it."
        )
