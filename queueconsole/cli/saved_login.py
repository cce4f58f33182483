"""The file in which `login` keeps an address and its token."""

import json
import os
import tempfile
from pathlib import Path

import click

from queueconsole.cli.address import clean_address, clean_token
from queueconsole.cli.output import Failure


def location() -> Path:
    return Path(click.get_app_dir("queueconsole")) / "login.json"


def save(address: str, token: str) -> None:
    path = location()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A temporary file is private from its first byte, whatever the mode of the file that it replaces.
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        json.dump({"url": address, "token": token}, file)
    os.replace(file.name, path)


def load() -> tuple[str, str] | None:
    try:
        saved = json.loads(location().read_bytes())
        return clean_address(saved["url"]), clean_token(saved["token"])
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError, AttributeError, Failure):
        raise Failure(f"{location()} is damaged. Run `queueconsole login` again.") from None
