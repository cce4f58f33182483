"""A schedule that counts working days dates its runs by them, also where its times lie past midnight."""

from dataclasses import replace
from datetime import date, time
from functools import lru_cache

from jobs.dates.business_day import DayRule
from jobs.scheduling.times import Timing

LATER_STARTS = (time(12), time(23, 59, 30))  # the second is after any time that cron can name
# Winter, summer, and the weeks in which only one side of the Atlantic has changed its clocks.
SAMPLE_DAYS = (date(2027, 1, 15), date(2027, 3, 20), date(2027, 7, 15))


@lru_cache(maxsize=4096)
def fitted(rule: DayRule, timing: Timing) -> DayRule:
    """The rule itself, unless it would give a run of this schedule the date of a day that the schedule leaves out."""
    if not (timing.workdays and timing.cron):
        return rule
    if not timing.day_after:
        return replace(rule, schedule_days=timing.workdays) if max(_days_back(rule, timing)) > 0 else rule
    later = (replace(rule, time_zone=timing.time_zone, starts=starts) for starts in LATER_STARTS)
    return next((each for each in (rule, *later) if _days_back(each, timing) == {1}), rule)


def _days_back(rule: DayRule, timing: Timing) -> set[int]:
    """How far the dates of its times lie behind the day on the clock."""
    return {(day - rule.date_of(due)).days for day in SAMPLE_DAYS for due in timing.times_of_day(day)}
