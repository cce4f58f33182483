"""Narrows a long list of runs to a few that include its first, so that only those few need to be sorted.

The order itself is the list's own: by a column, with nulls last, and then by id in the same direction.
"""

from collections.abc import Callable, Sequence
from datetime import date
from math import ceil, inf
from typing import TypeVar

from django.db.models import F, Max, Min, Model, Q, QuerySet
from django.utils.functional import cached_property

from agents.models import Agent
from core import sql
from core.actor import SCHEDULER
from core.models import User
from jobs.models import Detachment, Job, Lane, Run, Status
from jobs.models.runs import ADDED, ENDED, TOOK
from jobs.monitoring.search import deleted_names, priorities_in_use, with_priority
from jobs.queries.hints import Unindexed, mostly, seldom
from jobs.queries.newest import newest_finished_id
from queues.models import Queue

M = TypeVar("M", bound=Model)
V = TypeVar("V")

MAX_SORTED = 3000  # rows of several values that are taken together
GROWTH, MARGIN = 4, 1.5
INDEXED = {"started": "started_at", "finished": "finished_at", "duration": "took"}


def through_values(
    rows: QuerySet[M],
    values: Sequence[V],
    having: Callable[[Sequence[V]], Q],
    count: int,
    first_of: Callable[[QuerySet[M]], list[int]],
) -> list[int]:
    """Ids that include the first `count` rows, when those are in the order of `values`.

    It takes more values at a time while they have few rows. `first_of` gives the first rows of a single value.
    """
    ids, size, taken = list[int](), 1, 0
    while values and len(ids) < count:
        some = rows.filter(having(values[:size]))
        found = first_of(some) if size == 1 else list(some.values_list("pk", flat=True)[:MAX_SORTED])
        if size > 1 and len(found) == MAX_SORTED:
            size = ceil(size / GROWTH)
        else:
            ids += found
            values, taken = values[size:], taken + size
            likely_needed = (count - len(ids)) * taken / len(ids) if ids else inf
            size = ceil(min(size * GROWTH, MARGIN * likely_needed))
    return ids


