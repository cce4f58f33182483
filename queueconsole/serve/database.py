"""Getting the database ready: migrations, the right key, and the first admin."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.core.management import call_command
from django.core.management.commands.migrate import Command as MigrateCommand
from django.db import Error, ProgrammingError, connection, transaction
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from core import secrets, sql, sqlite_file
from core.errors import Conflict
from core.models import ConsoleState
from queueconsole.backup import taking
from queueconsole.serve.progress import Progress

log = logging.getLogger(__name__)

MIGRATION_LOCK = 0x51_43_4D_47


@contextmanager
def plain_database_errors() -> Iterator[None]:
    try:
        yield
    except (Error, sqlite3.Error) as error:
        raise Conflict(f"Cannot use the database: {str(error).splitlines()[0]}") from error


class _Migrate(MigrateCommand):
    """Django's command, which tells `progress` of each migration."""

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self._progress = progress

    def migration_progress_callback(self, action: str, migration: Migration | None = None, fake: bool = False) -> None:
        if action == "apply_start":
            self._progress.begin(f"applying {migration}")


def migrate(*, back_up: bool = True) -> bool:
    """Makes a new database, or upgrades an older one. Returns whether it was an upgrade."""
    executor = MigrationExecutor(connection)
    require_known_version(executor.loader)
    _turn_off_jit_for_good()
    pending = len(executor.migration_plan(executor.loader.graph.leaf_nodes()))
    on_sqlite, rebuild = connection.vendor == "sqlite", _should_rebuild()
    if not executor.loader.applied_migrations:
        if rebuild:
            sqlite_file.rebuild()
        _apply(MigrateCommand())
        return False
    if pending or rebuild:
        # PostgreSQL is its owner's to back up, and may be far larger than this machine's disk.
        _upgrade(pending, back_up=back_up and on_sqlite and pending > 0, rebuild=rebuild)
    if not ConsoleState.objects.exists():  # a first start was cut short, or another machine is still at it
        _apply(MigrateCommand())
    return bool(pending or rebuild)


def _turn_off_jit_for_good() -> None:
    """Each connection does so for itself, but behind a pooler its statements may run on other server connections.

    Any role may change its own defaults. This changes them only in the console's database.
    """
    if connection.vendor != "postgresql":
        return
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")  # two at once would collide
            [(name,)] = sql.rows("SELECT quote_ident(current_database())")
            cursor.execute(f"ALTER ROLE SESSION_USER IN DATABASE {name} SET jit = off")
    except ProgrammingError as refusal:  # as when the address makes it act as another role
        log.warning("Could not make jit = off the role's default, so pages may be slow behind a pooler: %s", refusal)


def _upgrade(pending: int, *, back_up: bool, rebuild: bool) -> None:
    progress = Progress(steps=int(back_up) + pending + int(rebuild))
    with progress.shown():
        if back_up:
            file = taking.safety_copy_path("upgrade").with_suffix(".zip")
            progress.begin(f"backing it up in {file}")
            taking.take(file)
        if pending:
            _apply(_Migrate(progress))
        if rebuild and _should_rebuild():  # again, since the backup took some of the room
            progress.begin("rebuilding its file, so that it can shrink")
            sqlite_file.rebuild()


def _apply(command: MigrateCommand) -> None:
    """Machines that start together must not migrate together. A second connection holds the lock meanwhile."""
    with closing(connection.copy()) as other:
        if other.vendor == "postgresql":
            other.cursor().execute(f"BEGIN; SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
        call_command(command, verbosity=0, skip_checks=True)


def _should_rebuild() -> bool:
    """The console works without a rebuild, so a lack of room only puts it off."""
    if connection.vendor != "sqlite" or sqlite_file.can_shrink():
        return False
    if short := sqlite_file.bytes_short_for_rebuild():
        log.warning(
            "The database's file cannot shrink until it is rebuilt, which needs %s MB more room. Free some space, or "
            "keep output for fewer days. Each start tries again.",
            f"{short // 1_000_000 + 1:,}",
        )
    return not short


def require_known_version(loader: MigrationLoader | None = None) -> None:
    loader = loader or MigrationLoader(connection)
    ours = {name for name in loader.applied_migrations if name[0] in loader.migrated_apps}
    replaced = {name for migration in loader.disk_migrations.values() for name in migration.replaces}
    if newer := sorted(ours - loader.disk_migrations.keys() - replaced):
        raise Conflict(f"A newer Queue Console has used this database ({'.'.join(newer[0])}). Install that version.")


def key_fits() -> bool:
    """The first key that a database meets becomes its own."""
    unclaimed = ConsoleState.objects.filter(key_check="")
    if unclaimed.exists():  # read first, since a backup must not wait for the write lock
        unclaimed.update(key_check=secrets.key_check())
    return ConsoleState.objects.filter(key_check=secrets.key_check()).exists()


def check_key() -> None:
    """With another key, this process could read no secret, and would refuse every session and job token."""
    if not key_fits():
        raise Conflict(
            "This database belongs to a console with another secret key.\n"
            "Copy that console's secret.key into the data directory, or set QUEUECONSOLE_SECRET_KEY to it."
        )
