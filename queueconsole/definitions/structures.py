"""Lists and mappings of values."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar, Self, Unpack

from django.db.models import Model
from django.utils.functional import cached_property
from rest_framework import serializers

from core.editing import check_text
from core.errors import Invalid
from core.rights import suggestion
from queueconsole.definitions.faults import read_all
from queueconsole.definitions.fields import Options, Value
from queueconsole.definitions.names import Hidden, Name, Names, key_of

MAX_ITEMS = 10_000
Keys = dict[str, "serializers.Field[object, object, object, object]"]


class Many(Value, serializers.ListField):
    """One value by itself counts as a list of one. An `unordered` list is shown sorted.

    An item that names something hidden is left out. With `whole`, the entire list is left out instead.
    """

    child: Value

    def __init__(self, child: Value, unordered: bool = False, whole: bool = False, **options: Unpack[Options]) -> None:
        child.required = True
        options.setdefault("max_length", MAX_ITEMS)
        super().__init__(child=child, **options)
        self.unordered, self.whole = unordered, whole

    def nothing(self) -> list[object]:
        return []

    def to_internal_value(self, data: object) -> list[Any]:
        items = data if isinstance(data, list) else [data]
        if self.max_length and len(items) > self.max_length:
            raise Invalid(f"Give at most {self.max_length:,} at once.")
        if isinstance(data, dict) and isinstance(self.child, Shape) and data.keys().isdisjoint(self.child.by_key):
            needed = " and ".join(self.child.needed) or "keys"
            raise Invalid(f"Give a list, in which each item begins with - and has its own {needed}.")
        if not isinstance(data, list):
            return [self.child.run_validation(data)]
        return list(read_all(enumerate(items), lambda _, item: self.child.run_validation(item)).values())

    def show(self, value: Iterable[object], names: Names) -> list[object]:
        shown = []
        for item in value:
            try:
                shown.append(self.child.show(item, names))
            except Hidden:
                if self.whole:
                    raise
        return self.in_order(shown)

    def in_order(self, shown: list[object]) -> list[object]:
        return sorted(shown, key=lambda name: str(name).casefold()) if self.unordered else shown

    def brief(self, shown: Iterable[object]) -> list[object]:
        return [self.child.brief(item) for item in shown]


class Pairs(Value, serializers.DictField):
    """A mapping whose keys the user chooses. With `of`, they name objects of that model."""

    child: Value

    def __init__(self, child: Value, of: type[Model] | None = None, **options: Unpack[Options]) -> None:
        super().__init__(child=child, **options)
        self.of = of

    def nothing(self) -> dict[str, object]:
        return {}

    def to_internal_value(self, data: object) -> dict[str, object] | dict[Name, object]:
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

    def show(self, value: Mapping[str | int | Name, object], names: Names) -> dict[str, object]:
        shown = {}
        for key, item in value.items():
            with suppress(Hidden):
                shown[names.name_of(self.of, key) if self.of and isinstance(key, int) else str(key)] = item
        return dict(sorted(shown.items()))  # PostgreSQL does not keep the order of keys


class Shape(Value, serializers.Serializer):  # type: ignore[type-arg]
    """A mapping with known keys. Only those that were given are read; `defaults` fill in for the rest."""

    defaults: ClassVar[Mapping[str, object]] = {}
    always_exported: ClassVar[tuple[str, ...]] = ()  # even with their default values

    @classmethod
    @cache
    def shared(cls) -> Self:
        """Building a serializer costs far more than using it."""
        return cls()

    @cached_property
    def by_key(self) -> dict[str, Value]:
        return {key: field for key, field in self.fields.items() if isinstance(field, Value)}

    @cached_property
    def needed(self) -> list[str]:
        return [key for key, field in self.by_key.items() if field.required]

    def read(self, data: object, *, partial: bool = False, as_answered: bool = False) -> dict[str, Any]:
        """`as_answered` lets a record come back with the keys that cannot be written."""
        if not isinstance(data, dict):
            examples = [key for key, field in self.by_key.items() if not field.read_only and key != "version"]
            raise Invalid(f"Give a mapping with keys such as {', '.join(examples[:3]) or 'none'}.")
        if as_answered:
            data = {key: item for key, item in data.items() if not getattr(self.by_key.get(key), "read_only", False)}
        missing = [] if partial else [(key, None) for key in self.needed if key not in data]
        values = read_all([*data.items(), *missing], self._read_one)
        if self.defaults:
            values = {**self.defaults, **{key: value for key, value in values.items() if value is not None}}
        return values

    def _read_one(self, key: str, given: object) -> object:
        if (field := self.by_key.get(key)) is None:
            known = [name for name, other in self.by_key.items() if not other.read_only]
            hint = suggestion(key, known) or f" It takes {', '.join(known) or 'none'}."
            raise Invalid(f"There is no such key here.{hint}")
        if field.read_only:
            raise Invalid("The console sets this itself.")
        return field.run_validation(given)

    def to_internal_value(self, data: object) -> dict[str, object]:
        return self.read(data)

    def show(self, value: Mapping[str, object], names: Names) -> dict[str, object]:
        return {
            key: None if value[key] is None else field.show(value[key], names)
            for key, field in self.by_key.items()
            if key in value
        }

    def brief(self, shown: Mapping[str, object]) -> Mapping[str, object]:
        omitted = {key: item for key, item in self.defaults.items() if key not in self.always_exported}
        return shown and {key: item for key, item in shown.items() if item != omitted.get(key)}
