"""What the benchmarks of the console alone share."""

import statistics
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support.console import Console, unique

STAMP = len("1798761600.123456789\n")


@contextmanager
def fresh_console(*options):
    with tempfile.TemporaryDirectory() as home, closing(Console(home, *options)) as console:
        yield console.start()


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def median_ms(action, rounds=5):
    return round(1000 * statistics.median(seconds(action) for _ in range(rounds)))


def drain(console, count=2000, limit=8, **job):
    """Jobs a second, from the first start to the last, by the times that the jobs write."""
    queue, stamps = console.queue(job_limit=limit, started=False), Path(console.home) / unique("stamps")
    stamps.touch()
    runs = console.post("runs/", [{"job": console.job(f"date +%s.%N >> {stamps}", queue=queue, **job)}] * count)
    console.post(f"queues/{queue}/start/")
    while stamps.stat().st_size < count * STAMP:
        time.sleep(0.1)
    console.wait(runs[-1]["id"])
    starts = sorted(map(float, stamps.read_text().split()))
    return (count - 1) / (starts[-1] - starts[0])
