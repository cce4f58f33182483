"""The SQL of the dispatch pass, where building a queryset would cost more than running it."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from core import sql

# Hops along the index from one lane to the next, so its cost is the number of lanes with a ready run.
HEADS = """
WITH RECURSIVE busy(lane) AS (
    SELECT (SELECT lane_id FROM jobs_run WHERE ready = 1 AND lane_id > 0 ORDER BY lane_id LIMIT 1)
    UNION ALL
    SELECT (SELECT lane_id FROM jobs_run WHERE ready = 1 AND lane_id > lane ORDER BY lane_id LIMIT 1)
    FROM busy WHERE lane IS NOT NULL
)
SELECT lane, r.priority, r.id, r.wait_deadline FROM busy
JOIN jobs_run r ON r.id = (
    SELECT id FROM jobs_run WHERE ready = 1 AND lane_id = lane ORDER BY priority DESC, id LIMIT 1
)
WHERE (SELECT q.started FROM jobs_lane l JOIN queues_queue q ON q.id = l.queue_id WHERE l.id = lane)
"""
PAGE = """SELECT priority, id, wait_deadline FROM jobs_run WHERE ready = 1 AND lane_id = %s
ORDER BY priority DESC, id LIMIT %s OFFSET %s"""
RUNNING = """SELECT id, nonce, lane_id, agent_id, engine, journal, stopped_by, job_id, spec_id, exclusive, batch_id,
origin FROM jobs_run WHERE status = 'Processing'"""
REVISIONS_AND_RUNNING = f"SELECT revision, definitions, run.* FROM core_pulse LEFT JOIN ({RUNNING}) run ON TRUE"
_AGENTS = """SELECT id, name, label, link, journal, engines, types, features, online, drained,
on_demand AND wake_retry_at IS NULL, wake_requested_at IS NOT NULL, reloading FROM agents_agent"""
_LANES = """SELECT id, queue_id, agent_id, type, needs, nested, features, share, job_id, only_agents
FROM jobs_lane WHERE id IN ({})"""
_QUEUES = """SELECT q.id, q.started, q.job_limit, q.share_by != '', q.keep_clear,
CAST(q.stops AS text), CAST(q.ended_stops AS text), m.agent_id
FROM queues_queue q LEFT JOIN queues_poolmember m ON m.queue_id = q.id WHERE q.id IN ({})"""
_SAVE_TURN = """INSERT INTO queues_shareturn (queue_id, share, number) VALUES (%s, %s, %s)
ON CONFLICT (queue_id, share) DO UPDATE SET number = excluded.number"""

ReadyRun = tuple[int, int, datetime | None]  # (priority, id, wait deadline)


class Running(NamedTuple):
    id: int
    nonce: str
    lane_id: int
    agent_id: int
    engine: int
    journal: str
    stopped_by: str
    job_id: int
    spec_id: int
    exclusive: bool
    batch_id: int | None
    origin: str

    @property
    def key(self) -> str:
        return f"{self.id}-{self.nonce}"


def read_running() -> dict[int, Running]:
    """Slots, engines and units in use are always counted from these rows, so none can leak."""
    return {row[0]: Running._make(row) for row in sql.rows(RUNNING)}


def read_revisions_and_running() -> tuple[tuple[int, int], dict[int, Running]]:
    """What every pass reads once it has the lock, in one round trip: `read_revisions` and `read_running`."""
    rows = sql.rows(REVISIONS_AND_RUNNING)
    revision, definitions, *_ = rows[0]
    return (revision, definitions), {row[2]: Running._make(row[2:]) for row in rows if row[2] is not None}


def claims() -> list[tuple[int, int, datetime]]:
    """(id, size, when it was renewed) of each."""
    return [(pk, size, sql.aware(at)) for pk, size, at in sql.rows("SELECT id, size, renewed_at FROM jobs_claim")]


def lane_heads() -> dict[int, ReadyRun]:
    """The first ready run of each lane of a started queue."""
    return {lane: (priority, pk, deadline) for lane, priority, pk, deadline in sql.rows(HEADS)}


def ready_runs(lane_id: int, limit: int, offset: int = 0) -> list[ReadyRun]:
    return sql.rows(PAGE, [lane_id, limit, offset])


def agents() -> list[tuple[int, str, str, str, str, int, str, str, bool, bool, bool, bool, bool]]:
    return sql.rows(_AGENTS)


def lanes(
    lane_ids: Collection[int],
) -> list[tuple[int, int, int | None, str, str, bool, str, int | None, int | None, str | None]]:
    """Each lane's id, and then the fields of its `LaneKey`, with the lists still as JSON."""
    return sql.rows(_LANES.format(sql.ids(lane_ids)))


def queues_with_agents(
    queue_ids: Collection[int],
) -> list[tuple[int, bool, int | None, bool, bool, str, str, int | None]]:
    """The columns of `_QUEUES`: a row for each agent of a queue, or one without an agent."""
    return sql.rows(_QUEUES.format(sql.ids(queue_ids)))


def share_turns(queue_ids: Collection[int]) -> dict[tuple[int, int | None], int]:
    """By queue and share."""
    if not queue_ids:
        return {}
    turns = f"SELECT queue_id, share, number FROM queues_shareturn WHERE queue_id IN ({sql.ids(queue_ids)})"
    return {(queue_id, share): number for queue_id, share, number in sql.rows(turns)}


def save_share_turns(turns: Mapping[tuple[int, int | None], int]) -> None:
    if turns:
        sql.execute_many(_SAVE_TURN, [(*share, number) for share, number in turns.items()])


def resource_quantities() -> dict[int, int]:
    return dict(sql.rows("SELECT id, quantity FROM queues_resource"))


def output_end(run_id: int) -> tuple[int, int]:
    """The `end` and `shift` of the run's last chunk."""
    last = 'SELECT "end", COALESCE(shift, 0) FROM jobs_outputchunk WHERE run_id = %s ORDER BY "end" DESC LIMIT 1'
    rows = sql.rows(last, [run_id])
    return (rows[0][0], rows[0][1]) if rows else (0, 0)


def insert_output(run_id: int, start: int, end: int, shift: int, data: bytes) -> None:
    insert = 'INSERT INTO jobs_outputchunk (run_id, start, "end", shift, data) VALUES (%s, %s, %s, %s, %s)'
    sql.execute(insert, [run_id, start, end, shift or None, data])
