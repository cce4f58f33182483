"""The Copy, Release and Move dialogs of jobs and folders."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from core import sql
from core.actor import Actor
from core.editing import reread
from core.models import Right
from core.rights import holds, require, rights_on
from jobs.catalog.jobs import copy_job, set_job_held
from jobs.effective.graph import JobGraph
from jobs.models import Folder, Job, Status
from jobs.runs.access import visible_runs
from queueconsole.definitions.large_edits import make_edit
from queueconsole.web.frame.dialogs import MAX_NAMED, counted, dialog, done, for_each
from queueconsole.web.frame.forms import PageForm, field_of
from queueconsole.web.frame.pickers import Picker
from queueconsole.web.jobs.forms import path_field
from queueconsole.web.jobs.kinds import JOBS, N, NodeKind


class CopyForm(PageForm):
    path = path_field("Path of the Copy")


def copy(request: HttpRequest) -> HttpResponse:
    job = JOBS.one(request, Right.INQUIRE)
    form = CopyForm(request, {"path": f"{job} copy"})

    def act() -> HttpResponse:
        made = copy_job(form.actor, job, form.cleaned_data["path"])
        note = " The copy is held." if made.held else ""
        return done(request, f"Copied {job} to {made}.{note}", go=JOBS.url(made))

    text = "The copy has the same definition, but not the ACL. It arrives held if it could start or alert by itself."
    if JobGraph.read(all_links=True).links_of(job.pk):
        text += " Once released, it follows the same jobs, and runs beside this one for each date."
    if job.triggers.exists():
        text += " It has the same triggers, so its runs start the same jobs."
    return dialog(request, f"Copy {job}", "Copy", act, form=form, text=text, uses_saved=True)


def _held_runs_by_date(actor: Actor, jobs: Sequence[Job]) -> Counter[date]:
    """Of the jobs that the actor may release, and that no folder would go on holding."""
    rights, counts = rights_on(actor, Job, jobs, Right.MANAGE), Counter[date]()
    for chunk in sql.chunked([job.pk for job in jobs if Right.MANAGE in rights[job.pk] and not job.folder_held]):
        held = visible_runs(actor).filter(job__in=chunk, status=Status.ADDED, job_held=True)
        counts.update(dict(held.values_list("business_date").annotate(Count("pk"))))
    return counts


def _release(request: HttpRequest, jobs: Sequence[Job]) -> HttpResponse:
    did = "Released (though a folder above is still held)" if any(job.folder_held for job in jobs) else "Released"
    return for_each(request, jobs, partial(set_job_held, Actor.for_request(request), held=False), did)


def waiting_by_date(counts: Mapping[date, int]) -> dict[str, Any]:
    """For jobs/release.html."""
    return {
        "waiting": sum(counts.values()),
        "dates": sorted(counts.items())[:MAX_NAMED],
        "more_dates": max(0, len(counts) - MAX_NAMED),
        "last_date": max(counts, default=None),
    }


@require_POST
def release(request: HttpRequest) -> HttpResponse:
    """At once, unless that would let waiting runs start."""
    jobs = JOBS.selection(request)
    if _held_runs_by_date(Actor.for_request(request), jobs):
        return redirect(reverse("job_release_dialog", query=request.GET))
    return _release(request, jobs)


def release_dialog(request: HttpRequest) -> HttpResponse:
    jobs = JOBS.selection(request, Right.MANAGE)
    by_date = _held_runs_by_date(Actor.for_request(request), jobs)
    return dialog(
        request,
        f"Release {counted(jobs)}",
        "Release",
        lambda: _release(request, jobs),
        about=jobs,
        template="jobs/release.html",
        **waiting_by_date(by_date),
    )


class MoveForm(PageForm):
    path = Picker(Folder, right=Right.CHANGE, label="To Folder", required=True, empty="Pick a folder")

    def offer_root_folder(self) -> None:
        """For a user who may add there by privilege, but holds no right that would put it in the picker."""
        picker = field_of(self, "path", Picker)
        picker.required, picker.empty = False, "/"


def move(request: HttpRequest, kind: NodeKind[N]) -> HttpResponse:
    nodes, form = kind.selection(request, Right.CONTROL), MoveForm(request)
    actor = form.actor
    if len(nodes) == 1:
        require(actor, Right.CHANGE, nodes[0])
    if actor.has(f"add_{kind.name}") and not holds(actor, Right.CHANGE, Folder.root()):
        form.offer_root_folder()

    def act() -> HttpResponse:
        def save_path(node: N) -> N:
            folder = form.cleaned_data["path"]
            home = reread(folder).path if folder else ""  # either may have been renamed meanwhile
            return kind.save(actor, node, {"path": f"{home}/{reread(node).name}"}, None)

        def move_one(node: N) -> None:
            node.path = make_edit(actor, node, ["path"], lambda: save_path(node)).path

        return for_each(request, nodes, move_one, "Moved")

    text = (
        "It takes on the settings, business day, alerts, holds and rights that pass down from its new folder, "
        "and loses the old ones."
    )
    return dialog(request, f"Move {counted(nodes)}", "Move", act, form=form, about=nodes, text=text)
