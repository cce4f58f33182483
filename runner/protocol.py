"""What an agent and the console say to each other.

The agent dials `SOCKET_PATH` with `Authorization: Bearer TOKEN` and `PROTOCOL_HEADER`. Each binary frame is a
MessagePack list of messages. A connection opens with Hello, Welcome, Inventory, in that order. The inventory
follows the welcome so that it is newer than the console's choice of this connection over any earlier one.

The protocol grows only by addition, so that agents can be upgraded later than the console. Both sides ignore a field
that they do not know. Whatever an older agent would get wrong is named in runner/features.py.
"""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from runner.bounded import ByteCount, Line, Sentences, Word
from runner.kept import Kept

VERSION = 1
SOCKET_PATH = "/api/v1/agent/"
PROTOCOL_HEADER = "Queueconsole-Protocol"

HEARTBEAT_SECONDS = 3.0
SILENCE_SECONDS = 15.0  # either side drops a connection that says nothing for this long
GRACE_SECONDS = 10.0  # between the polite signal and the kill
MAX_CHUNK = 256 * 1024  # small enough that storing one does not delay a start
MAX_UNSTORED = 4 * MAX_CHUNK  # output that an agent may have sent, over all runs, without a Stored for it
TAIL_SHARE = 10  # a tenth of a run's output limit is kept for the end of its output, which is sent when it ends
MAX_FRAME = 16 * 1024 * 1024
MAX_ENGINES = 1000
MATCHED = "Its output reports an error"  # how the reason ends when `fail_on_output` fails a run
DEFAULT_ENGINES = 16
ARRIVALS_AT_ONCE = 100  # few enough that submitting them does not delay a start

# A run's whole output for as long as it waits its turn on the agent.
WAITING_FOR_TURN = b"[Waiting for another run that keeps the same files.]\n"

JobType = Literal["shell", "python", "powershell", "cmd", "url"]
FIRST_TYPES = ("shell", "python", "powershell", "url")  # the first console refuses a Hello with others in `types`
Outcome = Literal["completed", "failed", "timeout", "stopped"]


class Message(msgspec.Struct, tag=True, tag_field="is", frozen=True, omit_defaults=True):
    pass


class Heartbeat(Message, frozen=True):
    """Sent by the agent every `HEARTBEAT_SECONDS`; the console answers with one."""


# From the agent


class Hello(Message, frozen=True):
    journal: Word  # random; lives as long as the agent's data directory
    life: Word  # random; lives as long as the agent's program
    engines: Annotated[int, Meta(ge=1, le=MAX_ENGINES)]
    types: Annotated[list[Word], Meta(max_length=256)]
    host: Word = ""
    version: Word = ""
    features: Annotated[list[Word], Meta(max_length=256)] = []
    later_types: Annotated[list[Word], Meta(max_length=256)] = []  # those that are not `FIRST_TYPES`
    build: Word = ""  # see runner/build.py
    reloads: bool = False  # it understands Reload
    previous_life: Word = ""  # of the program that this one replaced, whose connection may not be seen as closed yet


class Inventory(Message, frozen=True):
    """Every run in the journal, running or ended. One that is missing never arrived."""

    keys: list[Word]


class Output(Message, frozen=True):
    """The next bytes of a run's output. After a reconnection the agent repeats from the last Stored, or from 0."""

    key: Word
    offset: ByteCount
    data: Annotated[bytes, Meta(max_length=MAX_CHUNK)]


class FilePiece(Message, frozen=True):
    """Bytes of an ended run's kept files: from 0 on each connection, and then from where FilesStored says."""

    key: Word
    offset: ByteCount
    data: Annotated[bytes, Meta(max_length=MAX_CHUNK)]


class Finished(Message, frozen=True):
    """Follows the run's last Output and FilesStored, and is repeated on each connection until Forget."""

    key: Word
    outcome: Outcome
    exit_code: Annotated[int, Meta(ge=-(2**31), le=2**32)] | None = None
    reason: Sentences = ""
    ago: Annotated[float, Meta(ge=0, le=1e9)] = 0.0  # seconds since it ended, so that clocks need not agree
    cpu_seconds: Annotated[float, Meta(ge=0, le=1e15)] | None = None
    peak_memory_bytes: Annotated[int, Meta(ge=0, le=2**62)] | None = None
    matched_line: Line = ""  # apart from the reason, which more people may see
    kept: Kept | None = None


class Leaving(Message, frozen=True):
    """Send no more runs on this connection. The agent ignores any Start that crosses this, so an Inventory follows.

    Without `trouble`, it exits once its own runs are forgotten. With it, it connects anew when that is over.
    """

    trouble: Sentences = ""


