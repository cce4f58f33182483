"""Jobs and folders as kinds of object: their tabs and their actions."""

from typing import TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from core.actor import Actor
from core.models import Right
from core.names import clean_path, path_key
from core.rights import holds
from jobs.catalog.approval_rules import approvers_warning
from jobs.catalog.folders import delete_folder, save_folder
from jobs.catalog.jobs import delete_job, save_job
from jobs.catalog.parameters import missing_value_warning
from jobs.dates.misdating import misdated
from jobs.effective.inheritance import resolve
from jobs.effective.senders import denied_sender
from jobs.models import After, Folder, Job, Trigger
from jobs.models.job_types import LONG_TEXTS
from jobs.monitoring.missing_type import MissingTypes
from queueconsole.web.frame.fields import description_field
from queueconsole.web.frame.kinds import Kind, delete_action, grant_action
from queueconsole.web.frame.lists import Action, search_text
from queueconsole.web.frame.references import REFERENCES
from queueconsole.web.frame.security import SECURITY
from queueconsole.web.frame.tabs import Detail, Tab, form_tab
from queueconsole.web.jobs.alerts import AlertsForm, alerts_context
from queueconsole.web.jobs.forms import NodeForm, SummaryForm, path_field
from queueconsole.web.jobs.overview import overviews
from queueconsole.web.jobs.schedules import SCHEDULES
from queueconsole.web.jobs.settings import FolderSettingsForm, JobSettingsForm
from queueconsole.web.jobs.source import AddJobForm, SourceForm
from queueconsole.web.jobs.tree import crumbs_to, folder_url, parent_path
from queueconsole.web.jobs.triggers import TriggersForm, chain_context
from queueconsole.web.jobs.versions import VERSIONS
from queueconsole.web.monitor.history import job_runs_tab

N = TypeVar("N", bound=Job | Folder)


def chosen_folder(request: HttpRequest) -> str:
    """The path in the address, which is empty for the top. A search covers every folder."""
    return "" if search_text(request) else clean_path(request.GET.get("folder", "")).rstrip("/")


class NodeKind(Kind[N]):
    def list_url(self, obj: N | None = None) -> str:
        return folder_url(parent_path(obj.path) if obj else "")

    def crumbs(self, obj: N | None) -> list[tuple[str, str]]:
        return crumbs_to(parent_path(obj.path) if obj else "")

    def may_add(self, actor: Actor) -> bool:
        return super().may_add(actor) or Folder.objects.restrict(actor, Right.CHANGE).exists()

    def matching(self, request: HttpRequest) -> QuerySet[N]:
        rows, folder = super().matching(request), chosen_folder(request)
        if self.model is not Job:
            return rows
        rows = rows.defer(*LONG_TEXTS)  # an action may be on every match
        return rows.filter(folder__ancestry__ancestor__key=path_key(folder)) if folder else rows

    def add_page(self, request: HttpRequest, initial: dict[str, object] | None = None) -> HttpResponse:
        actor, folder = Actor.for_request(request), chosen_folder(request)
        if not folder and not super().may_add(actor):  # the top is not theirs, so begin in a folder that is
            own = Folder.objects.restrict(actor, Right.CHANGE).order_by("key").first()
            folder = own.path.rstrip("/") if own else ""
        return super().add_page(request, {"path": f"{folder}/"})


class AddFolderForm(NodeForm):
    path = path_field()
    description = description_field()


def _overview(detail: Detail[Job]) -> dict[str, object]:
    job = detail.obj
    target = job.reference if job.reference and holds(detail.actor, None, job.reference) else None
    overview = overviews(detail.actor, [job.pk]).get(job.pk)
    effective = resolve([job.pk], brief=True).get(job.pk)
    inquired = Job.objects.restrict(detail.actor, Right.INQUIRE).filter(pk=job.pk)
    dating = [warning for _, warning in misdated(inquired, timezone.now())]
    warnings = [missing_value_warning(effective), approvers_warning(job), *dating] if effective else []
    return {
        "overview": overview,
        "target": target,
        "follows_others": _follows_others(job),
        "sees_runs": detail.actor.has("monitor_jobs"),
        "missing_type": MissingTypes(detail.actor).of_jobs([job]).get(job.pk),
        "warnings": [warning for warning in warnings if warning],
        "denied_sender": effective and denied_sender(effective),
    }


def _follows_others(job: Job) -> bool:
    """Whether a trigger or its links submit it."""
    links = After.objects.filter(job=job, day="", job__schedules=None)
    return Trigger.objects.filter(target=job).exists() or links.exists()


def _may_add_jobs(actor: Actor) -> bool:
    return JOBS.may_add(actor)


def _may_add_folders(actor: Actor) -> bool:
    return FOLDERS.may_add(actor)


def _is_not_root(folder: Folder) -> bool:
    return folder.path != "/"


JOB_SETTINGS = form_tab("settings", "Settings", JobSettingsForm, "jobs/settings.html")
JOBS = NodeKind(
    model=Job,
    title="Jobs",
    save=save_job,
    delete=delete_job,
    add_form=AddJobForm,
    add_template="jobs/add.html",
    header="jobs/state.html",
    tabs=[
        form_tab("summary", "Summary", SummaryForm, "jobs/summary.html", _overview),
        form_tab("source", "Source", SourceForm, "jobs/source.html"),
        JOB_SETTINGS,
        SCHEDULES,
        form_tab("triggers", "Triggers", TriggersForm, "jobs/triggers.html", chain_context),
        form_tab("alerts", "Alerts", AlertsForm, "jobs/alerts.html", alerts_context),
        Tab("runs", "Runs", job_runs_tab),
        VERSIONS,
        SECURITY,
        REFERENCES,
    ],
    actions=[
        Action("Submit", "send", "job_submit", Right.SUBMIT),
        Action("Hold", "player-pause", "job_hold", Right.MANAGE, lambda job: not job.held, opens="nothing"),
        Action("Release", "player-play", "job_release", Right.MANAGE, lambda job: job.held, opens="nothing"),
        Action("Copy", "copy", "job_copy", Right.INQUIRE, many=False, offered_to=_may_add_jobs),
        Action("Move", "folder-symlink", "job_move", Right.CONTROL),
        grant_action("job"),
        delete_action("job"),
    ],
    delete_text="History keeps the runs, and Deleted Jobs can bring it back. "
    "A job that another uses, or that has unfinished runs, is not deleted.",
)

FOLDERS = NodeKind(
    model=Folder,
    title="Folders",
    save=save_folder,
    delete=delete_folder,
    add_form=AddFolderForm,
    header="jobs/folder_state.html",
    tabs=[
        form_tab("summary", "Summary", SummaryForm),
        form_tab("settings", "Settings", FolderSettingsForm, "jobs/folder_settings.html"),
        form_tab("alerts", "Alerts", AlertsForm, "jobs/alerts.html", alerts_context),
        SECURITY,
    ],
    actions=[
        Action("Hold", "player-pause", "folder_hold", Right.MANAGE, lambda folder: not folder.held, opens="nothing"),
        Action("Release", "player-play", "folder_release", Right.MANAGE, lambda folder: folder.held),
        Action("Copy", "copy", "folder_copy", Right.INQUIRE, _is_not_root, many=False, offered_to=_may_add_folders),
        Action("Move", "folder-symlink", "folder_move", Right.CONTROL, _is_not_root),
        delete_action("folder", _is_not_root),
    ],
    delete_text="Only an empty folder can be deleted.",
)
