"""What the agent knows of one run, from its Start to its Forget."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from runner.handover import HandedRun
from runner.journal import Result
from runner.judging import TextSearch, judge
from runner.keeping import SUFFIX, FilesToKeep
from runner.masking import Masker, mask_line
from runner.protocol import Finished
from runner.spool import Spool


class Run:
    def __init__(self, key: str, spool: Spool, secrets: Sequence[str] = ()) -> None:
        self.key = key
        self.spool = spool
        self.result: Result | None = None
        self.sent = 0  # bytes of output sent on this connection, or stored before it
        self.stored = 0
        self.secrets = secrets
        self.success_codes: list[int] | None = None
        self.search: TextSearch | None = None
        self.to_keep: FilesToKeep | None = None
        self._end_mark = ""
        self._masker: Masker | None = None
        self._ended_at = 0.0

    @classmethod
    def take_over(cls, handed: HandedRun, spools: Path) -> Self:
        run = cls(handed.key, Spool.take_over(f"{spools}/{handed.key}", handed.spool), handed.secrets)
        run.result, run.stored, run._ended_at = handed.result, handed.stored, handed.ended_at
        run._masker = Masker(handed.secrets, handed.held, handed.covered)
        run.success_codes, run.search, run.to_keep = handed.success_codes, handed.search, handed.to_keep
        run._end_mark = handed.end_mark
        return run

    def hand_over(self) -> HandedRun:
        held, covered = self._masker.pending if self._masker else (b"", 0)
        spool, secrets = self.spool.hand_over(), list(self.secrets)
        handed = HandedRun(self.key, spool, self.stored, secrets, held, covered, self.result, self._ended_at)
        return replace(
            handed, success_codes=self.success_codes, search=self.search, to_keep=self.to_keep, end_mark=self._end_mark
        )

    def expect_end_mark(self, path: str) -> None:
        self._end_mark = path

    def _was_cut_short(self) -> bool:
        if not self._end_mark:
            return False
        try:
            os.unlink(self._end_mark)
        except OSError:
            return True
        return False

    @property
    def kept_path(self) -> str:
        return self.spool.path + SUFFIX

    def write(self, data: bytes) -> None:
        if self.search and (end := self.search.end_of_match(data)) is not None:
            self._show(data[:end])
            self.search.found, data = True, data[end:]
        self._show(data)

    def _show(self, data: bytes, *, last: bool = False) -> None:
        self._masker = self._masker or Masker(self.secrets)
        shown = self._masker.feed(data, last=last)
        self.spool.write(shown)
        if self.search:
            self.search.see(shown)

    def close(self, result: Result) -> Result:
        """Nothing more will be written. Returns the result as the job's rules judge it."""
        if self._masker:
            self._show(b"", last=True)
            self.spool.close()
        if result.reason:
            result = replace(result, reason=mask_line(result.reason, self.secrets))
        result = judge(result, self.success_codes, self.search, cut_short=self._was_cut_short())
        if result.matched_line:  # without its colour codes, a line may spell a secret that it did not before
            result = replace(result, matched_line=mask_line(result.matched_line, self.secrets))
        return result

    def end(self, result: Result, ago: float = 0.0) -> None:
        self.result = result
        self._ended_at = time.monotonic() - ago

    def report(self) -> Finished:
        result = self.result
        assert result
        ago = min(time.monotonic() - self._ended_at, 1e9)
        used = (result.cpu_seconds, result.peak_memory_bytes)
        return Finished(
            self.key, result.outcome, result.exit_code, result.reason, ago, *used, result.matched_line, result.kept
        )
