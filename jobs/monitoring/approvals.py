"""The approvals of runs, as screens show them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import Q

from core import sql
from core.actor import Actor
from core.models import AuditEntry
from core.names import fold
from jobs.models import Approval, Condition, Run, Status
from jobs.queries.hints import often
from jobs.runs.access import visible_runs

MAX_SAME_DATE = 5
_PENDING = Approval.objects.filter(often(Q(run__status=Status.ADDED)), decision=Approval.Decision.PENDING)


def _sentence(group: str | None) -> str:
    if group is None:
        return "It waits for approval by a group that has been deleted, so only a superuser can give it."
    return f"It waits for approval by a member of {group}."


def word_approvals(run_ids: Iterable[int]) -> defaultdict[int, list[str]]:
    """By run, a sentence for each approval that it still needs."""
    found = defaultdict(list)
    for chunk in sql.chunked(run_ids):
        for run_id, group in _PENDING.filter(run__in=chunk).order_by("pk").values_list("run", "group__name"):
            found[run_id].append(_sentence(group))
    return found


def unmet_needs(actor: Actor, runs: Sequence[Run]) -> defaultdict[int, list[str]]:
    """By run, a sentence for each run before it that it will do without, since a person said so."""
    found = defaultdict(list)
    conditions = Condition.objects.filter(run__in=runs)
    for run_id, lifted in conditions.exclude(lifted="").values_list("run", "lifted").distinct():
        found[run_id].append(f"It goes on without a run that it waited for ({lifted}).")
    inputs = {run.pk: {run.upstream_id, *(run.inputs or ())} for run in runs}
    for run_id, met_by in conditions.values_list("run", "met_by"):
        inputs[run_id].add(met_by)
    before = sql.among({pk for ids in inputs.values() for pk in ids if pk})
    treated = visible_runs(actor).filter(pk__in=before, treated_at__isnull=False).order_by("pk")
    for pk, path in treated.values_list("pk", "job_path"):
        for run_id in (run_id for run_id, ids in inputs.items() if pk in ids):
            found[run_id].append(f"{path} (run {pk}) did not complete, and was only counted as completed.")
    return found


def why_withdrawn(runs: Sequence[Run]) -> dict[int, str]:
    """By run, the latest reason."""
    acts = AuditEntry.objects.filter(kind="run", object_id__in=[run.pk for run in runs], action="withdraw approval")
    return {run_id: after["why"] for run_id, after in acts.order_by("pk").values_list("object_id", "after") if run_id}


def same_date_runs(actor: Actor, runs: Sequence[Run]) -> dict[int, list[Run]]:
    """By step of a batch: its job's other runs for the date that have done the same work, or still may."""
    steps = [run for run in runs if run.batch_id]
    others = visible_runs(actor).filter(status__in=(Status.ADDED, Status.PROCESSING, Status.COMPLETED)).order_by("-pk")
    newest = {
        (job_id, day): list(others.filter(job=job_id, business_date=day).only("status")[: MAX_SAME_DATE + 1])
        for job_id, day in {(run.job_id, run.business_date) for run in steps}
    }
    return {run.pk: [one for one in newest[run.job_id, run.business_date] if one != run] for run in steps}


def waiting_in_words(text: str) -> list[Q]:
    """The runs for which such a sentence mentions the folded text."""
    groups = _PENDING.values_list("group", "group__name").distinct()
    return [Q(pk__in=_PENDING.filter(group=pk).values("run")) for pk, name in groups if text in fold(_sentence(name))]
