"""The Versions tab, a version's own page, and restoring one."""

from collections.abc import Mapping

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from core.actor import Actor
from core.editing import reread
from core.models import Right
from core.queries import contains
from core.rights import find_by_id, require, rights_of
from jobs.models import Job
from queueconsole.versions.differences import Line, as_text, difference
from queueconsole.versions.folder_changes import folder_changes
from queueconsole.versions.packing import snapshots, unpack
from queueconsole.versions.reading import Reader, find_version, versions_of
from queueconsole.versions.restoring import WITHOUT_DELETED, Restoration, plan_restore, restore_version
from queueconsole.web.frame.dialogs import dialog, done
from queueconsole.web.frame.forms import PageForm
from queueconsole.web.frame.lists import Column, Listing, search_text
from queueconsole.web.frame.tabs import Detail, Tab, TabbedKind

COLUMNS = [
    Column("Version", "version", "number"),
    Column("When", "when", "changed_at", "optional"),
    Column("Who", "who", "changed_by"),
    Column("Changed"),
]


def _list(detail: Detail[Job]) -> HttpResponse:
    job, rows = detail.obj, versions_of(detail.actor, detail.obj)
    if text := search_text(detail.request):
        number = Q(number=int(text)) if text.isdecimal() and len(text) < 10 else Q()
        rows = rows.filter(contains("changed_by", text) | number)
    listing = Listing(detail.request, rows, COLUMNS, sort="-version")
    for row, shown in zip(listing.rows, Reader(detail.actor, job.folder_id).show(listing.rows), strict=True):
        row.changed = None if shown.changes is None else list(shown.changes)
        row.repeats = shown.repeats
    inherited = [] if detail.refreshing else folder_changes(detail.actor, job)
    of_folders = [(change, _differences(change.changes)) for change in inherited]
    return detail.render("jobs/versions.html", {"listing": listing, "folder_changes": of_folders})


VERSIONS = Tab("versions", "Versions", _list)


def _differences(changes: Mapping[str, list[object]] | None) -> list[tuple[str, list[Line]]]:
    return [(key, difference(*values)) for key, values in (changes or {}).items()]


def version_page(request: HttpRequest, pk: int, number: int, kind: TabbedKind[Job]) -> HttpResponse:
    actor = Actor.for_request(request)
    job = find_by_id(actor, Job, pk)
    version = find_version(actor, job, number)
    detail = Detail(request, kind, job, rights_of(actor, job), VERSIONS)
    context: dict[str, object] = {"version": version}
    if not detail.refreshing:
        shown = next(Reader(actor, job.folder_id).show([version]))
        context |= {
            "is_oldest": shown.changes is None,
            "repeats": shown.repeats,
            "differences": _differences(shown.changes),
            "definition": [(key, as_text(value)) for key, value in shown.definition.items()],
        }
    return detail.render("jobs/version.html", context)


class RestoreForm(PageForm):
    without_deleted = forms.BooleanField(label="Go on without what has been deleted", required=False)

    def offer(self, *restorations: Restoration) -> None:
        """The box shows only if there is something to go on without."""
        if gone := ", ".join(filter(None, (restoration.deleted_since() for restoration in restorations))):
            text = f"It names {gone}. That is left out of a list, and any other key that names it is not restored."
            self.fields[WITHOUT_DELETED].help_text = text
        else:
            del self.fields[WITHOUT_DELETED]


def restore_dialog(request: HttpRequest, pk: int, number: int, kind: TabbedKind[Job]) -> HttpResponse:
    form = RestoreForm(request)
    actor, job = form.actor, find_by_id(form.actor, Job, pk)
    version = find_version(actor, job, number)
    require(actor, Right.CHANGE, job)
    form.offer(plan_restore(actor, job, version)[0])
    changes = Reader(actor, job.folder_id).changes(next(snapshots([job])), unpack(version))
    changes.pop("path", None)

    def act() -> HttpResponse:
        restored = restore_version(actor, job, number, **form.cleaned_data)
        text = f"Restored version {number}." if restored.version != job.version else "There was nothing to change."
        return done(request, text, go=kind.url(job, VERSIONS))

    def present() -> str:
        now = reread(job)
        return f"The job is now at version {now.version}."

    return dialog(
        request,
        f"Restore Version {number} of {job}",
        "Restore",
        act,
        form=form,
        template="jobs/restore.html",
        replaces=present,
        differences=_differences(changes),
    )
