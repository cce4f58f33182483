"""Jobs: the folder tree beside the list."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Case, F, OuterRef, Subquery, Value, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from core.actor import Actor
from core.models import Right
from core.rights import rights_of
from jobs.catalog.deleted import visible_deleted
from jobs.models import Folder, Schedule
from jobs.models.catalog import ON_HOLD
from queueconsole.web.frame.lists import SEES_STATE, Column, Listing, search_text
from queueconsole.web.jobs.kinds import FOLDERS, JOBS, chosen_folder
from queueconsole.web.jobs.overview import overviews
from queueconsole.web.jobs.tree import Tree, crumbs_to, parent_path
from queueconsole.web.refreshing import is_refresh

_SOONEST = Schedule.objects.filter(job=OuterRef("pk"), next_at__isnull=False).order_by("next_at").values("next_at")
COLUMNS = [
    Column("Name", "name", "key"),
    Column(
        "Type",
        "type",
        Case(When(reference=None, then=F("type")), default=Value("reference")),
        "optional",
        [Right.INQUIRE],
    ),
    Column("Queue", css="optional"),
    Column("Held", "held", Case(When(ON_HOLD, then=1), default=0), "optional", rights=SEES_STATE),
    Column("Next Run", "next-run", Subquery(_SOONEST[:1]), "optional", [Right.INQUIRE]),
    Column("Last Result"),
    Column("Durations", css="optional"),
]


def _add_overviews(actor: Actor, rows: Sequence[Any], within: str) -> None:
    known = overviews(actor, [row.pk for row in rows if Right.INQUIRE in row.rights])
    for row in rows:
        row.overview = known.get(row.pk)
        row.below = parent_path(row.path).split("/")[within.count("/") + 1 :]


def _folder_hold(actor: Actor, folder_id: int | None) -> dict[str, object]:
    """Whether the chosen folder is held, and the buttons that change that."""
    folder = Folder.objects.filter(pk=folder_id).first() if folder_id else None
    if not folder or (rights := rights_of(actor, folder)).isdisjoint(SEES_STATE):
        return {}
    return {"folder": folder, "may_hold": Right.MANAGE in rights and (folder.held or folder.parent_id is not None)}


def job_list(request: HttpRequest) -> HttpResponse:
    actor, chosen = Actor.for_request(request), chosen_folder(request)
    tree = Tree(actor, chosen)
    path = tree.paths.get(tree.chosen, chosen)
    count = None if search_text(request) else tree.jobs[tree.chosen]
    listing = Listing(
        request, JOBS.matching(request).only("path", "held", "folder_held"), COLUMNS, JOBS.actions, count=count
    )
    _add_overviews(actor, listing.rows, path)
    missing = tree.chosen not in tree.paths
    here = {"folder": path} if path and not missing else None  # or adding would make the old folder again
    context = {
        "title": path or "Jobs",
        "crumbs": crumbs_to(parent_path(path)) if path else [],
        "tree": tree,
        "missing": missing,
        "listing": listing,
        **_folder_hold(actor, tree.folder_id),
        "has_deleted": visible_deleted(actor).exists(),
        "submit_url": reverse("job_submit"),
        "add_url": JOBS.may_add(actor) and reverse("job_add", query=here),
        "add_folder_url": FOLDERS.may_add(actor) and reverse("folder_add", query=here),
    }
    status = 404 if missing and not is_refresh(request) else 200  # on a refresh's 404, the page would reload for ever
    return render(request, "jobs/list.html", context, status=status)
