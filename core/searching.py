"""Searching a column that has no folded twin."""

import re

from django.db.models import Q


def contains(field: str, text: str) -> Q:
    """Like `icontains`, which ignores case only in ASCII on SQLite, and on PostgreSQL with the C locale."""
    if text.isascii():
        return Q(**{f"{field}__icontains": text})
    cases = (dict.fromkeys((char, char.lower(), char.upper())) for char in text)
    return Q(**{f"{field}__regex": "".join(f"(?:{'|'.join(map(re.escape, each))})" for each in cases)})
