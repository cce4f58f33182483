"""The runs that must not start yet, because an action on them is half done."""

from jobs.models import Claim
from jobs.queries.dispatch import claims


class ClaimedRuns:
    """A new claim counts as a change of the definitions. So with none, this reads nothing until it is made anew."""

    def __init__(self) -> None:
        self._any_stored = True
        self._sizes: dict[int, int] = {}
        self._run_ids: frozenset[int] = frozenset()

    def read(self) -> frozenset[int]:
        if self._any_stored:
            sizes = {pk: size for pk, size, _ in claims()}
            if sizes != self._sizes:
                lists = Claim.objects.filter(pk__in=sizes).values_list("run_ids", flat=True)
                self._run_ids = frozenset().union(*lists)
            self._any_stored, self._sizes = bool(sizes), sizes
        return self._run_ids
