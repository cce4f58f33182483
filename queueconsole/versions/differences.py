"""The difference between two values of a key, line by line."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice, pairwise
from os.path import commonprefix
from typing import Literal, NamedTuple

import yaml

CONTEXT = 3
MAX_STEPS = 5_000_000
MAX_LINES = 2000  # that are shown of one key
MAX_WIDTH = 2000


class Line(NamedTuple):
    kind: Literal["same", "removed", "added", "gap"]
    text: str


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    text = yaml.dump(value, Dumper=yaml.SafeDumper, allow_unicode=True, sort_keys=False, width=sys.maxsize)
    return text.removesuffix("\n...\n").strip()


def difference(before: object, after: object) -> list[Line]:
    old, new = (text.split("\n") if text else [] for text in map(as_text, (before, after)))
    lines = [_cut(line) for line in islice(_compare(old, new), MAX_LINES + 1)]
    if len(lines) > MAX_LINES:
        lines[MAX_LINES] = Line("gap", "The rest of the difference is too long to show.")
    return lines


def _cut(line: Line) -> Line:
    if len(line.text) <= MAX_WIDTH:
        return line
    return Line(line.kind, f"{line.text[:MAX_WIDTH]}… ({len(line.text) - MAX_WIDTH:,} more characters)")


def _compare(old: list[str], new: list[str]) -> Iterator[Line]:
    start = max(0, len(commonprefix([old, new])) - CONTEXT)
    old, new = old[start:], new[start:]
    end = max(0, len(commonprefix([old[::-1], new[::-1]])) - CONTEXT)
    old, new = old[: len(old) - end], new[: len(new) - end]
    for group in _groups(old, new):
        if first := start + group[0][3]:
            yield Line("gap", f"From line {first + 1:,}:")
        for tag, old_from, old_to, new_from, new_to in group:
            yield from (Line("same" if tag == "equal" else "removed", text) for text in old[old_from:old_to])
            if tag != "equal":
                yield from (Line("added", text) for text in new[new_from:new_to])


def _groups(old: list[str], new: list[str]) -> Iterable[Sequence[tuple[str, int, int, int, int]]]:
    """As difflib's. It may read all lines again for each change, so too many of both are shown as one replacement."""
    in_old, in_new = Counter(pairwise(old)), Counter(pairwise(new))
    breaks = (in_old - in_new).total() + (in_new - in_old).total()
    counts = Counter(new)
    usual = len(new) // 100 + 1  # difflib ignores lines that are more frequent
    pairs = sum(counts[line] for line in old if counts[line] <= usual)
    if (breaks + 1) * (len(old) + pairs) > MAX_STEPS:
        return [[("replace", 0, len(old), 0, len(new))]]
    return SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT)
