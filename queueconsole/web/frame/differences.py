"""A field's saved value beside the one that a person typed, as a form shows them after a conflict."""

from dataclasses import dataclass

from django import forms
from django.db.models import Model

from core.names import listed

MAX_LISTED = 50  # members of a list
NOT_CHANGED = "(not changed)"


@dataclass(frozen=True)
class Difference:
    label: str
    saved: str
    yours: str


def as_texts(field: forms.Field, saved: object, yours: object) -> tuple[str, str]:
    """Long lists are given by what the other lacks."""
    if isinstance(saved, list) and isinstance(yours, list):
        both = set(saved) & set(yours)
        if len(both) > MAX_LISTED:
            return _beyond(both, saved), _beyond(both, yours)
    return as_text(field, saved), as_text(field, yours)


def as_text(field: forms.Field, value: object) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return listed(sorted(map(str, value)), MAX_LISTED)
    shown = value if isinstance(value, Model) else field.prepare_value(value)
    return "" if shown is None else str(shown)


def _beyond(both: set[object], members: list[object]) -> str:
    own = listed(sorted(map(str, set(members) - both)), MAX_LISTED)
    shared = f"the {len(both):,} that both have"
    return f"{own}, and {shared}" if own else shared
