"""The References tab: what uses an object, as far as the viewer may see it."""

from typing import Any

from django.db.models import TextField, Value
from django.db.models.functions import Cast
from django.http import HttpResponse

from core.names import fold
from jobs.catalog.references import references_to
from queueconsole.web.frame.lists import Column, Listing, search_text
from queueconsole.web.frame.tabs import Detail, Tab

COLUMNS = [Column("Name", "name", "key"), Column("Kind", "kind"), Column("Uses It As", "use")]


def _view(detail: Detail[Any]) -> HttpResponse:
    first, *others = (
        use.users.filter(key__contains=fold(search_text(detail.request)))
        .annotate(kind=Value(use.users.model.kind()), use=Value(use.how))
        .values("id", "key", "kind", "use", title=Cast(use.users.model.name_field, TextField()))
        .order_by()
        for use in references_to(detail.actor, detail.obj)
    )
    rows = first.union(*others, all=True)
    return detail.render(
        "frame/references.html", {"listing": Listing(detail.request, rows, COLUMNS, count=rows.count())}
    )


REFERENCES: Tab[Any] = Tab("references", "References", _view)
