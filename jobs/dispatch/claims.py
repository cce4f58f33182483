"""The runs that must not start yet, because an action on them is half done."""

from datetime import datetime

from jobs.models import Claim
from jobs.queries.dispatch import claims


class ClaimedRuns:
    """A new claim counts as a change of the definitions. So with none, this reads nothing until it is made anew."""

    def __init__(self) -> None:
        self._any_stored = True
        self._sizes: dict[int, int] = {}  # of the claims that hold
        self._run_ids: frozenset[int] = frozenset()

    def at(self, now: datetime) -> frozenset[int]:
        if self._any_stored:
            stored = claims()
            sizes = {pk: size for pk, size, renewed_at in stored if abs(now - renewed_at) < Claim.LAPSES_AFTER}
            if sizes != self._sizes:
                lists = Claim.objects.filter(pk__in=sizes).values_list("run_ids", flat=True)
                self._run_ids = frozenset().union(*lists)
            self._any_stored, self._sizes = bool(stored), sizes
        return self._run_ids
