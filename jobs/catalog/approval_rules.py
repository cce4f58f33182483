"""The `approval` of a job: the group that must approve its runs, and the destination that is told."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypedDict

from django.contrib.auth.models import Group
from django.db.models import Q, QuerySet
from django.utils import timezone

from core import sql
from core.actor import Actor
from core.drafts.transaction import once_stored
from core.editing import Edit, Part
from core.errors import Invalid
from core.models import Right
from core.rights import require
from jobs.batches import conditions
from jobs.models import Approval, Destination, Job, Origin, Run, Status
from jobs.runs import approval_requests
from jobs.runs.batch_access import jobs_reached
from jobs.scheduling.cleaning import check_keys

MAX_MEMBERS_TRIED = 20


class CleanApproval(TypedDict):
    by: Group
    notify: Destination | None


def _clean(given: object) -> CleanApproval | None:
    values = check_keys(given or {}, ("by", "notify"), "approval")
    group, destination = values.get("by"), values.get("notify")
    if not (group or destination):
        return None
    if not isinstance(group, Group):
        raise Invalid("Name the group whose members approve.", "approval.by")
    return {"by": group, "notify": destination if isinstance(destination, Destination) else None}


def _read(job: Job) -> CleanApproval | None:
    return {"by": job.approval_by, "notify": job.approval_notify} if job.approval_by else None


def _write(job: Job, rule: CleanApproval | None) -> None:
    job.approval_by, job.approval_notify = (rule["by"], rule["notify"]) if rule else (None, None)
    job.save(update_fields=["approval_by", "approval_notify"])


APPROVAL = Part(_read, _write, _clean)


def check_change(actor: Actor, edit: Edit[Job]) -> None:
    """Pointing a reference job away from a target with a rule changes its rule too."""
    if edit.new:
        return
    job, was = edit.obj, edit.before.get("reference")
    had = was.approval_by_id if isinstance(was, Job) else None
    loses_rule = had and had not in (job.approval_by_id, job.reference and job.reference.approval_by_id)
    if edit.touches("approval") or loses_rule:
        require(actor, Right.CONTROL, job, "approval" if edit.touches("approval") else "reference")


def follow_change(edit: Edit[Job]) -> None:
    """Call after the commit. Waiting runs need the new group, but no edit starts them: not even the rule's end."""
    change = edit.change_of(APPROVAL)
    if edit.new or not change or not change.after:
        return
    same_group = change.before and change.before["by"] == change.after["by"]
    once_stored(_notify_anew if same_group else _request_again, edit.obj.pk)


def _waiting_runs(job_ids: Iterable[int]) -> QuerySet[Run]:
    ids = sql.among(job_ids)
    return Run.objects.filter(Q(job__in=ids) | Q(spec__defined_by__in=ids), status=Status.ADDED)


def _notify_anew(job_ids: set[int]) -> None:
    alike = defaultdict(list)
    jobs = Job.objects.filter(pk__in=sql.among(job_ids))
    for pk, group, destination in jobs.values_list("pk", "approval_by", "approval_notify"):
        alike[group, destination].append(pk)
    for (group, destination), ids in alike.items():
        pending = Approval.objects.filter(run__in=_waiting_runs(ids), group=group, decision=Approval.Decision.PENDING)
        pending.update(to_notify=destination)


def _request_again(job_ids: set[int]) -> None:
    runs = _waiting_runs(job_ids).exclude(origin=Origin.RETRY, awaiting_approval=False)
    approval_requests.request_again(runs, "another group is to approve it")


def follow_after(job_id: int) -> set[int]:
    """As `conditions.follow_edit`. A run that loses a condition is not the run that was approved."""
    open_before = dict(conditions.open_conditions().filter(run__job=job_id).values_list("pk", "run"))
    run_ids = conditions.follow_edit(job_id, timezone.now())
    still_open = set(conditions.open_conditions().filter(run__job=job_id).values_list("pk", flat=True))
    eased = {run_id for pk, run_id in open_before.items() if pk not in still_open}
    approval_requests.request_again_for(eased, "an edit has ended its wait for another run")
    return run_ids


def approvers_warning(job: Job) -> str:
    """Why the job's group could approve none of its runs, if that is so."""
    if not (group := job.approval_by):
        return ""
    members = group.user_set.filter(is_active=True)[:MAX_MEMBERS_TRIED]
    for member in members:
        seen = jobs_reached(Actor(member))
        if seen is None or seen.filter(pk=job.pk).exists():
            return ""
    if not members:
        return f"The group {group} has no active member, so only a superuser can approve."
    return f"The members of {group} cannot see this job's runs. They need Inquire on it, and monitor_jobs."
