"""The forecast against real runs: steady durations, over limits, priorities and a resource.

python -m bench.forecast
"""

import json
import random
from datetime import UTC, datetime
from statistics import median, quantiles

from bench.timing import fresh_console

LIMITS, SHORTEST, LONGEST, RUNS, SEEDS = (1, 2, 4), 0.6, 2.2, 72, range(5)


def errors_of(console, seed):
    """In percent of each wait. None where the console gave no time."""
    rng, queues = random.Random(seed), [console.queue(job_limit=limit) for limit in LIMITS]
    console.apply(resources=[{"name": "warehouse", "quantity": 4}])
    jobs = [
        console.job(
            f"sleep {rng.uniform(SHORTEST, LONGEST):.2f}", queue=queue, resources={"warehouse": units} if units else {}
        )
        for queue in queues
        for units in (0, 1, 2)
    ]
    for run in console.post("runs/", [{"job": job} for job in jobs] * 3):
        console.wait(run["id"])
    asked = [{"job": rng.choice(jobs), "priority": rng.choice([0, 0, 5, 9])} for _ in range(RUNS)]
    runs = console.post("runs/", asked)
    told_at = datetime.now(UTC)
    for run in runs:
        started = datetime.fromisoformat(console.wait(run["id"], timeout=300)["started_at"])
        if (wait := (started - told_at).total_seconds()) > SHORTEST / 2:  # otherwise it had nothing to wait for
            told = run["expected_start"]
            yield told and 100 * abs((datetime.fromisoformat(told) - started).total_seconds()) / wait


def main():
    errors = []
    for seed in SEEDS:
        with fresh_console() as console:
            errors += errors_of(console, seed)
    known = [each for each in errors if each is not None]
    figures = {
        "median_error_percent": round(median(known), 1),
        "p90_error_percent": round(quantiles(known, n=10)[-1], 1),
    }
    print(json.dumps({"runs_that_waited": len(errors), "unknown": len(errors) - len(known)} | figures))


if __name__ == "__main__":
    main()
