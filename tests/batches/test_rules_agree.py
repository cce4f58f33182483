"""Rules that are asked both of the database and of rows in memory give one answer."""

from itertools import product

from jobs.models import Run, Status
from jobs.queries.success import SUCCEEDED, has_succeeded


def test_a_run_has_succeeded_if_it_completed_or_is_treated_as_completed(world):
    run = world.submit(world.job("/Load"))
    stored = Run.objects.filter(pk=run.pk)
    for status, treated_at in product(set(Status) - {Status.ADDED, Status.PROCESSING}, (None, run.added_at)):
        stored.update(status=status, treated_at=treated_at, finished_at=run.added_at)
        answers = {stored.filter(SUCCEEDED).exists(), has_succeeded(status, treated_at), stored.get().succeeded}
        assert answers == {status == "Completed" or bool(treated_at)}, (status, treated_at)
