"""Judging the deadlines that have passed, each once: it moves on in the transaction that stores its verdicts."""

from collections import defaultdict
from datetime import datetime, timedelta

from django.db.models import Q

from core import sql
from core.lock import dispatch_lock
from jobs.alerts import outbox
from jobs.dates.timetables import Timetables
from jobs.deadlines import daily, elapsed
from jobs.deadlines.changed_days import allowing_for_changes
from jobs.deadlines.governing import day_before, governed_by, times_of
from jobs.deadlines.messages import missed
from jobs.models import AlertRule, Deadline, Job, Verdict
from jobs.queries.ticking import any_deadline_due

# After an outage, older deadlines are not judged. One further ahead than this was set by a wrong clock.
REACH = timedelta(days=3)


def judge_deadlines(now: datetime) -> None:
    if not any_deadline_due(now, now + REACH):
        return
    alike = defaultdict(list)
    for deadline in Deadline.objects.filter(Q(next_at__lte=now) | Q(next_at__gt=now + REACH)):
        alike[deadline.at, deadline.time_zone, deadline.after, deadline.judged_until, deadline.next_at].append(deadline)
    timetables = Timetables()
    for deadlines in alike.values():
        first, governed = deadlines[0], governed_by(deadlines)
        timetables.load(governed)
        if first.after:
            since = min(now, max(first.judged_until or now, now - REACH))
            verdicts, next_at = elapsed.judge(governed, timedelta(seconds=first.after), since, now, timetables)
            next_at = min(next_at, now + REACH)
        elif now - REACH <= first.next_at <= now:
            start = day_before(first, first.next_at)
            verdicts = daily.judge(governed, start, first.next_at, timetables)
            next_at = next(times_of(first, first.next_at))
        else:
            verdicts, next_at = [], next(times_of(first, now if first.next_at > now else now - REACH))
        _store(governed, deadlines, allowing_for_changes(verdicts, timetables), next_at, now)


def _store(
    governed: dict[int, Deadline], deadlines: list[Deadline], verdicts: list[Verdict], next_at: datetime, now: datetime
) -> None:
    late = [verdict for verdict in verdicts if not verdict.met]
    messages = list(zip(late, missed(late, deadlines[0].time_zone), strict=True))
    with dispatch_lock() as locked:
        ours: set[int] = set()  # another tick may have judged them meanwhile
        for chunk in sql.chunked(deadline.pk for deadline in deadlines):
            unchanged = Deadline.objects.filter(pk__in=chunk, next_at=deadlines[0].next_at)
            ours.update(unchanged.values_list("pk", flat=True))
            unchanged.update(next_at=next_at, judged_until=now)
        jobs = Job.objects.only("key").in_bulk({v.job_id for v in verdicts if governed[v.job_id].pk in ours})
        Verdict.objects.bulk_create(verdict for verdict in verdicts if verdict.job_id in jobs)
        locked.written |= bool(jobs)  # open pages show verdicts
        told = sorted((pair for pair in messages if pair[0].job_id in jobs), key=lambda pair: jobs[pair[0].job_id].key)
        if told:
            listeners = outbox.deadline_listeners([verdict.job_id for verdict, _ in told])
            posts = [(message, listeners[verdict.job_id]) for verdict, message in told]
            outbox.post(AlertRule.When.DEADLINE, posts, now)
