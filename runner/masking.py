"""Hides secrets in a stream of bytes, wherever the writes happen to split them."""

from collections.abc import Iterable, Iterator

from runner.bounded import LONGEST_LINE

MASK = b"***"
SHORTEST_LINE = 8  # a shorter line of a many-line secret, such as "}", would mask innocent output


class Masker:
    def __init__(self, secrets: Iterable[str], held: bytes = b"", covered: int = 0) -> None:
        self._secrets = {form.encode() for secret in secrets for form in _forms(secret) if form}
        self._held = held  # may be the beginning of a secret
        self._covered = covered  # how much of that lies under a mask that is already out
        self.has_masked = False

    @property
    def pending(self) -> tuple[bytes, int]:
        """What another masker needs to go on from here."""
        return self._held, self._covered

    def feed(self, data: bytes, *, last: bool = False) -> bytes:
        """Return what is safe to show now. Secrets that overlap get one mask."""
        data = self._held + data
        undecided = len(data) if last else self._first_unfinished(data)
        shown = []
        position = self._covered
        for start, end in sorted(self._occurrences(data, before=undecided)):
            if start >= position:
                shown += [data[position:start], MASK]
                self.has_masked = True
            position = max(position, end)
        shown.append(data[position:undecided])
        self._held, self._covered = data[undecided:], max(0, position - undecided)
        return b"".join(shown)

    def _occurrences(self, data: bytes, before: int) -> Iterator[tuple[int, int]]:
        for secret in self._secrets:
            start = -1
            while 0 <= (start := data.find(secret, start + 1)) < before:
                yield start, start + len(secret)

    def _first_unfinished(self, data: bytes) -> int:
        first = len(data)
        for secret in self._secrets:
            start = max(-1, len(data) - len(secret))
            while (start := data.find(secret[0], start + 1, first)) >= 0:
                if secret.startswith(data[start:]):
                    first = start
        return first


def mask_text(text: str, secrets: Iterable[str]) -> str:
    return Masker(secrets).feed(text.encode(errors="replace"), last=True).decode()


def mask_line(text: str, secrets: Iterable[str]) -> str:
    """It then fits a `Line` of the protocol."""
    return mask_text(text, secrets).replace("\0", " ")[:LONGEST_LINE]


def _forms(secret: str) -> list[str]:
    """A shell trims a secret, and folds its lines, as soon as a script forgets to quote it."""
    lines = (line.strip() for line in secret.splitlines())
    return [secret.strip(), *(line for line in lines if len(line) >= SHORTEST_LINE)]
