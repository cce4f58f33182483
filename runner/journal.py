"""The agent's durable record of its runs. It holds no source, variable or secret."""

import logging
import secrets
import sqlite3
from collections.abc import Iterable
from pathlib import Path

import msgspec

from runner.kept import Kept
from runner.protocol import Outcome

log = logging.getLogger(__name__)

ROOM = 256 * 1024


class Result(msgspec.Struct, frozen=True):
    outcome: Outcome
    exit_code: int | None = None
    reason: str = ""
    cpu_seconds: float | None = None
    peak_memory_bytes: int | None = None
    http_status: int | None = None
    matched_line: str = ""
    kept: Kept | None = None


class Entry(msgspec.Struct, frozen=True):
    """The last thing known of a run, and when that was by the wall clock."""

    at: float = 0.0
    pid: int | None = None
    result: Result | None = None


class Journal:
    """Only `admit` must reach the disk at once: losing any other change can never start a process twice."""

    def __init__(self, path: Path) -> None:
        path.touch(mode=0o600)
        self._db = sqlite3.connect(path)
        # A short write-ahead log is soon overwritten in place, which syncs faster and needs no free space.
        self._db.executescript("""
            PRAGMA locking_mode = EXCLUSIVE;
            PRAGMA journal_mode = WAL;
            PRAGMA wal_autocheckpoint = 250;
            PRAGMA synchronous = FULL;
            CREATE TABLE IF NOT EXISTS identity (id TEXT NOT NULL);
            CREATE TABLE IF NOT EXISTS runs (key TEXT PRIMARY KEY, entry BLOB NOT NULL) WITHOUT ROWID;
        """)
        with self._db:
            self._db.execute(
                "INSERT INTO identity SELECT ? WHERE NOT EXISTS (SELECT * FROM identity)", [secrets.token_hex(16)]
            )
        self.id: str = self._db.execute("SELECT id FROM identity").fetchone()[0]
        self._changes: dict[str, Entry | None] = {}
        self._durable = True
        self._failing = False

    def entries(self) -> dict[str, Entry]:
        rows = self._db.execute("SELECT key, entry FROM runs")
        return {key: msgspec.msgpack.decode(entry, type=Entry) for key, entry in rows}

    def admit(self, keys: Iterable[str]) -> None:
        """Record runs with one sync. Raises `sqlite3.Error` if the disk does not take them."""
        self._write(self._changes | dict.fromkeys(keys, Entry()), durable=True)

    def note(self, key: str, entry: Entry) -> None:
        self._changes[key] = entry

    def forget(self, key: str) -> None:
        self._changes[key] = None

    def save(self, *, durable: bool) -> None:
        """Write what was noted or forgotten. On a full disk it stays in memory for the next try."""
        if not self._changes:
            return
        try:
            self._write(self._changes, durable=durable)
        except sqlite3.Error as error:
            if not self._failing:
                log.error("Cannot write the journal: %s", error)
            self._failing = True

    @property
    def saved(self) -> bool:
        return not self._changes

    def has_room(self) -> bool:
        """Whether the disk takes more than a few entries."""
        try:
            self._db.executescript(f"CREATE TABLE IF NOT EXISTS probe AS SELECT zeroblob({ROOM}); DROP TABLE probe")
        except sqlite3.Error:
            return False
        return True

    def close(self) -> None:
        self.save(durable=True)
        self._db.close()

    def _write(self, changes: dict[str, Entry | None], *, durable: bool) -> None:
        if durable != self._durable:
            self._db.execute("PRAGMA synchronous = FULL" if durable else "PRAGMA synchronous = NORMAL")
            self._durable = durable
        with self._db:
            for key, entry in changes.items():
                if entry is None:
                    self._db.execute("DELETE FROM runs WHERE key = ?", (key,))
                else:
                    self._db.execute("REPLACE INTO runs VALUES (?, ?)", (key, msgspec.msgpack.encode(entry)))
        self._changes = {}
        self._failing = False
