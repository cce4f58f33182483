"""Use cases that mend finished runs: rerun, and treat as completed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core import audit, sql
from core.actor import Actor
from core.errors import Conflict, Invalid, Refusal
from core.lock import holds_lock, writing
from core.models import Right
from core.rights import prove_many, require
from jobs.batches import mending
from jobs.batches.progress import Progress
from jobs.batches.triggers import triggered_by
from jobs.dates.timetables import current_timetables
from jobs.effective.frozen import thaw
from jobs.models import Job, Origin, Run, Status, Trigger
from jobs.models.runs import FAILURES
from jobs.runs import approvals, repeats, replacing
from jobs.runs.access import actionable_runs, find_actionable
from jobs.runs.actions import clean_note
from jobs.runs.admission import definitions_of
from jobs.runs.follow_ups import FollowUps
from jobs.runs.large_actions import Deed, LargeAction, overrule, part
from jobs.runs.replacing import Replacement
from jobs.runs.submitting import check_submissions, submit
from jobs.submission import Submission

CALLED_OFF = (Status.CANCELLED, Status.DELETED)
BATCHES_AT_ONCE = 15

MAX_RERUNS = 1000


class Reruns(NamedTuple):
    made: list[Run]  # the steps that follow these get their runs later
    refused: list[Refusal]


@writing(runs_only=True)
def rerun(actor: Actor, run_id: int, *, chain: bool = True) -> Run:
    """A new run from the current definition, with the old run's starting variables, queue, date and due time."""
    old = _check_finished(actor, find_actionable(actor, run_id))
    if not chain:
        return _rerun_alone(actor, [old])[0]
    [run] = _rerun_together(actor, [_place_of(old)])
    return run


def rerun_many(actor: Actor, run_ids: Iterable[int], *, chain: bool = True, strict: bool = False) -> Reruns:
    """Each piece of work once, and the steps of one batch in order. A refusal holds up only its own batch.

    With `strict` it is raised instead, and nothing is rerun, unless it is only a `Conflict`.
    """
    run_ids = sorted(run_ids)
    parts = _in_parts(run_ids) if chain and len(run_ids) > BATCHES_AT_ONCE and not holds_lock() else []
    if len(parts) <= 1:
        return _rerun_part(actor, run_ids, chain=chain, strict=strict)
    for some in parts[1:] if strict else ():  # on trial, so that a refusal comes before any rerun
        with part(), transaction.atomic():
            _rerun_part(actor, some, chain=True, strict=True)
            transaction.set_rollback(True)
    reruns, action = Reruns([], []), LargeAction.begin(Deed(actor, "rerun"), parts)

    def act(some: list[int]) -> None:
        made, refused = _rerun_part(actor, some, chain=True, strict=strict)
        action.claim_too(made)
        reruns.made.extend(made)
        reruns.refused.extend(refused)

    action.carry_out(act)
    return reruns


