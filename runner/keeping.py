"""Copies an ended run's files into one file beside its output, where they stay until the console has them."""

import asyncio
import contextlib
import glob
import itertools
import os
from collections.abc import Callable, Sequence
from typing import BinaryIO

import msgspec

from runner.as_account import Worker
from runner.errors import CannotStart
from runner.file_reading import TOO_LARGE, Begin, Data, Done, End, LeftOut, Step, Wanted, read_files
from runner.journal import Result
from runner.kept import MAX_KEPT_BYTES, MAX_KEPT_NOTES, Kept, KeptFile
from runner.masking import Masker, mask_line
from runner.overlapping import patterns_meet
from runner.system.command import Account

SUFFIX = ".kept"
PATIENCE_SECONDS = 60.0  # with no progress, as on a share that hangs
INTERRUPTED = Kept(notes=["No files were kept: the agent was restarted while it copied them."])
_decode_step = msgspec.msgpack.Decoder(Step).decode


class FilesToKeep(msgspec.Struct):
    wanted: Wanted
    account: Account

    def meets(self, other: "FilesToKeep") -> bool:
        """Whether one file could match a pattern of each."""
        return any(itertools.starmap(patterns_meet, itertools.product(self._from_root(), other._from_root())))

    def _from_root(self) -> list[str]:
        directory = glob.escape(self.wanted.directory)
        paths = (os.path.normpath(os.path.join(directory, pattern)) for pattern in self.wanted.patterns)
        return [path.replace(os.sep, "/") for path in paths]


class Keeping:
    """Takes the place of the run's execution, so the run holds its engine and its slot until its files are safe."""

    pid = None

    def __init__(self, files: FilesToKeep, path: str, secrets: Sequence[str], on_end: Callable[[Kept], None]) -> None:
        self._path, self._secrets = path, secrets
        self._kept: list[KeptFile] = []
        self._notes: list[str] = []
        self._copying = asyncio.create_task(self._copy(files))
        self._ending = asyncio.create_task(self._end(on_end))

    def stop(self, result: Result) -> None:
        self._copying.cancel()

    async def _copy(self, files: FilesToKeep) -> None:
        async with asyncio.timeout(PATIENCE_SECONDS) as patience:
            with contextlib.closing(await Worker.start(read_files, files.account)) as worker:

                async def next_step() -> Step:
                    patience.reschedule(asyncio.get_running_loop().time() + PATIENCE_SECONDS)
                    if not (message := await worker.receive()):
                        raise CannotStart("The process that read them ended.")
                    step: Step = _decode_step(message)
                    return step

                worker.send(msgspec.msgpack.encode(files.wanted))
                with open(self._path, "wb") as bundle:
                    while not isinstance(step := await next_step(), Done):
                        self._take(step, bundle)

    def _take(self, step: Step, bundle: BinaryIO) -> None:
        match step:
            case Begin(name=name):
                self._name, self._masker = name, Masker(self._secrets)
                self._start = bundle.seek(sum(file.size for file in self._kept))  # over a file that was left out
            case Data(data=data) if bundle.tell() <= MAX_KEPT_BYTES:
                bundle.write(self._masker.feed(data))
            case End():
                bundle.write(self._masker.feed(b"", last=True))
                bundle.flush()
                if bundle.tell() > MAX_KEPT_BYTES:  # a mask can be longer than its secret
                    self._notes.append(f"{self._name} was left out: {TOO_LARGE}.")
                else:
                    size = bundle.tell() - self._start
                    self._kept.append(KeptFile(mask_line(self._name, self._secrets), size, self._masker.has_masked))
            case LeftOut(note=note):
                self._notes.append(note)

    async def _end(self, on_end: Callable[[Kept], None]) -> None:
        await asyncio.wait([self._copying])
        notes = self._notes
        if len(notes) > MAX_KEPT_NOTES + 1:  # the last may be the one about the limit
            unlisted = len(notes) - MAX_KEPT_NOTES
            notes = [*notes[: MAX_KEPT_NOTES - 1], f"And {unlisted:,} more like these.", notes[-1]]
        if trouble := self._trouble():
            notes.append(f"Not all files were kept. {trouble}")
        with contextlib.suppress(OSError):
            await asyncio.to_thread(_sync, self._path)
        on_end(Kept(self._kept, [mask_line(note, self._secrets) for note in notes]))

    def _trouble(self) -> str:
        if self._copying.cancelled():
            return "The run was stopped while they were copied."
        match self._copying.exception():
            case None:
                return ""
            case TimeoutError():
                return f"Reading them made no progress for {PATIENCE_SECONDS:.0f} s."
            case CannotStart() as error:
                return str(error)
            case OSError(strerror=cause):
                return f"The agent could not write to its disk ({cause})."
            case error:
                return f"The agent could not copy them ({type(error).__name__})."


def _sync(path: str) -> None:
    with open(path, "r+b", buffering=0) as file:
        os.fsync(file.fileno())
