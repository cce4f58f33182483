"""The calls that every kind of object has, and those for kinds with an ACL."""

from dataclasses import asdict
from typing import Generic, TypeVar

from django.db.models import Model, QuerySet
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.acl import MAX_ACES, Ace, acl_of, grant, grants_on, read_acl, set_acl
from core.actor import Actor
from core.editing import reread
from core.errors import Conflict, Invalid, NotFound
from core.models import Right, Secured, User
from core.names import fold, path_key
from core.queries import contains
from core.rights import holds, require, rights_of
from jobs.abilities.acts import abilities
from jobs.catalog.references import references_to
from jobs.monitoring.needs import visible_runs_needing
from queueconsole.api.calls import Call, Calls, Own, SearchQuery
from queueconsole.definitions.fields import Choice, Flag, NameOf, Text, iso
from queueconsole.definitions.kinds import Kind
from queueconsole.definitions.large_edits import make_edit
from queueconsole.definitions.pruning import below
from queueconsole.definitions.records import records
from queueconsole.definitions.saving import hash_ahead, save, to_aces
from queueconsole.definitions.shapes import AceShape
from queueconsole.definitions.structures import Many, Shape

M = TypeVar("M", bound=Model)
S = TypeVar("S", bound=Secured)
ACL = Many(AceShape(), max_length=MAX_ACES)
MAX_RUNS_LISTED = 1000
MANAGED = {"started", "held", "drained", "quantity"}


class ObjectCalls(Calls, Generic[M]):
    kind: Kind[M]
    lookup_url_kwarg = "name"
    lookup_value_regex = "[^/]+"

    @property
    def shape(self) -> Shape:  # type: ignore[override]
        return self.kind.shape

    def require_access(self) -> None:
        if not self.kind.secured:
            self.actor.require_superuser(f"manage {self.kind.section}")

    def visible(self) -> QuerySet[M]:
        self.require_access()
        return self.names.visible(self.kind.model)

    def find(self) -> M:
        self.require_access()
        if "name" in self.kwargs:
            return self.names.find(self.kind.model, self.kwargs["name"])
        if found := self.visible().filter(pk=self.kwargs["id"]).first():
            return found
        raise NotFound(f"There is no such {self.kind.name}.")

    def answer(self, obj: M, status: int = 200) -> Response:
        record = records(self.names, self.kind, [obj], live=True)[0]
        if warnings := self.actor.take_warnings():
            record["warnings"] = [f"{path}: {text}" for path, text in warnings]
        return Response(record, status)

    def saved(self, obj: M | None) -> M:
        given = self.shape.read(self.request.data, partial=bool(obj), as_answered=True)
        hash_ahead(self.actor, given, obj if isinstance(obj, User) else None)
        return make_edit(self.actor, obj, given, lambda: self._save(obj, given))

    def _save(self, obj: M | None, given: dict[str, object]) -> M:
        if isinstance(obj, Secured) and given.keys() & MANAGED and holds(self.actor, Right.INQUIRE, obj):
            obj = reread(obj)
            given = self._without_repeats(obj, given)
        saved = save(self.names, self.kind, obj, given)
        if not obj:
            self.check_added(saved)
        return saved

    def check_added(self, obj: M) -> None:
        """A refusal here undoes the addition."""

    def _without_repeats(self, obj: Secured, given: dict[str, object]) -> dict[str, object]:
        """A record that is sent back edited needs no Manage for what it only repeats, and undoes no Stop since."""
        repeated = {key for key in given.keys() & MANAGED if given[key] == getattr(obj, key)}
        differing = (given.keys() & MANAGED) - repeated
        sent = self.request.data
        if differing and isinstance(sent, dict) and sent.get("changed_at") not in (None, iso(obj.changed_at)):
            message = f"{obj.changed_by} changed this {self.kind.name} since you read it. Read it again."
            raise Conflict(message, min(differing))
        return {key: value for key, value in given.items() if key not in repeated} or given

    @Call(query=SearchQuery, listed=True)
    def list(self, request: Request) -> Response:
        """Those that you may see, by name. Without Inquire, a record holds only the name."""
        rows, order = self.visible(), self.kind.order
        if text := self.query.get("search", "").strip():
            rows = self.search(rows, text)
        if "path" in self.query:
            rows = rows.filter(key=path_key(self.query["path"]))
        if "folder" in self.query:
            rows = rows.filter(below(path_key(self.query["folder"])))
        return self.page(rows, order, lambda objects: records(self.names, self.kind, objects, live=True))

    def search(self, rows: QuerySet[M], text: str) -> QuerySet[M]:
        order = self.kind.order
        return rows.filter(key__contains=fold(text)) if order == "key" else rows.filter(contains(order, text))

    @Call(body=Own, status=201)
    def create(self, request: Request) -> Response:
        """Add one."""
        self.require_access()
        return self.answer(self.saved(None), 201)

    @Call()
    def retrieve(self, request: Request, **_: str) -> Response:
        """Without Inquire, the record holds only the name."""
        return self.answer(self.find())

    @Call(body=Own)
    def partial_update(self, request: Request, **_: str) -> Response:
        """Change the keys that you send, and leave the others."""
        return self.answer(self.saved(self.find()))

    @Call(answer=None, status=204)
    def destroy(self, request: Request, **_: str) -> Response:
        """Refused with 409 while something uses it. History stays."""
        assert self.kind.delete
        self.kind.delete(self.actor, self.find())
        return Response(status=204)


