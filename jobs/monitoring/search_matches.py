"""What one part of a search finds: a condition on runs, or the ids of the runs that meet it."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from jobs.models import Run
from jobs.queries.hints import Among, mostly, row_by_row
from jobs.queries.newest import newest_finished_id
from jobs.queries.recent_runs import finished_since

MAX_IDS = 40_000  # with more matches, a page is sooner filled by testing each run


class OfFinished(NamedTuple):
    """A condition that no unfinished run meets."""

    condition: Q


Match = Q | OfFinished | list[int]


def ids_or_test(condition: Q, among: QuerySet[Run]) -> Q | list[int]:
    """A list asks several queries, and reading the ids once spares each of them the search."""
    ids = list(among.filter(condition).values_list("pk", flat=True)[:MAX_IDS])
    return ids if len(ids) < MAX_IDS else row_by_row(condition)


def among_finished(condition: Q, indexed: Q, since: datetime | None = None) -> Match:
    """`indexed` is the condition of the index that serves it. With `since`, the recent runs are tested instead."""
    found = ids_or_test(condition, Run.objects.filter(finished_since(since) if since else indexed))
    return OfFinished(found) if isinstance(found, Q) else found


def any_of(matches: Iterable[Match]) -> Q:
    """Empty if there are none. The ids become one list, which both databases can walk in order."""
    conditions, of_finished, ids = [], [], set[int]()
    for match in matches:
        if isinstance(match, Q):
            conditions.append(match)
        elif isinstance(match, OfFinished):
            of_finished.append(match.condition)
        else:
            ids.update(match)
    either = Q(*([Among("pk", sorted(ids))] if ids else []), *conditions, *of_finished, _connector=Q.OR)
    if of_finished and not conditions:
        return mostly(Q(pk__lte=max([newest_finished_id(), *ids]))) & either
    return either
