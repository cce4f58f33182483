"""The rows that point at a job, folder or queue, which a bulk save reads for each job."""

from collections.abc import Collection
from typing import TypeVar

from django.db.models import Model

from agents.models import Agent
from core import sql
from jobs.models import Folder, Job
from queues.models import PoolMember

M = TypeVar("M", bound=Model)


def rows_of(model: type[M], owner: Job | Folder) -> list[M]:
    """In the order of the owner's list."""
    return rows_of_all(model, owner.kind(), [owner.pk])


def rows_of_all(model: type[M], kind: str, owner_ids: Collection[int]) -> list[M]:
    return sql.load_by(model, f"{kind}_id", owner_ids, "position, id" if hasattr(model, "position") else "id")


def agents_of(queue_id: int) -> list[Agent]:
    members = sql.rows(f"SELECT agent_id FROM {PoolMember._meta.db_table} WHERE queue_id = %s", [queue_id])
    return list(sql.load(Agent, (pk for (pk,) in members)).values())


def references_to(job_ids: Collection[int]) -> set[int]:
    statement = f"SELECT id FROM jobs_job WHERE reference_id IN ({sql.ids(job_ids)})"
    return {pk for (pk,) in sql.rows(statement)} if job_ids else set()