class Reloading(Message, frozen=True):
    """The agent has begun to reload, so it will soon drop this connection, or else send ReloadFailed."""


class ReloadFailed(Message, frozen=True):
    """The agent goes on with the program that it has."""

    reason: Sentences


class SeenFile(msgspec.Struct, frozen=True, omit_defaults=True):
    path: Annotated[bytes, Meta(max_length=100_000)]  # a name need not be text
    version: Annotated[str, Meta(pattern=r"^[0-9a-f]{0,64}$")] = ""  # once settled; the same on every agent
    changed: float = 0.0  # Unix time


class Sighted(Message, frozen=True):
    """What a Watch finds, whenever that changes."""

    key: Word
    state: Literal["absent", "growing", "unreadable", "settled"]
    file: SeenFile | None = None
    detail: Sentences = ""


class Arrived(Message, frozen=True):
    """Settled files that a Watch with `every` has not reported on this connection. The next wait for SendMore."""

    key: Word
    files: Annotated[list[SeenFile], Meta(max_length=ARRIVALS_AT_ONCE)]


class Declined(Message, frozen=True):
    """The run's file is not as its Start said. The run never entered the journal."""

    key: Word


# From the console


class Welcome(Message, frozen=True):
    name: str
    hears_reloading: bool = False  # the first console refuses Reloading and ReloadFailed


class Refused(Message, frozen=True):
    """The last message of a connection. Its form never changes, so that any version can read it."""

    reason: str
    final: bool = False  # dialling again cannot help


class Request(msgspec.Struct, frozen=True):
    url: str
    method: str
    headers: dict[str, str]
    body: str


class JobSettings(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The settings that reach the agent just as the job has them. Each is named as its column, and has its default."""

    working_directory: str = ""
    success_codes: list[int] | None = None
    fail_on_output: list[str] | None = None
    keep_files: list[str] = []


class Watch(msgspec.Struct, frozen=True, omit_defaults=True):
    key: str = ""
    pattern: str = ""  # if empty, only `path` will do
    path: bytes = b""  # if it is among the matches, the others do not count
    stable: float = 0.0
    every: bool = False  # report each file that settles
    account: str = ""
    directory: str = ""  # the job's working directory
    password: str = ""  # as in Start


class Watches(Message, frozen=True):
    """A connection begins with none."""

    add: list[Watch] = []
    remove: list[str] = []


class SendMore(Message, frozen=True):
    """Answers each Arrived, once the console has committed it."""

    key: str


class AwaitedFile(msgspec.Struct, frozen=True, omit_defaults=True):
    watch_key: str
    path: bytes  # for QC_FILE
    version: str
    may_be_absent: bool = False

    def agrees_with(self, sighted: Sighted) -> bool:
        if sighted.state == "settled" and sighted.file:
            return (sighted.file.path, sighted.file.version) == (self.path, self.version)
        return self.may_be_absent and sighted.state == "absent"


class Start(JobSettings, Message, frozen=True, tag=True, tag_field="is"):
    """Execute a run, unless the journal already has its key."""

    key: str  # digits, lower-case letters and "-"
    type: JobType
    source: str
    env: dict[str, str]  # goes on top of the agent's small base environment
    token: str  # for the `queueconsole` command inside the job; masked like a secret
    output_limit: int
    timeout: float | None = None
    account: str = ""
    secrets: list[str] = []  # to mask in the output and the reason
    request: Request | None = None
    password: str = ""  # of `account`: its credential's secret, with which Windows logs on
    file: AwaitedFile | None = None


class Stop(Message, frozen=True):
    """End a run's whole process tree. A no-op if the run has ended or is unknown."""

    key: str


class Stored(Message, frozen=True):
    """Answers each Output: the console has committed this run's bytes up to `offset`, or does not want them."""

    key: str
    offset: int


class FilesStored(Message, frozen=True):
    """Answers each FilePiece: the console has committed this run's files up to `offset`, or does not want them."""

    key: str
    offset: int


class Forget(Message, frozen=True):
    """The console has committed this run's result, or does not want it."""

    key: str


class Reload(Message, frozen=True):
    """Switch to the program that is installed now, and keep the runs. The agent then connects with a new `life`."""


Report = (
    Hello
    | Inventory
    | Sighted
    | Arrived
    | Declined
    | Output
    | FilePiece
    | Finished
    | Leaving
    | Reloading
    | ReloadFailed
    | Heartbeat
)
Order = Welcome | Refused | Watches | SendMore | Start | Stop | Stored | FilesStored | Forget | Reload | Heartbeat

encode = msgspec.msgpack.encode
decode_reports = msgspec.msgpack.Decoder(list[Report]).decode
decode_orders = msgspec.msgpack.Decoder(list[Order]).decode
