"""Folders, jobs, calendars and the preview of a schedule."""

from django.utils import timezone
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.errors import NotFound
from core.models import Right
from core.rights import holds, require
from jobs.catalog.holds import set_folder_held
from jobs.catalog.jobs import copy_job, set_job_held
from jobs.catalog.schedules import SCHEDULES
from jobs.catalog.skipping import skip, unskip
from jobs.effective.inheritance import resolve
from jobs.models import Calendar, Folder, Job
from jobs.monitoring.outside import verdicts_of_job
from jobs.monitoring.upcoming import outstanding
from jobs.runs.parameter_checks import description_for, parameters_to_ask
from jobs.scheduling.describing import MAX_PREVIEW, in_words, preview
from jobs.scheduling.mistakes import refuse_mistakes
from queueconsole.api.calls import ID_PATTERN, Call, Calls, PageQuery, SearchQuery
from queueconsole.api.objects import S, SecuredCalls
from queueconsole.api.verdicts import VerdictShape, verdict_page
from queueconsole.api.versions import VersionCalls
from queueconsole.definitions import kinds
from queueconsole.definitions.copying import copy_folder
from queueconsole.definitions.fields import Date, Text, Time, Whole, iso
from queueconsole.definitions.job_shapes import ScheduleShape
from queueconsole.definitions.structures import Many, Shape
from queueconsole.definitions.submission_keys import ParameterShape

PREVIEW_COUNT = 5


class NodeQuery(SearchQuery):
    path = Text(max_length=2000, help_text="Only the one at this path.")
    folder = Text(max_length=2000, help_text="Only those below this folder, at any depth.")


class NodeCalls(SecuredCalls[S]):
    lookup_url_kwarg = "id"
    lookup_value_regex = ID_PATTERN

    @Call(query=NodeQuery, listed=True)
    def list(self, request: Request) -> Response:
        """Those that you may see, by path. Without Inquire, a record holds only the id and the path."""
        return super().list(request)


class JobCopyShape(Shape):
    path = Text(required=True)


class FolderCalls(NodeCalls[Folder]):
    kind = kinds.FOLDERS

    @action(["post"], detail=True)
    @Call()
    def hold(self, request: Request, id: str) -> Response:
        """The runs of all jobs below it wait, and their scheduled times are skipped. Needs Manage."""
        return self.answer(set_folder_held(self.actor, self.find(), True))

    @action(["post"], detail=True)
    @Call()
    def release(self, request: Request, id: str) -> Response:
        """End the folder's hold. The holds of its jobs and of other folders stay. Needs Manage."""
        return self.answer(set_folder_held(self.actor, self.find(), False))

    @action(["post"], detail=True)
    @Call(body=JobCopyShape(), status=201)
    def copy(self, request: Request, id: str) -> Response:
        """A new folder with copies of all that it holds. Links inside it point at the copies, which arrive held.

        Triggers of jobs outside it are left out, and named in `warnings`.
        """
        return self.answer(copy_folder(self.actor, self.find(), self.body["path"]), 201)


class SkipShape(Shape):
    reason = Text(required=True)
    first_at = Time(required=True)
    last_at = Time(required=True)
    count = Whole(required=True)


class UnskipShape(Shape):
    at = Time(help_text="One of the job's coming times.")
    business_date = Date(help_text="In place of `at`: all its times that are left of this date.")


class NewSkipShape(UnskipShape):
    note = Text(required=True, help_text="Why.")


class PlannedSkipShape(Shape):
    business_date = Date(required=True)
    since = Time(required=True)
    until = Time(required=True, help_text="The job's times from `since` and before this are skipped.")
    reason = Text(required=True)


class OutstandingShape(Shape):
    jobs = Many(Text(), required=True)


class JobFormShape(Shape):
    description = Text()
    parameters = Many(ParameterShape(), required=True)


