"""Procrastinate: one worker, concurrency = limit, LISTEN/NOTIFY, a connection per slot.

Synchronous tasks run in asyncio's default executor (cores + 4 threads), so it is sized to
the limit. Procrastinate keeps each job's status and events, but not its output.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from job import run_command
from peer import Peer
from procrastinate import App, PsycopgConnector, SyncPsycopgConnector
from sandbox import Sandbox


def work(url: str, limit: int) -> None:
    app = App(connector=PsycopgConnector(conninfo=url, min_size=1, max_size=limit + 2))
    app.task(name="job")(run_command)

    async def serve() -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(limit + 2))
        async with app.open_async():
            await app.run_worker_async(concurrency=limit)

    asyncio.run(serve())


class Adapter(Peer):
    packages = ("procrastinate", "psycopg")

    def __init__(self, box: Sandbox, variant: str) -> None:
        super().__init__(box, variant)
        self.url = box.postgres()
        self.app = App(connector=SyncPsycopgConnector(conninfo=self.url, min_size=1, max_size=1)).open()
        self.app.schema_manager.apply_schema()

    def resume(self) -> None:
        self.worker = self.box.spawn_call(work, self.url, self.limit)

    def submit(self, command: str) -> None:
        self.app.configure_task("job").defer(command=command)

    def succeeded(self) -> int:
        return self.box.sql_count(self.url, "procrastinate_jobs where status = 'succeeded'")
