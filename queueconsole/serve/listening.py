"""The port, and the lock on the data directory. Both are taken before anything is changed."""

import errno
import socket
from urllib.parse import urlsplit

import filelock

from core.errors import Conflict, Invalid
from queueconsole import places

BACKLOG = 1024


def claim_data_dir() -> filelock.BaseFileLock:
    """Held for as long as the console, or a restore, uses the directory."""
    data = places.make_data_dir()
    lock = filelock.FileLock(data / "serve.lock", timeout=0, thread_local=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise Conflict(f"A console is already running on the data directory {data}. Stop it first.") from None
    return lock


def listen(bind: str) -> socket.socket:
    try:
        address = urlsplit(f"//{bind.strip()}")
        host, port = address.hostname, address.port
    except ValueError:
        host = port = None
    if not host or port is None:
        raise Invalid(f"“{bind}” is not an address to listen on. Give HOST:PORT, such as 127.0.0.1:8000.")
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=BACKLOG
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Conflict(f"Port {port} on {host} is already in use. Choose another with --bind.") from None
        raise Invalid(f"Cannot listen on {bind}: {error.strerror}.") from None
    # Connections inherit this. asyncio sets it only on sockets that were made with an explicit protocol.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
