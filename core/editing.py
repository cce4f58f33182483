"""The steps that every save shares, whatever the kind of object."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, is_dataclass
from typing import Any, Generic, NamedTuple, TypedDict, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model
from django.utils import timezone

from core import audit, sql
from core.acl import Ace, insert_aces
from core.actor import SCHEDULER, Actor
from core.errors import Invalid, NotFound, Stale
from core.models import Edited, Named, Right, Secured
from core.names import clean_name, fold, is_storable
from core.rights import holds, lookup, require

M = TypeVar("M", bound=Model)
N = TypeVar("N", bound=Named)
S = TypeVar("S", bound=Secured)
T = TypeVar("T")
Owner = TypeVar("Owner", bound=Model, contravariant=True)
# New values by field; a field that is left out stays as it is. Each use case has a TypedDict of its own fields.
Changes = Mapping[str, object]


class NamedChanges(TypedDict, total=False):
    name: str
    description: str


@dataclass(frozen=True)
class Part(Generic[Owner, T]):
    """A field that is not a column of its object's row. `clean` checks a value, and returns it as `read` would."""

    read: Callable[[Owner], T]
    write: Callable[[Owner, T], None]
    clean: Callable[[Any], T]
    secret: bool = False


Parts = Mapping[str, Part[M, Any]]  # by field; each has a value of its own type


class Change(NamedTuple, Generic[T]):
    before: T | None  # None on a new object
    after: T


def many(name: str) -> Part[Model, set[T]]:
    """A many-to-many field."""
    return Part(lambda obj: set(getattr(obj, name).all()), lambda obj, items: getattr(obj, name).set(items), set)


def reread(obj: M) -> M:
    """The object as it is now that the lock is held."""
    if found := sql.load(type(obj), [obj.pk]).get(obj.pk):
        return found
    raise NotFound(f"The {obj._meta.verbose_name} was deleted meanwhile.")


def check_text(value: object, field: str) -> None:
    if isinstance(value, str):
        if not is_storable(value):
            raise Invalid("Text cannot hold a NUL or a broken character.", field)
    elif isinstance(value, Mapping):
        check_text([*value, *value.values()], field)
    elif isinstance(value, list | tuple):
        for item in value:
            check_text(item, field)


def clean_column(obj: Model, name: str, value: Any) -> Any:
    """The value as the model's field accepts it."""
    field: Any = obj._meta.get_field(name)
    if field.is_relation:
        if value is not None and not isinstance(value, field.related_model):
            raise TypeError(f"{name} takes a {field.related_model.__name__}")
        return value
    if value is None and not field.null:
        value = field.get_default()
    try:
        value = field.clean(value, obj)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), name) from None
    if field.max_length and value and len(value) > field.max_length:  # Django leaves this to forms for long text
        raise Invalid(f"Give at most {field.max_length:,} characters.", name)
    return value


def _require_existing(value: object, field: str) -> None:
    """A form finds the objects that it names before the lock is taken, so one may have been deleted since."""
    by_model: defaultdict[type[Model], set[int]] = defaultdict(set)
    for named in _objects_in(value):
        by_model[type(named)].add(named.pk)
    for model, ids in by_model.items():
        if model._default_manager.filter(pk__in=ids).count() < len(ids):
            raise Invalid(f"The {model._meta.verbose_name} was deleted meanwhile.", field)


def _objects_in(value: object) -> Iterator[Model]:
    if isinstance(value, Model):
        yield value
    elif isinstance(value, Mapping):
        yield from _objects_in([*value, *value.values()])
    elif is_dataclass(value):
        yield from _objects_in(vars(value))
    elif isinstance(value, list | set):
        for item in value:
            yield from _objects_in(item)


