"""One connection to the console: the greeting, and then orders in, reports out and heartbeats."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from runner import protocol
from runner.dialling import Dropped
from runner.outbox import Outbox
from runner.protocol import Heartbeat, Hello, Inventory, Order, Refused, Report, Welcome
from runner.run import Run


async def greet(connection: ClientConnection, hello: Hello) -> tuple[Welcome, list[Order]]:
    """Return the welcome, and the orders that came with it."""
    async with asyncio.timeout(protocol.SILENCE_SECONDS):
        with contextlib.suppress(ConnectionClosed):  # a refusal may be waiting to be read
            await connection.send(protocol.encode([hello]))
        match protocol.decode_orders(await connection.recv(decode=False)):
            case [Welcome() as welcome, *orders]:
                return welcome, orders
            case [Refused() as refused, *_]:
                raise refusal(refused)
    raise Dropped("The console did not answer with a welcome.")


def refusal(refused: Refused) -> Dropped:
    return Dropped(f"The console refused this agent: {refused.reason}", final=refused.final)


class Link:
    def __init__(self, connection: ClientConnection, runs: Mapping[str, Run], changed: asyncio.Event) -> None:
        """`changed` is set whenever there may be something to send."""
        self.outbox = Outbox(runs.values())
        self._connection, self._runs, self._changed = connection, runs, changed
        self._notices: list[Report] = [Inventory(list(runs))]  # go out ahead of the runs' reports
        self._heard_at = time.monotonic()

    def notify(self, report: Report) -> None:
        self._notices.append(report)
        self._changed.set()

    async def exchange(
        self, obey: Callable[[list[Order]], None], on_heartbeat: Callable[[], None], has_left: Callable[[], bool]
    ) -> None:
        """Returns once the agent has left and all is sent. Raises whatever else ends the connection."""
        loops = [self._receive_orders(obey), self._send_reports(has_left), self._send_heartbeats(on_heartbeat)]
        tasks = [asyncio.create_task(loop) for loop in loops]
        try:
            await next(asyncio.as_completed(tasks))
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _receive_orders(self, obey: Callable[[list[Order]], None]) -> None:
        while True:
            orders = protocol.decode_orders(await self._connection.recv(decode=False))
            self._heard_at = time.monotonic()
            obey(orders)

    async def _send_reports(self, has_left: Callable[[], bool]) -> None:
        while True:
            self._changed.clear()
            while reports := self._notices + self.outbox.take():
                self._notices = []
                await self._connection.send(protocol.encode(reports))
            if has_left():
                # Tells the console that any Start which crossed the Leaving never arrived.
                await self._connection.send(protocol.encode([Inventory(list(self._runs))]))
                return
            await self._changed.wait()

    async def _send_heartbeats(self, on_heartbeat: Callable[[], None]) -> None:
        while True:
            await asyncio.sleep(protocol.HEARTBEAT_SECONDS)
            if time.monotonic() - self._heard_at > protocol.SILENCE_SECONDS:
                self._connection.transport.abort()
                raise Dropped(f"The console has said nothing for {protocol.SILENCE_SECONDS:.0f} s.")
            on_heartbeat()
            self.notify(Heartbeat())
