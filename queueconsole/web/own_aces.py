"""The ACEs tab of a user or a group: every object whose own ACL names them."""

from collections import defaultdict
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import F, QuerySet, Value
from django.http import HttpResponse

from core import acl
from core.models import Right, User
from core.names import fold
from queueconsole.web.frame.lists import Column, Listing, search_text
from queueconsole.web.frame.tabs import Detail, Tab

COLUMNS = [
    Column("Name", "name", "key"),
    Column("Kind", "kind", "object_kind", css="kind"),
    *(Column(str(right.label), css="center") for right in Right),
]


def _view(detail: Detail[User] | Detail[Group]) -> HttpResponse:
    holder, text = detail.obj, fold(search_text(detail.request))
    by_model = acl.objects_with_ace(holder)
    first, *others = (
        objects.filter(key__contains=text).values("key", object_id=F("pk"), object_kind=Value(model.kind())).order_by()
        for model, objects in by_model.items()
    )
    rows: QuerySet[Any, Any] = first.union(*others, all=True)
    listing = Listing(detail.request, rows, COLUMNS, count=rows.count())
    shown: defaultdict[str, dict[int, dict[str, object]]] = defaultdict(dict)
    for row in listing.rows:
        shown[row["object_kind"]][row["object_id"]] = row
    for model in by_model:
        if rows_by_id := shown[model.kind()]:
            acls = acl.acls_of(model, list(rows_by_id))
            for pk, name in model.objects.filter(pk__in=rows_by_id).values_list("pk", model.name_field):
                ace = next((ace for ace in acls.get(pk, []) if ace.holder == holder), None)
                rows_by_id[pk].update(title=name, ace=ace)
    return detail.render("people/own_aces.html", {"listing": listing, "all_rights": list(Right)})


OWN_ACES: Tab[Any] = Tab("aces", "ACEs", _view)
