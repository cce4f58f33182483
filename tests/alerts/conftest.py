import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from tests.support.clock import Clock
from tests.support.waiting import free_port

SECRET = "s3cret-token"


@pytest.fixture
def clock(world, request):
    return Clock(world, request, "2027-01-04 12:00")  # a Monday


class Hook(ThreadingHTTPServer):
    """Keeps what it is sent while `status` is 200. `on_request` runs before it answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), HookHandler)
        self.received, self.status, self.on_request = [], 200, lambda: None
        self.url = f"json://user:{SECRET}@127.0.0.1:{self.server_port}/hook/{SECRET}"


class HookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.on_request()
        if self.server.status == 200:
            self.server.received.append(body)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with Hook() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


class Mailbox:
    def __init__(self):
        self.port, self.received = free_port(), []
        self.url = f"mailto://127.0.0.1:{self.port}?from=console@example.com&to=ops@example.com"

    async def handle_DATA(self, server, session, envelope):
        self.received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture
def mailbox():
    box = Mailbox()
    controller = Controller(box, hostname="127.0.0.1", port=box.port, ready_timeout=30)
    controller.start()
    yield box
    controller.stop()
