"""Runs."""

from collections.abc import Callable

from django.contrib.auth.models import Group
from django.http import StreamingHttpResponse
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.errors import Forbidden, Invalid
from jobs.dispatch.dispatcher import dispatcher
from jobs.models import Job, Run
from jobs.models.job_types import EXECUTED
from jobs.monitoring.outside import verdicts_of_run
from jobs.output import chunks
from jobs.runs import actions, rerunning
from jobs.runs.access import find_readable, find_run, frozen_source
from jobs.runs.approvals import approve_run, reject_run
from jobs.runs.batch_actions import go_on_without
from jobs.runs.rerunning import rerun
from queueconsole.api.approvals import RunApprovalShape, approval_records
from queueconsole.api.calls import Call, Calls, PageQuery
from queueconsole.api.conditions import ConditionShape, condition_records
from queueconsole.api.run_actions import BulkShape, RunChangeShape, act_on_many, change_run
from queueconsole.api.run_events import EventShape, event_records
from queueconsole.api.run_files import RunFileCalls
from queueconsole.api.run_filters import RunQuery, matching_runs
from queueconsole.api.run_records import RunShape, run_records
from queueconsole.api.submitting import SUBMISSIONS, submit_many, submit_one
from queueconsole.api.verdicts import VerdictShape, verdict_page
from queueconsole.definitions.fields import Flag, NameOf, Text, Whole
from queueconsole.definitions.job_shapes import with_executed
from queueconsole.definitions.structures import Keys, Many, Pairs, Shape


class LogQuery(Shape):
    offset = Whole(min_value=0, help_text="Leave out this many bytes: those that you already have.")


class RerunShape(Shape):
    chain = Flag(help_text="False runs this job only, and triggers nothing.")


class NoteShape(Shape):
    note = Text(required=True)


class GoOnWithoutShape(NoteShape):
    job = NameOf(Job, help_text="The one to go on without. Leave the key out for all that the run waits for.")


class ShareShape(Shape):
    groups = Many(NameOf(Group), required=True)


class CountShape(Shape):
    count = Whole(required=True)


class SourceShape(Shape):
    type = Text(required=True)

    def get_fields(self) -> Keys:
        settings = [name for name in EXECUTED if name not in ("type", "execute_as")]
        return with_executed(super().get_fields(), settings, after="type")


