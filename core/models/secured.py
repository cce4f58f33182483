"""What all objects with an ACL share, and the one place that decides who holds a right on them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeVar

import django_stubs_ext
from django.apps import apps
from django.contrib.auth.models import Permission
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import connection, models
from django.db.models import Q
from django.db.models.expressions import RawSQL
from django.utils import timezone

from core.durations import MAX_SECONDS
from core.models.accounts import User
from core.names import MAX_NAME

django_stubs_ext.monkeypatch()  # makes Django's classes subscriptable


class Right(models.TextChoices):
    CHANGE = "change"
    INQUIRE = "inquire"
    MANAGE = "manage"
    SUBMIT = "submit"
    DELETE = "delete"
    CONTROL = "control"


class RightsHolder(Protocol):
    """What the models need of a `core.actor.Actor`."""

    @property
    def user(self) -> User | None: ...

    @property
    def is_superuser(self) -> bool: ...

    @property
    def grants(self) -> frozenset[str]: ...


def seconds_field() -> "models.IntegerField[int | None, int | None]":
    limits = [MinValueValidator(1, "Give at least 1 second, or leave it empty."), MaxValueValidator(MAX_SECONDS)]
    return models.IntegerField(null=True, blank=True, validators=limits)


RememberedKey = models.ForeignKey  # the name by which the first migration of jobs knows it


class Edited(models.Model):
    """An object that people edit. `version` counts the saves that an open form must not overwrite."""

    version = models.PositiveIntegerField(default=0, editable=False)
    changed_at = models.DateTimeField(default=timezone.now, editable=False)
    changed_by = models.TextField(default="", editable=False)

    class Meta:
        abstract = True


S = TypeVar("S", bound="Secured", covariant=True)


class SecuredQuerySet(models.QuerySet[S]):
    def restrict(self, actor: RightsHolder, right: Right | None = None) -> Self:
        """Those on which the actor holds `right`; without one, those whose name the actor may see."""
        if self.model.held_on_all(actor, right):
            return self.all()
        return self.filter(self.model.held_by_ace(actor, right)) if actor.user and actor.user.is_active else self.none()


def ace_model(model: "type[Secured]", holder_kind: str) -> Any:
    """The guardian model that holds the ACEs of users, or of groups, on this kind of object."""
    return model._meta.get_field(f"{holder_kind}_rights").related_model


@lru_cache(maxsize=4096)
def _ace_subquery(
    model: "type[Secured]", right: Right | None, user_id: int, _vendor: str
) -> tuple[str, Sequence[object]]:
    """Cached, since building it costs more than running it. Only SQL is kept, so a revoked right is gone at once.

    The vendor is part of the key, since a draft is SQLite even beside PostgreSQL.
    """
    permissions = Permission.objects.filter(codename__in=model.codenames(right))
    own = ace_model(model, "user").objects.filter(user=user_id)
    # Not `group__user`, which joins one table more. PostgreSQL takes longer to plan this query than to run it.
    groups = User.groups.through.objects.filter(user=user_id).values("group")
    of_groups = ace_model(model, "group").objects.filter(group__in=groups)
    return _union(aces.filter(permission__in=permissions).values("content_object") for aces in (own, of_groups))


def _union(parts: "Iterable[models.QuerySet[models.Model, object]]") -> tuple[str, Sequence[object]]:
    """Each part uses its own index. Joined by OR, as guardian joins them, they make PostgreSQL test every object."""
    first, *others = parts
    return first.union(*others, all=True).query.sql_with_params()


class _AceHolder(NamedTuple):
    user: User | None
    is_superuser: bool = False
    grants: frozenset[str] = frozenset()


@lru_cache(maxsize=4096)
def _held_subquery(
    model: "type[Secured]", right: Right | None, user_id: int, _vendor: str
) -> tuple[str, Sequence[object]]:
    """As `_ace_subquery`, with the ACEs that objects inherit."""
    ways = model.ways_held(_AceHolder(User(pk=user_id)), right)
    return _union(model.objects.filter(way).values("pk") for way in ways)


class Secured(Edited):
    key = models.TextField(unique=True, editable=False)  # the folded name
    description = models.TextField(blank=True, default="", max_length=10_000)

    objects = SecuredQuerySet.as_manager()
    name_field: ClassVar[str] = "name"
    saved_with_plain_sql: ClassVar[bool] = False  # by an edit, through `core.sql`

    class Meta:
        abstract = True
        default_permissions = ("add", *Right.values)

    def __str__(self) -> str:
        return str(getattr(self, self.name_field))

    @classmethod
    def kind(cls) -> str:
        return cls.__name__.lower()

    @classmethod
    def codenames(cls, right: Right | None) -> list[str]:
        return [f"{name}_{cls.kind()}" for name in ([right] if right else Right)]

    @classmethod
    def held_on_all(cls, actor: RightsHolder, right: Right | None) -> bool:
        return actor.is_superuser or not actor.grants.isdisjoint(cls.codenames(right))

    @classmethod
    def with_own_ace(cls, actor: RightsHolder, right: Right | None) -> RawSQL:
        """The ids of those whose own ACL gives the right to the actor or one of their groups, as a subquery."""
        assert actor.user
        return RawSQL(*_ace_subquery(cls, right, actor.user.pk, connection.vendor))

    @classmethod
    def ways_held(cls, actor: RightsHolder, right: Right | None) -> list[Q]:
        """The ways in which an ACE can give the right on one of these. Any one is enough."""
        return [Q(pk__in=cls.with_own_ace(actor, right))]

    @classmethod
    def held_by_ace(cls, actor: RightsHolder, right: Right | None) -> Q:
        return Q(*cls.ways_held(actor, right), _connector=Q.OR)

    @classmethod
    def ids_held(cls, actor: RightsHolder, right: Right | None) -> "RawSQL | models.QuerySet[Self, int]":
        """The ids of what `restrict` gives, as a subquery that is quicker to build."""
        if cls.held_on_all(actor, right) or not (actor.user and actor.user.is_active):
            return cls.objects.restrict(actor, right).values_list("pk", flat=True)
        return RawSQL(*_held_subquery(cls, right, actor.user.pk, connection.vendor))

    @property
    def only_superusers_grant(self) -> bool:
        return False

    def inherits_from(self) -> "list[Secured]":
        """The objects whose ACEs also hold for this one, nearest first."""
        return []


class Named(Secured):
    name = models.CharField(max_length=MAX_NAME)

    class Meta(Secured.Meta):
        abstract = True


def secured_kinds() -> list[type[Secured]]:
    return [model for model in apps.get_models() if issubclass(model, Secured)]
