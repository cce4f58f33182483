"""Sends kept files on one connection. Few pieces are under way at once, so that they delay no start."""

import contextlib

from msgspec.structs import replace

from runner.kept import Kept
from runner.protocol import MAX_CHUNK, FilePiece
from runner.run import Run

MAX_UNANSWERED = 2
LOST = Kept(notes=["No files were kept: the agent lost its copy of them."])


class Uploads:
    def __init__(self) -> None:
        self._stored: dict[str, int] = {}  # by run
        self._unanswered: set[str] = set()

    def is_unfinished(self, run: Run) -> bool:
        return bool(run.result and run.result.kept and run.result.kept.size > self._stored.get(run.key, 0))

    def next_piece(self, run: Run) -> FilePiece | None:
        """Call it while `is_unfinished`. None if the run must wait, or if its files are gone."""
        if run.key in self._unanswered or len(self._unanswered) == MAX_UNANSWERED:
            return None
        assert run.result
        assert run.result.kept
        offset = self._stored.get(run.key, 0)
        with contextlib.suppress(OSError), open(run.kept_path, "rb", buffering=0) as bundle:
            bundle.seek(offset)
            if data := bundle.read(min(MAX_CHUNK, run.result.kept.size - offset)):
                self._unanswered.add(run.key)
                return FilePiece(run.key, offset, data)
        run.result = replace(run.result, kept=LOST)
        return None

    def acknowledge(self, key: str, offset: int) -> None:
        if key in self._unanswered:
            self._unanswered.remove(key)
            self._stored[key] = offset

    def drop(self, key: str) -> None:
        self._unanswered.discard(key)
        self._stored.pop(key, None)
