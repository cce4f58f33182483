"""Lists and mappings of values."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, ClassVar, Self

from rest_framework import serializers

from core.editing import check_text
from core.errors import Invalid
from core.rights import suggestion
from queueconsole.definitions.faults import read_all
from queueconsole.definitions.fields import Value
from queueconsole.definitions.names import Hidden, Name, Names, key_of

MAX_ITEMS = 10_000


class Many(Value, serializers.ListField):
    """One value by itself counts as a list of one. An `unordered` list is shown sorted.

    Items that name something hidden are left out, or else the `whole` list is.
    """

    child: Value

    def __init__(self, child: Value, unordered: bool = False, whole: bool = False, **options: Any) -> None:
        child.required = True
        super().__init__(child=child, **{"max_length": MAX_ITEMS, **options})
        self.unordered, self.whole = unordered, whole

    def nothing(self) -> Any:
        return []

    def to_internal_value(self, data: Any) -> Any:
        items = data if isinstance(data, list) else [data]
        if self.max_length and len(items) > self.max_length:
            raise Invalid(f"Give at most {self.max_length:,} at once.")
        if isinstance(data, dict) and isinstance(self.child, Shape) and data.keys().isdisjoint(self.child.by_key):
            needed = " and ".join(self.child.needed) or "keys"
            raise Invalid(f"Give a list, in which each item begins with - and has its own {needed}.")
        if not isinstance(data, list):
            return [self.child.run_validation(data)]
        return list(read_all(enumerate(items), lambda _, item: self.child.run_validation(item)).values())

    def show(self, value: Any, names: Names) -> Any:
        shown = []
        for item in value:
            with suppress(*(() if self.whole else (Hidden,))):
                shown.append(self.child.show(item, names))
        return sorted(shown, key=str.casefold) if self.unordered else shown

    def brief(self, shown: Any) -> Any:
        return [self.child.brief(item) for item in shown]


class Pairs(Value, serializers.DictField):
    """A mapping whose keys the user chooses. With `of`, they name objects of that model."""

    child: Value

    def __init__(self, child: Value, of: Any = None, **options: Any) -> None:
        super().__init__(child=child, **options)
        self.of = of

    def nothing(self) -> Any:
        return {}

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, dict):
            raise Invalid("Give a mapping of names to values.")
        if len(data) > MAX_ITEMS:
            raise Invalid(f"Give at most {MAX_ITEMS:,} names.")
        check_text(list(data), "")
        values = read_all(data.items(), lambda _, item: self.child.run_validation("" if item is None else item))
        if not self.of:
            return values
        if len({key_of(self.of, text) for text in values}) < len(values):
            raise Invalid("The same name is given twice.")
        return {Name(self.of, text): value for text, value in values.items()}

    def show(self, value: Any, names: Names) -> Any:
        shown = {}
        for key, item in value.items():
            with suppress(Hidden):
                shown[key.text if isinstance(key, Name) else names.name_of(self.of, key) if self.of else key] = item
        return dict(sorted(shown.items()))  # PostgreSQL does not keep the order of keys


class Shape(Value, serializers.Serializer):  # type: ignore[type-arg]
    """A mapping with known keys. Only those that were given are read; `defaults` fill in for the rest."""

    defaults: ClassVar[Mapping[str, Any]] = {}

    @classmethod
    @cache
    def shared(cls) -> Self:
        """Building a serializer costs far more than using it."""
        return cls()

    @cached_property
    def by_key(self) -> dict[str, Any]:
        return dict(self.fields)

    @cached_property
    def needed(self) -> list[str]:
        return [key for key, field in self.by_key.items() if field.required]

    def read(self, data: Any, *, partial: bool = False, as_answered: bool = False) -> dict[str, Any]:
        """`as_answered` lets a record come back with the keys that cannot be written."""
        if not isinstance(data, dict):
            raise Invalid(f"Give a mapping with keys such as {', '.join(list(self.by_key)[:3]) or 'none'}.")
        if as_answered:
            data = {key: item for key, item in data.items() if not getattr(self.by_key.get(key), "read_only", False)}
        missing = [] if partial else [(key, None) for key in self.needed if key not in data]
        values = read_all([*data.items(), *missing], self._read_one)
        if self.defaults:
            values = {**self.defaults, **{key: value for key, value in values.items() if value is not None}}
        return values

    def _read_one(self, key: str, given: Any) -> Any:
        if (field := self.by_key.get(key)) is None:
            known = [name for name, each in self.by_key.items() if not each.read_only]
            hint = suggestion(key, known) or f" It takes {', '.join(known) or 'none'}."
            raise Invalid(f"There is no such key here.{hint}")
        if field.read_only:
            raise Invalid("The console sets this itself.")
        return field.run_validation(given)

    def to_internal_value(self, data: Any) -> Any:
        return self.read(data)

    def show(self, value: Any, names: Names) -> Any:
        return {
            key: None if value[key] is None else field.show(value[key], names)
            for key, field in self.by_key.items()
            if key in value
        }

    def brief(self, shown: Any) -> Any:
        return shown and {key: item for key, item in shown.items() if item != self.defaults.get(key)}
