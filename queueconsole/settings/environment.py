"""The settings that `QUEUECONSOLE_*` environment variables choose."""

import os
import socket
from urllib.parse import parse_qsl, urlencode, urlsplit

import environ
import psutil

from core.errors import Invalid
from queueconsole import places

SQLITE_BUSY_SECONDS = 30
APPLICATION_NAME = "queueconsole"  # how PostgreSQL lists the console's connections


def setting(name: str, default: str = "") -> str:
    return os.environ.get(f"QUEUECONSOLE_{name}", "").strip() or default


def listed(name: str) -> list[str]:
    return [item.strip() for item in setting(name).split(",") if item.strip()]


def choice(name: str, *choices: str) -> str:
    """The first is the default."""
    value = setting(name, choices[0]).lower()
    if value not in choices:
        raise Invalid(f"QUEUECONSOLE_{name} must be {' or '.join(choices)}.")
    return value


def url(name: str, *schemes: str) -> str:
    value = setting(name)
    if value and value.partition("://")[0].lower() not in schemes:
        raise Invalid(f"QUEUECONSOLE_{name} must begin with {' or '.join(f'{scheme}://' for scheme in schemes)}.")
    return value.rstrip("/")


def database() -> dict[str, object]:
    # Requests run in a small pool of threads, each of which keeps its connection.
    kept = {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
    if address := url("DATABASE_URL", "postgresql", "postgres"):
        config = environ.Env.db_url_config(address)
        options = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 2, **config.get("OPTIONS", {})}
        options["application_name"] = APPLICATION_NAME
        if "prepare_threshold" in options:
            options["prepare_threshold"] = _prepare_threshold(str(options["prepare_threshold"]))
        return {
            **config,
            **kept,
            "ENGINE": "queueconsole.settings.postgresql",
            "OPTIONS": options,
            "DISABLE_SERVER_SIDE_CURSORS": True,  # they break in PgBouncer
        }
    return {
        **kept,
        "ENGINE": "core.sqlite",
        "NAME": places.make_data_dir() / places.SQLITE_FILE,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": SQLITE_BUSY_SECONDS,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit=67108864",
        },
    }


def _prepare_threshold(text: str) -> int | None:
    if text.lower() == "none":
        return None
    if not text.isdecimal():
        raise Invalid("In QUEUECONSOLE_DATABASE_URL, prepare_threshold must be a whole number or None.")
    return int(text)


def redis_url() -> str:
    """With TLS it spells out the checks of the certificate, since Celery makes none unless the address asks."""
    scheme, separator, rest = url("REDIS_URL", "redis", "rediss").partition("://")
    if scheme.lower() != "rediss":
        return scheme.lower() + separator + rest
    server, _, query = rest.partition("?")
    options = dict(parse_qsl(query))
    # Celery takes a value that it does not know for "none".
    wanted = options["ssl_cert_reqs"] = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if wanted not in ("required", "optional", "none"):
        raise Invalid("In QUEUECONSOLE_REDIS_URL, ssl_cert_reqs must be required, optional or none.")
    options.setdefault("ssl_check_hostname", "false" if wanted == "none" else "true")
    return f"rediss://{server}?{urlencode(options)}"


def public_url() -> str:
    """The address by which browsers and agents reach the console."""
    bind = urlsplit("//" + setting("BIND", "127.0.0.1:8000"))
    own = f"{socket.gethostname()}:{bind.port}" if bind.hostname in ("0.0.0.0", "::") else bind.netloc
    given = url("PUBLIC_URL", "https", "http")
    if given and not _is_origin(given):
        raise Invalid(
            "QUEUECONSOLE_PUBLIC_URL takes only a host and a port, such as https://console.example.com. "
            "The console does not work under a path, so give it a host name or a port of its own."
        )
    return given or f"http://{own}"


def _is_origin(address: str) -> bool:
    try:
        parts = urlsplit(address)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:  # a malformed port or IPv6 address
        return False
    return has_host and parts.username is None and address.partition("://")[2] == parts.netloc


def allowed_hosts() -> list[str]:
    hosts = ["localhost", "127.0.0.1", "::1", urlsplit(public_url()).hostname]
    hosts.append(bound := urlsplit("//" + setting("BIND")).hostname)
    if bound in ("0.0.0.0", "::"):
        internet = (socket.AF_INET, socket.AF_INET6)
        hosts += [ip.address for card in psutil.net_if_addrs().values() for ip in card if ip.family in internet]
    return [f"[{host}]" if ":" in host else host for host in hosts if host] + listed("ALLOWED_HOSTS")
