"""Reads the files that a run keeps. This runs as the job's account, in a process of its own."""

import glob
import os
import stat
import sys
from collections.abc import Iterator

import msgspec

from runner.as_account import Channel
from runner.kept import MAX_KEPT_BYTES, MAX_KEPT_FILES
from runner.protocol import MAX_CHUNK
from runner.turn_tickets import PREFIX

if sys.platform == "win32":
    from runner.windows.file_times import changed_at

# A FIFO that takes a file's place at the last moment must not block the open.
OPEN_FLAGS = os.O_RDONLY | sum(getattr(os, name, 0) for name in ("O_NONBLOCK", "O_NOCTTY", "O_BINARY"))
CLOCK_TICK = 0.02  # files are stamped by a clock that lags this much at most
COARSE_TICK = 2.0  # on file systems that keep whole seconds
TOO_LARGE = f"a run's files are limited to {MAX_KEPT_BYTES // 2**20} MB in all"
LONGEST_NAME = 500


class Wanted(msgspec.Struct, frozen=True):
    patterns: list[str]
    directory: str
    since: float  # when the run started, by the wall clock


class Begin(msgspec.Struct, tag=True):
    name: str


class Data(msgspec.Struct, tag=True):
    data: bytes


class End(msgspec.Struct, tag=True):
    """The file is whole."""


class LeftOut(msgspec.Struct, tag=True):
    note: str


class Done(msgspec.Struct, tag=True):
    pass


Step = Begin | Data | End | LeftOut | Done


def read_files(channel: Channel) -> None:
    wanted = msgspec.msgpack.decode(channel.receive() or b"", type=Wanted)
    for step in _Reader(wanted).steps():
        channel.send(msgspec.msgpack.encode(step))


def _shown(path: str) -> str:
    name = "".join(letter if letter.isprintable() else "?" for letter in path.replace(os.sep, "/"))
    return name if len(name) <= LONGEST_NAME else f"…{name[-LONGEST_NAME:]}"


def _counted(count: int, one: str, several: str) -> str:
    return f"1 {one}" if count == 1 else f"{count:,} {several}"


class _Reader:
    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._seen: set[str] = set()
        self._room = MAX_KEPT_BYTES
        self._count = self._too_many = 0

    def steps(self) -> Iterator[Step]:
        for pattern in self._wanted.patterns:
            yield from self._matches(pattern)
        if self._too_many:
            more = _counted(self._too_many, "more file was", "more files were")
            yield LeftOut(f"{more} left out: a run keeps at most {MAX_KEPT_FILES}.")
        yield Done()

    def _matches(self, pattern: str) -> Iterator[Step]:
        names = sorted(map(os.path.normpath, glob.iglob(pattern, root_dir=self._wanted.directory)))
        older = 0
        for name in names:
            path = os.path.join(self._wanted.directory, name)
            if path in self._seen or os.path.basename(name).startswith(PREFIX):
                continue
            self._seen.add(path)
            try:
                if self._is_new(path):
                    yield from self._file(path, _shown(name))
                else:
                    older += 1
            except OSError as error:
                yield LeftOut(f"{_shown(name)} was left out: the job's account cannot read it ({error.strerror}).")
        if not names:
            yield LeftOut(f"No file that the job's account can see matches {_shown(pattern)}.")
        elif older:  # unnamed, since they may be other people's
            which = _counted(older, "match", "matches")
            yield LeftOut(f"Left out, since this run did not write there: {which} of {_shown(pattern)}.")

    def _is_new(self, path: str) -> bool:
        """Yesterday's report must not pass for that of a run which wrote none. Moving or linking a file counts."""
        stamps = [stamp for found in (os.lstat(path), os.stat(path)) for stamp in (found.st_mtime, found.st_ctime)]
        if sys.platform == "win32":
            stamps.append(changed_at(path))
        tick = COARSE_TICK if all(stamp.is_integer() for stamp in stamps) else CLOCK_TICK
        return max(stamps) >= self._wanted.since - tick

    def _file(self, path: str, name: str) -> Iterator[Step]:
        not_ordinary = LeftOut(f"{name} was left out: it is not an ordinary file.")
        if not stat.S_ISREG(os.stat(path).st_mode):  # merely opening a device can have effects
            yield not_ordinary
            return
        if self._count == MAX_KEPT_FILES:
            self._too_many += 1
            return
        with open(os.open(path, OPEN_FLAGS), "rb", buffering=0) as file:
            before = os.fstat(file.fileno())
            if not stat.S_ISREG(before.st_mode):
                yield not_ordinary
                return
            if before.st_size > self._room:
                yield LeftOut(f"{name} ({before.st_size:,} bytes) was left out: {TOO_LARGE}.")
                return
            yield Begin(name)
            left = before.st_size
            while left and (data := file.read(min(left, MAX_CHUNK))):
                left -= len(data)
                yield Data(data)
            after = os.fstat(file.fileno())
        if left or (after.st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
            yield LeftOut(f"{name} was left out: something was still changing it.")
            return
        self._count, self._room = self._count + 1, self._room - before.st_size
        yield End()
