"""The forecast against real runs: steady durations, over limits, priorities and a resource.

python -m bench.forecast
"""

import json
import random
import tempfile
from datetime import UTC, datetime
from statistics import median, quantiles

from tests.support.console import Console

LIMITS, SECONDS, RUNS = (1, 2, 4), (0.7, 1.3, 2.1), 72


def measure(console):
    rng, queues = random.Random(1), [console.queue(job_limit=limit) for limit in LIMITS]
    console.apply(resources=[{"name": "warehouse", "quantity": 4}])
    jobs = [
        console.job(f"sleep {seconds}", queue=queue, resources={"warehouse": units} if units else {})
        for queue in queues
        for seconds, units in zip(SECONDS, rng.sample([0, 1, 2], 3), strict=True)
    ]
    for run in console.post("runs/", [{"job": job} for job in jobs] * 3):
        console.wait(run["id"])
    asked = [{"job": rng.choice(jobs), "priority": rng.choice([0, 0, 5, 9])} for _ in range(RUNS)]
    runs = console.post("runs/", asked)
    told_at = datetime.now(UTC)
    errors, unknown = [], 0
    for run in runs:
        started = datetime.fromisoformat(console.wait(run["id"], timeout=300)["started_at"])
        if (wait := (started - told_at).total_seconds()) < min(SECONDS) / 2:
            continue  # it had nothing to wait for
        if run["expected_start"]:
            errors.append(100 * abs((datetime.fromisoformat(run["expected_start"]) - started).total_seconds()) / wait)
        else:
            unknown += 1
    figures = {"median_error_percent": median(errors), "p90_error_percent": quantiles(errors, n=10)[-1]}
    return {"runs_that_waited": len(errors) + unknown, "unknown": unknown} | {
        k: round(v, 1) for k, v in figures.items()
    }


def main():
    with tempfile.TemporaryDirectory() as home:
        console = Console(home)
        try:
            print(json.dumps(measure(console.start())))
        finally:
            console.close()


if __name__ == "__main__":
    main()
