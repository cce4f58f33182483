"""What the Rerun dialog says will happen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from django.db.models import Q

from core import sql
from core.actor import Actor
from core.errors import Conflict, Refusal
from core.models import Right
from jobs.batches.plans import plan_from, read_plan
from jobs.effective.graph import JobGraph
from jobs.effective.inheritance import resolve
from jobs.models import Condition, DateSource, Job, Run, Status
from jobs.queries.success import SUCCEEDED
from jobs.runs.access import readable_runs, visible_runs
from jobs.runs.batch_access import steps_seen
from jobs.runs.repeats import repeats_of
from jobs.runs.replacing import Replacement
from jobs.runs.rerunning import preview_reruns
from queueconsole.web.date_use import runs_or_their_jobs_need_dates
from queueconsole.web.frame.dialogs import MAX_NAMED, MAX_REFUSALS

MAX_COMPARED = 50  # later runs of the same date


@dataclass
class RerunPreview:
    """It names only what the viewer may see."""

    again: list[Run] = field(default_factory=list)
    following: list[str] = field(default_factory=list)
    withdrawn: list[Run] = field(default_factory=list)
    variables: list[tuple[str, str]] = field(default_factory=list)  # of a single run
    has_hidden_followers: bool = False
    warnings: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    refused: int = 0
    only_alone: bool = False  # "this job only" is all that can succeed
    shows_dates: bool = True  # if not, no jobs are linked either, so "this job only" is no choice


def preview_of(actor: Actor, runs: Sequence[Run], *, refuse: bool) -> RerunPreview:
    """With `refuse`, it raises if no kind of rerun can succeed."""
    replacements, refused = preview_reruns(actor, [run.pk for run in runs])
    reasons = list(dict.fromkeys(refusal.message for refusal in refused))
    preview = RerunPreview(refusals=reasons[:MAX_REFUSALS], refused=len(reasons))
    preview.shows_dates = runs_or_their_jobs_need_dates(runs)
    if refused and not replacements:
        preview.only_alone = _can_rerun_alone(runs, refused)
        if refuse and not preview.only_alone:
            raise refused[0]
    for replacement in replacements:
        _add(preview, actor, replacement)
    if len(runs) == 1 and preview.again in ([], [runs[0]]) and readable_runs(actor).filter(pk=runs[0].pk).exists():
        preview.variables = sorted(runs[0].start_variables.items())
    _add_new_batches(preview, actor)
    replaced = [run.pk for replacement in replacements for run in replacement.replaced]
    _add_joins(preview, actor, replaced)
    preview.warnings = [*_already_done(actor, runs[:MAX_NAMED]), *_not_kept(preview.again or runs)]
    preview.warnings += _not_run_again(actor, replaced)
    return preview


def _can_rerun_alone(runs: Sequence[Run], refused: Sequence[Refusal]) -> bool:
    """Whether it is only their batches that stand in the way."""
    if not all(isinstance(refusal, Conflict) for refusal in refused):
        return False
    return any(run.job_id and all(repeat.finished for repeat in repeats_of(run)) for run in runs)


def _add(preview: RerunPreview, actor: Actor, replacement: Replacement) -> None:
    preview.again += replacement.again
    waiting = [run.pk for run in replacement.replaced if run.status == Status.ADDED]
    preview.withdrawn += visible_runs(actor).in_bulk(waiting).values()
    if not (replacement.below and (batch := replacement.again[0].batch)):
        return
    seen = replacement.below & steps_seen(actor, batch)
    jobs = Job.objects.only("path").in_bulk(seen)
    in_order = sorted(jobs, key=read_plan(batch.plan_id).positions.__getitem__)
    preview.following += [f"{jobs[pk].path} of {batch.business_date}" for pk in in_order]
    preview.has_hidden_followers |= seen != replacement.below


def _add_new_batches(preview: RerunPreview, actor: Actor) -> None:
    """The rerun of a run with no batch begins one, if its job has followers now."""
    if not (lone := [(run.job_id, run) for run in preview.again if run.job_id and not run.batch_id]):
        return
    graph = JobGraph.read()
    for job_id, run in {(job_id, run.business_date): (job_id, run) for job_id, run in lone}.values():
        # The joins of a run from version 0.1.0 are not on record, but they follow too.
        followers = graph.followers_of([job_id]) if run.job_version is None else {*plan_from(graph, job_id).steps[1:]}
        if followers:
            seen = Job.objects.restrict(actor, Right.INQUIRE).filter(pk__in=sql.among(followers))
            paths = dict(seen.values_list("pk", "path"))
            steps = [f"{paths[pk]} of {run.business_date}" for pk in graph.in_order(paths) if pk in paths]
            preview.following = list(dict.fromkeys([*preview.following, *steps]))
            preview.has_hidden_followers |= len(paths) < len(followers)


def _add_joins(preview: RerunPreview, actor: Actor, replaced: Sequence[int]) -> None:
    """A join of separate batches that has used one of these runs is submitted again for its rerun."""
    joins: set[int] = set()
    for chunk in sql.chunked(replaced):
        joins.update(Condition.objects.filter(met_by__in=chunk, joined=True).values_list("run", flat=True))
    seen = visible_runs(actor).in_bulk(joins)
    again = {f"{run.job_path} of {run.business_date}, and its own batch" for run in seen.values() if run.job_id}
    preview.following += sorted(again)
    preview.has_hidden_followers |= len(seen) < len(joins)


def _not_run_again(actor: Actor, replaced: Sequence[int]) -> Iterator[str]:
    """A run that only waited for one of these, as a condition, keeps what it made of the old result."""
    waited = Condition.objects.filter(met_by__in=sql.among(replaced), joined=False).values("run")
    started = visible_runs(actor).filter(pk__in=waited, started_at__isnull=False, replaced=False)
    if runs := list(started.exclude(pk__in=sql.among(replaced)).order_by("pk")[: MAX_NAMED + 1]):
        names = [f"{run.job_path} of {run.business_date} (run {run.pk})" for run in runs[:MAX_NAMED]]
        more = " and others" if len(runs) > MAX_NAMED else ""
        yield f"Not run again, though it used the old result: {', '.join(names)}{more}. Rerun that too, if it matters."


def _already_done(actor: Actor, runs: Sequence[Run]) -> Iterator[str]:
    for run in runs:
        if run.treated_at:
            was = "passed over" if run.passed_over else "treated as completed"
            yield f"Run {run.pk} was {was}, so what follows it may already have run."
        elif later := _done_by(run):
            which = f"run {later.pk}" if visible_runs(actor).filter(pk=later.pk).exists() else "a later run"
            how = "was treated as completed" if later.treated_at else "Completed"
            yield f"The work of run {run.pk} has since been done by {which}, which {how}. A rerun does it again."


def _done_by(run: Run) -> Run | None:
    """Its retry or rerun; or, if it did not succeed, a later run that stands for the same date or time."""
    done = [repeat for repeat in repeats_of(run) if repeat.pk > run.pk and repeat.succeeded]
    if not done and not run.succeeded and run.job_id:
        later = Run.objects.filter(business_date=run.business_date, job=run.job_id, pk__gt=run.pk)
        same_work = later.filter(SUCCEEDED, Q(due_at=run.due_at) | ~Q(date_source=DateSource.SCHEDULE))
        done = [
            other for other in same_work.order_by("-pk")[:MAX_COMPARED] if other.start_variables == run.start_variables
        ]
    return max(done, key=lambda other: other.pk, default=None)


def _not_kept(runs: Sequence[Run]) -> Iterator[str]:
    """Where a rerun goes elsewhere than the old run did."""
    pinned = Run.objects.filter(pk__in=[run.pk for run in runs], job__isnull=False, lane__agent__isnull=False)
    pins = list(pinned.order_by("pk").values_list("pk", "job", "lane__agent"))
    jobs = resolve({job_id for _, job_id, _ in pins}) if pins else {}
    if moved := [pk for pk, job_id, agent_id in pins if job_id in jobs and agent_id != jobs[job_id].agent_id]:
        yield f"The agent that {_named(moved)} was pointed at is not kept: a rerun goes where its job says."
    if homeless := [run.pk for run in runs if run.queue is None]:
        yield f"The queue of {_named(homeless)} has been deleted: a rerun goes to its job's queue."


def _named(run_ids: Sequence[int]) -> str:
    return f"run {run_ids[0]}" if len(run_ids) == 1 else f"each of {len(run_ids):,} runs"
