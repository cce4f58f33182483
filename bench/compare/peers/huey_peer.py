"""huey on SQLite (WAL, fsync on): `limit` threads polling every 10 ms, without back-off.

A job leaves the database when it is taken, so a crash loses the running ones.
"""

from typing import Any

from huey import SqliteHuey
from job import run_command
from peer import Peer
from sandbox import Sandbox


def make_app(filename: str) -> tuple[SqliteHuey, Any]:
    huey = SqliteHuey(filename=filename, fsync=True)
    return huey, huey.task()(run_command)


def work(filename: str, limit: int) -> None:
    huey, _ = make_app(filename)
    huey.create_consumer(workers=limit, periodic=False, initial_delay=0.01, max_delay=0.01, backoff=1).run()


class Adapter(Peer):
    packages = ("huey",)

    def __init__(self, box: Sandbox, variant: str) -> None:
        super().__init__(box, variant)
        self.filename = str(box.dir / "huey.db")
        self.huey, self.task = make_app(self.filename)

    def resume(self) -> None:
        self.worker = self.box.spawn_call(work, self.filename, self.limit)

    def submit(self, command: str) -> None:
        self.task(command)

    def succeeded(self) -> int:
        return sum(isinstance(self.huey.serializer.deserialize(data), str) for data in self.huey.all_results().values())