def _in_parts(run_ids: list[int]) -> list[list[int]]:
    """The runs of one batch stay together."""
    batch_of = dict(Run.objects.filter(pk__in=sql.among(run_ids)).values_list("pk", "batch"))
    numbers: dict[int, int] = {}  # of the batches, in the order of their first runs
    parts = defaultdict(list)
    for pk in run_ids:
        number = numbers.setdefault(batch_id, len(numbers)) if (batch_id := batch_of.get(pk)) else len(numbers)
        parts[number // BATCHES_AT_ONCE].append(pk)
    return list(parts.values())


@writing(runs_only=True)
def _rerun_part(actor: Actor, run_ids: list[int], *, chain: bool, strict: bool) -> Reruns:
    reruns = Reruns([], [])
    groups = _grouped(actor, run_ids, reruns.refused, chain=chain)
    job_ids = {run.job_id for group in groups for run in group if run.job_id}
    current_timetables().load(definitions_of([Submission(pk) for pk in job_ids]))  # at once, and not batch by batch
    for are_lone, neighbours in groupby(groups, lambda group: not (chain and group[0].batch_id)):
        if are_lone:
            _rerun_or_refuse(actor, [run for [run] in neighbours], reruns, chain=chain)
        else:
            for group in neighbours:
                _rerun_or_refuse(actor, group, reruns, chain=chain)
    if strict and (refusal := next((one for one in reruns.refused if not isinstance(one, Conflict)), None)):
        raise refusal
    return reruns


def _rerun_or_refuse(actor: Actor, runs: list[Run], reruns: Reruns, *, chain: bool) -> None:
    """The steps of one batch, or lone runs. Those are tried together, and then by halves down to the one refused."""
    try:
        with transaction.atomic():
            reruns.made.extend(_rerun_together(actor, runs) if chain else _rerun_alone(actor, runs))
    except Refusal as refusal:
        half = len(runs) // 2
        if not half or (chain and runs[0].batch_id):
            reruns.refused.append(refusal)
            return
        _rerun_or_refuse(actor, runs[:half], reruns, chain=chain)
        _rerun_or_refuse(actor, runs[half:], reruns, chain=chain)


def preview_reruns(actor: Actor, run_ids: Iterable[int]) -> tuple[list[Replacement], list[Refusal]]:
    """What `rerun_many` would do now. The caller hides the runs and steps that the actor may not see."""
    replacements, refused = [], list[Refusal]()
    for group in _grouped(actor, run_ids, refused, chain=True):
        try:
            progress = Progress(group[0].batch) if group[0].batch else None
            replacements.append(replacing.replacement_of(actor, group, progress))
        except Refusal as refusal:
            refused.append(refusal)
    return replacements, refused


def _grouped(actor: Actor, run_ids: Iterable[int], refused: list[Refusal], *, chain: bool) -> list[list[Run]]:
    groups: defaultdict[tuple[str, int], dict[int, Run]] = defaultdict(dict)
    run_ids = sorted(run_ids)
    chosen = actionable_runs(actor).filter(pk__in=sql.among(run_ids))
    found = {run.pk: run for run in chosen.prefetch_related("job", "queue", "conditions")}
    prove_many(actor, Right.SUBMIT, Job, {run.job_id for run in found.values() if run.job_id})
    unrepeated = repeats.without_repeats(found.values())
    for run_id in run_ids:
        try:
            old = _check_finished(actor, found.get(run_id) or find_actionable(actor, run_id))
            run = _place_of(old) if chain and (old.batch_id or old not in unrepeated) else old
        except Refusal as refusal:
            refused.append(refusal)
            continue
        if chain and run.batch_id:
            groups["batch", run.batch_id][run.pk] = run
        else:
            groups["work", repeats.original_of(run).pk] = {run.pk: run}
    return [list(group.values()) for group in groups.values()]


def _check_finished(actor: Actor, old: Run) -> Run:
    if not old.finished:
        raise Conflict(f"Run {old.pk} is {old.status}. Only a finished run can be rerun.")
    if not old.job:
        raise Conflict(f"The job {old.job_path} has been deleted.")
    require(actor, Right.SUBMIT, old.job)
    return old


def _place_of(old: Run) -> Run:
    if place := repeats.in_place_of(old):
        return place
    raise Conflict(
        f"A step before run {old.pk} has been rerun, so its batch no longer counts on it. "
        "Its step runs again if its turn comes. To run it now all the same, choose “this job only”."
    )


def _rerun_together(actor: Actor, places: Sequence[Run]) -> list[Run]:
    follow_ups = FollowUps(timezone.now())
    progress = follow_ups.progress(places[0].batch_id) if places[0].batch_id else None
    replacement = replacing.replacement_of(actor, places, progress)
    reruns, _ = check_submissions(actor, [replacing.rerun_of(run) for run in replacement.again])
    made = replacing.carry_out(actor, replacement, reruns, follow_ups)
    _audit(actor, replacement.again, made)
    overrule("rerun", [run.pk for run in places])
    return made


def _rerun_alone(actor: Actor, runs: Sequence[Run]) -> list[Run]:
    """ "This job only" changes nothing in the old run's batch."""
    unrepeated = repeats.without_repeats(runs)
    for repeat in (repeat for old in runs if old not in unrepeated for repeat in repeats.repeats_of(old)):
        if not repeat.finished and (repeat.origin == Origin.RETRY or not repeat.chain):
            raise repeats.still_under_way(repeat)
    made = submit(actor, [replace(replacing.rerun_of(old), chain=False, batch_id=None) for old in runs])
    _audit(actor, runs, made)
    overrule("rerun", [run.pk for run in runs])
    return made


def _audit(actor: Actor, old_runs: Sequence[Run], new_runs: Sequence[Run]) -> None:
    acts = (audit.Act(old.pk, str(old), {}, {"run": new.pk}) for old, new in zip(old_runs, new_runs, strict=True))
    audit.record_many(actor, "rerun", Run, acts)


def check_treatable(actor: Actor, run_id: int) -> tuple[Run, Run]:
    """The run, if it can be treated as completed; and the run in its place, which is itself or was called off."""
    run = find_actionable(actor, run_id)
    if run.status not in FAILURES:
        raise Conflict(
            f"Run {run.pk} is {run.status}. Only a run that is {' or '.join(FAILURES)} can be treated as completed."
        )
    if not run.job:
        raise Conflict(f"The job {run.job_path} has been deleted.")
    require(actor, Right.SUBMIT, run.job, "job")  # it starts the rest of the chain, as a rerun would
    if run.treated_at:
        raise Conflict(f"Run {run.pk} is already treated as completed.")
    place = repeats.in_place_of(run) if run.chain else run
    if place is None:
        raise Conflict(f"A step before run {run.pk} has been rerun, so its batch no longer counts on it.")
    if place != run and (place.status not in CALLED_OFF or place.succeeded):
        was = "was retried" if place.origin == Origin.RETRY else "was run again"
        raise Conflict(f"Run {run.pk} {was}. Act on run {place.pk} ({place.status}), or what follows could run twice.")
    approvals.check_may_count(actor, run.job.pk, [run])
    return run, place


@writing(runs_only=True)
def treat_as_completed(actor: Actor, run_id: int, note: str) -> Run:
    """The run keeps its status, but fires its success triggers and meets links and conditions."""
    run, place = check_treatable(actor, run_id)
    note = clean_note(note)
    Run.objects.filter(pk=place.pk).update(replaced=True)
    run.treated_at, run.acknowledged, run.replaced = timezone.now(), True, False
    run.save(update_fields=["treated_at", "acknowledged", "replaced"])
    audit.record(actor, "treat as completed", run, after={"note": note})
    overrule("rerun", [run.pk, place.pk])
    follow_ups = FollowUps(run.treated_at)
    follow_ups.succeeded(run)
    # Its `any` triggers fired when it failed, unless a retry followed. In a batch, each step gets what it is owed.
    fired = {job for when, job in thaw(run.spec).triggers if when == Trigger.When.ANY and place == run}
    if run.batch_id and run.job_id:
        progress = follow_ups.progress(run.batch_id)
        mending.reopen(progress, [run.job_id])
        fired.update(progress.plan.triggered_from.get(run.job_id, ()))
    follow_ups.wanted += [submission for submission in triggered_by(run) if submission.job_id not in fired]
    follow_ups.make_runs()
    return run


def runs_to_rerun(selected: QuerySet[Run]) -> list[Run]:
    runs = list(selected.order_by("pk")[: MAX_RERUNS + 1])
    if len(runs) > MAX_RERUNS:
        raise Invalid(f"Rerun at most {MAX_RERUNS:,} runs at once. Narrow the selection first.")
    return runs
