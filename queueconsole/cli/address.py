"""The console's address, and the tokens that are sent to it."""

import re
from urllib.parse import urlsplit

from queueconsole.cli.output import Failure

DEFAULT_ADDRESS = "http://127.0.0.1:8000"


def clean_address(text: str) -> str:
    """The one spelling of an address, so that two can be compared."""
    problem = Failure(f"That is not a console's address. Write it like https://batch.example.com or {DEFAULT_ADDRESS}.")
    try:
        parts = urlsplit(text.strip())
        port = parts.port
    except ValueError:
        raise problem from None
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc or port == 0:
        raise problem
    if parts.query or parts.fragment or not re.fullmatch(r"[!-~]+", parts.netloc + parts.path):
        raise problem
    host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{host}{parts.path.rstrip('/').removesuffix('/api/v1')}"


def clean_token(text: str) -> str:
    token = text.removeprefix("\N{BYTE ORDER MARK}").strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise Failure("That is not a token. A token is one word of letters, digits and punctuation.")
    return token