class RunCalls(RunFileCalls, Calls):
    shape = RunShape.shared()

    def answer(self, run: Run, status: int = 200) -> Response:
        return Response(run_records(self.actor, [run])[0], status)

    def find(self) -> Run:
        """Call it before reading the body, so that a hidden run answers 404 whatever that is."""
        return find_run(self.actor, int(self.kwargs["id"]))

    def act_on_run(self, act: Callable[..., object], *arguments: object) -> Response:
        """Act on the run in the address, and answer it as it then is."""
        pk = int(self.kwargs["id"])
        act(self.actor, pk, *arguments)
        return self.answer(Run.objects.get(pk=pk))

    @Call(query=RunQuery, listed=True)
    def list(self, request: Request) -> Response:
        """Those that you may see, newest first."""
        return self.page(matching_runs(self.names, self.query), "-pk", lambda runs: run_records(self.actor, runs))

    @Call(body=SUBMISSIONS, status=201)
    def create(self, request: Request) -> Response:
        """Submit a job. A list of up to 10,000 is all or nothing, and answers a list."""
        if isinstance(request.data, list):
            return Response(run_records(self.actor, submit_many(self.names, request.data)), 201)
        run = submit_one(self.names, request.data)
        dispatcher.give_way()
        return self.answer(run, 201)

    @Call()
    def retrieve(self, request: Request, id: str) -> Response:
        """One run."""
        return self.answer(self.find())

    @Call(body=RunChangeShape())
    def partial_update(self, request: Request, id: str) -> Response:
        """Change an Added run's priority, queue or agent."""
        self.find()
        return self.act_on_run(change_run, self.names.resolve(self.body))

    @Call(answer=None, status=204)
    def destroy(self, request: Request, id: str) -> Response:
        """An Added run becomes Deleted. Its record stays."""
        actions.delete_runs(self.actor, int(id))
        return Response(status=204)

    @action(detail=True)
    @Call(query=LogQuery, answer=bytes)
    def log(self, request: Request, id: str) -> StreamingHttpResponse:
        """The output so far, byte for byte."""
        run = find_readable(self.actor, int(id))
        end = chunks.size(run.pk)
        offset = min(self.query.get("offset") or 0, end)
        headers = {"Content-Length": str(end - offset), "X-Content-Type-Options": "nosniff"}
        pieces = chunks.stream(run.pk, offset, end)
        return StreamingHttpResponse(pieces, content_type="text/plain; charset=utf-8", headers=headers)

    @action(["post"], detail=True)
    @Call()
    def stop(self, request: Request, id: str) -> Response:
        """End a Processing run's processes. It stays Processing until they are gone."""
        return self.act_on_run(actions.stop_runs)

    @action(["post"], detail=True)
    @Call()
    def hold(self, request: Request, id: str) -> Response:
        """Keep an Added run from starting."""
        return self.act_on_run(actions.set_runs_held, True)

    @action(["post"], detail=True)
    @Call()
    def release(self, request: Request, id: str) -> Response:
        """Let a held run start."""
        return self.act_on_run(actions.set_runs_held, False)

    @action(["post"], detail=True)
    @Call(body=RerunShape(), status=201)
    def rerun(self, request: Request, id: str) -> Response:
        """A new run from the current definition, with this one's starting variables, queue and due time."""
        return self.answer(rerun(self.actor, int(id), **self.body), 201)

    @action(["post"], detail=True)
    @Call()
    def abandon(self, request: Request, id: str) -> Response:
        """Give up on a run whose agent is out of contact. It becomes Failed."""
        return self.act_on_run(actions.abandon_runs)

    @action(["post"], detail=True)
    @Call()
    def acknowledge(self, request: Request, id: str) -> Response:
        """Take a failure or timeout off the monitor's banner."""
        return self.act_on_run(actions.acknowledge_runs)

    @action(["post"], detail=True, url_path="treat-as-completed")
    @Call(body=NoteShape())
    def treat_as_completed(self, request: Request, id: str) -> Response:
        """A failed run keeps its status, but fires its success triggers and satisfies `after`."""
        self.find()
        return self.act_on_run(rerunning.treat_as_completed, self.body["note"])

    @action(["post"], detail=True)
    @Call(body=NoteShape())
    def approve(self, request: Request, id: str) -> Response:
        """For a member of the job's approving group who did not submit the run."""
        self.find()
        return self.act_on_run(approve_run, self.body["note"])

    @action(["post"], detail=True)
    @Call(body=NoteShape())
    def reject(self, request: Request, id: str) -> Response:
        """For those who may approve it. The run becomes Failed, and is not retried."""
        self.find()
        return self.act_on_run(reject_run, self.body["note"])

    @action(detail=True)
    @Call(query=PageQuery, answer=RunApprovalShape, listed=True)
    def approvals(self, request: Request, id: str) -> Response:
        """The approvals that the run needs, or has had."""
        return self.page(self.find().approvals.select_related("group"), "-pk", approval_records)

    @action(detail=True)
    @Call(query=PageQuery, answer=ConditionShape, listed=True)
    def conditions(self, request: Request, id: str) -> Response:
        """What the run waits for, or waited for, outside its batch."""
        conditions = self.find().conditions.all()
        return self.page(conditions, "-pk", lambda rows: condition_records(self.actor, rows))

    @action(["post"], detail=True, url_path="go-on-without")
    @Call(body=GoOnWithoutShape())
    def go_on_without(self, request: Request, id: str) -> Response:
        """Lift a waiting run's conditions, for this run only."""
        self.find()
        given = self.names.resolve(self.body)
        if "job" in given and not given["job"]:  # an unset variable in a script must not lift them all
            raise Invalid("Name a job, or leave this key out to go on without all of them.", "job")
        return self.act_on_run(go_on_without, given["job"].pk if "job" in given else None, given["note"])

    @action(detail=True)
    @Call(query=PageQuery, answer=VerdictShape, listed=True)
    def verdicts(self, request: Request, id: str) -> Response:
        """Whether the run, or the occurrence that it belongs to, met its deadline."""
        return verdict_page(self, verdicts_of_run(self.find()))

    @action(detail=True)
    @Call(answer=ShareShape)
    def share(self, request: Request, id: str) -> Response:
        """The groups that may view the run."""
        shares = self.find().shares
        return Response({"groups": sorted(shares.values_list("group__name", flat=True))})

    @share.mapping.post
    @Call(body=ShareShape())
    def set_share(self, request: Request, id: str) -> Response:
        """Exactly these groups may view the run."""
        self.find()
        return self.act_on_run(actions.share_runs, self.names.resolve(self.body)["groups"])

    @action(["post"], detail=True)
    @Call(body=Pairs(Text()))
    def variables(self, request: Request, id: str) -> Response:
        """Set variables of a run. Only that run's own token may."""
        return self.answer(actions.set_variables(self.actor, int(id), self.body))

    @action(detail=True)
    @Call(answer=EventShape, listed=True)
    def events(self, request: Request, id: str) -> Response:
        """What happened to the run, oldest first, all on one page."""
        return Response({"results": event_records(self.actor, self.find()), "next": None})

    @action(detail=True)
    @Call(answer=SourceShape)
    def source(self, request: Request, id: str) -> Response:
        """What the run executes, as it was frozen. Needs Inquire on the job that defines it."""
        if not (frozen := frozen_source(self.actor, self.find())):
            raise Forbidden("A run's source needs Inquire on the job that defines it.")
        return Response(frozen.executed())

    @action(["post"], detail=False)
    @Call(body=BulkShape(), answer=CountShape)
    def bulk(self, request: Request) -> Response:
        """Act on many runs. Those that you may not act on, or whose status does not fit, are left out of the count."""
        return Response({"count": act_on_many(self.names, self.body)})
