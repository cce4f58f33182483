"""An action on very many runs takes the lock for a part of them at a time, so that other work goes on beside it.

A `Claim` keeps its runs from starting until the last part is done. After a crash, the parts that were done stay done.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from django.db.models import QuerySet
from django.utils import timezone

from core.lock import holds_lock, writing
from jobs.models import Claim, Run, Status

Which = int | list[int] | QuerySet[Run]
_Chosen = tuple[int, int | None, str]  # a run's id, batch and status
RUNS_AT_ONCE = 2500
PAUSE_SECONDS = 0.02  # between parts, for those who wait for the lock: it is not fair


class LargeAction:
    def __init__(self, claim: Claim) -> None:
        self._claim = claim

    @contextmanager
    def part(self) -> Iterator[None]:
        time.sleep(PAUSE_SECONDS)
        with writing(runs_only=True):
            yield
            Claim.objects.filter(pk=self._claim.pk).update(renewed_at=timezone.now())

    def claim_too(self, runs: Sequence[Run]) -> None:
        """Inside the part that made them."""
        run_ids = self._claim.run_ids
        run_ids += [run.pk for run in runs]
        Claim.objects.filter(pk=self._claim.pk).update(size=len(run_ids), run_ids=run_ids)


@contextmanager
def large_action(run_ids: Sequence[int] = ()) -> Iterator[LargeAction]:
    with writing():  # as a change of the definitions, which has each dispatcher look for claims
        claim = Claim.objects.create(renewed_at=timezone.now(), size=len(run_ids), run_ids=list(run_ids))
    try:
        yield LargeAction(claim)
    finally:
        with writing(runs_only=True):
            Claim.objects.filter(pk=claim.pk).delete()


def act_on(
    which: Which, choose: Callable[[Which], QuerySet[Run]], act: Callable[[QuerySet[Run]], int], batch_cost: int = 1
) -> int:
    """`choose` checks the rights and writes nothing. `act` gets what it chose, under the same holding of the lock.

    Of many runs, all are chosen once beforehand, so that a refusal changes nothing, and runs that come to match later
    are left alone. A run in a batch counts as `batch_cost` runs.
    """
    chosen = [] if isinstance(which, int) or holds_lock() else _read(choose(which))
    parts = _in_parts(chosen, batch_cost)
    if len(parts) <= 1:
        with writing(runs_only=True):
            return act(choose(parts[0] if parts else which))
    count = 0
    with large_action([pk for pk, _, status in chosen if status == Status.ADDED]) as action:
        for run_ids in parts:
            with action.part():
                count += act(choose(run_ids))
    return count


def _read(runs: QuerySet[Run]) -> list[_Chosen]:
    """Sorted here, or the database might walk all of history in the order of its ids."""
    return sorted(runs.order_by().values_list("pk", "batch", "status"))


def _in_parts(chosen: list[_Chosen], batch_cost: int) -> list[list[int]]:
    parts: list[list[int]] = []
    cost = RUNS_AT_ONCE
    for pk, batch_id, _ in chosen:
        if cost >= RUNS_AT_ONCE:
            parts.append([])
            cost = 0
        parts[-1].append(pk)
        cost += batch_cost if batch_id else 1
    return parts
