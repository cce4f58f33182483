"""A whole console, embedded or as production runs it, whose every part can be killed, frozen and started again."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.support.console import COMMAND
from tests.support.relay import Relay
from tests.support.services import Postgres, Redis
from tests.support.waiting import free_port, wait_for

ENGINES = 4
CELERY = [sys.executable, "-m", "celery", "--quiet", "-A", "queueconsole"]


class Program:
    def __init__(self, log, argv, env):
        self.log, self.argv, self.env = log, argv, env

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.argv, env=self.env, stdout=log, stderr=log, cwd=self.log.parent)
        return self


class Cluster:
    """`parts` maps a name to something with `.process` and `.start()`. `source` is a copy of the product to run."""

    def __init__(self, *, production, webs=2, source=None):
        self.home = Path(tempfile.mkdtemp(prefix="queueconsole-faults-"))
        self.home.chmod(0o711)
        self.production, self.parts, self.relays = production, {}, {}
        self.ports = [free_port() for _ in range(webs if production else 1)]
        self.plain = {"PATH": os.environ["PATH"], "HOME": str(self.home), "PYTHONPATH": str(source or "")}
        self.env = self.plain | {"QUEUECONSOLE_DATA": str(self.home / "data")}
        self._turns = itertools.cycle(self.ports)

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__(*sys.exc_info())
            raise
        return self

    def _start(self):
        if self.production:
            self.parts = {"postgres": Postgres(self.home / "pg").start(), "redis": Redis(self.home / "redis").start()}
            self.env["QUEUECONSOLE_DATABASE_URL"] = self.parts["postgres"].url
            self.env["QUEUECONSOLE_REDIS_URL"] = self.parts["redis"].url
            self.env["QUEUECONSOLE_SECRET_KEY"] = os.urandom(32).hex()
        for port in self.ports:
            command = ["web"] if self.production else ["serve", "--engines", str(ENGINES)]
            self._run(f"web {port}", [*COMMAND, *command, "--bind", f"127.0.0.1:{port}"], self.env)
        self.http = httpx.Client(trust_env=False, verify=False, timeout=5)
        self.wait_healthy()
        if self.production:
            for name in ("worker 1", "worker 2", "beat"):
                self._run(name, [*CELERY, name.split()[0]], self.env)
        token = subprocess.check_output([*COMMAND, "token", "admin"], env=self.env, text=True, cwd=self.home)
        self.http.headers["Authorization"] = f"Bearer {token.strip()}"

    def _run(self, name, argv, env):
        self.parts[name] = Program(self.home / f"{name}.log", argv, env).start()

    def wait_healthy(self):
        def healthy(port):
            with suppress(httpx.TransportError):
                return self.http.get(f"http://127.0.0.1:{port}/healthz").is_success

        wait_for(lambda: self.revive() or all(map(healthy, self.ports)), f"the console; see {self.home}", 120)

    def revive(self):
        """A process that started while its database was down has exited, and a service manager would start it again."""
        for part in list(self.parts.values()):
            if (part.process.poll() or 0) > 0:
                part.start()

    def add_agent(self, name, *ports):
        """It reaches the web processes (by default all) through a relay of its own."""
        self.call("POST", "apply/", {"agents": [{"name": name}]})
        token = self.call("POST", f"agents/{name}/token/", {})["token"]
        relay = self.relays[name] = Relay(*(ports or self.ports))
        options = ["--url", relay.url, "--data", str(self.home / name), "--engines", str(ENGINES)]
        self._run(name, [*COMMAND, "agent", *options], self.plain | {"QUEUECONSOLE_AGENT_TOKEN": token})
        wait_for(lambda: self.call("GET", f"agents/{name}/")["online"], f"{name} to be online")

    def request(self, method, path, body=None, port=None, patience=120):
        """As a careful client would: it tries the next web process until one answers."""
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                url = f"http://127.0.0.1:{port or next(self._turns)}/api/v1/{path}"
                if not (response := self.http.request(method, url, json=body)).is_server_error:
                    return response
            time.sleep(0.1)
        raise TimeoutError(f"No web process answered {method} {path}; see {self.home}")

    def call(self, method, path, body=None, port=None):
        response = self.request(method, path, body, port)
        assert response.is_success, response.text
        return response.json()

    def every(self, path):
        """All pages of a list."""
        path += ("&" if "?" in path else "?") + "page_size=1000"
        while path:
            page = self.call("GET", path)
            yield from page["results"]
            path = page["next"] and page["next"].partition("/api/v1/")[2]

    def processes(self, name):
        """A part's own processes. An agent's children are jobs, and `serve`'s child is Local: they are not the part."""
        with suppress(psutil.NoSuchProcess):
            main = psutil.Process(self.parts[name].process.pid)
            return [main, *(main.children() if name == "postgres" else ())]
        return []

    def signal(self, name, number):
        for process in self.processes(name):
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def kill(self, name):
        doomed = self.processes(name)
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.parts[name].process.wait()
        wait_for(lambda: not any(map(_alive, doomed)), f"{name} to die")

    def __exit__(self, error, *_details):
        """Local and jobs outlive their parents, so they are found by the home that only this cluster gave out."""
        for relay in self.relays.values():
            relay.close()
        for name in reversed(self.parts):
            self.kill(name)
        for process in psutil.process_iter(["environ"]):
            if (process.info["environ"] or {}).get("HOME") == str(self.home):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        if not error:
            shutil.rmtree(self.home, ignore_errors=True)


def _alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
