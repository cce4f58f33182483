"""The record of when each job was due, so that no later edit changes what the Day says of the past.

The plans of the coming dates are stored ahead, and again after each edit. The times before the last edit are read from
what is stored, and later ones from the definitions.
"""

import time
from bisect import bisect_left, bisect_right
from datetime import date, datetime, timedelta
from functools import cache

from core.lock import dispatch_lock
from core.models import ConsoleState
from core.snapshot import read_snapshot
from jobs.batches.history import dates_from
from jobs.catalog import missed_while_deleted
from jobs.dates.recorded_times import NEAR, NEVER_DUE, Record, Recorded, Times, pack, stored_plans, unpack
from jobs.day.plan import Plan, Planner
from jobs.models import DayPlan, DayPlanState, Run, Skip
from jobs.queries.ticking import day_plans_due
from jobs.scheduling.units import DAY

LONGEST_GAP = 62 * DAY  # older dates get no record afterwards
CPU_SHARE = 0.02  # of a core: after one recording, the next waits in proportion to its cost
MAX_REST = timedelta(minutes=5)  # also how soon another process takes over from one that dies at it


class Records:
    """Use it inside a `read_snapshot`. It is true until a definition changes."""

    def __init__(self, now: datetime) -> None:
        self.state = ConsoleState.objects.get()
        self.edited_at = min(self.state.defined_at or now, now)  # the clock may have been ahead
        since = self.edited_at - missed_while_deleted.LOOK_BACK - DAY
        self.missed = list(Skip.objects.filter(last_at__gte=since, reason=missed_while_deleted.REASON))
        self.open_from = min([self.edited_at, *(max(skip.first_at, since) for skip in self.missed)])

    def of(self, day: date, plan: Plan) -> Record:
        """`plan` is the date's, by the definitions."""
        if not (row := DayPlan.objects.filter(business_date=day).first()):
            linked = day >= self.edited_at.date() - NEAR  # a schedule knows since when it holds, but a link does not
            return {pk: Recorded(planned.times, planned.upstreams if linked else {}) for pk, planned in plan.items()}
        record = self._joined(unpack(row.packed), plan)
        self._add_missed(record, plan)
        return record

    def _joined(self, stored: Record, plan: Plan) -> Record:
        @cache
        def join(old: Times, new: Times) -> tuple[Times, bool, bool]:
            passed, later = old[: bisect_right(old, self.edited_at)], new[bisect_right(new, self.edited_at) :]
            return passed + later, bool(passed), bool(later)

        record = {}
        for job_id in stored.keys() | plan.keys():
            old, new = stored.get(job_id, NEVER_DUE), plan.get(job_id)
            times, any_passed, any_later = join(old.times, new.times if new else ())
            if times:
                upstreams = (old.upstreams if any_passed else {}) | (new.upstreams if new and any_later else {})
                record[job_id] = Recorded(times, upstreams)
        return record

    def _add_missed(self, record: Record, plan: Plan) -> None:
        """Bringing a job back is the one edit that adds to the past: the times that it missed become skips."""
        for skip in self.missed:
            if planned := plan.get(skip.job_id):
                times, known = planned.times, record.get(skip.job_id, NEVER_DUE)
                if missed := times[bisect_left(times, skip.first_at) : bisect_right(times, skip.last_at)]:
                    record[skip.job_id] = Recorded(tuple(sorted({*known.times, *missed})), known.upstreams)


def is_due(now: datetime) -> bool:
    return day_plans_due(now, through=now.date() + NEAR, latest_rest=now + 2 * MAX_REST)


def record_plans(now: datetime) -> None:
    if not _claim(now):
        return
    began, last = time.thread_time(), now.date() + NEAR
    with read_snapshot():
        done, records, planner = DayPlanState.objects.get(), Records(now), Planner()
        first = done.through + DAY if done.through else _first_date(now)
        if done.through and done.definitions != records.state.definitions:
            first = min(first, records.open_from.date() - NEAR, planner.earliest_date(records.open_from))
        first = min(max(first, last - LONGEST_GAP), last)
        days, before = dates_from(first, last), stored_plans(first, last)
        rows = [DayPlan(business_date=day, packed=pack(records.of(day, planner.plan_for(day)))) for day in days]
    rest = min(MAX_REST, timedelta(seconds=time.thread_time() - began) / CPU_SHARE)
    with dispatch_lock():
        if stored_plans(first, last) != before:  # their times were dated anew meanwhile
            DayPlanState.objects.update(rest_until=now)
            return
        DayPlan.objects.filter(business_date__gt=last).delete()  # the clock was ahead
        DayPlan.objects.bulk_create(rows, update_conflicts=True, unique_fields=["pk"], update_fields=["packed"])
        DayPlanState.objects.update(definitions=records.state.definitions, through=last, rest_until=now + rest)


def _first_date(now: datetime) -> date:
    """An upgraded console has a past already."""
    earliest = Run.objects.order_by("business_date").values_list("business_date", flat=True).first()
    return min(earliest or date.max, now.date() - NEAR)


def _claim(now: datetime) -> bool:
    with dispatch_lock():
        if ours := is_due(now):
            DayPlanState.objects.update_or_create(pk=1, defaults={"rest_until": now + MAX_REST})
        return ours
