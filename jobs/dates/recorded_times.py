"""What a `DayPlan` holds: when each job was due on one business date."""

import zlib
from collections import defaultdict
from collections.abc import Callable
from datetime import date, datetime
from typing import NamedTuple

import msgspec

from jobs.models import DayPlan
from jobs.scheduling.units import DAY

Times = tuple[datetime, ...]  # in order
Upstreams = dict[int, bool]  # each job, and whether it supplies the previous date's run

NEAR = 2 * DAY  # zones and business days put a moment's date at most this far from its date in UTC


class Recorded(NamedTuple):
    times: Times
    upstreams: Upstreams  # those that it had at any of these times


Record = dict[int, Recorded]  # by job
_Packed = list[tuple[Times, dict[int, Upstreams]]]  # most jobs share their times with others
NEVER_DUE = Recorded((), {})


def pack(record: Record) -> bytes:
    by_times: defaultdict[Times, dict[int, Upstreams]] = defaultdict(dict)
    for job_id, (times, upstreams) in sorted(record.items()):
        by_times[times][job_id] = upstreams
    return zlib.compress(msgspec.msgpack.encode(list(by_times.items())))


def unpack(packed: bytes | memoryview) -> Record:
    groups = msgspec.msgpack.decode(zlib.decompress(packed), type=_Packed)
    return {job_id: Recorded(times, upstreams) for times, jobs in groups for job_id, upstreams in jobs.items()}


def stored_plans(first: date, last: date) -> dict[date, bytes]:
    rows = DayPlan.objects.filter(business_date__range=(first, last)).values_list("pk", "packed")
    return {day: bytes(packed) for day, packed in rows}


def with_new_dates(plans: dict[date, bytes], date_of: Callable[[int, datetime, date], date]) -> dict[date, bytes]:
    """`date_of` gets a job, a time and its stored date. A time that moves out of these dates is dropped."""
    records: dict[date, Record] = {day: {} for day in plans}
    for stored, packed in plans.items():
        for job_id, (times, upstreams) in unpack(packed).items():
            by_date = defaultdict(list)
            for time in times:
                by_date[date_of(job_id, time, stored)].append(time)
            for day in by_date.keys() & records.keys():
                known = records[day].get(job_id, NEVER_DUE)
                all_times = tuple(sorted({*known.times, *by_date[day]}))
                records[day][job_id] = Recorded(all_times, known.upstreams | upstreams)
    return {day: pack(record) for day, record in records.items()}
