"""What a job or folder takes from elsewhere, and from where, as far as the viewer may know it."""

from functools import cached_property
from typing import Any

from django.utils.html import format_html, format_html_join

from core.actor import Actor
from core.durations import format_duration
from core.models import Right, Secured
from core.rights import holds
from jobs.models import Folder, Job
from queueconsole.web.templatetags.frame import link


class Inheritance:
    def __init__(self, actor: Actor, node: Job | Folder) -> None:
        self.actor, self.node = actor, node
        self.target = getattr(node, "reference", None)

    @cached_property
    def folders(self) -> list[Any]:
        """Those above the node itself, nearest first."""
        return self.node.inherits_from()

    @cached_property
    def origins(self) -> list[Any]:
        """A reference job follows its target, and the target's folders."""
        return [self.target, *self.target.inherits_from()] if self.target else self.folders

    @cached_property
    def _readable_folders(self) -> set[int]:
        above = {folder.pk for folder in (*self.folders, *self.origins) if isinstance(folder, Folder)}
        return set(Folder.objects.restrict(self.actor, Right.INQUIRE).filter(pk__in=above).values_list("pk", flat=True))

    def readable(self, origin: Job | Folder) -> bool:
        if isinstance(origin, Folder):
            return origin.pk in self._readable_folders
        return holds(self.actor, Right.INQUIRE, origin)

    def find(self, name: str) -> tuple[Any, Any] | None:
        """The value that holds while the node leaves this setting empty, and who sets it."""
        if name == "queue" and self.target and self.target.override_queue:
            return self.target.override_queue, self.target
        origins = self.origins + self.folders if name.endswith("_timeout") else self.origins
        return next(((value, origin) for origin in origins if (value := getattr(origin, name))), None)

    def hint(self, name: str, otherwise: str) -> str:
        if not (found := self.find(name)):
            return f"If not set: {otherwise}."
        value, origin = found
        shown = self._shown(value, origin)
        if not self.readable(origin):
            source = "its target" if self.target else "a folder above"
            return format_html("If not set: {} {}.", format_html("{}, from", shown) if shown else "as set by", source)
        return format_html("If not set: {}, from {}.", shown or "one that you may not see", link(origin))

    def _shown(self, value: Any, origin: Job | Folder) -> str:
        if isinstance(value, Secured):
            return link(value) if holds(self.actor, None, value) else ""
        if not self.readable(origin):
            return ""
        return format_html("<b>{}</b>", format_duration(value) if isinstance(value, int) else value)

    def needs(self) -> str:
        """The figures that the node's own are added to."""
        needs = [
            (link(need.resource), need.units, link(origin))
            for origin in filter(self.readable, self.origins)
            for need in origin.needs.select_related("resource")
            if holds(self.actor, None, need.resource)
        ]
        return format_html_join("; ", "{} <b>{}</b>, from {}", needs)
