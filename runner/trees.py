"""Finds and ends every process of a run.

A process group misses children that call setsid, a walk down the tree misses double-forked ones, and the marker in
the environment misses those that clear it. Together they miss only a process that does all three.
"""

import asyncio
import contextlib
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection

import psutil

from runner import protocol
from runner.system import system
from runner.system.command import MARKER

assert sys.platform != "win32"  # which has Job Objects, and reuses the ids of parents

START_TOLERANCE = 2.0  # the system gives a process's creation time to about a second
SLOWEST_POLL = 0.2
KILL_AGAIN_SECONDS = 1.0


class Snapshot:
    """One look at all the machine's processes."""

    def __init__(self) -> None:
        self.processes: dict[int, psutil.Process] = {}
        self.marked: dict[str, list[psutil.Process]] = defaultdict(list)
        self.children: dict[int, list[psutil.Process]] = defaultdict(list)
        self.sessions: dict[int | None, list[psutil.Process]] = defaultdict(list)
        for pid in set(psutil.pids()) - {os.getpid()}:
            with contextlib.suppress(psutil.Error, OSError):
                process = self.processes[pid] = psutil.Process(pid)
                self.children[process.ppid()].append(process)
                self.sessions[system.session_of(pid)].append(process)
                self.marked[process.environ().get(MARKER, "")].append(process)


class Snapshots:
    """Stopping a thousand runs at once shares a snapshot, but never one that began before it was asked for."""

    def __init__(self) -> None:
        self._next: asyncio.Task[Snapshot] | None = None
        self._reading = asyncio.Lock()

    async def take(self) -> Snapshot:
        self._next = self._next or asyncio.create_task(self._read())
        return await self._next

    async def _read(self) -> Snapshot:
        async with self._reading:
            self._next = None
            return await asyncio.to_thread(Snapshot)


_snapshots = Snapshots()


async def end(
    marker: str, leader: int | None, started_at: float | None, watch: Callable[[Collection[int]], None]
) -> None:
    """Signal, wait out the grace, kill, and return once nothing is left.

    `started_at` is given for a leader from before the agent restarted, whose pid may have been reused.
    `watch` is shown the pids before each signal, and while they are waited for.
    """
    snapshot = await _snapshots.take()
    deadline = time.monotonic() + protocol.GRACE_SECONDS
    if leader and started_at is not None and not _still_ours(snapshot, marker, leader, started_at):
        leader = None
    members = _members(snapshot, marker, leader, [])
    while members:
        kill = time.monotonic() >= deadline
        pids = [member.pid for member in members]
        watch(pids)
        system.signal_processes(pids, leader, kill=kill)
        await _wait_for(members, time.monotonic() + KILL_AGAIN_SECONDS if kill else deadline, watch)
        members = _members(await _snapshots.take(), marker, leader, members)


def _still_ours(snapshot: Snapshot, marker: str, leader: int, started_at: float) -> bool:
    if set(snapshot.marked[marker]) & set(snapshot.sessions[leader]):
        return True
    with contextlib.suppress(KeyError, psutil.Error):
        return abs(snapshot.processes[leader].create_time() - started_at) < START_TOLERANCE
    return False


def _members(snapshot: Snapshot, marker: str, leader: int | None, known: list[psutil.Process]) -> list[psutil.Process]:
    unvisited = snapshot.marked[marker] + [process for process in known if is_alive(process)]
    if leader:
        unvisited += snapshot.sessions[leader]
        if leader in snapshot.processes:
            unvisited.append(snapshot.processes[leader])
    found = {}
    while unvisited:
        process = unvisited.pop()
        if process.pid not in found:
            found[process.pid] = process
            unvisited += snapshot.children[process.pid]
    return [process for process in found.values() if is_alive(process)]


async def _wait_for(processes: list[psutil.Process], until: float, watch: Callable[[Collection[int]], None]) -> None:
    pause = 0.002
    while time.monotonic() < until and (pids := [process.pid for process in processes if is_alive(process)]):
        watch(pids)
        await asyncio.sleep(pause)
        pause = min(pause * 2, SLOWEST_POLL)


def is_alive(process: psutil.Process) -> bool:
    try:
        # A process whose first thread has ended looks like a zombie while the others go on.
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.Error:
        return False
