"""An action on very many runs takes the lock for a part of them at a time, so that other work goes on beside it.

A `Claim` keeps its runs from starting until the last part is done. After a crash, `finishing` does the rest.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

from django.db.models import F, QuerySet
from django.utils import timezone

from core.actor import Actor
from core.lock import holds_lock, writing
from core.models import User
from jobs.models import Claim, Run, Status
from jobs.runs.follow_ups import OUTAGES

Which = int | list[int] | QuerySet[Run]
_Chosen = tuple[int, int | None, str]  # a run's id, batch and status
RUNS_AT_ONCE = 2500
PAUSE_SECONDS = 0.02  # between parts, for those who wait for the lock: it is not fair


class Deed(NamedTuple):
    """What is being done, in a form that another process can take up."""

    actor: Actor
    name: str
    value: bool | int | list[int] | None = None


class LargeAction:
    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._stored = Claim.objects.filter(pk=claim.pk)

    @classmethod
    def begin(cls, deed: Deed, parts: list[list[int]], waiting: Sequence[int] = ()) -> Self:
        actor = deed.actor
        who = [actor.user and actor.user.pk, actor.address, actor.run_id, actor.system]
        with writing():  # as a change of the definitions, which has each dispatcher look for claims
            claim = Claim(renewed_at=timezone.now(), size=len(waiting), run_ids=list(waiting))
            claim.deed, claim.parts = [who, deed.name, deed.value], parts
            claim.save()
        return cls(claim)

    @property
    def deed(self) -> Deed:
        (user_id, *rest), name, value = self._claim.deed
        return Deed(Actor(User.objects.filter(pk=user_id).first(), *rest), name, value)

    def carry_out(self, act: Callable[[list[int]], object]) -> None:
        while self.do_next_part(act):
            pass

    def do_next_part(self, act: Callable[[list[int]], object], *, renew: bool = True) -> bool:
        """Whether any are left. Each part is done once, even if a process that was taken for dead goes on."""
        try:
            with part():
                if (done := self._stored.values_list("parts_done", flat=True).first()) is None:
                    return False
                act(self._claim.parts[done])
                if done + 1 == len(self._claim.parts):
                    self._stored.delete()
                    return False
                self._stored.update(parts_done=done + 1, renewed_at=timezone.now() if renew else F("renewed_at"))
                return True
        except OUTAGES:
            raise
        except Exception:  # as when a right is revoked halfway: another try would fare no better
            with writing(runs_only=True):
                self._stored.delete()
            raise

    def claim_too(self, runs: Sequence[Run]) -> None:
        """Inside the part that made them."""
        run_ids = self._stored.values_list("run_ids", flat=True).get() + [run.pk for run in runs]
        self._stored.update(size=len(run_ids), run_ids=run_ids)


@contextmanager
def part() -> Iterator[None]:
    time.sleep(PAUSE_SECONDS)
    with writing(runs_only=True):
        yield


def act_on(
    deed: Deed,
    which: Which,
    choose: Callable[[Which], QuerySet[Run]],
    act: Callable[[QuerySet[Run]], int],
    batch_cost: int = 1,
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
    counts = []
    action = LargeAction.begin(deed, parts, [pk for pk, _, status in chosen if status == Status.ADDED])
    action.carry_out(lambda run_ids: counts.append(act(choose(run_ids))))
    return sum(counts)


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
