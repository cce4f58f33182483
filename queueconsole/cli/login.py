"""Signing in: the saved address and token."""

import os
import sys

import click

from queueconsole.cli import saved_login
from queueconsole.cli.address import DEFAULT_ADDRESS, clean_address, clean_token
from queueconsole.cli.client import Client
from queueconsole.cli.output import Failure, print_line


@click.command()
@click.option("--url", envvar="QUEUECONSOLE_URL", metavar="URL", help="The console's address.")
def login(url: str | None) -> None:
    """Check and save a console's address and an API token.

    The token is asked for, or read from stdin: queueconsole token admin | queueconsole login
    """
    if sys.stdin.isatty():
        address = clean_address(url or click.prompt("Address", default=_last_address(), err=True))
        token = click.prompt("API token", hide_input=True, err=True)
    else:
        # A script may pipe the answers to both questions, or only the token.
        words = sys.stdin.buffer.read(8192).decode(errors="replace").split()
        piped_address = words.pop(0) if words and "://" in words[0] else None
        address = clean_address(url or piped_address or _last_address())
        token = " ".join(words) or os.environ.get("QUEUECONSOLE_TOKEN", "")
        if not token.strip():
            raise Failure("No token came on stdin. On the console's machine, `queueconsole token USER` prints one.")
    client = Client(address, clean_token(token))
    me = client.call("GET", "me/")
    if "name" not in me:
        raise client.not_a_console()
    saved_login.save(client.address, client.token)
    print_line(f"Signed in to {address} as {me['name']}.")


def _last_address() -> str:
    try:
        return (saved_login.load() or [DEFAULT_ADDRESS])[0]
    except Failure:  # signing in again is how a damaged file is mended
        return DEFAULT_ADDRESS


@click.command()
def logout() -> None:
    """Forget the saved address and token."""
    saved_login.location().unlink(missing_ok=True)
    click.echo("Signed out. The token itself works until it is revoked in the console.")
