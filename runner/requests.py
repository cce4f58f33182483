"""Executes a URL run."""

import asyncio
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from runner.journal import Result
from runner.network import explain
from runner.protocol import Request

if TYPE_CHECKING:
    import ssl


class RequestExecution:
    pid = None

    def __init__(self, request: Request, on_output: Callable[[bytes], None], on_end: Callable[[Result], None]) -> None:
        self._stopped_as = Result("stopped")
        self._task = asyncio.create_task(_fetch(request, on_output))
        self._task.add_done_callback(lambda task: on_end(self._stopped_as if task.cancelled() else task.result()))

    def stop(self, result: Result) -> None:
        self._stopped_as = result
        self._task.cancel()


async def _fetch(request: Request, on_output: Callable[[bytes], None]) -> Result:
    try:
        trust = await asyncio.to_thread(_load_httpx)
        import httpx

        headers = [(name.strip().encode(), value.strip().encode()) for name, value in request.headers.items()]
        # A client for each run, so that no cookie passes between jobs. The job timeout is the only clock.
        async with (
            httpx.AsyncClient(verify=trust, timeout=None) as client,
            client.stream(request.method, request.url.strip(), headers=headers, content=request.body) as response,
        ):
            async for data in response.aiter_bytes():
                on_output(data)
    except Exception as error:  # a malformed address or header raises more kinds than httpx's own
        return Result("failed", reason=f"The request failed: {explain(error)}.")
    if response.is_success:
        return Result("completed", 0)
    reason = f"The server answered {response.status_code} {response.reason_phrase}".strip()
    if response.has_redirect_location:  # following it could end on a sign-in page, which would count as success
        reason += f", pointing to {response.headers['location']}; redirects are not followed"
    return Result("failed", reason=reason)


@functools.cache
def _load_httpx() -> "ssl.SSLContext":
    """Slow and large, so it happens off the event loop, and only in an agent that gets a URL job."""
    import ssl

    import httpx

    context = ssl.create_default_context()
    httpx.AsyncClient(verify=context)  # imports its transport
    return context
