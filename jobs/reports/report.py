"""The report on a folder and a period. It counts only what its viewer may see."""

from collections.abc import Sequence
from dataclasses import fields
from operator import attrgetter

from django.db import connection
from django.db.models import Count
from django.utils.functional import cached_property

from core import sql
from core.actor import Actor
from core.models import Right
from core.snapshot import read_snapshot
from jobs.catalog.deleted import note_on_hidden_runs
from jobs.models import Deadline, Folder, Run
from jobs.queries.paths import job_names
from jobs.reports import troubles
from jobs.reports.figures import Counts, JobFigures, QueueFigures
from jobs.reports.periods import Period
from jobs.reports.selection import Selection
from jobs.reports.tally import LongRun, Tally
from jobs.reports.trends import Trend, trends_of
from jobs.reports.troubles import Failure, MissedDeadline
from queues.models import Queue

NO_OLD_DEADLINES = "Deadlines before the upgrade from version 0.1.0 are not counted: it kept no record of them."


class Report:
    """The period's runs are read at once, and each list is worked out when it is first asked for."""

    def __init__(self, actor: Actor, folder: Folder | None, period: Period) -> None:
        self.folder, self.period = folder, period
        self._selection = Selection(actor, folder, period)
        self._verdicts = troubles.verdicts_in(self._selection)
        with read_snapshot():  # or a run that ends meanwhile could count twice
            if connection.vendor == "postgresql":  # compiling the test of rights takes ten times as long as running it
                sql.execute("SET LOCAL jit = off")
            self._tally = Tally(self._selection)
            self._count_verdicts()

    def _count_verdicts(self) -> None:
        counts = list(self._verdicts.values_list("job", "met").annotate(count=Count("*")))
        names = job_names(job_id for job_id, _, _ in counts)
        for job_id, met, count in (row for row in counts if row[0] in names):  # retention may have forgotten a job
            job = self._tally.job(*names[job_id])
            if met:
                job.deadlines_met += count
            else:
                job.deadlines_missed += count

    @cached_property
    def totals(self) -> Counts:
        return Counts(*(sum(map(attrgetter(count.name), self._tally.jobs.values())) for count in fields(Counts)))

    @cached_property
    def failures(self) -> list[Failure]:
        return troubles.failures_among(self._selection.visible, self._tally.failed_ids)

    @cached_property
    def missed_deadlines(self) -> list[MissedDeadline]:
        return troubles.missed_among(self._selection.visible, self._verdicts) if self.totals.deadlines_missed else []

    @cached_property
    def notes(self) -> list[str]:
        """What the figures leave out."""
        notes = note_on_hidden_runs(self._selection.actor, self.folder.path if self.folder else "/", self.period.since)
        return notes + ([NO_OLD_DEADLINES] if self.predates_deadlines else [])

    @cached_property
    def predates_deadlines(self) -> bool:
        later = Run.objects.filter(finished_at__gte=self.period.since).order_by("finished_at")
        return later.values_list("job_version").first() == (None,) and Deadline.objects.exists()

    @cached_property
    def long_runs(self) -> list[LongRun]:
        """Those furthest over their usual time come first."""
        return self._tally.long_runs()

    @cached_property
    def jobs(self) -> list[JobFigures]:
        """Those that took most time come first."""
        return sorted(self._tally.jobs.values(), key=attrgetter("total_seconds"), reverse=True)

    @cached_property
    def queues(self) -> list[QueueFigures]:
        """Those with the longest waits come first."""
        queues = self._tally.queues
        known = Queue.objects.restrict(self._selection.actor, Right.INQUIRE)
        for chunk in sql.chunked(queue.queue_id for queue in queues.values() if queue.queue_id):
            for pk, job_limit in known.filter(pk__in=chunk).values_list("pk", "job_limit"):
                queues[pk].job_limit = job_limit
        return sorted(queues.values(), key=attrgetter("longest_wait_seconds"), reverse=True)

    def trends(self, jobs: Sequence[JobFigures]) -> list[Trend]:
        return trends_of(self._selection, jobs, self._tally.newest_id)
