"""What one part of a search finds: a condition on runs, or the ids of the runs that meet it."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from jobs.models import Run
from jobs.queries.hints import Among, mostly, row_by_row
from jobs.queries.newest import newest_finished_id
from jobs.queries.recent_runs import finished_since
from jobs.queries.sample import sample_ids

MAX_IDS = 40_000  # with more matches, a page is sooner filled by testing each run
FEW_IDS = 5000


class OfFinished(NamedTuple):
    """A condition that no unfinished run meets."""

    condition: Q


Match = Q | OfFinished | list[int]


def _ids_if_under(most: int, runs: QuerySet[Run]) -> list[int] | None:
    ids = list(runs.values_list("pk", flat=True)[:most])
    return ids if len(ids) < most else None


def ids_or_test(condition: Q, among: QuerySet[Run]) -> Q | list[int]:
    """A list asks several queries, and reading the ids once spares each of them the search."""
    ids = _ids_if_under(MAX_IDS, among.filter(condition))
    return row_by_row(condition) if ids is None else ids


def ids_if_few(condition: Q) -> Match:
    """For one that has an index. With a list of ids, neither database steps through the backlog to find a few."""
    ids = _ids_if_under(FEW_IDS, Run.objects.filter(condition))
    return condition if ids is None else ids


def among_finished(condition: Q, indexed: Iterable[Q], since: datetime | None = None) -> Iterator[Match]:
    """An index serves the condition within each of `indexed`. With `since`, the recent runs are tested instead."""
    if not since and _is_common(condition):
        yield OfFinished(row_by_row(condition))
        return
    for part in [finished_since(since)] if since else indexed:
        found = ids_or_test(condition, Run.objects.filter(part))
        yield OfFinished(found) if isinstance(found, Q) else found


def _is_common(condition: Q) -> bool:
    """Then reading the ids would be in vain."""
    sample = sample_ids()
    return Run.objects.filter(row_by_row(condition), Among("pk", sample)).count() * sample.step >= MAX_IDS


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
