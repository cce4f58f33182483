"""When each open page is told of a change.

Every page that is told fetches itself again, from the process that also dispatches. So pages are told one at a time,
those first whose viewers see a run that changed, and all of them less often while dispatch is busy.
"""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf, sqrt
from typing import NamedTuple

from channels.db import database_sync_to_async
from django.db import Error

from core.actor import Actor
from jobs.dispatch.dispatcher import dispatcher
from jobs.monitoring.changed_runs import ChangedRuns, sees_any

REFRESH_SECONDS, SHARED_REFRESH_SECONDS = 0.025, 0.004  # about what one costs; see docs/performance.md
INTERVAL, BUSY_INTERVAL = 0.1, 0.6  # the least time between two notices to one page
# The share of a core for refreshes that can wait. While dispatch is busy it grows with the root of the number of pages.
BACKGROUND_SHARE, BUSY_SHARE, MAX_BUSY_SHARE = 0.34, 0.033, 0.12
URGENT_SHARE = 1.7  # over 1, so that the next page's request is on its way while the last one is answered
FEW = 4  # pages that cost a refresh each. Telling so few is quicker than finding whom a change concerns.
STEP_SECONDS = 0.02


class Viewer(NamedTuple):
    actor: Actor
    shares_rendering: bool = False


@dataclass(eq=False)
class OpenPage:
    viewer: Viewer
    told: asyncio.Event = field(default_factory=asyncio.Event)
    told_at: float = -inf
    outdated_at: float | None = None
    concerned: bool = False  # its viewer may see what changed

    @property
    def refresh_seconds(self) -> float:
        return SHARED_REFRESH_SECONDS if self.viewer.shares_rendering else REFRESH_SECONDS


def _round_seconds(pages: Collection[OpenPage]) -> float:
    """How long it takes to tell them all, without hurry."""
    return sum(page.refresh_seconds for page in pages) / BACKGROUND_SHARE


class Pacer:
    def __init__(self) -> None:
        self.pages: set[OpenPage] = set()
        self._changed = asyncio.Event()
        self._runs = ChangedRuns()
        self._last: OpenPage | None = None  # that was told

    def changed(self) -> None:
        self._changed.set()

    async def run(self) -> None:
        while True:
            if all(page.outdated_at is None for page in self.pages):
                await self._changed.wait()
            if self._changed.is_set():
                self._changed.clear()
                self.outdate(await self._concerned(list(self.pages)), time.monotonic())
            await asyncio.sleep(min(STEP_SECONDS, self.tell_next(time.monotonic(), dispatcher.busy)))

    async def _concerned(self, pages: list[OpenPage]) -> list[OpenPage]:
        if not dispatcher.busy and sum(not page.viewer.shares_rendering for page in pages) > FEW:
            with suppress(Error):
                concerned: list[OpenPage] = await database_sync_to_async(self._seeing_changes)(pages)
                return concerned
        return pages

    def _seeing_changes(self, pages: list[OpenPage]) -> list[OpenPage]:
        if (run_ids := self._runs.read()) is None:
            return pages
        return [
            page
            for page in pages
            if page.concerned or page.viewer.shares_rendering or sees_any(page.viewer.actor, run_ids)
        ]

    def outdate(self, concerned: Collection[OpenPage], now: float) -> None:
        for page in self.pages:
            if page.outdated_at is None:
                page.outdated_at = now
        for page in concerned:
            page.concerned = True

    def tell_next(self, now: float, busy: bool) -> float:
        """Tells one page, if it is time to. Returns the seconds until it may be time for another."""
        concerned = [page for page in self.pages if page.concerned]
        interval = max(BUSY_INTERVAL if busy else INTERVAL, _round_seconds(concerned))
        # The other pages are only delayed: if they always came last, a steady flow of changes would starve them.
        delay = 2 * _round_seconds(self.pages)
        places = {
            page: page.outdated_at + (0 if page.concerned else delay)
            for page in self.pages
            if page.outdated_at is not None and now - page.told_at >= interval
        }
        if not places:
            return interval
        page = min(places, key=places.__getitem__)
        if self._last:
            wait = self._last.told_at + self._last.refresh_seconds / self._share(page, busy) - now
            if wait > 0:
                return wait
        page.told.set()
        page.told_at, page.outdated_at, page.concerned = now, None, False
        self._last = page
        return 0

    def _share(self, page: OpenPage, busy: bool) -> float:
        if busy:
            return min(MAX_BUSY_SHARE, BUSY_SHARE * sqrt(len(self.pages)))
        return URGENT_SHARE if page.concerned else BACKGROUND_SHARE


pacer = Pacer()
