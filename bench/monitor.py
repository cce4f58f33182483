"""How soon open monitors show a change, and what they cost the dispatcher: python -m bench.monitor

A monitor is played as a browser behaves: it holds the socket, and fetches its fragment after each "changed".
Each is another user of the group Monitoring. The browser's own time to draw is not included.
"""

import asyncio
import json
import random
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import datetime
from statistics import median, quantiles

import psutil
from websockets.asyncio.client import connect

from bench.timing import fresh_console
from tests.support.waiting import wait_for

CROWD, CHANGES, DRAINED, ROUNDS = 100, 60, 5000, 5
SIGN_IN = """
import django; django.setup()
from django.contrib.auth.models import Group
from django.test import Client
for user in Group.objects.get(name="Monitoring").user_set.all():
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    print(client.cookies["sessionid"].value)
"""


class Monitor:
    def __init__(self, port, session):
        self.host, self.cookie = f"127.0.0.1:{port}", f"sessionid={session}"
        self.port, self.shown = port, []  # (when, the newest run on the page)

    async def watch(self):
        options = {"origin": f"http://{self.host}", "additional_headers": {"Cookie": self.cookie}, "proxy": None}
        async with connect(f"ws://{self.host}/ws/changes/", **options) as socket:
            wanted = asyncio.Event()
            wanted.set()
            refreshing = asyncio.create_task(self.refresh(wanted))
            try:
                async for text in socket:
                    if text == "changed":
                        wanted.set()
            finally:
                refreshing.cancel()

    async def refresh(self, wanted):
        """Plain streams, since a full HTTP client would take more of the machine than the console does."""
        request = f"GET /monitor/ HTTP/1.1\r\nHost: {self.host}\r\nCookie: {self.cookie}\r\nX-Refresh: 1\r\n\r\n"
        reader = writer = None
        while await wanted.wait():
            wanted.clear()
            if not reader or reader.at_eof():
                reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
            writer.write(request.encode())
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            page = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
            newest = re.search(rb'id="row-(\d+)"', page)
            self.shown.append((time.monotonic(), int(newest[1]) if newest else 0))


@contextmanager
def watched(console, sessions):
    monitors, closing = [Monitor(console.port, session) for session in sessions], threading.Event()

    async def watch():
        tasks = [asyncio.create_task(monitor.watch()) for monitor in monitors]
        await asyncio.to_thread(closing.wait)
        for task in tasks:
            task.cancel()

    thread = threading.Thread(target=asyncio.run, args=[watch()])
    thread.start()
    try:
        wait_for(lambda: all(monitor.shown for monitor in monitors), "the monitors to open")
        yield monitors
    finally:
        closing.set()
        thread.join()


def delay_ms(console, sessions):
    """The 95th percentile, from sending a submission until each monitor has fetched its row. Five come a second."""
    job, rng, sent = console.job("true", queue=console.queue(started=False)), random.Random(1), []
    with watched(console, sessions) as monitors:
        for _ in range(CHANGES):
            sent.append((time.monotonic(), console.submit(job)))
            time.sleep(rng.expovariate(5))
        wait_for(lambda: all(monitor.shown[-1][1] == sent[-1][1] for monitor in monitors), "the last change")
    delays = [next(at for at, newest in each.shown if newest >= run) - then for each in monitors for then, run in sent]
    return round(quantiles(delays, n=20)[-1] * 1000)


def drain(console, sessions):
    """Runs a second, and the console's CPU milliseconds for each."""
    queue = console.queue(started=False, job_limit=16)
    runs = console.post("runs/", [{"job": console.job("true", queue=queue)}] * DRAINED)
    server = psutil.Process(console.process.pid)
    with watched(console, sessions):
        cpu = sum(server.cpu_times()[:2])
        console.post(f"queues/{queue}/start/")
        while not (last := console.run(runs[-1]["id"]))["finished_at"]:
            time.sleep(0.5)
        cpu = sum(server.cpu_times()[:2]) - cpu
    took = datetime.fromisoformat(last["finished_at"]) - datetime.fromisoformat(
        console.run(runs[0]["id"])["started_at"]
    )
    return DRAINED / took.total_seconds(), 1000 * cpu / DRAINED


def live():
    with fresh_console() as console:
        console.apply(users=[{"name": f"watcher-{n}", "groups": ["Monitoring"]} for n in range(CROWD)])
        env = console.env | {"DJANGO_SETTINGS_MODULE": "queueconsole.settings"}
        sessions = subprocess.check_output([sys.executable, "-c", SIGN_IN], env=env, text=True).split()
        figures = {f"p95_ms_with_{count}": delay_ms(console, sessions[:count]) for count in (5, CROWD)}
        rounds = [(*drain(console, []), *drain(console, sessions)) for _ in range(ROUNDS)]
    alone, cpu_alone, crowded, cpu_crowded = map(median, zip(*rounds, strict=True))
    figures |= {"drain_alone": round(alone), f"drain_with_{CROWD}": round(crowded)}
    figures |= {"cpu_ms_a_run_alone": round(cpu_alone, 2), f"cpu_ms_a_run_with_{CROWD}": round(cpu_crowded, 2)}
    return figures | {"drain_lost_percent": round(100 - 100 * crowded / alone)}


if __name__ == "__main__":
    print(json.dumps(live()))
