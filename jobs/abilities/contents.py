"""Acts on what an object holds: the jobs in a folder, and the runs of a job, a folder or a queue.

An act is allowed only if it is allowed on all of them.
"""

from collections.abc import Sequence

from django.utils.functional import cached_property

from core.models import Right
from jobs.abilities.inquiry import Answer, Inquiry, no, yes
from jobs.catalog.folders import jobs_below
from jobs.effective.inheritance import Effective, new_job_in, resolve
from jobs.models import Folder, Job
from jobs.runs.access import Way
from queues.models import Queue

ANY_JOB = 0  # in place of ids, for a queue, to which any job may send runs, and for a folder with no jobs yet
MAX_NAMED = 3


class Contents:
    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry, self.actor, self.obj = inquiry, inquiry.actor, inquiry.obj
        self.jobs = Job.objects.none()
        if isinstance(self.obj, Folder):
            self.jobs = jobs_below(self.obj)
        elif isinstance(self.obj, Job):
            self.jobs = Job.objects.filter(pk=self.obj.pk)
        self.job_ids = set(self.jobs.values_list("pk", flat=True)) or {ANY_JOB}

    def every_job(self, right: Right) -> Answer:
        if self._jobs_with(right) == self.job_ids:
            return yes(self._through_jobs(right))
        return no([self._right_on_jobs(right)])

    def every_run(self, ways: Sequence[Way]) -> Answer:
        """Other people's runs. A job's are taken to be in the queues that its definition names."""
        unreached, through = set(self.job_ids), []
        for way in ways:
            if way.is_open_to(self.actor) and (reached := self._reached(way) & unreached):
                unreached -= reached
                through += self._through(way)
            if not unreached:
                return yes(through)
        options = [self._missing(way) for way in ways]
        shortest = [option for option in options if not any(set(other) < set(option) for other in options)]
        return no([" and ".join(option) for option in shortest], joined_by="or")

    def _jobs_with(self, right: Right) -> set[int]:
        """Only a grant on all jobs, or an ACE on a folder, holds for jobs. A grant on all folders does not."""
        by_folder = isinstance(self.obj, Folder) and self._has_folder_ace(right)
        if by_folder or Job.held_on_all(self.actor, right):
            return self.job_ids
        return set(self.jobs.restrict(self.actor, right).values_list("pk", flat=True))

    def _has_folder_ace(self, right: Right) -> bool:
        return Folder.objects.filter(Folder.held_by_ace(self.actor, right), pk=self.obj.pk).exists()

    def _reached(self, way: Way) -> set[int]:
        """The jobs whose runs this way leads to, given its privilege."""
        if way.model is Job:
            return self._jobs_with(way.right)
        if Queue.held_on_all(self.actor, way.right):
            return self.job_ids
        held = set(Queue.objects.restrict(self.actor, way.right).values_list("pk", flat=True))
        return {pk for pk, queues in self._queues.items() if queues <= held} if held else set()

    @cached_property
    def _queues(self) -> dict[int, set[int]]:
        """By job, the queues that its runs go to."""
        if isinstance(self.obj, Queue):
            return {ANY_JOB: {self.obj.pk}}
        jobs = resolve(self.job_ids - {ANY_JOB}, brief=True)
        if not jobs and isinstance(self.obj, Folder):
            jobs = {ANY_JOB: new_job_in(self.obj)}
        queues = {pk: Queue.or_default(pk) for pk in {job.queue_id for job in jobs.values()}}
        return {pk: _destinations(job, queues[job.queue_id]) for pk, job in jobs.items()}

    def _right_on_jobs(self, right: Right) -> str:
        if isinstance(self.obj, Folder):
            return f"{right.label} in this folder's ACL or on all jobs"
        return f"{right.label} on {'this job' if isinstance(self.obj, Job) else 'all jobs'}"

    def _right_on_queues(self, right: Right, *, held: bool) -> str:
        if isinstance(self.obj, Folder):
            return f"{right.label} on the queues of its jobs"
        queues = Queue.objects.filter(pk__in=set().union(*self._queues.values())).order_by("key")
        if not held:
            queues = queues.exclude(pk__in=Queue.objects.restrict(self.actor, right).values("pk"))
        if len(queues) > MAX_NAMED:
            return f"{right.label} on {len(queues):,} queues that it uses"
        return f"{right.label} on {' and '.join(dict.fromkeys(map(self.inquiry.name, queues)))}"

    def _through_jobs(self, right: Right) -> list[str]:
        if isinstance(self.obj, Job):
            return self.inquiry.through(right, self.inquiry.grants)
        lines = []
        if isinstance(self.obj, Folder):
            lines = self.inquiry.through(right, [grant for grant in self.inquiry.grants if grant.source])
        if Job.held_on_all(self.actor, right):
            lines.append(f"{right.label} on all jobs")
        return lines or [f"{right.label} on jobs in it"]

    def _through(self, way: Way) -> list[str]:
        if way.model is Job:
            lines = self._through_jobs(way.right)
        elif isinstance(self.obj, Queue):
            lines = self.inquiry.through(way.right, self.inquiry.grants)
        else:
            lines = [self._right_on_queues(way.right, held=True)]
        return [f"The privilege {way.privilege}", *lines] if way.privilege else lines

    def _missing(self, way: Way) -> list[str]:
        parts = [] if way.is_open_to(self.actor) else [f"the privilege {way.privilege}"]
        if self._reached(way) != self.job_ids:
            on_jobs = way.model is Job
            parts.append(self._right_on_jobs(way.right) if on_jobs else self._right_on_queues(way.right, held=False))
        return parts


def _destinations(job: Effective, queue: Queue) -> set[int]:
    return set(job.associations) if queue.is_runtime and job.associations else {queue.pk}
