"""Keeps the agent connected, obeys the console's orders, and decides when the agent exits."""

import asyncio
import contextlib
import functools
import logging
import random
import secrets
import socket
import sqlite3
import sys
import time
from collections.abc import Callable
from pathlib import Path

from runner import __version__, protocol
from runner.as_account import wait_for_closed_workers
from runner.build import BUILD
from runner.dialling import Dropped, Settings, dial, explaining_drops
from runner.engines import Engines
from runner.errors import AgentError
from runner.executors import available_types
from runner.features import FEATURES
from runner.handover import Handover
from runner.held_requests import HeldRequests
from runner.journal import Journal, Result
from runner.link import Link, greet, refusal
from runner.protocol import Forget, Hello, Inventory, Leaving, Refused, Start, Stop, Stored
from runner.run import Run
from runner.system import system
from runner.watching import Watching

if sys.platform == "linux":
    from runner import reloading

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
SAVE_DELAY = 0.02  # under load, the journal's other changes are written together with the next Starts
SHUT_DOWN = Result("failed", reason="The agent was shut down during this run, and ended it.")


class Agent:
    def __init__(
        self,
        journal: Journal,
        spools: Path,
        settings: Callable[[], Settings],
        *,
        waits_for_console: bool,
        idle_exit: float | None = None,
        on_welcome: Callable[[], None] | None = None,
    ) -> None:
        self._journal = journal
        self._settings = settings
        self._waits_for_console = waits_for_console  # otherwise only running jobs keep it alive while unconnected
        self._idle_exit = idle_exit
        self._on_welcome = on_welcome
        self._engines = Engines(journal, spools, self._run_changed)
        self._watching = Watching(self._notify)
        self._requests = HeldRequests(self._start)
        self._life = secrets.token_hex(16)
        self._link: Link | None = None  # while connected
        self._changed = asyncio.Event()
        self._save_timer: asyncio.TimerHandle | None = None
        self._busy_at = time.monotonic()
        self._leaving = False
        self._skip_forgets = False  # exit without waiting for the console to confirm results; the journal keeps them
        self._disk_full = False  # it then stays out of the pool, or every run would come here to fail
        self._pause = FIRST_PAUSE
        self._last_problem = ""
        self._previous_life = ""
        self._console_hears_reloading = False
        if sys.platform == "linux":
            self._reloader = reloading.Reloader(self._engines, self._requests, self._hand_over, self._report_reload)

    async def run(self, handover: Handover | None = None) -> int:
        """Return the exit code."""
        system.on_shutdown_signal(self._signalled)
        if sys.platform == "linux" and handover:
            self._previous_life, self._busy_at = handover.life, handover.busy_at
            self._waits_for_console, self._leaving = handover.waits_for_console, handover.leaving
            self._reloader.take_over(handover)
        else:
            await self._engines.recover()
        if sys.platform == "linux":
            self._reloader.listen(on_hang_up=self._signalled)
        self._journal.save(durable=True)
        try:
            return await self._stay_connected()
        finally:
            self._engines.commands.scripts.remove_unused()
            await wait_for_closed_workers()

    async def _stay_connected(self) -> int:
        while True:
            try:
                await self._connect()
                return 0
            except Dropped as dropped:
                was_connected, self._link = self._link is not None, None
                self._journal.save(durable=True)
                if str(dropped) != self._last_problem:
                    log.warning("%s", dropped)
                self._last_problem = str(dropped)
                stays = self._waits_for_console and not dropped.final
                if not await self._pause_before_dialling(stays):
                    return 0 if self._leaving or was_connected else 1

    async def _pause_before_dialling(self, stays: bool) -> bool:
        """Return False as soon as there is no reason to dial again."""
        pause, self._pause = self._pause * random.uniform(0.5, 1), min(self._pause * 2, LONGEST_PAUSE)
        had_jobs = bool(self._engines.running)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(pause):
                while self._engines.running or (stays and not self._leaving and not self._idle_too_long()):
                    self._changed.clear()
                    await self._changed.wait()
                return had_jobs  # a result that has just come is worth one more try
        return True

    async def _connect(self) -> None:
        """Serve one connection. Returns once the agent has left, and raises `Dropped` otherwise."""
        try:
            settings = self._settings()
        except AgentError as error:
            raise Dropped(str(error), final=True) from None
        system.make_room_for(settings.engines)
        with explaining_drops(settings.url):
            async with dial(settings) as connection:
                welcome, orders = await greet(connection, self._hello(settings))
                if self._on_welcome:  # it is now detached, so it must reconnect by itself
                    self._on_welcome()
                    self._on_welcome, self._waits_for_console = None, True
                log.info("Connected to %s as %s, with %d engines.", settings.url, welcome.name, settings.engines)
                self._console_hears_reloading = welcome.hears_reloading
                await self._serve(Link(connection, self._engines.runs, self._changed), orders, settings.url)

    def _hello(self, settings: Settings) -> Hello:
        types = available_types(self._engines.commands)
        return Hello(
            journal=self._journal.id,
            life=self._life,
            engines=settings.engines,
            types=[name for name in types if name in protocol.FIRST_TYPES],
            later_types=[name for name in types if name not in protocol.FIRST_TYPES],
            host=socket.gethostname(),
            version=__version__,
            features=list(FEATURES),
            build=BUILD,
            reloads=sys.platform == "linux",
            previous_life=self._previous_life,
        )

    async def _serve(self, link: Link, orders: list[protocol.Order], url: str) -> None:
        self._link, self._pause, self._last_problem, self._disk_full = link, FIRST_PAUSE, "", False
        if self._leaving:
            link.notify(Leaving())
        obey = functools.partial(self._handle_orders, link, url)
        obey(orders)
        try:
            await link.exchange(obey, self._on_heartbeat, self._has_left)
        finally:
            self._watching.close()
            self._requests.drop_all()

    def _has_left(self) -> bool:
        return self._leaving and not self._engines.running and (self._skip_forgets or not self._engines.runs)

    def _on_heartbeat(self) -> None:
        if self._watching.busy:
            self._busy_at = time.monotonic()
        if self._idle_too_long() and not self._leaving:
            log.info("Leaving, with nothing to do.")
            self._leave()
        self._journal.save(durable=False)  # in case a full disk refused it
        if self._disk_full and self._journal.has_room():
            raise Dropped("The journal can be written again. Rejoining the pool.")

    def _handle_orders(self, link: Link, url: str, orders: list[protocol.Order]) -> None:
        engines, outbox = self._engines, link.outbox
        starts, stops = [], []
        for order in orders:
            if isinstance(order, Start) and order.file and order.key not in engines.runs:
                self._watching.start_if_unchanged(order, functools.partial(self._requests.start_or_hold, [order], url))
            elif isinstance(order, Start):
                starts.append(order)
            elif isinstance(order, protocol.Watches | protocol.SendMore):
                self._watching.obey(order)
            elif isinstance(order, Forget):
                if (run := engines.runs.get(order.key)) and run.result:
                    outbox.drop(run)
                self._requests.drop(order.key)
                engines.forget(order.key)
            elif isinstance(order, Stored):
                if run := engines.runs.get(order.key):
                    outbox.acknowledge(run, order.offset)
            elif isinstance(order, protocol.FilesStored):
                outbox.uploads.acknowledge(order.key, order.offset)
            elif isinstance(order, Stop):
                stops.append(order.key)
            elif sys.platform == "linux" and isinstance(order, protocol.Reload):
                self._reloader.request()
            elif isinstance(order, Refused):
                raise refusal(order)
        self._requests.start_or_hold(starts, url)
        for key in stops:
            self._requests.release(key)  # stopped before it sends anything
            self._watching.decline(key)
            engines.stop(key, Result("stopped"))
        if outbox.waiting or self._leaving:
            self._changed.set()

    def _start(self, starts: list[Start], url: str) -> None:
        if starts and not (self._leaving or self._disk_full):
            if self._save_timer:  # what it would save is written with these
                self._save_timer.cancel()
                self._save_timer = None
            try:
                self._engines.start(starts, url)
            except sqlite3.Error as error:
                self._leave_pool(f"The agent cannot write its journal: {error}.")
        self._save_soon()

    def _notify(self, report: protocol.Report) -> None:
        if self._link:
            self._link.notify(report)

    def _leave_pool(self, trouble: str) -> None:
        log.error("%s", trouble)
        self._disk_full = True
        self._notify(Leaving(trouble))
        self._notify(Inventory(list(self._engines.runs)))

    def _run_changed(self, run: Run) -> None:
        if self._link:
            self._link.outbox.add(run)
        if run.result:
            self._busy_at = time.monotonic()
            if self._link:
                self._save_soon()
            else:
                run.spool.sync()
                self._journal.save(durable=True)
        self._changed.set()

    def _hand_over(self) -> Handover:
        if self._on_welcome:
            raise AgentError("The agent has yet to connect.")
        runs = self._engines.hand_over()
        if not self._journal.saved:
            raise AgentError("The agent cannot write its journal.")
        return Handover(
            data=str(self._engines.data),
            token=self._settings().token,
            life=self._life,
            features=list(FEATURES),
            waits_for_console=self._waits_for_console,
            leaving=self._leaving,
            busy_at=self._busy_at,
            runs=runs,
        )

    def _report_reload(self, report: protocol.Reloading | protocol.ReloadFailed) -> None:
        if self._console_hears_reloading:
            self._notify(report)

    def _save_soon(self) -> None:
        self._save_timer = self._save_timer or asyncio.get_running_loop().call_later(SAVE_DELAY, self._save)

    def _save(self) -> None:
        self._save_timer = None
        self._journal.save(durable=False)

    def _idle_too_long(self) -> bool:
        if self._idle_exit is None or self._engines.running:
            return False
        return time.monotonic() - self._busy_at > self._idle_exit

    def _signalled(self) -> None:
        if not self._leaving:
            log.info(
                "Leaving once %d running job(s) have ended. Signal again to stop them.", len(self._engines.running)
            )
            self._leave()
            return
        self._skip_forgets = not self._engines.running
        for key in list(self._engines.running):
            self._engines.stop(key, SHUT_DOWN)
        self._changed.set()

    def _leave(self) -> None:
        self._leaving = True
        self._notify(Leaving())
        self._changed.set()
