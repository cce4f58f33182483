"""What the tick asks every second. The answer is nearly always "nothing", so building querysets would be its cost."""

from datetime import date, datetime
from typing import Literal

from core import sql

_SCHEDULES = """SELECT 1 FROM jobs_schedule WHERE next_at <= %s
UNION ALL SELECT 2 FROM jobs_schedule WHERE settled_at > %s LIMIT 1"""
_AGENTS = """SELECT id FROM agents_agent
WHERE (link != '' AND seen_at < %s) OR (missed AND silent_since <= %s) OR wake_retry_at <= %s
OR (silent_since IS NOT NULL AND id IN (SELECT agent_id FROM jobs_run WHERE status = 'Processing'))"""
_DAY_PLANS = """SELECT 1 FROM core_pulse s LEFT JOIN jobs_dayplanstate p ON TRUE
WHERE (p.through IS NULL OR p.through != %s OR p.definitions != s.definitions)
AND (p.rest_until IS NULL OR p.rest_until <= %s OR p.rest_until > %s)"""


def swap_tick_time(now: datetime, by_beat: bool) -> datetime | None:
    """Record this tick, and return the time of the one before. The caller holds the lock."""
    [(last,)] = sql.rows("SELECT ticked_at FROM core_pulse")
    at = sql.time_param(now)
    sql.execute("UPDATE core_pulse SET ticked_at = %s, beat_at = COALESCE(%s, beat_at)", [at, at if by_beat else None])
    return sql.aware(last) if last else None


def any_schedule_due(now: datetime, or_settled_after: datetime) -> bool:
    return bool(sql.rows(_SCHEDULES, [sql.time_param(now), sql.time_param(or_settled_after)]))


def any_queue_due(now: datetime) -> bool:
    """Whether a timed stop has ended, or a window has begun or ended."""
    due = "SELECT 1 FROM queues_queue WHERE stopped_until <= %s OR window_changes_at <= %s LIMIT 1"
    return bool(sql.rows(due, [sql.time_param(now)] * 2))


def runs_past(column: Literal["not_before", "expires_at"], now: datetime, limit: int) -> list[tuple[int, int, bool]]:
    """(run id, job id, exclusive) of the runs whose time in this column has come, earliest first."""
    due = f"SELECT id, job_id, exclusive FROM jobs_run WHERE {column} <= %s ORDER BY {column} LIMIT {limit:d}"
    return sql.rows(due, [sql.time_param(now)])


def agents_to_check(now: datetime, silent_before: datetime) -> list[int]:
    """Those that have fallen silent, are silent with runs, or may be woken again."""
    long_ago = sql.time_param(silent_before)
    return [pk for (pk,) in sql.rows(_AGENTS, [long_ago, long_ago, sql.time_param(now)])]


def any_deadline_due(now: datetime, too_far: datetime) -> bool:
    either = "SELECT 1 FROM jobs_deadline WHERE next_at <= %s UNION ALL SELECT 2 FROM jobs_deadline WHERE next_at > %s"
    return bool(sql.rows(f"{either} LIMIT 1", [sql.time_param(now), sql.time_param(too_far)]))


def day_plans_due(now: datetime, through: date, latest_rest: datetime) -> bool:
    """After an edit, and on each new day. A rest beyond `latest_rest` was set by a wrong clock."""
    return bool(sql.rows(_DAY_PLANS, [through.isoformat(), sql.time_param(now), sql.time_param(latest_rest)]))
