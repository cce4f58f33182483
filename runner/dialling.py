"""Opens the socket to the console, and says why it cannot be opened or has closed."""

import contextlib
import functools
import ipaddress
import os
import ssl
from collections.abc import Iterator
from urllib.parse import urlsplit

import msgspec
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from runner import protocol
from runner.errors import AgentError
from runner.network import explain

ALLOW_HTTP = "QUEUECONSOLE_AGENT_ALLOW_HTTP"


class Settings(msgspec.Struct, frozen=True):
    url: str
    token: str
    engines: int = protocol.DEFAULT_ENGINES

    def checked(self) -> "Settings":
        """Return the settings without stray spaces, or say what is wrong with them."""
        url, token = self.url.strip().rstrip("/"), self.token.strip()
        try:
            address = urlsplit(url)
            valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            valid = False
        if not valid or address.query or address.fragment or address.username:
            raise AgentError("The console's address must look like https://console.example.com.")
        if address.scheme == "http" and not _is_loopback(url) and os.environ.get(ALLOW_HTTP) != "1":
            raise AgentError(
                f"Refusing to send the agent's token to {address.hostname} over plain http. "
                f"Use https, or set {ALLOW_HTTP}=1 if the network is trusted."
            )
        if not (token and token.isascii() and token.isprintable()):
            raise AgentError("The agent's token is empty, or is not one line of ASCII. Copy it again from the console.")
        if not 1 <= self.engines <= protocol.MAX_ENGINES:
            raise AgentError(f"An agent has from 1 to {protocol.MAX_ENGINES} engines, not {self.engines}.")
        return Settings(address.geturl(), token, self.engines)


def environment_for_service() -> dict[str, str]:
    """What a service needs of this prompt's environment to dial as it would from here."""
    environment = {ALLOW_HTTP: "1"} if os.environ.get(ALLOW_HTTP) == "1" else {}
    if authorities := os.environ.get("SSL_CERT_FILE"):
        return {"SSL_CERT_FILE": os.path.abspath(authorities), **environment}
    return environment


class dial(connect):
    def __init__(self, settings: Settings) -> None:
        super().__init__(
            "ws" + settings.url.removeprefix("http") + protocol.SOCKET_PATH,
            additional_headers={
                "Authorization": f"Bearer {settings.token}",
                protocol.PROTOCOL_HEADER: str(protocol.VERSION),
            },
            ssl=_trust() if settings.url.startswith("https") else None,
            proxy=None if _is_loopback(settings.url) else True,
            compression=None,
            ping_interval=None,  # the protocol has heartbeats of its own
            close_timeout=1,
            max_size=None,  # a frame of Starts is as large as their sources, and the console is trusted
        )

    def process_redirect(self, exc: Exception) -> Exception:
        """The token goes to the address that was given, and nowhere else."""
        return exc


@functools.cache
def _trust() -> ssl.SSLContext:
    return ssl.create_default_context()


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Dropped(Exception):
    """There is no connection, for the reason in the message."""

    def __init__(self, reason: str, *, final: bool = False) -> None:
        super().__init__(reason)
        self.final = final


@contextlib.contextmanager
def explaining_drops(url: str) -> Iterator[None]:
    """Raises `Dropped` for whatever ends a connection."""
    try:
        yield
    except InvalidStatus as error:
        answer = f"HTTP {error.response.status_code} {error.response.reason_phrase}".strip()
        raise Dropped(f"{url} answered {answer}. Check the address, and that any proxy passes WebSockets on.") from None
    except ConnectionClosed:
        raise Dropped(f"The connection to the console at {url} was closed.") from None
    except (OSError, WebSocketException) as error:
        raise Dropped(f"Cannot reach the console at {url}: {explain(error)}.") from None
    except msgspec.DecodeError as error:
        raise Dropped(f"The console sent something that this agent does not understand: {error}") from None
