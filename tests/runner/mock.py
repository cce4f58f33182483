"""A console that speaks only the protocol, and real agent processes to talk to it."""

import collections
import contextlib
import json
import os
import subprocess
import sys
import threading
import uuid
from pathlib import Path

import psutil
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from runner import protocol
from runner.protocol import Finished, Forget, Heartbeat, Hello, Inventory, Output, Start, Stored, Welcome
from tests.support.waiting import wait_for

ROOT = Path(__file__).parents[2]
TOKEN = "the-agents-own-token"
RUN_TOKEN = "qcr_the-runs-own-token"
REMOTE = """
import json, pathlib, sys
from runner.main import run_agent
options = json.loads(sys.argv[1])
exec(options.pop("prelude"))
sys.exit(run_agent(data=pathlib.Path(options.pop("data")), **options))
"""


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def start(source="", **fields):
    defaults = {"key": str(uuid.uuid4()), "type": "shell", "env": {}, "token": RUN_TOKEN, "output_limit": 50_000_000}
    return Start(source=source, **defaults | fields)


class MockConsole:
    def __init__(self, ssl=None):
        self.stores = self.forgets = self.answers = self.hears_reloading = True
        self.refusal = None
        self.connection = None
        self.reports = []  # all but output and files
        self.output = collections.defaultdict(bytearray)
        self.files = collections.defaultdict(bytearray)
        self.results = {}
        self._server = serve(self._serve, "127.0.0.1", 0, ssl=ssl, max_size=protocol.MAX_FRAME, compression=None)
        self.url = f"http{'s' if ssl else ''}://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()
        self.cut()

    def cut(self):
        connection, self.connection = self.connection, None
        if connection:
            connection.close()

    def send(self, *orders):
        wait_for(lambda: self.connection).send(protocol.encode(orders))

    def begin(self, source="", **fields):
        order = start(source, **fields)
        self.send(order)
        return order.key

    def result(self, key):
        return wait_for(lambda: self.results.get(key))

    def run(self, source="", **fields):
        key = self.begin(source, **fields)
        return self.result(key), self.output[key].decode(errors="replace")

    def pids(self, key, count=1):
        """The process ids that a job prints, one to a line."""
        wait_for(lambda: self.output[key].count(b"\n") >= count)
        return [int(line) for line in self.output[key].split()[:count]]

    def received(self, kind):
        return [report for report in self.reports if isinstance(report, kind)]

    def _serve(self, connection):
        self.request = connection.request
        with contextlib.suppress(ConnectionClosed):
            if self.refusal:
                connection.send(protocol.encode([self.refusal]))
                return
            for frame in connection:
                answers = [self._answer(report, connection) for report in protocol.decode_reports(frame)]
                if answers := [answer for answer in answers if answer]:
                    connection.send(protocol.encode(answers))
        if self.connection is connection:
            self.connection = None

    def _answer(self, report, connection):
        if not isinstance(report, Output | protocol.FilePiece):
            self.reports.append(report)
        match report:
            case Hello():
                return Welcome("mock", self.hears_reloading)
            case Inventory():
                self.connection = connection
            case Heartbeat() if self.answers:
                return Heartbeat()
            case Output(key=key, offset=offset, data=data):
                assert offset <= len(self.output[key]), "a gap in the output"
                self.output[key][offset : offset + len(data)] = data
                return self.stores and Stored(key, offset + len(data))
            case protocol.FilePiece(key=key, offset=offset, data=data):
                if offset == len(self.files[key]):
                    self.files[key] += data
                return self.stores and protocol.FilesStored(key, len(self.files[key]))
            case Finished(key=key):
                self.results[key] = report
                return self.forgets and Forget(key)
        return None


class AgentProcess:
    def __init__(self, data, url, *, local=False, env=None, token=TOKEN, prelude="", **options):
        """`prelude` is Python that runs in the agent's process first, to shorten a wait or set a limit."""
        self.data = data
        self._log = data.with_name(f"agent-{uuid.uuid4().hex}.log")
        settings = {"url": url, "token": token, "engines": 16} | options
        if local:
            data.mkdir(exist_ok=True)
            (data / "console.json").write_text(json.dumps(settings))
            arguments = ["-m", "runner", data]
        else:
            arguments = ["-c", REMOTE, json.dumps(settings | {"data": str(data), "prelude": prelude})]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, *arguments], cwd=ROOT, env=os.environ | (env or {}), stdout=log, stderr=log
            )

    @property
    def log(self):
        return self._log.read_text()

    def exit_code(self):
        return self.process.wait(40)

    def kill(self):
        self.process.kill()
        self.process.wait()
