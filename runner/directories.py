"""Polls directories, and times how long their files have stayed the same. Network shares send no events."""

import hashlib
import os
import stat
import time
from bisect import bisect_left
from collections.abc import Callable
from itertools import islice

from runner.notation import name_matcher
from runner.protocol import SeenFile
from runner.volumes import is_local

POLL_SECONDS = 1.0
SAMPLE_BYTES = 64 * 1024  # of each end of a file
SETTLED_AT_ONCE = 1000  # in a directory with more settled matches, they take turns to be looked at
COARSEST_TIME = 2.0  # seconds: a directory can change again this soon with no change of its own time
RELIST_LOCAL_SECONDS = 60.0
RELIST_SHARE_COST = 100  # a share that shows no change is listed again after this many times what that took
MISSING = (FileNotFoundError, NotADirectoryError)

Signature = tuple[int, int, int, int]


def _signature(status: os.stat_result) -> Signature:
    return status.st_mtime_ns, status.st_size, status.st_ctime_ns, status.st_ino


class File:
    """A name in a directory. Its `signature` is None unless that is a regular file."""

    __slots__ = ("_seen", "checked_at", "error", "path", "signature", "since")

    def __init__(self, path: str) -> None:
        self.path = path
        self.signature: Signature | None = None
        self.since = self.checked_at = 0.0  # on the monotonic clock
        self.error = ""
        self._seen: SeenFile | None = None

    def check(self) -> None:
        self.checked_at, self.error = time.monotonic(), ""
        try:
            status = os.stat(self.path)
        except OSError as error:
            self.signature, self.error = None, "" if isinstance(error, MISSING) else str(error.strerror)
            return
        signature = _signature(status) if stat.S_ISREG(status.st_mode) else None
        if signature != self.signature:
            self.signature, self.since, self._seen = signature, time.monotonic(), None
            if is_local(status):  # a share's clock may be behind, so there only watching can tell a file's age
                self.since -= max(0.0, time.time() - status.st_ctime)
            self.checked_at = max(self.checked_at, self.since)

    def has_settled(self, stable: float) -> bool:
        return self.signature is not None and self.checked_at - self.since >= stable

    def read(self, *, afresh: bool = False) -> SeenFile | None:
        """None if it cannot be read, or turns out to have changed. Opening it gets past a share's cached times."""
        if self._seen and not afresh:
            return self._seen
        self._seen = None
        try:
            with open(self.path, "rb") as file:
                status = os.fstat(file.fileno())
                sample = file.read(SAMPLE_BYTES)
                file.seek(max(len(sample), status.st_size - SAMPLE_BYTES))
                sample += file.read(SAMPLE_BYTES)
        except MISSING:
            self.signature = None
            return None
        except OSError as error:
            self.error = str(error.strerror)
            return None
        if not self.signature or self.signature[:2] != _signature(status)[:2]:
            self.check()
            return None
        # Only what every agent sees alike, on any system and after any remount.
        facts = f"{status.st_size} {status.st_mtime_ns // 1000} ".encode()
        version = hashlib.sha256(facts + sample).hexdigest()[:32]
        self._seen = SeenFile(os.fsencode(self.path), version, max(status.st_mtime, status.st_ctime))
        return self._seen


class Directory:
    """One listing serves every watch that looks here."""

    def __init__(self, path: str, on_progress: Callable[[], None]) -> None:
        self.path = path
        self.missing = False
        self.error = ""
        self.looked_at = 0.0
        self._on_progress = on_progress
        self._names: list[str] = []  # sorted, with case ignored where the system ignores it
        self._signature: Signature | None = None
        self._changed_at = self._listed_at = self._relist_at = 0.0
        self._matches: dict[tuple[str, bool], list[File]] = {}
        self._files: dict[str, File] = {}
        self._stable = 0.0  # the longest that any watch has asked for
        self._turn = 0

    def look(self, now: float) -> None:
        if self.looked_at == now:
            return
        self.looked_at = now
        self._on_progress()
        try:
            self._list_if_changed(now)
            self.missing, self.error = False, ""
        except OSError as error:
            self.missing, self._signature = isinstance(error, MISSING), None
            self.error = "" if self.missing else str(error.strerror)
            self._set_names([])
        if self._files:
            self._check_files()

    def _list_if_changed(self, now: float) -> None:
        status = os.stat(self.path)
        if (signature := _signature(status)) != self._signature:
            self._signature, self._changed_at = signature, now
        elif now < self._relist_at and self._listed_at > self._changed_at + COARSEST_TIME:
            return
        began, names = time.monotonic(), []
        with os.scandir(self.path) as entries:
            for entry in entries:
                names.append(entry.name)
                self._on_progress()
        self._set_names(sorted(names, key=os.path.normcase))
        pause = RELIST_LOCAL_SECONDS if is_local(status) else RELIST_SHARE_COST * (time.monotonic() - began)
        self._listed_at, self._relist_at = now, now + min(pause, RELIST_LOCAL_SECONDS)

    def _set_names(self, names: list[str]) -> None:
        if names != self._names:
            self._names, self._matches, present = names, {}, set(names)
            self._files = {name: file for name, file in self._files.items() if name in present}

    def _check_files(self) -> None:
        due = list(self._files.values())
        if len(due) > SETTLED_AT_ONCE:
            self._turn = self._turn + SETTLED_AT_ONCE if self._turn + SETTLED_AT_ONCE < len(due) else 0
            unsettled = [file for file in due if file.checked_at - file.since < self._stable]
            due = unsettled + due[self._turn : self._turn + SETTLED_AT_ONCE]
        for file in due:
            file.check()
            self._on_progress()

    def names(self, pattern: str, *, literal: bool = False) -> list[str]:
        fold = os.path.normcase
        prefix = fold(pattern if literal else pattern.partition("*")[0])
        first = bisect_left(self._names, prefix, key=fold)
        if literal or "*" not in pattern:
            return [name for name in self._names[first : first + 1] if fold(name) == prefix]
        end = bisect_left(self._names, True, first, key=lambda name: not fold(name).startswith(prefix))
        matches = name_matcher(fold(pattern))
        # As in a shell, and since many programs upload under a name with a dot in front.
        shown = (name for name in islice(self._names, first, end) if prefix or not name.startswith("."))
        return [name for name in shown if matches(fold(name))]

    def files(self, pattern: str, stable: float, *, literal: bool) -> list[File]:
        self._stable = max(self._stable, stable)
        if self.error and (literal or "*" not in pattern):  # an account may enter a directory that it cannot list
            return [self._file(pattern)]
        if (found := self._matches.get((pattern, literal))) is None:
            found = self._matches[pattern, literal] = list(map(self._file, self.names(pattern, literal=literal)))
        return found

    def _file(self, name: str) -> File:
        if name not in self._files:
            self._files[name] = File(os.path.join(self.path, name))
            self._files[name].check()
            self._on_progress()
        return self._files[name]
