"""Each job's day rule and timetable, read as they are asked for."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from typing import NamedTuple

from django.utils.functional import cached_property

from core import sql
from core.definition_cache import cached_definition
from core.models import ConsoleSettings
from jobs.dates.business_day import DayRule
from jobs.dates.calendar_days import fitted
from jobs.dates.timetable import AllOf, AnyOf, Occurrence, OneSchedule, Timetable, combined, lags_of
from jobs.effective.graph import LINK, JobGraph
from jobs.models import Ancestry, BusinessDay, Calendar, Job, Schedule, Trigger
from jobs.scheduling import stored
from jobs.scheduling.stored import Stored
from jobs.scheduling.times import Timing
from jobs.scheduling.workdays import Workdays

FOLLOWING_TRIGGERS = (Trigger.When.SUCCESS, Trigger.When.ANY)


@lru_cache(maxsize=4096)
def _first_on(timetable: Timetable | None, day: date, *, in_force: bool) -> Occurrence | None:
    return timetable.first_on(day, in_force=in_force) if timetable else None


class Dating(NamedTuple):
    days: DayRule
    timetable: Timetable | None  # none if it neither has nor follows a schedule
    schedules: tuple[OneSchedule, ...] = ()  # its own

    def date_of_scheduled(self, due_at: datetime) -> date:
        """Where the job's schedules differ in their days, each dates its own times."""
        for schedule in self.schedules:
            if schedule.days != self.days and schedule.timing.is_due_at(due_at):
                return schedule.days.date_of(due_at)
        return self.days.date_of(due_at)

    def due_on(self, day: date) -> datetime:
        """The due time of a run that is submitted for the date."""
        first = _first_on(self.timetable, day, in_force=False)
        return first.at if first else self.days.start_on(day)

    def is_too_early(self, day: date, now: datetime) -> bool:
        """Whether a run by hand would be a trial."""
        first = _first_on(self.timetable, day, in_force=True)
        return first is not None and now < first.at


class Timetables:
    """True until a definition changes. A page makes its own; under the lock, use `current_timetables`."""

    def __init__(self) -> None:
        self._datings: dict[int, Dating] = {}
        self._lags: dict[tuple[int, date], dict[int, timedelta]] = {}
        self._workdays = cache(lambda pk: Workdays.of(Calendar.objects.get(pk=pk)))

    @cached_property
    def graph(self) -> JobGraph:
        return JobGraph.read()

    def __getitem__(self, job_id: int) -> Dating:
        if job_id not in self._datings:
            self.load([job_id])
        return self._datings[job_id]

    def load(self, job_ids: Iterable[int]) -> None:
        """Read many at once."""
        if not (missing := [pk for pk in job_ids if pk not in self._datings]):
            return
        for chunk in sql.chunked(self.graph.in_order(missing, known=self._datings)):
            schedules = defaultdict(list)
            for schedule in sorted(stored.read(Schedule.objects.filter(job__in=chunk)), key=lambda row: row.id):
                schedules[schedule.job_id].append(schedule)
            settings = self._business_days_of(chunk)
            for pk in chunk:
                self._datings[pk] = self._dating(pk, schedules[pk], settings.get(pk, []))

    def lags(self, join_id: int, day: date) -> dict[int, timedelta]:
        """How far the date of each of a join's links lies behind the join's own, around this date."""
        if (join_id, day) not in self._lags:
            links = self.graph.links_of(join_id)
            self.load(links)
            timetables = {pk: timetable for pk in links if (timetable := self[pk].timetable)}
            lags = lags_of(set(timetables.values()), self[join_id].days.start_of(day))
            self._lags[join_id, day] = {pk: lags[timetables[pk]] if pk in timetables else timedelta() for pk in links}
        return self._lags[join_id, day]

    def _dating(self, job_id: int, schedules: list[Stored], settings: list[BusinessDay]) -> Dating:
        edges = self.graph.into(job_id)
        triggers = [self._datings[edge.upstream] for edge in edges if edge.kind in FOLLOWING_TRIGGERS]
        links = [self._datings[edge.upstream] for edge in edges if edge.kind == LINK]
        own = [OneSchedule(row.timing, self._rule_of(row.timing, settings), row.since) for row in schedules]
        joined = combined(AllOf, (link.timetable for link in links))
        timetable = combined(AnyOf, [*own, joined, *(trigger.timetable for trigger in triggers)])
        if own:
            return Dating(own[0].days, timetable, tuple(own))
        followed = next((upstream.days for upstream in triggers + links if upstream.timetable), self._console_rule)
        return Dating(self._rule(settings, followed), timetable)

    def _rule_of(self, timing: Timing, settings: list[BusinessDay]) -> DayRule:
        return fitted(self._rule(settings, DayRule(timing.time_zone, None, timing.workdays)), timing)

    def _rule(self, settings: list[BusinessDay], rule: DayRule) -> DayRule:
        """Each key is the nearest that is set."""
        for setting in reversed(settings):
            rule = replace(
                rule,
                time_zone=setting.time_zone or rule.time_zone,
                starts=rule.starts if setting.starts is None else setting.starts,
                workdays=self._workdays(setting.calendar_id) if setting.calendar_id else rule.workdays,
            )
        return rule

    @cached_property
    def _console_rule(self) -> DayRule:
        return DayRule(ConsoleSettings.load().time_zone)

    @cached_property
    def _business_days(self) -> tuple[dict[int | None, BusinessDay], dict[int, list[BusinessDay]]]:
        """Those of jobs; and for each folder, its own and those above it, nearest first."""
        rows = list(BusinessDay.objects.all())
        of_folders = {row.folder_id: row for row in rows if row.folder_id}
        inherited = defaultdict(list)
        if of_folders:
            below = Ancestry.objects.filter(ancestor__businessdays__isnull=False)
            for folder, ancestor in below.values_list("folder", "ancestor"):
                if ancestor in of_folders:
                    inherited[folder].append(of_folders[ancestor])
        return {row.job_id: row for row in rows if row.job_id}, inherited

    def _business_days_of(self, job_ids: list[int]) -> dict[int, list[BusinessDay]]:
        of_jobs, of_folders = self._business_days
        found = {pk: [of_jobs[pk]] for pk in job_ids if pk in of_jobs}
        if of_folders:
            for pk, folder in Job.objects.filter(pk__in=job_ids).values_list("pk", "folder"):
                found[pk] = found.get(pk, []) + of_folders.get(folder, [])
        return found


def current_timetables() -> Timetables:
    return cached_definition("timetables", Timetables)
