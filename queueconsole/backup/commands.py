"""`queueconsole backup` and `restore`. Django reads the environment once, so they import it last."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from core.errors import Conflict, Invalid
from queueconsole import places
from queueconsole.backup import archive
from queueconsole.serve import listening
from queueconsole.serve.main import existing_console, set_up_django

KEY_VARIABLE = "QUEUECONSOLE_SECRET_KEY"


def _key_in_environment() -> bool:
    return bool(os.environ.get(KEY_VARIABLE, "").strip())


def backup(file: Path) -> str:
    if file.exists():
        try:
            archive.read_manifest(file)
        except Invalid:
            if not file.is_file() or file.stat().st_size:
                raise Conflict(
                    f"{file} exists and is not a backup, so it is left alone. Choose another name."
                ) from None
    with existing_console():
        from queueconsole.backup import taking
        from queueconsole.serve import database

        database.require_known_version()
        database.check_key()
        taking.take(file)
    done = f"Backed up to {file} ({file.stat().st_size / 1e6:,.1f} MB)."
    if _key_in_environment():
        return f"{done} Its secrets need the key in {KEY_VARIABLE}, which is not in it."
    places.write_private(archive.key_beside(file), f"{places.secret_key()}\n")
    return f"{done} Its secrets need the key in {archive.key_beside(file)}: keep the two in different places."


def restore(file: Path, without_key: bool = False) -> str:
    archive.read_manifest(file)
    with listening.claim_data_dir():
        save_key = not _key_in_environment()
        if save_key:  # through the environment, so that the data directory's key stays until all else is done
            os.environ[KEY_VARIABLE] = _first_key(archive.key_beside(file), places.data_dir() / places.KEY_FILE)
        set_up_django()
        from queueconsole.backup import restoring
        from queueconsole.serve import database

        with database.plain_database_errors():
            return restoring.restore(file, without_key=without_key, save_key=save_key)


def _first_key(*files: Path) -> str:
    for file in files:
        with suppress(FileNotFoundError):
            if key := file.read_text(encoding="utf-8-sig", errors="replace").strip():
                return key
    return secrets.token_urlsafe(48)
