"""Measure several peers in turn, round after round, and print their medians: python interleave.py [PEER ...]"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

PEERS = ["queueconsole", "queueconsole-postgres", "threads", "huey-tuned", "procrastinate", "celery", "celery-django"]
COLUMNS = {
    "Drain, jobs/s": ("drain", "jobs_per_s"),
    "Hand-off, ms": ("handoff", "p50_ms"),
    "Latency, ms": ("latency", "p50_ms"),
    "Idle, MiB": ("idle", "pss_mib"),
    "Idle, % of a core": ("idle", "cpu_percent"),
}
LIMIT = 8


def measure(peer: str) -> dict:
    python = os.environ.get("AIRFLOW_PYTHON", sys.executable) if peer.startswith("airflow") else sys.executable
    done = subprocess.run([python, Path(__file__).with_name("run.py"), peer], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{peer} failed:\n{done.stdout}{done.stderr}")
    result = json.loads(done.stdout)
    if result["peak_overlap"] != LIMIT:
        sys.exit(f"{peer} ran {result['peak_overlap']} jobs at once, at a limit of {LIMIT}.")
    print(peer, *(result[step][key] for step, key in COLUMNS.values()), file=sys.stderr)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="*", default=PEERS)
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    rounds = [{peer: measure(peer) for peer in given.peers} for _ in range(given.rounds)]
    print("| Peer |", " | ".join(COLUMNS), "|\n|" + "---|" * (len(COLUMNS) + 1))
    for peer in given.peers:
        medians = [median(each[peer][step][key] for each in rounds) for step, key in COLUMNS.values()]
        print(f"| `{peer}` |", " | ".join(f"{value:,.{0 if value >= 50 else 1}f}" for value in medians), "|")


if __name__ == "__main__":
    main()
