"""A run's output, kept on disk until the console has it."""

import contextlib
import os
from typing import Self

TAIL_SHARE = 10  # a tenth of the limit is kept for the end of the output


class Spool:
    """Only ever grows, so that offsets hold. What the head has no room for rolls through the tail, added on closing."""

    def __init__(self, path: str, limit: int) -> None:
        self._path = path
        self._tail_limit = limit // TAIL_SHARE
        self._head_limit = limit - self._tail_limit
        self._on_disk = 0
        self._created = False
        self._tail = bytearray()
        self._dropped = 0
        self._why_dropped = f"the output is limited to {limit:,} bytes"
        self._unwritten = b""  # the ending, if the disk had no room for it

    @classmethod
    def left_at(cls, path: str) -> Self:
        """The closed spool of an earlier life."""
        spool = cls(path, 0)
        with contextlib.suppress(FileNotFoundError):
            spool._on_disk = os.path.getsize(path)
            spool._created = True
        return spool

    @property
    def size(self) -> int:
        return self._on_disk + len(self._unwritten)

    def write(self, data: bytes) -> None:
        written = self._append(data[: self._head_limit - self._on_disk])
        self._tail += data[written:]
        if (excess := len(self._tail) - self._tail_limit) > 0:
            del self._tail[:excess]
            self._dropped += excess

    def close(self) -> None:
        ending = bytes(self._tail)
        self._tail.clear()
        if self._dropped:
            ending = f"\n[... {self._dropped:,} bytes cut here: {self._why_dropped} ...]\n".encode() + ending
        self._unwritten = ending[self._append(ending) :]

    def read(self, offset: int, count: int) -> bytes:
        """Return at most `count` bytes, and at least one."""
        if offset >= self._on_disk:
            return self._unwritten[offset - self._on_disk :][:count]
        count = min(count, self._on_disk - offset)
        with contextlib.suppress(OSError), open(self._path, "rb", buffering=0) as file:
            file.seek(offset)
            if data := file.read(count):
                return data
        # Someone removed the file. The offsets must still add up, or the result behind them would never go out.
        return b"\n[... the agent lost this output ...]\n"[:count].ljust(count)

    def sync(self) -> None:
        if self._created:
            with contextlib.suppress(OSError), open(self._path, "ab", buffering=0) as file:
                os.fsync(file.fileno())

    def delete(self) -> None:
        if self._created:
            with contextlib.suppress(OSError):
                os.unlink(self._path)

    def _append(self, data: bytes) -> int:
        """Return how much the disk took. Once it refuses, the head is over."""
        written = 0
        if data:
            try:
                with open(self._path, "ab", buffering=0) as file:
                    self._created = True
                    while written < len(data):
                        written += file.write(data[written:])
            except OSError as error:
                self._head_limit = self._on_disk + written
                self._why_dropped = f"the agent could not write to its disk ({error.strerror})"
        self._on_disk += written
        return written
