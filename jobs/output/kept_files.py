"""The files that a run kept. Nothing here checks a right: see `jobs.runs.access.find_readable`."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import accumulate
from typing import NamedTuple

import msgspec
from django.db.models import Max
from django.utils import timezone

from core.errors import NotFound
from core.models import ConsoleSettings
from jobs.models import FileChunk, Run, RunResult, Spec
from jobs.output.chunks import read_chunks
from runner.kept import MAX_KEPT_BYTES, Kept
from runner.protocol import Finished

UNWANTED = 2**40  # as an offset, it tells the agent to send no more
INCOMPLETE = "No files were kept: the console did not receive all of their bytes."


class StoredFile(NamedTuple):
    run_id: int
    number: int  # from 1
    name: str
    size: int
    masked: bool
    start: int

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]


class Listing(NamedTuple):
    files: list[StoredFile]
    notes: list[str]


def _stored_size(run_id: int) -> int:
    return FileChunk.objects.filter(run=run_id).aggregate(end=Max("end"))["end"] or 0


def append(run_id: int, offset: int, data: bytes) -> int:
    """Returns where the agent must go on: after a restore, that lies before `offset`."""
    stored, end = _stored_size(run_id), offset + len(data)
    if end > MAX_KEPT_BYTES:
        return UNWANTED
    if not offset <= stored < end:
        return stored
    FileChunk.objects.create(run_id=run_id, start=stored, end=end, data=data[stored - offset :])
    return end


def store_result(run_id: int, report: Finished) -> None:
    """In the transaction that ends the run, so that a finished run has all the files that it lists."""
    kept = report.kept
    if kept and kept.size > _stored_size(run_id):
        kept = Kept(notes=[INCOMPLETE])
    RunResult(run_id=run_id, matched_line=report.matched_line, files=kept and msgspec.to_builtins(kept)).save()


def listing(run: Run) -> Listing | None:
    """None if the run is not one that keeps files."""
    if stored := RunResult.objects.filter(run=run).values_list("files", flat=True).first():
        kept = msgspec.convert(stored, Kept)
        starts = accumulate((file.size for file in kept.files), initial=0)
        files = [
            StoredFile(run.pk, number, file.name, file.size, file.masked, start)
            for number, (file, start) in enumerate(zip(kept.files, starts, strict=False), 1)
        ]
        return Listing(files, kept.notes)
    if not Spec.objects.filter(pk=run.spec_id, body__has_key="keep_files").exists():
        return None
    return Listing([], [_why_none(run)])


def _why_none(run: Run) -> str:
    if not run.finished_at:
        return "Its files are listed when it has ended."
    days = ConsoleSettings.load().output_days
    if run.finished_at < timezone.now() - timedelta(days=days):
        return f"Files are removed with the output, after {days:,} {'day' if days == 1 else 'days'}."
    return "No files were kept: the job did not start, or its agent did not see it to its end."


def find_file(run: Run, number: int) -> StoredFile:
    found = listing(run)
    if not (found and 1 <= number <= len(found.files)):
        raise NotFound("The run has no such file.")
    return found.files[number - 1]


def stream(file: StoredFile) -> Iterator[bytes]:
    return read_chunks(FileChunk.objects.filter(run=file.run_id), file.start, file.start + file.size)
