"""Who is acting."""

from dataclasses import dataclass, field
from typing import Self

from django.http import HttpRequest
from django.utils.functional import cached_property

from core import named_queries
from core.errors import Forbidden
from core.models import User


@dataclass(eq=False)
class Actor:
    """Lives for one request, so the rights that it caches are never stale for long."""

    user: User | None
    address: str = ""
    run_id: int | None = None  # set when a running job is acting, as its credential's user or as nobody
    system: bool = False  # the console itself, named after its address if it has one
    proven: set[tuple[str, int, str]] = field(default_factory=set)  # (kind, id, right) that it holds
    warnings: list[tuple[str, str]] = field(default_factory=list)  # (a job's path, what else an edit did to that job)

    @classmethod
    def for_request(cls, request: HttpRequest) -> Self:
        if not hasattr(request, "actor"):
            user = request.user if request.user.is_authenticated else None
            request.actor = cls(user, request.META.get("REMOTE_ADDR", ""))  # type: ignore[attr-defined]
        return request.actor  # type: ignore[attr-defined,no-any-return]

    @property
    def name(self) -> str:
        if self.user:
            return self.user.username
        return (self.address or "scheduler") if self.system else f"run {self.run_id}"

    @property
    def is_superuser(self) -> bool:
        return self.system or bool(self.user and self.user.is_active and self.user.is_superuser)

    @cached_property
    def grants(self) -> frozenset[str]:
        """The privileges and kind-wide rights of the user and their groups, such as `monitor` or `inquire_job`."""
        if not (self.user and self.user.is_active):
            return frozenset()
        return named_queries.privileges_of(self.user.pk)

    def forget_rights(self) -> None:
        """For work that begins again, because the definitions have changed."""
        self.proven.clear()
        vars(self).pop("grants", None)

    def take_warnings(self) -> list[tuple[str, str]]:
        taken, self.warnings = self.warnings, []
        return taken

    def has(self, privilege: str) -> bool:
        return self.is_superuser or privilege in self.grants

    def require(self, privilege: str) -> None:
        if not self.has(privilege):
            raise Forbidden(f"You need the privilege {privilege} for this. An admin can grant it.")

    def require_superuser(self, act: str, field: str = "") -> None:
        if not self.is_superuser:
            raise Forbidden(f"Only a superuser may {act}.", field)


SCHEDULER = Actor(None, system=True)
COMMAND_LINE = Actor(None, "command line", system=True)
