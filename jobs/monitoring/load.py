"""A queue's backlog and use over time, worked out from its runs. These are totals, so they include hidden runs."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, DateTimeField, F, QuerySet, Sum, Value
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce, Greatest, Least

from core.functions import Floor, SecondsBetween
from jobs.models import UNFINISHED, Run, Status
from jobs.monitoring.totals import WAITS_FROM
from jobs.queries.recent_runs import recent_in_queue
from queues.models import Queue

STEP, STEPS = timedelta(minutes=10), 144  # the last day, as the chart and the API give it


class Load(NamedTuple):
    """The average number of runs in each step."""

    waiting: list[float]
    running: list[float]


def load_of(queue: Queue, since: datetime, step: timedelta, steps: int) -> Load:
    runs = Run.objects.filter(recent_in_queue(queue, UNFINISHED, since))
    left = Coalesce("started_at", "finished_at")

    def passed(rows: QuerySet[Run], when: Combinable) -> list[float]:
        return _passed(rows, when, since, step.total_seconds(), steps)

    started = runs.filter(started_at__isnull=False)
    arrived = passed(runs, Least(WAITS_FROM, Coalesce(left, WAITS_FROM)))
    gone = passed(runs.exclude(status=Status.ADDED), left)
    began = passed(started, F("started_at"))
    finished = passed(started.exclude(status=Status.PROCESSING), F("finished_at"))
    return Load(_difference(arrived, gone), _difference(began, finished))


def _difference(these: list[float], those: list[float]) -> list[float]:
    return [max(0.0, round(this - that, 3)) for this, that in zip(these, those, strict=True)]


def _passed(runs: QuerySet[Run], when: Combinable, since: datetime, step: float, steps: int) -> list[float]:
    """For each step, how many runs had passed `when`, on average."""
    at = Greatest(SecondsBetween(Value(since, DateTimeField()), when) / step, 0.0)
    grouped = runs.values(index=Floor(at)).annotate(count=Count("*"), total=Sum(at))
    changes = {index: (count, total) for index, count, total in grouped.values_list("index", "count", "total")}
    averages, before = [], 0
    for index in range(steps):
        count, total = changes.get(index, (0, 0.0))
        averages.append(before + count * (index + 1) - total)
        before += count
    return averages
