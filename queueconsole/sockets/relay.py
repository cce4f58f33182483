"""A web process's one subscription to the channel layer. It wakes the dispatcher, and the sockets of open pages."""

import asyncio
from contextlib import suppress

from channels.layers import get_channel_layer

from core import notices
from jobs.dispatch.dispatcher import dispatcher
from queueconsole.sockets.pacing import pacer

RENEW_SECONDS = 2.0


class Relay:
    async def run(self) -> None:
        layer = get_channel_layer()
        while True:
            with suppress(Exception):  # Redis is down; the publisher has said so
                channel = await layer.new_channel()
                break
            await self._renew_pause()
        listening = asyncio.create_task(self._listen(channel))
        try:
            while True:
                with suppress(Exception):  # again and again, since the in-memory layer lets memberships lapse
                    await asyncio.wait_for(layer.group_add(notices.GROUP, channel), notices.SEND_TIMEOUT)
                await self._renew_pause()
        finally:
            listening.cancel()
            # It unsubscribes as it ends, and logs a traceback if the loop's shutdown interrupts that.
            await asyncio.wait([listening], timeout=notices.SEND_TIMEOUT)

    async def _renew_pause(self) -> None:
        notices.publish("probe")
        await asyncio.sleep(RENEW_SECONDS)
        if notices.failing():  # no notice can arrive, so pages look for themselves
            pacer.changed()

    async def _listen(self, channel: str) -> None:
        while notice := await get_channel_layer().receive(channel):
            if notice["type"] == "changed":
                pacer.changed()
            elif notice["type"] == "wake" and notice["sender"] != notices.SENDER:
                dispatcher.woken.set()


relay = Relay()