class Edit(Generic[M]):
    """One save, inside `writing()`. It checks the values and sets the columns; `commit` writes and audits.

    `touched` maps each field that really changes to its new value. `version` is the one that the actor's form showed.
    With `just_read` the object was read under this holding of the lock, and it is changed in place.
    """

    def __init__(
        self,
        actor: Actor,
        obj: M,
        changes: Changes,
        columns: Collection[str],
        parts: Parts[M] | None = None,
        version: int | None = None,
        *,
        just_read: bool = False,
    ) -> None:
        self.actor, self.parts = actor, parts or {}
        self.new = obj.pk is None
        self.obj = obj if self.new or just_read else reread(obj)
        self._as_read = vars(self.obj).copy()
        self.before: dict[str, object] = {}
        self.touched: dict[str, object] = {}
        self._part_changes: dict[Part[M, Any], Change[Any]] = {}
        for name, value in changes.items():
            if name not in columns and name not in self.parts:
                raise Invalid(f"A {obj._meta.verbose_name} has no such field.", name)
            self._set(name, value)
        if isinstance(self.obj, Edited) and self.touched and version not in (None, self.obj.version):
            before, after = self._shown(self.before), self._shown(self.touched)
            raise Stale(
                f"{self.obj.changed_by} changed this {obj._meta.verbose_name} while you were editing it.",
                {name: (before[name], after[name]) for name in after},
            )

    def _set(self, name: str, value: object) -> None:
        check_text(value, name)
        if part := self.parts.get(name):
            old, value = None if self.new else part.read(self.obj), part.clean(value)
            differs = bool(value) if self.new else value != old
        else:
            old, value = getattr(self.obj, name), clean_column(self.obj, name, value)
            differs = value != old
            setattr(self.obj, name, value)
        if differs:
            _require_existing(value, name)
            self.before.setdefault(name, old)
            self.touched[name] = value
            if part:
                self._part_changes[part] = Change(old, value)

    def touches(self, *names: str) -> bool:
        return not self.touched.keys().isdisjoint(names)

    def change_of(self, part: Part[M, T]) -> Change[T] | None:
        """None if the part stays as it is."""
        return self._part_changes.get(part)

    def added(self, part: Part[M, list[T]] | Part[M, set[T]]) -> list[T]:
        """The members that a collection gains."""
        before, after = self._part_changes.get(part, Change(None, ()))
        return [member for member in after if member not in (before or ())]

    def commit(self) -> M:
        obj, actor = self.obj, self.actor
        if not (self.new or self.touched):
            return obj
        if isinstance(obj, Edited):
            obj.version, obj.changed_at, obj.changed_by = obj.version + 1, timezone.now(), actor.name
        # Secret parts are kept in the object's own row.
        for name in [name for name in self.touched if name in self.parts and self.parts[name].secret]:
            self.parts[name].write(obj, self.touched[name])
        if not (isinstance(obj, Secured) and obj.saved_with_plain_sql):
            obj.save()
        elif self.new:
            sql.insert([obj])
        else:
            sql.overwrite(obj, {name for name, value in vars(obj).items() if value is not self._as_read.get(name)})
        for name, value in self.touched.items():
            if name in self.parts and not self.parts[name].secret:
                self.parts[name].write(obj, value)
        if self.new and isinstance(obj, Secured) and actor.user and not actor.is_superuser:
            insert_aces(obj, [Ace(actor.user, frozenset(Right))])
        before = {} if self.new else self._shown(self.before)
        audit.record(actor, "create" if self.new else "update", obj, before, self._shown(self.touched))
        return obj

    def _shown(self, values: Changes) -> dict[str, object]:
        hidden = {name for name, part in self.parts.items() if part.secret}
        return {name: "(secret)" if name in hidden and value else audit.plain(value) for name, value in values.items()}


def reread_to_change(actor: Actor, obj: S, changes: Changes) -> S:
    """The object as it is now, if the actor may make the changes. Naming it as it is needs only seeing that name."""
    obj = reread(obj)
    unchanged = all(name == obj.name_field and value == str(obj) for name, value in changes.items())
    if not (unchanged and holds(actor, None, obj)):
        require(actor, Right.CHANGE, obj)
    return obj


def edit_named(
    actor: Actor,
    model: type[N],
    obj: N | None,
    changes: NamedChanges,
    columns: Collection[str],
    parts: Parts[N] | None = None,
    version: int | None = None,
) -> Edit[N]:
    """Begin to add (`obj` is None) or change an object with a flat name, if the actor may."""
    if obj:
        obj = reread_to_change(actor, obj, changes)
    else:
        actor.require(f"add_{model.kind()}")
    values = dict(changes)
    if not obj or "name" in changes:
        values["name"] = clean_name(changes.get("name") or "")
    edit = Edit(actor, obj or model(), values, {"name", "description", *columns}, parts, version)
    if edit.touches("name"):
        edit.obj.key = fold(edit.obj.name)
        if lookup(SCHEDULER, model, edit.obj.name) not in (None, obj):
            raise Invalid(f"The name “{edit.obj.name}” is taken by another {model.kind()}.", "name")
    return edit


def note_action(actor: Actor, action: str, obj: Secured, **values: object) -> None:
    """Write an operator's action, such as a Stop. It leaves `version` alone: open forms do not send these columns."""
    before = {name: getattr(obj, name) for name in values}
    if before != values:
        for name, value in {**values, "changed_at": timezone.now(), "changed_by": actor.name}.items():
            setattr(obj, name, value)
        obj.save(update_fields=[*values, "changed_at", "changed_by"])
        audit.record(actor, action, obj, before, values)