class FirstRuns:
    """The first `count` of `runs`, whose `statuses` are either all final, or one that is not.

    `narrow` says that they are of one day or so. Then an index of all history is the long way to them.
    """

    def __init__(
        self, runs: QuerySet[Run], statuses: Sequence[str], count: int, *, descending: bool, narrow: bool
    ) -> None:
        self.runs, self.statuses, self.count = runs, statuses, count
        self.descending, self.narrow = descending, narrow
        self.finished = Status.ADDED not in statuses

    def candidates(self, column: str) -> list[int]:
        """The ids of at least those. `column` is as the address names it."""
        if Status.PROCESSING in self.statuses:  # engines keep these few
            return list(self.runs.values_list("pk", flat=True))
        match column:
            case "name":
                return self._by_name("job", "job_path", Job.objects.order_by("path"))
            case "queue":
                return self._by_name("queue", "queue_name", Queue.objects.order_by("name"))
            case "user":
                return self._first(self.runs, "user_name") if self.narrow else self._by_user()
            case "engine" | "started" | "finished" | "duration" if not self.finished:
                return self._first(self.runs)  # none has a value
            case "engine":
                return self._first(self.runs, "agent_name", "engine") if self.narrow else self._by_engine()
            case "started" | "finished" | "duration":
                return self._by_index(INDEXED[column])
            case "status":
                return self._by_values(sorted(self.statuses), lambda some: seldom(Q(status__in=some)))
            case "type":
                types = Lane.objects.order_by("type").values_list("type", flat=True).distinct()
                return self._by_values(list(types), lambda some: Q(type__in=some))
            case "priority":
                return self._by_values(sorted(priorities_in_use()), with_priority)
            case "business_date" if self.descending and not self.narrow:
                return self._by_date()
            case "added":
                return self._first(self.runs)
        return self._first(self.runs, self._key(column))

    def _key(self, field: str) -> str | Unindexed:
        return Unindexed(field) if self.narrow else field

    def _first(self, runs: QuerySet[Run], *order: str | Unindexed) -> list[int]:
        keys = [F(field) if isinstance(field, str) else field for field in order]
        newest_are_first = self.descending and not self.finished  # waiting runs have the highest ids
        keys.append(Unindexed("pk") if self.narrow and not newest_are_first else F("pk"))
        ordered = runs.order_by(*(key.desc() if self.descending else key.asc() for key in keys))
        ids = ordered.values_list("pk", flat=True)
        if not order and self.descending and self.finished and not self.narrow:
            ids = ids.filter(mostly(Q(pk__lte=self._newest_finished)))
        elif not (order or self.descending or self.finished) and self._front_of_backlog:
            in_front = list(ids.filter(pk__lte=self._front_of_backlog)[: self.count])
            if len(in_front) == self.count:
                return in_front
        return list(ids[: self.count])

    @cached_property
    def _newest_finished(self) -> int:
        return newest_finished_id()

    @cached_property
    def _front_of_backlog(self) -> int | None:
        """An id up to which a page of the oldest waiting runs is likely to be found. None if few wait."""
        waiting = Run.objects.filter(ADDED).order_by("pk").values_list("pk", flat=True)
        return next(iter(waiting[self.count + MAX_SORTED :][:1]), None)

    def _by_date(self) -> list[int]:
        """The latest date has the backlog too, all of which its index would read."""
        first, last = (Run.objects.aggregate(edge=edge("business_date"))["edge"] or date.min for edge in (Min, Max))

        def on(days: Sequence[int]) -> Q:
            return Q(business_date__range=sorted(map(date.fromordinal, (days[0], days[-1]))))

        return self._by_values(range(first.toordinal(), last.toordinal() + 1), on)

    def _by_index(self, field: str) -> list[int]:
        """Nulls are asked for apart, since an index has them last in only one direction."""
        runs = self.runs.alias(took=TOOK).filter(ENDED)
        ids = self._first(runs.filter(**{f"{field}__isnull": False}), self._key(field))
        return ids if len(ids) == self.count else ids + self._first(runs.filter(**{f"{field}__isnull": True}))

    def _by_values(self, ascending: Sequence[V], having: Callable[[Sequence[V]], Q], *then: str) -> list[int]:
        values = ascending[::-1] if self.descending else ascending
        return through_values(self.runs, values, having, self.count, lambda runs: self._first(runs, *then))

    def _by_objects(self, key: str, objects: QuerySet[Model], *then: str) -> list[int]:
        pks = list(objects.values_list("pk", flat=True))
        within = ENDED if self.finished else Q()
        return self._by_values(pks, lambda some: seldom(Q(**{f"{key}__in": sql.among(some)})) & within, *then)

    def _by_name(self, key: str, name: str, objects: QuerySet[Model]) -> list[int]:
        of_deleted = self.runs.filter(seldom(Detachment.runs_without(key)))
        return self._by_objects(key, objects) + self._first(of_deleted, name)

    def _by_user(self) -> list[int]:
        """No index has the runs without a user. They are the scheduler's, unless a user has been deleted."""
        ids = self._by_objects("user", User.objects.order_by("username"))
        userless = self.runs.filter(Detachment.runs_without("user"))
        ids += self._first(userless.filter(user_name=SCHEDULER.name))
        if deleted_names("user"):
            ids += self._first(userless.exclude(user_name=SCHEDULER.name), "user_name")
        return ids

    def _by_engine(self) -> list[int]:
        ids = self._by_objects("agent", Agent.objects.order_by("name"), "engine")
        agentless = self.runs.filter(ENDED, seldom(Detachment.runs_without("agent")))
        return ids + self._first(agentless, "agent_name", "engine")
