"""What a new run of each job would be like, read as the simulation comes to the job."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.utils.functional import cached_property

from core.models import ConsoleSettings
from jobs.dispatch.state import DispatchState
from jobs.effective.inheritance import Effective, resolve
from jobs.forecast.spans import Span, span_of
from jobs.models import Run, Spec
from jobs.queries.durations import recent_seconds
from jobs.runs.admission import Router, lane_key, new_run
from jobs.runs.splitting import NOBODY, Owner, split_key, top_folders
from jobs.submission import Submission
from queues.models import Queue, ShareBy
from queues.placement import Lane


class Foreseen(NamedTuple):
    run: Run  # never saved
    lane: Lane | None  # none if it cannot be told which queue it will go to
    takes: Span
    overlap: str


class Definitions:
    def __init__(self, state: DispatchState) -> None:
        self._state = state
        self._jobs: dict[int, Effective | None] = {}
        self._recent: dict[int, list[float]] = {}
        self._lanes: dict[object, Lane | None] = {}
        self._top_folders: dict[int, int] = {}
        self._router = Router({}, Queue.or_default)  # admission's cache takes the lock, which a page must not wait for

    @cached_property
    def _settings(self) -> ConsoleSettings:
        return ConsoleSettings.load()

    def __contains__(self, job_id: int) -> bool:
        return job_id in self._jobs

    def load(self, job_ids: Iterable[int]) -> None:
        if missing := [pk for pk in job_ids if pk not in self._jobs]:
            self._jobs |= dict.fromkeys(missing) | resolve(missing, brief=True)
            self._recent |= recent_seconds(missing)

    def foresee(self, submission: Submission, now: datetime) -> Foreseen | None:
        """None if the job has been deleted."""
        self.load([submission.job_id])
        if not (job := self._jobs[submission.job_id]):
            return None
        queue, refusal = self._router.route(job, submission)
        run = new_run(job, submission, queue, self._settings, now)
        run.awaiting_file = bool(job.target.wait_for)
        # Only what decides which runs follow, and on which queues.
        frozen = {"triggers": job.triggers, "variables": job.variables, "set_variables": job.set_variables}
        run.spec = Spec(body={"type": job.target.type, **frozen})
        takes = span_of(self._recent.get(submission.job_id, ()), run.job_timeout)
        return Foreseen(run, None if refusal else self._lane(job, queue, run.user_id), takes, job.overlap)

    def _lane(self, job: Effective, queue: Queue, user_id: int | None) -> Lane | None:
        """These lanes may not be stored yet, so they take negative ids."""
        if queue.share_by == ShareBy.FOLDER and job.job.folder_id not in self._top_folders:
            loaded = {other.job.folder_id for other in self._jobs.values() if other}
            self._top_folders |= top_folders(loaded - self._top_folders.keys())
        owner = Owner(job.job.pk, self._top_folders.get(job.job.folder_id, NOBODY), user_id)
        if (key := split_key(lane_key(job, queue.pk), queue, owner)) not in self._lanes:
            lane_id = -1 - len(self._lanes)
            self._lanes[key] = self._state.build_lanes({lane_id: key}).get(lane_id)
        return self._lanes[key]
