"""The base of every view. A call says once what it takes and answers, and both checking and the schema follow that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from django.db.models import Model, QuerySet
from django.utils.functional import cached_property
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.viewsets import ViewSet

from core.actor import Actor
from core.errors import Invalid
from core.snapshot import read_snapshot
from queueconsole.api.wire import MAX_VALUES, OnlyJson, Parser, Renderer
from queueconsole.definitions.faults import within
from queueconsole.definitions.fields import Text, Value, Whole
from queueconsole.definitions.names import Names
from queueconsole.definitions.sizes import chunks_by_size
from queueconsole.definitions.structures import Many, Shape

F = TypeVar("F", bound=Callable[..., object])
M = TypeVar("M", bound=Model)
PAGE_SIZE, MAX_PAGE_SIZE = 100, 1000
PAGE_BYTES = 4 * 1024 * 1024  # a page ends with the record that takes it past this
ID_PATTERN = "[0-9]{1,18}"


class Nothing(Shape):
    pass


class Own(Shape):
    """Stands for the shape of the view's own kind of record."""


class Download(bytes):
    """Stands for an answer that is a file, and need not be text."""


class PageQuery(Shape):
    page_size = Whole(
        min_value=1, max_value=MAX_PAGE_SIZE, help_text=f"{PAGE_SIZE} by default. Large records come fewer to a page."
    )
    cursor = Text(help_text="Comes with `next`.")


class SearchQuery(PageQuery):
    search = Text(max_length=200)


@dataclass(frozen=True)
class Call:
    """Decorates a view's method with what it takes and answers."""

    query: type[Shape] = Nothing
    body: Value | type[Nothing | Own] = Nothing
    answer: Value | type[Shape | bytes] | None = Own  # None for no content
    listed: bool = False  # the answer is a page of them
    status: int = 200

    def __call__(self, handler: F) -> F:
        vars(handler)["call"] = self
        return handler


class Calls(ViewSet):
    parser_classes = [Parser]
    renderer_classes = [Renderer]
    content_negotiation_class = OnlyJson
    http_method_names = ["get", "head", "post", "put", "patch", "delete"]
    lookup_url_kwarg = "id"
    lookup_value_regex = ID_PATTERN
    shape: Shape

    @property
    def declared(self) -> Call:
        call: Call = getattr(self, self.action).call
        return call

    @property
    def max_values(self) -> int:
        """How many JSON values the request's body may hold."""
        return MAX_VALUES

    def initial(self, request: Request, *args: object, **kwargs: object) -> None:
        super().initial(request, *args, **kwargs)
        self.actor = request.auth if isinstance(request.auth, Actor) else Actor.for_request(request)
        self.names = Names(self.actor)
        if str(request.method).lower() in self.action_map:
            self.query = self._read_query() if request.META.get("QUERY_STRING") else {}
            if self.declared.body is Nothing and request.method == "POST":
                Nothing.shared().read(request.data)

    def finalize_response(self, request: Request, response: Response, *args: object, **kwargs: object) -> Response:
        response["Cache-Control"] = "no-store"
        return super().finalize_response(request, response, *args, **kwargs)

    def _read_query(self) -> dict[str, Any]:
        shape, given = self.declared.query.shared(), {}
        for key, values in self.request.query_params.lists():
            repeatable = isinstance(shape.by_key.get(key), Many)
            if len(values) > 1 and not repeatable:
                raise Invalid("Give this only once.", key[:200])
            given[key] = values if repeatable else values[0]
        return shape.read(given)

    @cached_property
    def body(self) -> Any:
        """Checked, but with names not yet looked up."""
        assert isinstance(self.declared.body, Value)
        return self.declared.body.to_internal_value(self.request.data)

    @read_snapshot()  # or a list could show a run finished, without the runs that follow from it
    def page(self, rows: QuerySet[M], order: str, show: Callable[[list[M]], Sequence[object]]) -> Response:
        """`order` is `-pk`, or a unique column of text. The cursor is the last row's value: no COUNT or OFFSET."""
        size, column = self.query.get("page_size") or PAGE_SIZE, order.lstrip("-")
        if cursor := self.query.get("cursor"):
            with within("cursor"):
                beyond = {"pk__lt": Whole().to_internal_value(cursor)} if order == "-pk" else {f"{column}__gt": cursor}
            rows = rows.filter(**beyond)
        rows = rows.order_by(order)
        cursors = dict(rows.values_list("pk", column)[: size + 1])
        ids = next(chunks_by_size(rows.model, list(cursors)[:size]), [])
        # A subquery, since PostgreSQL would pair each of these ids with each that a search has listed.
        found = list(rows.filter(pk__in=rows.model._base_manager.filter(pk__in=ids).values("pk")))
        results = _within_page_bytes(show(found))
        if len(results) < len(found):
            ids = [row.pk for row in found[: len(results)]]
        following = None
        if len(ids) < len(cursors):
            following = replace_query_param(self.request.build_absolute_uri(), "cursor", cursors[ids[-1]])
        return Response({"results": results, "next": following})

    def show_rows(self, shape: Shape, rows: Sequence[Model]) -> list[dict[str, object]]:
        """For calls whose answer has the keys of the rows' own attributes."""
        return [shape.show({key: getattr(row, key) for key in shape.by_key}, self.names) for row in rows]


def _within_page_bytes(records: Sequence[object]) -> Sequence[object]:
    """A record may be far larger than its row, with what it shows of other tables."""
    size = 0
    for count, record in enumerate(records, 1):
        size += len(msgspec.json.encode(record))
        if size >= PAGE_BYTES:
            return records[:count]
    return records
