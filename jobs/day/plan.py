"""When each job is due on a business date, by the definitions as they are now."""

from bisect import bisect_right
from datetime import date, datetime
from functools import cache
from typing import NamedTuple

from django.utils.functional import cached_property

from jobs.dates.recorded_times import Times, Upstreams
from jobs.dates.timetable import OneSchedule, Timetable
from jobs.dates.timetables import FOLLOWING_TRIGGERS, Timetables
from jobs.effective.graph import LINK
from jobs.models import Schedule


class Planned(NamedTuple):
    times: Times  # its own, and those that it follows
    own: Times
    triggers: list[int]  # the jobs whose times it follows
    links: Upstreams

    @property
    def upstreams(self) -> Upstreams:
        return dict.fromkeys(self.triggers, False) | self.links


Plan = dict[int, Planned]  # by job, each after those that lead to it


class Planner:
    """True until a definition changes."""

    def __init__(self) -> None:
        self.timetables = Timetables()

    @cached_property
    def _timed(self) -> list[int]:
        """The jobs that have a schedule or may follow one, each after those that lead to it."""
        graph = self.timetables.graph
        scheduled = Schedule.objects.order_by().values_list("job", flat=True)
        in_order = graph.in_order({*scheduled, *(edge.downstream for edge in graph.edges)})
        self.timetables.load(in_order)
        return in_order

    def earliest_date(self, moment: datetime) -> date:
        """That any job is on. A date can last through the days off that follow it."""
        rules = {own.days for job_id in self._timed for own in self.timetables[job_id].schedules}
        return min((rule.date_of(moment) for rule in rules), default=moment.date())

    def plan_for(self, day: date) -> Plan:
        alike: dict[object, Times] = {}

        @cache
        def times_of(timetable: Timetable) -> Times:
            if not isinstance(timetable, OneSchedule):
                return tuple(occurrence.at for occurrence in timetable.on(day) if occurrence.in_force)
            # Schedules that differ only in when they were made share one calculation.
            if (times := alike.get((timetable.timing, timetable.days))) is None:
                times = tuple(occurrence.at for occurrence in timetable.on(day))
                alike[timetable.timing, timetable.days] = times
            return times[bisect_right(times, timetable.made_at) :]

        plan = {}
        for job_id in self._timed:
            dating = self.timetables[job_id]
            if not (dating.timetable and (times := times_of(dating.timetable))):
                continue
            edges = self.timetables.graph.into(job_id)
            triggers = [edge.upstream for edge in edges if edge.kind in FOLLOWING_TRIGGERS]
            links = self._links(job_id, [edge.upstream for edge in edges if edge.kind == LINK], day)
            own = tuple(sorted(set().union(*map(times_of, dating.schedules)))) if triggers or links else times
            plan[job_id] = Planned(times, own, triggers, links)
        return plan

    def _links(self, job_id: int, links: list[int], day: date) -> Upstreams:
        if len({self.timetables[link].timetable for link in links}) < 2:
            return dict.fromkeys(links, False)
        return {link: bool(lag) for link, lag in self.timetables.lags(job_id, day).items()}
