"""Rules that are asked both of the database and of rows in memory give one answer."""

from itertools import product

from jobs.batches.failures import OPEN_FAILURE, is_open_failure
from jobs.models import Batch, BatchStatus, Run, Status
from jobs.queries.success import SUCCEEDED, has_succeeded


def test_a_run_has_succeeded_if_it_completed_or_is_treated_as_completed(world):
    run = world.submit(world.job("/Load"))
    stored = Run.objects.filter(pk=run.pk)
    for status, treated_at in product(set(Status) - {Status.ADDED, Status.PROCESSING}, (None, run.added_at)):
        stored.update(status=status, treated_at=treated_at, finished_at=run.added_at)
        answers = {stored.filter(SUCCEEDED).exists(), has_succeeded(status, treated_at), stored.get().succeeded}
        assert answers == {status == "Completed" or bool(treated_at)}, (status, treated_at)


def test_an_open_failure_is_a_failed_batch_that_nobody_stopped(shop):
    shop.diamond()
    stored = Batch.objects.filter(pk=shop.submit("Extract", 15).batch_id)
    for status, stopped_by in product(BatchStatus, ("", "admin")):
        stored.update(status=status, stopped_by=stopped_by)
        answers = {stored.filter(OPEN_FAILURE).exists(), is_open_failure(status, stopped_by)}
        assert answers == {(status, stopped_by) == ("Failed", "")}, (status, stopped_by)
