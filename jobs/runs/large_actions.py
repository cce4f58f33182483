"""An action on very many runs takes the lock for a part of them at a time, so that other work goes on beside it.

A `Claim` keeps its runs from starting until the last part is done. After a crash, `finishing` does the rest.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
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
OPPOSITES = {"hold": "release", "release": "hold"}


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
                if not (stored := self._stored.values_list("parts_done", "overruled").first()):
                    return False
                done, overruled = stored
                act(sorted(set(self._claim.parts[done]).difference(overruled)))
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


def overrule(name: str, run_ids: Iterable[int]) -> None:
    """The rest of an earlier action of this kind leaves these runs alone, or it would undo or repeat the later one."""
    for claim in Claim.objects.only("deed"):
        if claim.deed[1] in (name, OPPOSITES.get(name)):
            to_do = set(chain.from_iterable(claim.parts[claim.parts_done :]))
            claim.overruled = list(to_do.intersection(chain(claim.overruled, run_ids)))
            claim.save(update_fields=["overruled"])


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

    It must also choose the runs that need no change, if an earlier action that is half done could still change them.
    Of many runs, all are chosen once beforehand, so that a refusal changes nothing, and runs that come to match later
    are left alone. A run in a batch counts as `batch_cost` runs.
    """
    chosen = [] if isinstance(which, int) or holds_lock() else _read(choose(which))
    parts = _in_parts(chosen, batch_cost)
    if len(parts) <= 1:
        with writing(runs_only=True):
            runs = choose(parts[0] if parts else which)
            overrule(deed.name, runs.order_by().values_list("pk", flat=True))
            return act(runs)
    counts = []
    with writing():
        overrule(deed.name, [pk for pk, _, _ in chosen])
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
