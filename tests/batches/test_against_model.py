"""Random jobs and random actions, on the console and on an independent model. `BATCH_SEEDS=2000` tries more."""

import os
import random
from collections import Counter

import pytest

from jobs.models import Batch, Step
from tests.batches.random_operator import Operator, RerunningOperator, random_graph, tangled_graph

SEEDS = int(os.environ.get("BATCH_SEEDS", "12"))
ACTIONS = 45
MAX_MENDS = 400


def assert_steps_agree(model):
    batches = {batch.pk: batch for batch in model.batches if batch.pk}
    assert dict(Batch.objects.values_list("pk", "status")) == {pk: batch.status for pk, batch in batches.items()}
    steps = {(step.batch_id, model.numbers[step.job_id]): step for step in Step.objects.all()}
    assert set(steps) == {(pk, job) for pk, batch in batches.items() if batch.begun for job in batch.steps}
    unfinished = Counter((run.batch_id, model.numbers[run.job_id]) for run in model.runs.values() if not run.finished)
    for (pk, job), step in steps.items():
        batch = batches[pk]
        still_open = {other for other in batch.before(job) if batch.state(other) == "open"}
        has_linked_run = any(not work.trigger for work in batch.of(job))
        assert (step.state, step.open_runs, step.open_triggers, step.open_links) == (
            batch.state(job),
            unfinished[pk, job],
            len(still_open & model.graph.triggering(job)),
            0 if has_linked_run else len(still_open & batch.links.get(job, set())),
        ), f"step {job} of {batch}"


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_console_runs_what_the_model_does_and_every_batch_can_be_mended(shop, seed):
    rng = random.Random(seed)
    if seed % 3 == 0:
        operator = RerunningOperator(shop, rng, tangled_graph(rng))
    else:
        operator = Operator(shop, rng, random_graph(rng, with_diamond=seed % 2 == 1))
    for _ in range(ACTIONS):
        operator.act()
        operator.look()
        assert_steps_agree(operator.model)
    for _ in range(MAX_MENDS):
        if not operator.mend():
            break
        operator.look()
        assert_steps_agree(operator.model)
    assert set(Batch.objects.values_list("status", flat=True)) <= {"Completed"}
