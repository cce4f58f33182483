"""From the body of `POST runs/` to submissions."""

from typing import Any

from core.errors import Refusal
from jobs.models import Job, Run
from jobs.runs.submission import Submission
from jobs.runs.submitting import MAX_AT_ONCE, submit
from queueconsole.definitions.faults import within
from queueconsole.definitions.fields import Duration, Flag, NameOf, Text, Time, Whole
from queueconsole.definitions.names import Names
from queueconsole.definitions.structures import Many, Pairs, Shape
from queues.models import Queue


class SubmissionShape(Shape):
    job = NameOf(Job, required=True)
    queue = NameOf(Queue, allow_null=True)
    priority = Whole(allow_null=True)
    variables = Pairs(Text())
    wait_timeout = Duration(allow_null=True)
    job_timeout = Duration(allow_null=True)
    start_at = Time(allow_null=True)
    held = Flag()
    idempotency_key = Text(allow_null=True, help_text="A second submission with this key answers the first one's run.")


SUBMISSIONS = Many(SubmissionShape(), max_length=MAX_AT_ONCE)


def submit_one(names: Names, given: Any) -> Run:
    return submit(names.actor, [_submission(names, SUBMISSIONS.child.to_internal_value(given))])[0]


def submit_many(names: Names, given: list[Any]) -> list[Run]:
    wanted = SUBMISSIONS.to_internal_value(given)
    names.load(Job, (each["job"].text for each in wanted))
    submissions = []
    for index, each in enumerate(wanted):
        with within(index):
            submissions.append(_submission(names, each))
    try:
        return submit(names.actor, submissions)
    except Refusal as refusal:
        if len(submissions) == 1:
            refusal.field = f"[0].{refusal.field or 'job'}"
        raise


def _submission(names: Names, given: dict[str, Any]) -> Submission:
    options = names.resolve(given)
    job, queue = options.pop("job"), options.pop("queue", None)
    return Submission(job.pk, queue.pk if queue else None, **options)
