"""Measure one job queue and print one JSON line: python run.py PEER"""

import argparse
import json
import math
import os
import random
import shlex
import signal
import statistics
import sys
import tempfile
import time
from importlib import import_module, metadata
from itertools import accumulate, pairwise
from pathlib import Path

import procs
from peer import Peer
from sandbox import HOST, ROOT, Sandbox, wait_for

LIMIT = 8
IDLE_S = 3
TIME_BOX_S = 360
VARIANTS = {
    "queueconsole": ("queueconsole", "queueconsole-postgres"),
    "floor": ("threads", "xargs"),
    "celery": ("celery", "celery-fsync", "celery-django"),
    "procrastinate": ("procrastinate",),
    "huey": ("huey-tuned",),
    "airflow": ("airflow", "airflow-tuned"),
}
MODULES = {name: f"peers.{family}_peer" for family, names in VARIANTS.items() for name in names}
Result = dict[str, object]


def percentile(values: list[float], percent: int) -> float:
    """Nearest rank: p99 of fewer than 100 samples is the maximum."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def rate(starts: list[float]) -> float:
    return round((len(starts) - 1) / (starts[-1] - starts[0]), 2)


def gaps(starts: list[float]) -> list[float]:
    return [later - earlier for earlier, later in pairwise(starts)]


def milliseconds(seconds: list[float]) -> Result:
    return {
        "n": len(seconds),
        "p50_ms": round(statistics.median(seconds) * 1000, 2),
        "mean_ms": round(statistics.mean(seconds) * 1000, 2),
        "p99_ms": round(percentile(seconds, 99) * 1000, 2),
    }


class Stamps:
    """A file to which each job's child process appends the time."""

    def __init__(self, path: Path) -> None:
        path.touch()
        self.path = path
        self.command = f"date +%s.%N >> {shlex.quote(str(path))}"

    def wait(self, count: int) -> list[float]:
        wait_for(lambda: self.path.read_bytes().count(b"\n") >= count, f"{count} x {self.path.name}")
        stamps = sorted(map(float, self.path.read_text().split()))
        if len(stamps) != count:
            raise RuntimeError(f"{len(stamps)} stamps in {self.path.name} for {count} jobs")
        return stamps


class Bench:
    def __init__(self, peer: Peer) -> None:
        self.peer = peer
        self.submitted = 0

    def stamps(self, name: str) -> Stamps:
        return Stamps(self.peer.box.dir / f"{name}.stamps")

    def settle(self) -> None:
        """Wait until the peer's own records show every job so far as a success."""
        wait_for(lambda: self.peer.succeeded() in (None, self.submitted), "recorded results", 60)

    def backlog(self, name: str, limit: int, count: int) -> list[float]:
        stamps = self.stamps(name)
        self.peer.pause(limit)
        self.peer.submit_many(stamps.command, count)
        self.submitted += count
        if stamps.path.stat().st_size:
            raise RuntimeError("a job started while paused")
        self.peer.resume()
        starts = stamps.wait(count)
        self.settle()
        return starts

    def drain(self) -> Result:
        starts = self.backlog("drain", LIMIT, self.peer.plan.drain_jobs)
        return {
            "n": len(starts),
            "jobs_per_s": rate(starts),
            "second_half_jobs_per_s": rate(starts[len(starts) // 2 :]),  # without any warm-up
            "longest_gap_ms": round(max(gaps(starts)) * 1000, 1),
        }

    def latency(self) -> Result:
        stamps, plan, rng = self.stamps("latency"), self.peer.plan, random.Random()
        samples = []
        for count in range(1, plan.latency_samples + 1):
            time.sleep(rng.uniform(*plan.gap_s))
            sent = time.time()
            self.peer.submit(stamps.command)
            self.submitted += 1
            samples.append(stamps.wait(count)[-1] - sent)
            self.settle()
        return milliseconds(samples)

    def idle(self) -> Result:
        time.sleep(1)
        pids = procs.descendants(os.getpid())
        before = procs.cpu_seconds(pids)
        time.sleep(IDLE_S)
        busy = procs.cpu_seconds(pids) - before
        stores = [{store.pid} | procs.descendants(store.pid) for store in self.peer.box.stores]
        pids = procs.descendants(os.getpid())
        return {
            "processes": len(pids),
            "pss_mib": round(procs.pss_mib(pids), 1),
            "store_pss_mib": round(sum(map(procs.pss_mib, stores)), 1),
            "cpu_percent": round(100 * busy / IDLE_S, 1),
        }

    def peak_overlap(self) -> int:
        """Most children alive at once when more sleeping jobs are queued than the limit."""
        starts, ends, count = self.stamps("starts"), self.stamps("ends"), LIMIT + 4
        self.peer.submit_many(f"{starts.command}; sleep {self.peer.plan.overlap_s}; {ends.command}", count)
        self.submitted += count
        events = [(at, -1) for at in ends.wait(count)] + [(at, 1) for at in starts.wait(count)]
        self.settle()
        return max(accumulate(step for _, step in sorted(events)))

    def handoff(self) -> Result:
        starts = self.backlog("handoff", 1, self.peer.plan.handoff_jobs)
        return milliseconds(gaps(starts))


def isolate(directory: Path) -> None:
    """Drop inherited peer settings and switch off telemetry, before any peer is imported."""
    inherited = ("AIRFLOW", "CELERY", "DJANGO", "OTEL_", "PG", "QUEUECONSOLE", "XDG_")
    for name in [name for name in os.environ if name.startswith(inherited)]:
        del os.environ[name]
    os.environ.update(
        HOME=str(directory),
        TMPDIR=str(directory),
        PYTHONPATH=str(ROOT),
        DO_NOT_TRACK="1",
        SCARF_ANALYTICS="false",
        OTEL_SDK_DISABLED="true",
        NO_PROXY=HOST,
        no_proxy=HOST,
    )


def interrupt(number: int, _frame: object) -> None:
    raise SystemExit(f"stopped by {signal.Signals(number).name}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=MODULES)
    name = parser.parse_args().peer
    signal.signal(signal.SIGTERM, interrupt)
    signal.signal(signal.SIGALRM, interrupt)
    signal.alarm(TIME_BOX_S)
    began = time.monotonic()
    result: Result = {"peer": name}
    with tempfile.TemporaryDirectory(prefix="queuebench-") as directory:
        box = Sandbox(Path(directory))
        isolate(box.dir)
        try:
            peer: Peer = import_module(MODULES[name]).Adapter(box, name)
            bench = Bench(peer)
            for step in (bench.drain, bench.latency, bench.idle, bench.peak_overlap, bench.handoff):
                result[step.__name__] = step()
                print(f"{time.monotonic() - began:5.0f}s {step.__name__} {result[step.__name__]}", file=sys.stderr)
            result["submitted"], result["recorded"] = bench.submitted, peer.succeeded()
            result["versions"] = {package: metadata.version(package) for package in peer.packages}
        except (Exception, SystemExit) as error:  # report the steps that did finish
            result["error"] = repr(error)
            print(box.log.read_text(errors="replace")[-4000:], file=sys.stderr)
        finally:
            signal.alarm(0)
            box.close()
    result["wall_s"] = round(time.monotonic() - began)
    print(json.dumps(result))
    return int("error" in result)


if __name__ == "__main__":
    sys.exit(main())
