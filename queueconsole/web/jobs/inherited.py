"""What a job or folder takes from elsewhere, and from where, as far as the viewer may know it."""

from typing import NamedTuple

from django.utils.functional import Promise, cached_property
from django.utils.html import format_html, format_html_join
from django.utils.text import Truncator

from core.actor import Actor
from core.durations import format_duration
from core.models import Right, Secured
from core.rights import holds
from jobs.effective.lineage import Lineage, field_of, states
from jobs.models import Folder, Job
from jobs.variables import environment_name
from queueconsole.web.templatetags.frame import link

MAX_SHOWN = 60  # characters of a value


class Pair(NamedTuple):
    name: str
    value: str
    origin: Job | Folder


class Inheritance:
    def __init__(self, actor: Actor, node: Job | Folder) -> None:
        self.actor, self.node = actor, node
        self.lineage = Lineage.read(node)
        self.folders = self.lineage.folders

    @cached_property
    def _readable_folders(self) -> set[int]:
        target = self.lineage.target
        above = {folder.pk for folder in self.folders + (target.folders if target else [])}
        return set(Folder.objects.restrict(self.actor, Right.INQUIRE).filter(pk__in=above).values_list("pk", flat=True))

    def readable(self, origin: Job | Folder) -> bool:
        if isinstance(origin, Folder):
            return origin.pk in self._readable_folders
        return holds(self.actor, Right.INQUIRE, origin)

    def _inherited_origins(self, setting: str) -> list[Job | Folder]:
        return [origin for origin in self.lineage.origins(setting) if origin is not self.node]

    def find(self, name: str) -> tuple[object, Job | Folder] | None:
        """The value that holds while the node leaves this setting empty, and who sets it."""
        origin = next((origin for origin in self._inherited_origins(name) if states(origin, name)), None)
        return (getattr(origin, field_of(origin, name)), origin) if origin else None

    def hint(self, name: str, otherwise: str) -> str:
        return self.hint_for(self.find(name), otherwise)

    def hint_for(self, found: tuple[object, Job | Folder] | None, otherwise: str) -> str:
        if not found:
            return f"If not set: {otherwise}."
        value, origin = found
        shown = self._shown(value, origin)
        if not self.readable(origin):
            source = "its target" if self.lineage.target and origin not in self.folders else "a folder above"
            return format_html("If not set: {} {}.", format_html("{}, from", shown) if shown else "as set by", source)
        return format_html("If not set: {}, from {}.", shown or "one that you may not see", link(origin))

    def _shown(self, value: object, origin: Job | Folder) -> str:
        if isinstance(value, Secured):
            return link(value) if holds(self.actor, None, value) else ""
        if not self.readable(origin):
            return ""
        return format_html("<b>{}</b>", format_duration(value) if isinstance(value, int) else value)

    def pairs(self, setting: str, *, with_own: bool = False) -> list[Pair]:
        """The entries of `env` or `variables` that hold, each with who sets it."""
        origins = self.lineage.origins(setting) if with_own else self._inherited_origins(setting)
        key = environment_name if setting == "variables" else str
        found = {
            key(name): Pair(name, value, origin)
            for origin in reversed(origins)
            for name, value in getattr(origin, setting).items()
        }
        return list(found.values())

    def pairs_hint(self, setting: str, hint: str | Promise) -> str:
        """`hint`, and the entries that the node's own are laid over."""
        pairs = self.pairs(setting)
        seen = [pair for pair in pairs if self.readable(pair.origin)]
        shown: list[str] = [
            format_html("<b>{}={}</b>, from {}", name, Truncator(value).chars(MAX_SHOWN), link(origin))
            for name, value, origin in seen
        ]
        if len(seen) < len(pairs):
            shown.append("some that you may not see")
        inherited = format_html_join("; ", "{}", zip(shown))
        return format_html("{} Unless it names them, it also has: {}.", hint, inherited) if shown else str(hint)

    def retries_hint(self) -> str:
        if not (found := self.find("retry_count")):
            return "After a failure."
        count, origin = found
        words = f"{count}, after {format_duration(origin.retry_delay)}" if count and origin.retry_delay else count
        if count and origin.retry_backoff != 1:
            words = f"{words}, with a back-off of {origin.retry_backoff:g}"
        return format_html("{} 0 means none.", self.hint_for((str(words or "none"), origin), ""))

    def needs(self) -> str:
        """The figures that the node's own are added to."""
        needs = [
            (link(need.resource), need.units, link(origin))
            for origin in filter(self.readable, self._inherited_origins("resources"))
            for need in origin.needs.select_related("resource")
            if holds(self.actor, None, need.resource)
        ]
        return format_html_join("; ", "{} <b>{}</b>, from {}", needs)
