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


def _spare_other_files(file: Path) -> None:
    """Only an earlier backup, with its key, or an empty file is replaced."""
    try:
        archive.read_manifest(file)
    except (Invalid, FileNotFoundError):
        key_file = archive.key_beside(file)
        if file.exists() and (file.stat().st_size or not file.is_file()):
            raise Conflict(f"{file} exists and is not a backup, so it is left alone. Choose another name.") from None
        if key_file.exists() and _first_key(key_file) != places.secret_key():
            raise Conflict(f"{key_file} exists and is not this console's key. Choose another name.") from None


def backup(file: Path) -> str:
    with existing_console():
        from queueconsole.backup import taking
        from queueconsole.serve import database

        _spare_other_files(file)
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
