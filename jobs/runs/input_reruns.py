"""A retry or rerun does not wait for its conditions again, unless a run that met one is itself being rerun."""

from collections.abc import Collection, Iterable

from core import sql
from jobs.dates.timetables import current_timetables
from jobs.effective.graph import CONDITION, LINK
from jobs.models import STEP_TO_COME, Condition, Run, Status, Step
from jobs.runs import overlap, repeats


def wait_for_reruns(runs: Iterable[Run]) -> list[Run]:
    """Make the retries and reruns among these wait for their inputs from other batches. Returns those that do."""
    added = [run for run in runs if run.origin in repeats.REPEATS and run.chain and run.status == Status.ADDED]
    if not (input_ids := {pk for run in added for pk in run.inputs or ()}):
        return []
    replaced = Run.objects.filter(pk__in=sql.among(input_ids), replaced=True)
    being_rerun = {old.pk: old for old in replaced if _is_being_rerun(old)}
    waiting = [
        run for run in added if _wait_for(run, [being_rerun[pk] for pk in run.inputs or () if pk in being_rerun])
    ]
    overlap.refresh(run.job_id for run in waiting if run.job_id)
    return waiting


def repeats_that_took(replaced: Collection[Run]) -> list[Run]:
    """The retries and reruns that have yet to start, and have as an input an old run of these jobs and dates."""
    graph, job_ids = current_timetables().graph, {run.job_id for run in replaced if run.job_id}
    followers = {edge.downstream for pk in job_ids for edge in graph.out_of(pk) if edge.kind in (LINK, CONDITION)}
    added = Run.objects.filter(job__in=sql.among(followers), status=Status.ADDED, origin__in=repeats.REPEATS)
    if not (followers and (inputs := dict(added.exclude(inputs=None).values_list("pk", "inputs")))):
        return []
    dates = {run.business_date for run in replaced}
    old = Run.objects.filter(job__in=sql.among(job_ids), business_date__in=dates, replaced=True)
    old_ids = set(old.values_list("pk", flat=True))
    return list(sql.load(Run, (pk for pk in inputs if old_ids.intersection(inputs[pk] or ()))).values())


def _is_being_rerun(old: Run) -> bool:
    """Whether what takes the run's place has yet to end. Other runs for its date are no reason to wait."""
    if place := repeats.in_place_of(old):
        return not place.finished
    return Step.objects.filter(batch=old.batch_id, job=old.job_id, state__in=STEP_TO_COME).exists()


def _wait_for(run: Run, inputs: list[Run]) -> bool:
    """Of these inputs, only those that an `after` entry still names."""
    if not (outside := [old for old in inputs if old.batch_id is None or old.batch_id != run.batch_id]):
        return False
    assert run.job_id
    edges = current_timetables().graph.into(run.job_id)
    kinds = {edge.upstream: edge.kind for edge in edges if edge.kind in (LINK, CONDITION)}
    if not (named := {old.pk: (old.job_id, old.business_date) for old in outside if old.job_id in kinds}):
        return False
    run.awaiting, run.inputs = True, [pk for pk in run.inputs or () if pk not in named]
    run.save(update_fields=["awaiting", "inputs"])
    Condition.objects.bulk_create(
        Condition(run=run, job_id=job_id, joined=kinds[job_id] == LINK, date=day, last_date=day, first_run=pk + 1)
        for pk, (job_id, day) in named.items()
    )
    return True
