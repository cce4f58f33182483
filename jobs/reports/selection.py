"""The runs that a report is about: those that its viewer may see, in a folder and a period."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from django.db.models import DateTimeField, Q, QuerySet, Value
from django.db.models.expressions import Combinable
from django.db.models.lookups import GreaterThan
from django.utils.functional import cached_property

from core import sql
from core.actor import Actor
from core.errors import Invalid
from core.functions import SecondsBetween
from core.names import is_storable, path_key
from core.rights import lookup, no_such
from jobs.models import Ancestry, Detachment, Folder, Job, Run, Status
from jobs.models.runs import ENDED, TOOK
from jobs.monitoring.totals import WAITS_FROM
from jobs.queries.hints import often, seldom
from jobs.reports.periods import Period
from jobs.runs.access import visible_runs

MAX_RUNS = 500_000
RUNS_AT_ONCE = 30_000  # PostgreSQL's driver keeps a query's whole result in memory
OVERHANG = timedelta(days=1)  # runs that outlast the period by more than this are found by their length


class Ended(NamedTuple):
    """A run that ended in the period. Times are seconds from the period's start."""

    id: int
    job_id: int | None
    job_path: str
    queue_id: int | None
    queue_name: str
    status: str
    origin: str
    date_source: str
    upstream_id: int | None
    attempt: int
    cpu_seconds: float | None
    peak_memory_bytes: int | None
    usual_seconds: float | None
    treated_at: datetime | None
    waits_from: float
    started: float | None
    finished: float


class Unended(NamedTuple):
    """A run that was running at the period's end."""

    id: int
    job_path: str
    status: str
    usual_seconds: float | None
    queue_id: int | None
    queue_name: str
    waits_from: float
    started: float


def reportable_folders(actor: Actor) -> QuerySet[Folder]:
    """Those that the actor may see, and those above a job that they may see, whose path names them."""
    above_jobs = Ancestry.objects.filter(folder__in=Job.objects.restrict(actor).values("folder")).values("ancestor")
    return Folder.objects.restrict(actor) | Folder.objects.filter(pk__in=above_jobs)


def find_folder(actor: Actor, path: str) -> Folder:
    folders = reportable_folders(actor)
    if is_storable(path) and (found := lookup(actor, Folder, path) or folders.filter(key=path_key(path)).first()):
        return found
    raise Invalid(no_such(Folder.kind(), path, folders.values_list("path", flat=True)), "folder")


class Selection:
    def __init__(self, actor: Actor, folder: Folder | None, period: Period) -> None:
        self.actor, self.period = actor, period
        self.folder = folder if folder and folder.parent_id else None  # the top holds deleted folders' runs too
        self.visible = visible_runs(actor)

    @cached_property
    def jobs(self) -> QuerySet[Job]:
        """Hidden ones too."""
        return Job.objects.filter(folder__ancestry__ancestor=self.folder) if self.folder else Job.objects.all()

    @cached_property
    def _in_folder(self) -> Q:
        if not self.folder:
            return Q()
        deleted = Detachment.runs_without("job") & Q(job_path__istartswith=f"{self.folder.path}/")
        ids = list(self.jobs.values_list("pk", flat=True))
        return Q(job__in=sql.among(ids)) | deleted if ids else deleted

    def ended(self) -> Iterator[Ended]:
        """In the order in which they ended."""
        since, until = self.period
        everyones = _count(Run.objects.filter(_ended_between(since, until)), MAX_RUNS + 1)
        by_folder = bool(self.folder) and self._folder_has_fewer_runs(everyones)

        def runs_between(start: datetime, end: datetime) -> QuerySet[Run]:
            if by_folder:
                return Run.objects.filter(seldom(self._in_folder), often(_ended_between(start, end))) & self.visible
            return self._found_by(_ended_between(start, end))

        if everyones > MAX_RUNS and _count(runs_between(since, until), MAX_RUNS + 1) > MAX_RUNS:
            raise Invalid(f"A report covers at most {MAX_RUNS:,} runs. Choose a shorter period, or a folder.")
        times = self._offsets(WAITS_FROM, "started_at", "finished_at")
        parts = 1 if by_folder else everyones // RUNS_AT_ONCE + 1
        edges = [*(since + (until - since) * part / parts for part in range(parts)), until]
        for start, end in pairwise(edges):
            rows = runs_between(start, end).order_by("finished_at").values_list(*Ended._fields[:-3], *times)
            yield from map(Ended._make, rows.iterator(sql.CHUNK))

    def unended(self) -> Iterator[Unended]:
        until = self.period.until
        began = often(Q(started_at__lt=until))
        long = Q(GreaterThan(TOOK, OVERHANG.total_seconds()))
        for runs in (
            self._found_by(Q(status=Status.PROCESSING), began),
            self._found_by(_ended_between(until, until + OVERHANG), began),
            self._found_by(long, ENDED, began, often(Q(finished_at__gte=until + OVERHANG))),
        ):
            times = self._offsets(WAITS_FROM, "started_at")
            yield from map(Unended._make, runs.values_list(*Unended._fields[:-2], *times))

    def _found_by(self, indexed: Q, *others: Q) -> QuerySet[Run]:
        runs = Run.objects.filter(seldom(indexed), *others)
        return (runs.filter(often(self._in_folder)) if self.folder else runs) & self.visible

    def _folder_has_fewer_runs(self, than: int) -> bool:
        """In all of history. SQLite has no statistics to choose an index by."""
        return _count(Run.objects.filter(self._in_folder), than) < than

    def _offsets(self, *times: Combinable | str) -> list[SecondsBetween]:
        return [SecondsBetween(Value(self.period.since, DateTimeField()), when) for when in times]


def _ended_between(start: datetime, end: datetime) -> Q:
    return Q(finished_at__gte=start, finished_at__lt=end)


def _count(runs: QuerySet[Run], at_most: int) -> int:
    return runs.values("pk")[:at_most].count()