class JobCalls(VersionCalls, NodeCalls[Job]):
    kind = kinds.JOBS

    def check_added(self, obj: Job) -> None:
        """`save_job` lets a new job's mistakes pass, for the sake of copies and exports."""
        refuse_mistakes(SCHEDULES.read(obj))

    @action(["post"], detail=True)
    @Call()
    def hold(self, request: Request, id: str) -> Response:
        """Its runs wait, and its scheduled times are skipped. Needs Manage."""
        return self.answer(set_job_held(self.actor, self.find(), True))

    @action(["post"], detail=True)
    @Call()
    def release(self, request: Request, id: str) -> Response:
        """End a hold. Needs Manage."""
        return self.answer(set_job_held(self.actor, self.find(), False))

    @action(detail=True)
    @Call(answer=JobFormShape)
    def parameters(self, request: Request, id: str) -> Response:
        """What a submission may give, with the defaults in force. Needs Submit."""
        job = self.find()
        require(self.actor, Right.SUBMIT, job)
        if not (found := resolve([job.pk], brief=True).get(job.pk)):
            raise NotFound("There is no such job.")
        return Response({"description": description_for(self.actor, found), "parameters": parameters_to_ask(found)})

    @action(["post"], detail=True)
    @Call(body=JobCopyShape(), status=201)
    def copy(self, request: Request, id: str) -> Response:
        """A new job with the same definition. It arrives held if it would start by itself."""
        return self.answer(copy_job(self.actor, self.find(), self.body["path"]), 201)

    @action(detail=True)
    @Call(query=PageQuery, answer=SkipShape, listed=True)
    def skips(self, request: Request, id: str) -> Response:
        """The due times that made no run, newest first."""
        return self.page(self.inquired().skips.all(), "-pk", lambda rows: self.show_rows(SkipShape.shared(), rows))

    @action(["post"], detail=True)
    @Call(body=NewSkipShape(), answer=PlannedSkipShape, status=201)
    def skip(self, request: Request, id: str) -> Response:
        """Skip a coming time, or what is left of a business date. No edit of the job undoes it. Needs Manage."""
        given = self.body
        planned = skip(self.actor, self.find(), given["note"], at=given.get("at"), day=given.get("business_date"))
        return Response(self.show_rows(PlannedSkipShape.shared(), [planned])[0], 201)

    @action(["post"], detail=True)
    @Call(body=UnskipShape(), answer=None, status=204)
    def unskip(self, request: Request, id: str) -> Response:
        """Let skipped times that are still to come run after all. Needs Manage."""
        unskip(self.actor, self.find(), at=self.body.get("at"), day=self.body.get("business_date"))
        return Response(status=204)

    @action(detail=True, url_path="planned-skips")
    @Call(query=PageQuery, answer=PlannedSkipShape, listed=True)
    def planned_skips(self, request: Request, id: str) -> Response:
        """The skips that are still to come, last made first."""
        coming = self.inquired().planned_skips.filter(until__gt=timezone.now())
        return self.page(coming, "-pk", lambda rows: self.show_rows(PlannedSkipShape.shared(), rows))

    @action(detail=True)
    @Call(query=PageQuery, answer=VerdictShape, listed=True)
    def verdicts(self, request: Request, id: str) -> Response:
        """Whether each occurrence met its deadline, newest first."""
        return verdict_page(self, verdicts_of_job(self.actor, self.inquired()))

    @action(detail=True)
    @Call(answer=OutstandingShape)
    def outstanding(self, request: Request, id: str) -> Response:
        """Those of its `after` jobs that have yet to complete."""
        ids = outstanding(self.inquired().pk, timezone.now())
        jobs = Job.objects.restrict(self.actor).only("path", "key").in_bulk(ids)
        return Response({"jobs": [job.path for job in sorted(jobs.values(), key=lambda job: job.key)]})


class CalendarCalls(SecuredCalls[Calendar]):
    kind = kinds.CALENDARS


class PreviewShape(ScheduleShape):
    after = Time(local=True, help_text="Now by default. Without an offset, in time_zone.")
    count = Whole(min_value=1, max_value=MAX_PREVIEW, help_text=f"{PREVIEW_COUNT} by default.")


class TimesShape(Shape):
    times = Many(Time(), required=True)
    words = Text(required=True)


class ScheduleCalls(Calls):
    @action(["post"], detail=False)
    @Call(body=PreviewShape(), answer=TimesShape)
    def preview(self, request: Request) -> Response:
        """A schedule's next times, and the schedule in words."""
        schedule = self.names.resolve(self.body)
        after, count = schedule.pop("after", timezone.now()), schedule.pop("count", PREVIEW_COUNT)
        if (calendar := schedule["calendar"]) and not holds(self.actor, Right.SUBMIT, calendar):
            require(self.actor, Right.INQUIRE, calendar, "calendar")  # the times would tell its dates
        return Response({"times": [iso(time) for time in preview(schedule, after, count)], "words": in_words(schedule)})
