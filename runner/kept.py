"""The list of a run's kept files, as the journal holds it, the protocol carries it and the console stores it."""

from typing import Annotated

import msgspec
from msgspec import Meta

from runner.bounded import ByteCount, Line

MAX_KEPT_FILES = 500  # of one run
MAX_KEPT_BYTES = 250 * 1024 * 1024  # of one run's files together
MAX_KEPT_NOTES = 20


class KeptFile(msgspec.Struct, frozen=True, omit_defaults=True):
    name: Line
    size: ByteCount
    masked: bool = False  # it held a secret


class Kept(msgspec.Struct, frozen=True):
    """What came of `keep_files`. The files' bytes travel as one stream, in this order."""

    files: Annotated[list[KeptFile], Meta(max_length=MAX_KEPT_FILES)] = []
    notes: Annotated[list[Line], Meta(max_length=2 * MAX_KEPT_NOTES)] = []  # what was left out, and why

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)
