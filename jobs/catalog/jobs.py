"""Use cases for jobs."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from core import sql
from core.actor import SCHEDULER, Actor
from core.drafts.transaction import once_stored
from core.editing import Edit, Part, Parts, many, note_action, reread, reread_to_change
from core.errors import Invalid
from core.lock import writing
from core.models import Credential, Right
from core.names import clean_name, path_key
from core.removing import remove
from core.rights import lookup, require
from jobs.batches import conditions
from jobs.catalog import approval_rules, chains, execution, nodes, parameters
from jobs.catalog.day_changes import note_days_before
from jobs.catalog.deleted import keep_deleted
from jobs.catalog.effects import check_effects, with_references
from jobs.catalog.files import FILE_KEYS, check_files
from jobs.catalog.folders import check_job_path, home_for
from jobs.catalog.holds import require_leaving, update_waiting_runs
from jobs.catalog.schedules import SCHEDULES
from jobs.catalog.versions import keep_now, note_changed
from jobs.effective import senders
from jobs.effective.inheritance import resolve
from jobs.effective.local_rule import may_use_local
from jobs.models import UNFINISHED, After, Job, JobVersion, Overlap, Run
from jobs.models.job_types import EXECUTED
from jobs.queries.paths import held_and_trusted
from jobs.runs import overlap, priorities
from jobs.runs.follow_ups import let_go
from jobs.runs.splitting import follow_move
from jobs.scheduling.mistakes import refuse_mistakes
from queues.editing import make_override_queue
from queues.models import Queue

# A change to any of these changes what the job executes.
CODE = (*EXECUTED, "inherit_execute_as", "reference", "secrets", *FILE_KEYS)
# With one of these it can start, or miss a deadline, with nobody submitting it.
SELF_STARTING = ("schedules", "on_file", "after", "deadline")
COLUMNS = (
    *nodes.COLUMNS,
    *EXECUTED,
    "inherit_execute_as",
    "reference",
    "priority",
    "set_variables",
    "parameters",
    "overlap",
    "after_window",
    *FILE_KEYS,
)
ASSOCIATIONS: Part[Job, set[Queue]] = many("associations")
PARTS: Parts[Job] = {
    **nodes.PARTS,
    "associations": ASSOCIATIONS,
    "secrets": many("secrets"),
    "approval": approval_rules.APPROVAL,
    "after": chains.AFTER,
    "triggers": chains.TRIGGERS,
    "schedules": SCHEDULES,
}
PLACE = (*senders.OWN_PLACE, "reference", "execute_as", "inherit_execute_as")


class JobChanges(nodes.NodeChanges, total=False):
    reference: Job | None
    inherit_execute_as: bool
    override_queue_name: str | None
    associations: Collection[Queue]
    secrets: Collection[Credential]
    priority: int
    set_variables: Mapping[str, str] | None
    parameters: Sequence[parameters.GivenParameter] | None
    approval: approval_rules.CleanApproval | None  # needs Control
    overlap: str
    schedules: Sequence[Mapping[str, object]] | None  # each with some of the keys of `CleanSchedule`
    triggers: Sequence[chains.GivenTrigger] | None
    after: Collection[Job | chains.AfterEntry]
    after_window: int | None
    wait_for: Mapping[str, object] | None  # each with some of the keys of `FileRule`
    on_file: Mapping[str, object] | None


@writing()
def save_job(
    actor: Actor,
    job: Job | None,
    changes: JobChanges,
    version: int | None = None,
    *,
    from_file: bool = False,
    was: JobVersion | None = None,
) -> Job:
    """A new path renames or moves it.

    A new job's folders are made as needed. What was once exported must apply, so with `from_file` a job may have the
    same path as a folder, and schedules that add no run.
    `was` is the last version of a deleted job, whose id and numbering the new one takes over.
    """
    values = execution.tidy(changes)
    if "parameters" in values:
        values["parameters"] = parameters.clean_parameters(values["parameters"])
    held = values.pop("held", None)
    folder = None
    if job:
        job = reread_to_change(actor, job, values)
    elif held:
        values["held"] = True
    if not job or values.get("path", job.path) != job.path:
        given = values.get("path") or ""
        check_job_path(actor, given, may_name_folder=from_file or bool(job and job.key == path_key(given)))
        folder, values["path"] = home_for(actor, job, Job, given)
    override = _name_override(values)
    edit = Edit(
        actor, job or sql.new(Job), values, (*COLUMNS, "override_queue", "held"), PARTS, version, just_read=True
    )
    nodes.check_node(actor, edit)
    execution.check_execution(edit)
    check_files(edit)
    chains.check_links(actor, edit)
    parameters.check_own_values(edit)
    approval_rules.check_change(actor, edit)
    _check_uses(actor, edit)
    # A new job may be a copy, and brings its spent schedules along.
    if not (edit.new or from_file) and (schedules := edit.change_of(SCHEDULES)):
        refuse_mistakes(schedules.after, schedules.before or ())

    moved = folder is not None and folder.pk != edit.obj.folder_id
    # A superuser may use anything, and all that remains to check is that nothing untrusted is sent to Local.
    matters = moved or bool(override) or edit.touches(*PLACE) or (edit.touches(*CODE) and not actor.is_superuser)
    affected = with_references([edit.obj.pk]) if matters and not edit.new else set()
    before = resolve(affected)
    if folder and moved and edit.obj.folder_held:
        require_leaving(actor, edit.obj.folder_id, folder)
    if not edit.new and (moved or edit.touches("business_day") or _may_change_days(edit)):
        note_days_before(actor, {edit.obj.pk})
    folders_trusted = True
    if folder:
        edit.obj.folder = folder
        edit.obj.folder_held, folders_trusted = held_and_trusted(folder.pk)
    if edit.new or edit.touches(*CODE):
        edit.obj.trusted = may_use_local(actor)
    if was:
        edit.obj.pk, edit.obj.version = was.job_id, was.number
    job = edit.commit()
    if edit.touched or override:
        note_changed([job.pk])
    if moved and not edit.new:
        once_stored(follow_move, job.pk)
        once_stored(update_waiting_runs, job.pk)
    if override:
        job = _make_override(actor, job, override)
    if affected or (edit.new and (job.reference_id or not (actor.is_superuser and folders_trusted))):
        check_effects(actor, affected or [job.pk], before)
    if edit.touches("secrets") or (not edit.new and edit.touches("execute_as", "inherit_execute_as", "env", "type")):
        execution.check_secrets(resolve([job.pk], brief=True)[job.pk])
    if job.reference_id and job.priority and (_ranks_anew(edit) or moved or override):
        priorities.check_reference(actor, resolve([job.pk], brief=True)[job.pk])
    approval_rules.follow_change(edit)
    _note_sender(actor, edit, job, made_override=bool(override))
    if not edit.new and edit.touches("overlap", "schedules", "keep_files"):
        once_stored(_tighten_overlap, job.pk)
    if not edit.new and edit.touches("after", "after_window"):
        once_stored(_follow_after, job.pk)
    return job if held is None or edit.new else set_job_held(actor, job, held)


def _name_override(values: dict[str, Any]) -> str:
    """Turn the override queue name into its queue. Returns the name if that queue has yet to be made."""
    if "override_queue_name" not in values:
        return ""
    name = (values.pop("override_queue_name") or "").strip()
    queue = lookup(SCHEDULER, Queue, clean_name(name, "override_queue_name")) if name else None
    if queue and queue.is_runtime:
        raise Invalid("To route a job at run time, choose RuntimeQueue as its queue.", "override_queue_name")
    values["override_queue"] = queue
    return "" if queue else name


def _make_override(actor: Actor, job: Job, name: str) -> Job:
    replaced = Queue.or_default(resolve([job.pk])[job.pk].queue_id)
    if replaced.is_runtime:
        raise Invalid("A job on RuntimeQueue cannot have a new override queue.", "override_queue_name")
    return Edit(actor, job, {"override_queue": make_override_queue(actor, name, replaced)}, ["override_queue"]).commit()


def _check_uses(actor: Actor, edit: Edit[Job]) -> None:
    if edit.touches("reference") and edit.obj.reference:
        require(actor, Right.SUBMIT, edit.obj.reference, "reference")
    if any(queue.is_runtime for queue in edit.added(ASSOCIATIONS)):
        raise Invalid("Associate the queues that RuntimeQueue may route to, not RuntimeQueue itself.", "associations")
    # These make runs, or choose their dates. The creator of a job has every right on it.
    if not edit.new and edit.touches("schedules", "on_file", "after", "after_window", "business_day", *nodes.RETRIES):
        require(actor, Right.SUBMIT, edit.obj)
    for schedule in edit.added(SCHEDULES):
        if schedule["calendar"]:
            require(actor, Right.SUBMIT, schedule["calendar"], "schedules")


def _may_change_days(edit: Edit[Job]) -> bool:
    before, after = edit.change_of(SCHEDULES) or ([], [])
    if any(row["calendar"] for row in [*(before or ()), *after]):  # the days are then fitted to its times
        return True
    old, new = ({(row["cron"], row["time_zone"]) for row in rows or ()} for rows in (before, after))
    return old != new


def _ranks_anew(edit: Edit[Job]) -> bool:
    return edit.new or edit.touches("priority", "reference", "queue", "override_queue", "associations")


def _note_sender(actor: Actor, edit: Edit[Job], job: Job, *, made_override: bool) -> None:
    if job.reference_id:
        senders.note_reference_edit(actor, edit, job, made_override=made_override)
    elif actor.is_superuser and edit.touches(*CODE):  # for others, `check_effects` does this
        senders.set_job_sender(job, None)


def _follow_after(job_ids: set[int]) -> None:
    waiting = conditions.open_conditions().filter(run__job__in=sql.among(job_ids))
    for pk in set(waiting.values_list("run__job", flat=True)):
        let_go(approval_rules.follow_after(pk))


def _tighten_overlap(job_ids: set[int]) -> None:
    """Runs that take turns go on doing so, whatever the policy becomes: an edit must never start them.

    The other way round, earlier runs join the turns, or they could start beside a new run that may not overlap.
    """
    unfinished = Run.objects.filter(job__in=sql.among(job_ids), status__in=UNFINISHED)
    jobs = resolve(unfinished.values_list("job", flat=True).distinct(), brief=True)
    if taking_turns := [pk for pk, job in jobs.items() if job.overlap != Overlap.ALLOW]:
        unfinished.filter(job__in=sql.among(taking_turns), exclusive=False).update(exclusive=True, behind=True)
        overlap.refresh(taking_turns)


@writing()
def set_job_held(actor: Actor, job: Job, held: bool) -> Job:
    require(actor, Right.MANAGE, job)
    job = reread(job)
    note_action(actor, "hold" if held else "release", job, held=held)
    if job.links_off and not held:
        Job.objects.filter(pk=job.pk).update(links_off=None)
        job.links_off = None
    once_stored(update_waiting_runs, job.pk)
    return job


@writing()
def copy_job(actor: Actor, job: Job, path: str) -> Job:
    """The copy is checked like any new job. It arrives held if it could start or miss a deadline by itself."""
    require(actor, Right.INQUIRE, job)
    job = reread(job)
    values: Any = {name: getattr(job, name) for name in COLUMNS}
    values |= {name: part.read(job) for name, part in PARTS.items()}
    values["override_queue_name"] = job.override_queue.name if job.override_queue else ""
    values |= {"path": path, "held": any(values[name] for name in SELF_STARTING)}
    copy = save_job(actor, None, values)
    copy.after_rows.filter(upstream=job, day=After.Day.PREVIOUS).update(upstream=copy)  # its own days stay in order
    chains.keep_out_of_batches(Job.objects.filter(pk=copy.pk))
    return reread(copy)


@writing()
def delete_job(actor: Actor, job: Job) -> None:
    require(actor, Right.DELETE, job)
    job = reread(job)
    keep_now(job)
    keep_deleted(actor, [job])
    job.after_rows.filter(upstream=job).delete()  # its own previous day does not keep it in use
    remove(actor, job, PARTS)
