"""Pieces of queries that Django lacks."""

import re

from django.db.models import Func, IntegerField, Model, Q, QuerySet, Subquery, Value


def contains(field: str, text: str) -> Q:
    """Like `icontains`, which ignores case only in ASCII on SQLite, and on PostgreSQL with the C locale."""
    if text.isascii():
        return Q(**{f"{field}__icontains": text})
    cases = (dict.fromkeys((char, char.lower(), char.upper())) for char in text)
    whole = Q(**{f"{field}__regex": "".join(f"(?:{'|'.join(map(re.escape, forms))})" for forms in cases)})
    # SQLite calls Python for a regular expression, so a quicker test comes first.
    longest_ascii = max(re.split("[^\x00-\x7f]", text), key=len)
    return contains(field, longest_ascii) & whole if longest_ascii else whole


def count_subquery(rows: QuerySet[Model, object]) -> Subquery:
    """A count for each row of the outer query. Unlike `Count`, several do not multiply each other's joins."""
    return Subquery(rows.order_by().values(total=Func(Value(1), function="COUNT", output_field=IntegerField())))
