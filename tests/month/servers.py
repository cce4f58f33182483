"""Two web processes, a worker and beat on PostgreSQL and Redis, with a clock that the test sets."""

import mmap
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx

from tests.support.waiting import free_port, wait_for
from tests.upgrade.consoles import Production


class SharedClock:
    """It runs on from where it was set. Processes that are given `env` keep it; the agents keep the real time."""

    def __init__(self, path, start):
        path.write_bytes(bytes(8))
        with path.open("r+b") as file:
            self._ahead = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self.env = {"SHARED_CLOCK": str(path), "PYTHONPATH": str(Path(__file__).parent / "clock")}
        self.set(start)

    def set(self, moment):
        self._ahead[0] = int(moment.timestamp() * 1e9) - time.time_ns()

    def now(self):
        return datetime.fromtimestamp(time.time() + self._ahead[0] / 1e9, UTC)


class Servers(Production):
    def __init__(self, home, installation, database_url, redis_url, clock):
        super().__init__(home, installation, database_url, redis_url)
        self.clock, self.ports = clock, [self.port, free_port()]
        self.urls = [f"http://127.0.0.1:{port}" for port in self.ports]

    def start(self):
        celery = [self.installation.python, "-P", "-m", "celery", "--quiet", "-A", "queueconsole"]
        self.webs = [self._serve(*self.program, "web", "--bind", f"127.0.0.1:{port}") for port in self.ports]
        self.process = self.webs[0]
        wait_for(self._both_answer, f"the console to start; see {self.log}", 240)
        self.celery = [self._serve(*celery, "worker"), self._serve(*celery, "beat")]
        if not self.token:
            self.token = self.command("token", "admin").stdout.strip()
            self.api = self.client(self.token)
        return self

    def _serve(self, *argv):
        with self.log.open("ab") as log:
            env = self.env | self.clock.env
            self.agents.append(subprocess.Popen(argv, env=env, stdout=log, stderr=log, cwd=self.home))
        return self.agents[-1]  # `close` ends all that are there

    def _both_answer(self):
        assert all(web.poll() is None for web in self.webs), self.log.read_text()
        with suppress(httpx.TransportError):
            return all(httpx.get(f"{url}/healthz", trust_env=False, verify=False).is_success for url in self.urls)

    def stop(self):
        for process in (*self.webs, *self.celery):
            process.terminate()
        for process in (*self.webs, *self.celery):
            process.wait(60)

    def upgrade(self, source):
        self.stop()
        # The released version can log a traceback as it stops, when it finds uvloop in this environment.
        self.log.rename(self.log.with_name("released.log"))
        self.installation.install(source)
        self.command("migrate", env=self.clock.env)
        self.start()
