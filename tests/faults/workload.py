"""The jobs that run under the faults. Each writes its own start and end to one file, which is the evidence."""

import time
from datetime import UTC, datetime, timedelta

LIMITS = {"one": 1, "three": 3, "six": 6}
QUANTITY = 4
NEEDS = {"/Light": 1, "/Heavy": 3}
WEIGHTS = {"/Serial": 2, "/Plain": 10, "/Light": 3, "/Heavy": 1, "/First": 2}
BATCH = 20
SCHEDULE_GAP = timedelta(seconds=2)
# Appends are atomic, so the order of the lines is the order of events, whatever any clock says.
SOURCE = """
trap 'echo "end $QC_RUN_ID" >> {log}' EXIT
trap 'exit 1' TERM PIPE
echo "start $QC_RUN_ID $QC_JOB $QC_QUEUE $QC_AGENT $QC_DUE_AT" >> {log}
echo "first $QC_RUN_ID"
sleep "$QC_VAR_NAP"
echo "last $QC_RUN_ID"
echo "done $QC_RUN_ID" >> {log}
"""


class Workload:
    def __init__(self, cluster, rng, seconds):
        self.cluster, self.rng = cluster, rng
        self.log = cluster.home / "events"
        self.log.touch()
        self.accepted, self.stopped = [], set()
        first = datetime.now(UTC).replace(microsecond=0) + 3 * SCHEDULE_GAP
        self.times = {f"/At/{n}": first + n * SCHEDULE_GAP for n in range(int(seconds / SCHEDULE_GAP.total_seconds()))}

    def define(self, agents):
        def job(path, queue, **fields):
            needs = {"resources": {"db": NEEDS[path]}} if path in NEEDS else {}
            source = SOURCE.format(log=self.log)
            return {"path": path, "source": source, "queue": queue, "variables": {"nap": "0.01"}, **needs, **fields}

        jobs = [job("/Serial", "one"), job("/Plain", "six"), job("/Light", "six"), job("/Heavy", "three")]
        jobs += [job("/First", "three", triggers=[{"when": "any", "run": "/Second"}]), job("/Second", "six")]
        jobs.append(job("/Minutely", "three", schedules=[{"cron": "* * * * *", "missed": "all"}], priority=9))
        jobs += [job(path, "six", schedules=[{"at": at.isoformat()}], priority=9) for path, at in self.times.items()]
        queues = [{"name": name, "job_limit": limit, "agents": agents} for name, limit in LIMITS.items()]
        resources = [{"name": "db", "quantity": QUANTITY}]
        self.cluster.call("POST", "apply/", {"resources": resources, "queues": queues, "jobs": jobs})
        self.defined_at = datetime.now(UTC)

    def submit(self, count, seconds):
        """Spread over `seconds`. The keys make it safe to ask again when an answer is lost."""
        began = time.monotonic()
        for first in range(0, count, BATCH):
            time.sleep(max(0, began + seconds * first / count - time.monotonic()))
            batch = [self._submission(n) for n in range(first, min(count, first + BATCH))]
            self.accepted += [run["id"] for run in self.cluster.call("POST", "runs/", batch)]
            if self.rng.random() < 0.2:
                self._stop_one()

    def _submission(self, n):
        [job] = self.rng.choices(list(WEIGHTS), list(WEIGHTS.values()))
        nap = self.rng.choices(["0", "0.02", "0.5"], [50, 49, 1])[0]
        return {"job": job, "priority": self.rng.randrange(3), "variables": {"nap": nap}, "idempotency_key": str(n)}

    def _stop_one(self):
        for run in self.cluster.call("GET", "runs/?status=Processing&page_size=1")["results"]:
            self.stopped.add(run["id"])
            self.cluster.request("POST", f"runs/{run['id']}/stop/", {})
