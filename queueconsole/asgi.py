"""A web process: pages and API, both sockets, and a dispatcher."""

import asyncio
import os

from a2wsgi.asgi_typing import LifespanScope, Receive, Send, WebSocketScope
from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver, path, re_path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "queueconsole.settings")
_django = get_wsgi_application()

from core import notices  # noqa: E402  (models can be imported only now)
from jobs.service import DispatchService  # noqa: E402
from queueconsole.serve import tuning  # noqa: E402
from queueconsole.serve.bridge import Bridge  # noqa: E402
from queueconsole.sockets.agents import agent_socket  # noqa: E402
from queueconsole.sockets.changes import changes_socket  # noqa: E402
from queueconsole.sockets.pacing import pacer  # noqa: E402
from queueconsole.sockets.relay import relay  # noqa: E402
from runner.protocol import SOCKET_PATH  # noqa: E402


async def lifespan(scope: LifespanScope, receive: Receive, send: Send) -> None:
    await receive()
    get_resolver().check()  # imports every view now, rather than during a request
    tuning.after_imports()
    notices.publish_on(asyncio.get_running_loop())
    tasks = [asyncio.create_task(relay.run()), asyncio.create_task(pacer.run())]
    service = DispatchService()
    service.start()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    await asyncio.to_thread(service.stop)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks, timeout=notices.SEND_TIMEOUT)
    notices.publish_on(None)
    await send({"type": "lifespan.shutdown.complete"})


async def no_such_socket(scope: WebSocketScope, receive: Receive, send: Send) -> None:
    await send({"type": "websocket.close"})


_sockets: list[object] = [
    path(SOCKET_PATH.lstrip("/"), agent_socket),  # type: ignore[arg-type]
    path("ws/changes/", changes_socket),
    re_path("", no_such_socket),  # type: ignore[arg-type]
]
application = ProtocolTypeRouter({"http": Bridge(_django), "websocket": URLRouter(_sockets), "lifespan": lifespan})
