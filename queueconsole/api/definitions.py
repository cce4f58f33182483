"""Definitions in and out."""

from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from queueconsole.api.calls import Calls, call
from queueconsole.definitions.applying import DefinitionsShape, apply_definitions
from queueconsole.definitions.exporting import export_definitions
from queueconsole.definitions.fields import Choice, Flag, Text, Value
from queueconsole.definitions.structures import Many, Pairs, Shape


class ApplyQuery(Shape):
    dry_run = Flag(help_text="Say what would change, and change nothing.")


class ChangeShape(Shape):
    def get_fields(self) -> dict[str, Any]:
        return {
            "kind": Text(required=True),
            "name": Text(required=True),
            "action": Choice(["create", "update"], required=True),
            "fields": Pairs(Many(Value(allow_null=True)), required=True, help_text="Each as [before, after]."),
        }


class ChangesShape(Shape):
    changes = Many(ChangeShape(), required=True)


class ApplyCalls(Calls):
    @call(query=ApplyQuery, body=DefinitionsShape.shared(), answer=ChangesShape)
    def create(self, request: Request) -> Response:
        """Create and update what the definitions say, all or nothing, with your rights."""
        return Response({"changes": apply_definitions(self.actor, request.data, self.query.get("dry_run", False))})


class ExportCalls(Calls):
    @call(answer=DefinitionsShape)
    def list(self, request: Request) -> Response:
        """The definitions of all that you may Inquire, without secrets or defaults."""
        return Response(export_definitions(self.actor))
