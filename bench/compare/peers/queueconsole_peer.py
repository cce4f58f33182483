"""Queue Console, as `queueconsole serve` from PATH with its default settings, driven over its HTTP API."""

import os
from typing import Any

from peer import Peer
from sandbox import HOST, Sandbox, program, wait_for

from peers.rest import call


class Adapter(Peer):
    def __init__(self, box: Sandbox, variant: str) -> None:
        super().__init__(box, variant)
        env = {**os.environ, "QUEUECONSOLE_DATA": str(box.dir / "data")}
        del env["PYTHONPATH"]
        if variant == "queueconsole-postgres":
            env["QUEUECONSOLE_DATABASE_URL"] = box.postgres()
            env["QUEUECONSOLE_REDIS_URL"] = box.redis(fsync=False)
        address = f"{HOST}:{box.port()}"
        self.url = f"http://{address}"
        box.spawn(program("queueconsole"), "serve", "--bind", address, env=env)
        wait_for(self.healthy, "the console", 60)
        self.token = box.run(program("queueconsole"), "token", "admin", env=env).strip()
        self.jobs: dict[str, str] = {}

    def healthy(self) -> bool:
        try:
            call("GET", f"{self.url}/healthz")
        except OSError:
            return False
        return True

    def api(self, path: str, body: object) -> Any:
        return call("POST", f"{self.url}/api/v1/{path}", body, self.token)

    def job(self, command: str) -> str:
        if command not in self.jobs:
            path = self.jobs[command] = f"/bench/job-{len(self.jobs)}"
            self.api("apply/", {"jobs": [{"path": path, "source": command, "queue": "bench"}]})
        return self.jobs[command]

    def pause(self, limit: int) -> None:
        self.api("apply/", {"queues": [{"name": "bench", "job_limit": limit}]})
        self.api("queues/bench/stop/", {})

    def resume(self) -> None:
        self.api("queues/bench/start/", {})

    def submit(self, command: str) -> None:
        self.api("runs/", {"job": self.job(command)})

    def submit_many(self, command: str, count: int) -> None:
        self.api("runs/", [{"job": self.job(command)}] * count)

    def succeeded(self) -> int:
        count, url = 0, f"{self.url}/api/v1/runs/?status=Completed&page_size=1000"
        while url:
            page = call("GET", url, token=self.token)
            count, url = count + len(page["results"]), page["next"]
        return count
