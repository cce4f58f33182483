"""A run's output: bytes, stored as they come. A chunk is compressed if that makes it shorter, and only then."""

import zlib
from collections.abc import Collection, Iterator

from django.db.models import Exists, OuterRef, QuerySet

from jobs.models import FileChunk, OutputChunk
from jobs.queries.dispatch import insert_output, output_end
from runner.protocol import TAIL_SHARE, WAITING_FOR_TURN

MEGABYTE = 1024 * 1024
CEILING = 1001 * MEGABYTE  # the agent applies the limit in the settings; this is for one that does not
CHUNKS_AT_ONCE = 8
SHORTEST_COMPRESSED = 200  # bytes; anything shorter gains too little


def size(run_id: int) -> int:
    return output_end(run_id)[0]


def waiting_for_turn(run_ids: Collection[int]) -> set[int]:
    """Of these Processing runs, those whose whole output is their agent's word that they wait to keep files."""
    if not run_ids:
        return set()
    said = OutputChunk.objects.filter(run__in=run_ids, end=len(WAITING_FOR_TURN), data=WAITING_FOR_TURN)
    more = OutputChunk.objects.filter(run=OuterRef("run"), end__gt=len(WAITING_FOR_TURN))
    return set(said.filter(~Exists(more)).values_list("run", flat=True))


def is_at_limit(run_id: int) -> bool:
    """Whether a running job's output stands exactly where its agent stops sending.

    Any whole number of megabytes counts as the limit, since the setting may have changed after the run started.
    """
    stored, shift = output_end(run_id)
    sent = stored - shift
    limit = round(sent * TAIL_SHARE / (TAIL_SHARE - 1) / MEGABYTE) * MEGABYTE
    return limit > 0 and sent == limit - limit // TAIL_SHARE


def compress(data: bytes) -> bytes:
    """At the fastest level, since the dispatch pass waits for it."""
    if len(data) < SHORTEST_COMPRESSED:
        return data
    compressed = zlib.compress(data, level=1)
    return compressed if len(compressed) < len(data) else data


def _expand(stored: bytes, length: int) -> bytes:
    return zlib.decompress(stored) if len(stored) < length else stored


def append(run_id: int, offset: int, data: bytes) -> None:
    """Store what is new in `data`. `offset` is the agent's count.

    An agent repeats itself after a broken connection. After a restore it goes on from beyond what is stored.
    """
    stored, shift = output_end(run_id)
    if (missing := offset + shift - stored) > 0:
        add_note(run_id, f"{missing:,} bytes of output are missing here", replacing=missing)
        stored, shift = output_end(run_id)
    start = offset + shift
    if start <= stored < start + len(data) <= CEILING:
        insert_output(run_id, stored, start + len(data), shift, compress(data[stored - start :]))


def add_note(run_id: int, text: str, replacing: int = 0) -> None:
    """Add a line of the console's own, in place of that many of the agent's bytes."""
    stored, shift = output_end(run_id)
    in_mid_line = stored > 0 and b"".join(stream(run_id, stored - 1, stored)) != b"\n"
    note = (b"\n" if in_mid_line else b"") + f"[... {text} ...]\n".encode()
    if stored + len(note) <= CEILING:
        insert_output(run_id, stored, stored + len(note), shift + len(note) - replacing, note)


def stream(run_id: int, offset: int = 0, end: int | None = None) -> Iterator[bytes]:
    """The bytes from `offset` to `end` (default: as far as they go now), a few chunks in memory at a time.

    Checks no right: see `jobs.runs.access.find_readable`.
    """
    yield from read_chunks(OutputChunk.objects.filter(run=run_id), offset, size(run_id) if end is None else end)


def read_chunks(rows: QuerySet[OutputChunk] | QuerySet[FileChunk], offset: int, end: int) -> Iterator[bytes]:
    """The bytes from `offset` to `end` of one run's chunks."""
    count = CHUNKS_AT_ONCE
    in_order = rows.order_by("end").values_list("start", "end", "data")
    while offset < end and (chunks := list(in_order.filter(end__gt=offset)[:count])):
        whole = b"".join(_expand(bytes(data), stop - start) for start, stop, data in chunks if start < end)
        piece = whole[offset - chunks[0][0] :][: end - offset]
        offset += len(piece)
        yield piece
        # A job that prints line by line leaves many small chunks.
        count = min(count * 2, 128) if len(piece) < MEGABYTE else CHUNKS_AT_ONCE
