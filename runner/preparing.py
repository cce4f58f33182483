"""What stands in for a run's execution while it waits for a logon, or for its turn."""

import asyncio
from collections.abc import Awaitable, Callable

from runner.errors import why_not_started
from runner.journal import Result


class Preparation:
    pid = None

    def __init__(self, key: str, prepare: Callable[[], Awaitable[None]], on_end: Callable[[Result], None]) -> None:
        """`prepare` ends by putting the run's next execution in this one's place."""
        self._on_end = on_end
        self._task = asyncio.create_task(self._run(key, prepare))

    def stop(self, result: Result) -> None:
        if not self._task.cancelling() and self._task.cancel():
            asyncio.get_running_loop().call_soon(self._on_end, result)

    async def _run(self, key: str, prepare: Callable[[], Awaitable[None]]) -> None:
        try:
            await prepare()
        except Exception as error:
            self._on_end(Result("failed", reason=why_not_started(error, key)))
