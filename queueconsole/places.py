"""Where the console's files are. Needs no Django, so that commands can look before they change anything."""

import os
import secrets
from pathlib import Path

from core.errors import Invalid

PACKAGE = Path(__file__).resolve().parent
# A wheel holds templates/, static/ and examples/ inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent
KEY_FILE = "secret.key"
SHORTEST_KEY = 32
SQLITE_FILE = "console.sqlite3"


def data_dir() -> Path:
    return Path(os.environ.get("QUEUECONSOLE_DATA") or "~/.local/share/queueconsole").expanduser().absolute()


def make_data_dir() -> Path:
    """Private, since the database holds every job's source and output."""
    data = data_dir()
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        if data.stat().st_mode & 0o077:
            if any(data.iterdir()) and not (data / KEY_FILE).exists() and not (data / SQLITE_FILE).exists():
                raise Invalid(f"{data} holds other files and is open to other users. Give the console a new directory.")
            data.chmod(0o700)
    except OSError as error:
        raise Invalid(f"Cannot use the data directory {data}: {error.strerror}.") from None
    return data


def write_private(path: Path, text: str) -> None:
    """Whole or not at all, and never readable by others."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def secret_key() -> str:
    """From the environment, or from the data directory, where the first start makes it."""
    if key := os.environ.get("QUEUECONSOLE_SECRET_KEY", "").strip():
        if len(key) < SHORTEST_KEY:
            advice = "`openssl rand -hex 32` makes one."
            raise Invalid(f"QUEUECONSOLE_SECRET_KEY needs at least {SHORTEST_KEY} random characters. {advice}")
        return key
    path = make_data_dir() / KEY_FILE
    if not path.exists():
        write_private(path, secrets.token_urlsafe(48) + "\n")
    return path.read_text(encoding="utf-8-sig").strip()
