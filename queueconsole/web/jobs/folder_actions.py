"""The Release and Copy dialogs of folders."""

from django.db.models import Count
from django.http import HttpRequest, HttpResponse

from core.actor import Actor
from core.models import Right
from jobs.catalog.folders import jobs_below
from jobs.catalog.holds import set_folder_held
from jobs.models import Ancestry, Status
from jobs.runs.access import visible_runs
from queueconsole.definitions.copying import copy_folder
from queueconsole.web.frame.dialogs import dialog, done
from queueconsole.web.jobs.actions import CopyForm, waiting_by_date
from queueconsole.web.jobs.kinds import FOLDERS
from queueconsole.web.jobs.tree import folder_url


def release(request: HttpRequest) -> HttpResponse:
    actor, folder = Actor.for_request(request), FOLDERS.one(request, Right.MANAGE)
    held_by_others = Ancestry.objects.filter(ancestor__held=True).exclude(ancestor=folder).values("folder")
    freed = jobs_below(folder).filter(held=False).exclude(folder__in=held_by_others)
    runs = visible_runs(actor).filter(status=Status.ADDED, job_held=True, job__in=freed.values("pk"))

    def act() -> HttpResponse:
        set_folder_held(actor, folder, False)
        return done(request, f"Released {folder}.")

    return dialog(
        request,
        f"Release {folder}",
        "Release",
        act,
        template="jobs/release.html",
        text="The holds of its jobs, and of other folders, stay.",
        **waiting_by_date(dict(runs.values_list("business_date").annotate(Count("pk")))),
    )


def copy(request: HttpRequest) -> HttpResponse:
    folder = FOLDERS.one(request, Right.INQUIRE)
    form = CopyForm(request, {"path": f"{folder} copy"})

    def act() -> HttpResponse:
        made = copy_folder(form.actor, folder, form.cleaned_data["path"])
        text = f"Copied {folder} to {made}. The copies are held: select them here, and choose Release."
        return done(request, text, go=folder_url(made.path))

    text = (
        "Every job and folder in it is copied, without its ACL, and the jobs arrive held. Triggers, After and "
        "references between them point at the copies. Triggers of jobs outside the folder are left out. A copy "
        "that is after an outside job follows it once you release the copy."
    )
    return dialog(request, f"Copy {folder}", "Copy", act, form=form, text=text, uses_saved=True)