class RightsQuery(Shape):
    user = NameOf(User, help_text="Yourself by default. Another user needs Control.")


class GrantShape(AceShape):
    through = Text(required=True, help_text="The object or folder that holds the entry, or `every KIND`.")


class ActShape(Shape):
    act = Text(required=True)
    allowed = Flag(required=True)
    reasons = Many(Text(), required=True, help_text="What allows it, or else what is missing.")


class RightsShape(Shape):
    user = Text(required=True)
    rights = Many(Choice(Right.values), required=True)
    entries = Many(GrantShape(), help_text="The entries that give them, if you may read the ACL.")
    acts = Many(ActShape(), help_text="What the user can do with them, if you may read the ACL.")


class UseShape(Shape):
    kind = Text(required=True)
    name = Text(required=True)
    how = Text(required=True)


class SecuredCalls(ObjectCalls[S]):
    def inquired(self) -> S:
        """The object in the address, if the actor holds Inquire on it."""
        obj = self.find()
        require(self.actor, Right.INQUIRE, obj)
        return obj

    @action(detail=True)
    @Call(answer=ACL)
    def acl(self, request: Request, **_: str) -> Response:
        """The ACL. Needs Inquire or Control."""
        return _aces(read_acl(self.actor, self.find()))

    @acl.mapping.put
    @Call(body=ACL, answer=ACL)
    def replace_acl(self, request: Request, **_: str) -> Response:
        """Replace the ACL. Needs Control."""
        return _aces(set_acl(self.actor, self.find(), to_aces(self.names.resolve(self.body))))

    @acl.mapping.post
    @Call(body=AceShape(), answer=ACL)
    def grant(self, request: Request, **_: str) -> Response:
        """Add one entry's rights, and keep those already there. Needs Control."""
        obj = self.find()
        grant(self.actor, obj, *to_aces([self.names.resolve(self.body)]))
        return _aces(acl_of(obj))

    @action(detail=True)
    @Call(query=RightsQuery, answer=RightsShape)
    def rights(self, request: Request, **_: str) -> Response:
        """What a user may do here, and through which entries."""
        obj = self.find()
        user = self.names.resolve(self.query).get("user") or self.actor.user
        if not user:
            raise Invalid("This job acts as no user, so name one.", "user")
        if user != self.actor.user:
            require(self.actor, Right.CONTROL, obj)  # the answer tells their groups
        answer: dict[str, object] = {"user": user.name}
        if not rights_of(self.actor, obj).isdisjoint({Right.INQUIRE, Right.CONTROL}):
            grants = grants_on(self.actor, obj, user)
            answer["entries"] = [{**found.ace.definition(), "through": self._source(found.source)} for found in grants]
            acts = abilities(self.actor, user, obj)
            answer["acts"] = [{"act": act, **asdict(ability)} for act, ability in acts.items()]
        held = rights_of(Actor(user), obj)
        return Response({**answer, "rights": [right.value for right in Right if right in held]})

    def _source(self, source: Secured | None) -> str:
        if source is None:
            return f"every {self.kind.name}"
        return str(source) if holds(self.actor, None, source) else "a folder above"

    @action(detail=True)
    @Call(answer=UseShape, listed=True)
    def references(self, request: Request, **_: str) -> Response:
        """What uses it, as far as you may see, all on one page, with its first 1,000 runs. Needs Inquire."""
        obj = self.find()
        uses = [
            {"kind": use.users.model.kind(), "name": name, "how": use.how}
            for use in references_to(self.actor, obj)
            for name in use.users.values_list(use.users.model.name_field, flat=True)
        ]
        runs = visible_runs_needing(self.actor, obj).values_list("pk", flat=True)[:MAX_RUNS_LISTED]
        uses += [{"kind": "run", "name": str(pk), "how": "Unfinished run"} for pk in runs]
        return Response({"results": uses, "next": None})


def _aces(aces: list[Ace]) -> Response:
    return Response([ace.definition() for ace in aces])
