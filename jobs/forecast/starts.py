"""When each waiting run should start."""

from collections.abc import Iterable
from datetime import datetime

from jobs.forecast.forecast import UNKNOWN, Estimate, for_starts
from jobs.forecast.open_ended import open_ended_wait
from jobs.models import Run
from jobs.monitoring.preview import Preview, waiting_among
from queues.models import Queue


def expected_starts(runs: Iterable[Run], preview: Preview | None = None) -> dict[int, datetime | None]:
    """For each Added run. None where it is unknown, or past the horizon."""
    return {pk: at if kind in ("now", "at") else None for pk, (kind, at) in estimates(runs, preview).items()}


def estimates(runs: Iterable[Run], preview: Preview | None = None) -> dict[int, Estimate]:
    """Runs no simulation if each run either starts now or cannot start at all."""
    waiting = waiting_among(runs)
    answers = {run.pk: UNKNOWN for run in waiting}
    waiting = [run for run in waiting if not open_ended_wait(run)]
    if not waiting:
        return answers
    preview = preview or Preview()
    lanes = preview.lanes_of(waiting)
    answers |= {run.pk: Estimate("now", preview.now) for run in waiting if run.pk in preview.starting}
    waiting = [run for run in waiting if run.pk not in preview.starting and run.lane_id in lanes]
    stuck = _stuck(preview, waiting)
    if waiting := [run for run in waiting if run.lane_id not in stuck]:
        forecast = for_starts.get(preview)
        for run in waiting:
            estimate = forecast.estimate(run)
            # A shared forecast may be a little old.
            answers[run.pk] = estimate._replace(at=max(estimate.at, preview.now)) if estimate.at else estimate
    return answers


def _stuck(preview: Preview, runs: list[Run]) -> set[int]:
    """The lanes that wait for a person or an agent, and not for time to pass."""
    lanes, stuck, stopped = preview.lanes_of(runs), set(), {}
    for pk in {run.lane_id for run in runs}:
        for cause in preview.plan.causes(lanes[pk], (0, 0)):
            if cause.code == "queue_stopped" and not lanes[pk].queue.started:
                stopped[pk] = lanes[pk].queue.id
            elif cause.code == "no_agent" or cause.shortage == "too_few":
                stuck.add(pk)
    if stopped:
        timed = set(Queue.objects.filter(stopped_until__isnull=False).values_list("pk", flat=True))
        stuck.update(pk for pk, queue in stopped.items() if queue not in timed)
    return stuck
