"""Names and paths, and how they compare."""

import unicodedata
from collections.abc import Sequence

from core.errors import Invalid

MAX_NAME = 150
MAX_PATH = 600
MAX_DEPTH = 32
MAX_SEARCH_WORDS = 20
MAX_KEY_BYTES = 2400  # PostgreSQL indexes no more than about 2,700


def fold(text: str) -> str:
    """The form in which text compares: Unicode's canonical caseless match, without outer spaces."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text.strip()).casefold())


def is_storable(text: str) -> bool:
    """PostgreSQL stores no NUL, and no database stores half a surrogate pair."""
    return "\0" not in text and (text.isascii() or text.encode(errors="ignore").decode() == text)


def search_words(text: str) -> list[str]:
    """The folded words of a search, all of which must match."""
    return list(dict.fromkeys(fold(text).split()))[:MAX_SEARCH_WORDS]


def clean_name(text: str, field: str = "name") -> str:
    name = text.strip()
    if not name.strip("."):
        raise Invalid("A name cannot be empty, or only dots.", field)
    if "/" in name:
        raise Invalid("A name cannot hold a /.", field)
    if len(name) > MAX_NAME:
        raise Invalid(f"A name has at most {MAX_NAME} characters.", field)
    if not name.isprintable() and any(unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") for char in name):
        raise Invalid("A name cannot hold line breaks or control characters.", field)
    return name


def split_path(text: str) -> list[str]:
    return [part.strip() for part in text.split("/") if part.strip()]


def path_key(text: str) -> str:
    return "/" + "/".join(map(fold, split_path(text)))


def clean_path(text: str) -> str:
    parts = [clean_name(part, "path") for part in split_path(text)]
    path = "/" + "/".join(parts)
    if len(parts) > MAX_DEPTH:
        raise Invalid(f"A path has at most {MAX_DEPTH} parts.", "path")
    if len(path) > MAX_PATH or len(fold(path).encode()) > MAX_KEY_BYTES:
        raise Invalid(f"A path has at most {MAX_PATH} characters.", "path")
    return path


def listed(names: Sequence[str], most: int) -> str:
    """Such as "a, b and 12 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
