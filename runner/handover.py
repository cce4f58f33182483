"""What an agent's program passes to the one that replaces it.

A later version reads what this one writes. So only add fields, each with a default, and never rename or remove one.
It holds secrets, so it travels in a file in memory, which only the descriptor's number names.
Times are by the monotonic clock, which goes on through `exec`.
"""

import functools
import os

from msgspec import Struct, msgpack

from runner.journal import Result
from runner.judging import TextSearch
from runner.keeping import FilesToKeep

VARIABLE = "QUEUECONSOLE_AGENT_HANDOVER"


class HandedTail(Struct):
    starts: list[int]
    end: int
    failed: bool


class HandedSpool(Struct):
    limit: int
    head_limit: int
    on_disk: int
    created: bool
    tail: bytes
    tail_files: HandedTail
    dropped: int
    why_dropped: str
    unwritten: bytes


class HandedScript(Struct):
    job: str
    name: str
    source: str
    account: str
    path: str
    written: tuple[int, ...] | None


class HandedMeter(Struct):
    began: float
    own_seconds: dict[int, float]  # by pid, at the last sample
    cpu_seconds: float
    peak_memory_bytes: int


class HandedProcess(Struct):
    pid: int
    pipe: int  # -1 once the job has closed it
    meter: HandedMeter
    script: HandedScript | None = None


class HandedTimeout(Struct):
    at: float
    result: Result


class HandedRun(Struct):
    key: str
    spool: HandedSpool
    stored: int
    secrets: list[str]
    held: bytes  # output that may be the beginning of a secret
    covered: int
    result: Result | None
    ended_at: float
    process: HandedProcess | None = None
    timeout: HandedTimeout | None = None
    success_codes: list[int] | None = None
    search: TextSearch | None = None
    to_keep: FilesToKeep | None = None
    end_mark: str = ""
    turn_pipe: int = -1


class Handover(Struct):
    data: str  # the data directory
    token: str
    life: str
    features: list[str]
    waits_for_console: bool
    leaving: bool
    busy_at: float
    runs: list[HandedRun]
    pipes: list[int] = []  # all that are open, also those that ended runs left to their daemons
    agent_peak: int = 0
    process_name: bytes = b""
    trial: bool = False  # only show that it can be read, and exit


@functools.cache
def received() -> Handover | None:
    """None, unless this program replaces another."""
    if not (descriptor := os.environ.pop(VARIABLE, "")):
        return None
    with open(int(descriptor), "rb") as file:
        return msgpack.decode(file.read(), type=Handover)
