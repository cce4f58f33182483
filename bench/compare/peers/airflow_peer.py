"""Airflow 3: API server, scheduler (LocalExecutor) and DAG processor on PostgreSQL.

A backlog is one DAG run of independent BashOperator tasks; a single job is a run of a
one-task DAG, triggered over REST. The pool is the limit, and a pool of 0 is the pause.

airflow        stock scheduler: 1 s idle sleep, parallelism 32
airflow-tuned  50 ms idle sleep, parallelism 8, DAG file parsed once an hour
"""

import os
import secrets
import shutil
from pathlib import Path

from peer import Peer, Plan
from sandbox import HOST, Sandbox, listening, program, wait_for

from peers.rest import call

TUNED = {
    "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.05",
    "CORE__PARALLELISM": "8",
    "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
}


class Adapter(Peer):
    packages = ("apache-airflow", "apache-airflow-providers-standard")
    plan = Plan(drain_jobs=100, latency_samples=20, handoff_jobs=20, gap_s=(0.5, 1.5), overlap_s=5)

    def __init__(self, box: Sandbox, variant: str) -> None:
        super().__init__(box, variant)
        self.url, port, home = box.postgres(), box.port(), box.dir / "airflow"
        base = f"http://{HOST}:{port}"
        self.api = f"{base}/api/v2"
        (home / "dags").mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("airflow_dags.py"), home / "dags")
        sizes = {1, 12, self.plan.drain_jobs, self.plan.handoff_jobs}  # 12: the limit check
        settings = {
            "DATABASE__SQL_ALCHEMY_CONN": self.url.replace("postgresql:", "postgresql+psycopg2:"),
            "CORE__EXECUTOR": "LocalExecutor",
            "CORE__LOAD_EXAMPLES": "False",
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
            "CORE__HOSTNAME_CALLABLE": "socket.gethostname",
            "CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "True",
            "CORE__EXECUTION_API_SERVER_URL": f"{base}/execution/",
            "API__BASE_URL": base,
            "API__HOST": HOST,
            "API__PORT": str(port),
            "API_AUTH__JWT_SECRET": secrets.token_hex(32),
            "USAGE_DATA_COLLECTION__ENABLED": "False",
        } | (TUNED if variant == "airflow-tuned" else {})
        os.environ.update({f"AIRFLOW__{name}": value for name, value in settings.items()})
        os.environ.update(AIRFLOW_HOME=str(home), BENCH_DAG_SIZES=" ".join(map(str, sizes)))
        airflow = program("airflow")
        box.run(airflow, "db", "migrate")
        box.spawn(airflow, "api-server")
        box.spawn(airflow, "dag-processor")
        box.spawn(airflow, "scheduler", "--skip-serve-logs")
        wait_for(lambda: listening(port), "the API server", 90)
        self.token = call("GET", f"{base}/auth/token")["access_token"]
        call("POST", f"{self.api}/pools", {"name": "bench", "slots": 1}, self.token)
        wait_for(lambda: box.sql_count(self.url, "serialized_dag") >= len(sizes), "the DAGs", 60)

    def set_slots(self, slots: int) -> None:
        self.box.run(program("airflow"), "pools", "set", "bench", str(slots), "bench")

    def pause(self, limit: int) -> None:
        self.limit = limit
        self.set_slots(0)

    def resume(self) -> None:
        body = {"pool": "bench", "slots": self.limit, "include_deferred": False}
        call("PATCH", f"{self.api}/pools/bench", body, self.token)

    def submit(self, command: str) -> None:
        self.submit_many(command, 1)

    def submit_many(self, command: str, count: int) -> None:
        body = {"logical_date": None, "conf": {"command": command}}
        call("POST", f"{self.api}/dags/jobs_{count}/dagRuns", body, self.token)

    def succeeded(self) -> int:
        return self.box.sql_count(self.url, "task_instance where state = 'success'")
