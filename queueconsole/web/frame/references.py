"""What uses an object, as far as the viewer may see it: the References tab, and what Delete lists."""

from collections.abc import Sequence
from typing import Any, TypedDict, TypeVar

from django.db.models import Model, TextField, Value
from django.db.models.functions import Cast, Concat, Lower
from django.http import HttpResponse

from core.actor import Actor
from core.models import Secured
from core.names import fold
from core.queries import contains
from jobs.catalog.references import references_to, visible_uses
from jobs.models import Run
from jobs.monitoring.needs import visible_runs_needing
from queueconsole.web.frame.dialogs import MAX_NAMED
from queueconsole.web.frame.lists import Column, Listing, search_text
from queueconsole.web.frame.tabs import Detail, Tab

S = TypeVar("S", bound=Secured)
COLUMNS = [Column("Name", "name", "key"), Column("Kind", "kind"), Column("Uses It As", "use")]


def _view(detail: Detail[S]) -> HttpResponse:
    search = search_text(detail.request)
    first, *others = (
        use.users.filter(key__contains=fold(search))
        .annotate(kind=Value(use.users.model.kind()), use=Value(use.how))
        .values("id", "key", "kind", "use", title=Cast(use.users.model.name_field, TextField()))
        .order_by()
        for use in references_to(detail.actor, detail.obj)
    )
    title = Concat("job_path", Value(" (run "), Cast("id", TextField()), Value(")"), output_field=TextField())
    runs = (
        visible_runs_needing(detail.actor, detail.obj)
        .annotate(
            sort_key=Lower("job_path"), kind=Value("run"), use=Concat(Value("Unfinished run: "), "status"), title=title
        )
        .filter(contains("title", search))
        .values("id", "sort_key", "kind", "use", "title")
        .order_by()
    )
    rows = first.union(*others, runs, all=True)
    return detail.render(
        "frame/references.html", {"listing": Listing(detail.request, rows, COLUMNS, count=rows.count())}
    )


class InTheWay(TypedDict):
    users: list[tuple[Secured, str]]  # each with its kind
    more_users: bool
    runs: list[Run]
    more_runs: bool


def in_the_way(actor: Actor, objects: Sequence[Model]) -> InTheWay:
    """The context of frame/delete.html, for the objects that the dialog names. They do not block each other."""
    users: dict[Secured, str] = {}
    runs: dict[int, Run] = {}
    for obj in objects[:MAX_NAMED]:
        runs |= {run.pk: run for run in visible_runs_needing(actor, obj).only("job_path")[: MAX_NAMED + 1]}
        if not isinstance(obj, Secured):
            continue
        for use in visible_uses(actor, obj):
            some = use.users.only(use.users.model.name_field)[: len(objects) + MAX_NAMED + 1]
            users |= {user: user.kind() for user in some if user not in objects}
    return {
        "users": list(users.items())[:MAX_NAMED],
        "more_users": len(users) > MAX_NAMED,
        "runs": list(runs.values())[:MAX_NAMED],
        "more_runs": len(runs) > MAX_NAMED,
    }


REFERENCES: Tab[Any] = Tab("references", "References", _view)
