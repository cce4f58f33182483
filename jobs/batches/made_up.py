"""The skips and runs with which `jobs.catalog.day_changes` gives each date one run, when a business day changes."""

from collections.abc import Iterable

from django.db.models import QuerySet

from core import sql
from core.actor import SCHEDULER
from jobs.models import PlannedSkip, Run, Status

KEY_PREFIX = "lost-date-"  # the keys that clients give are stored as digests, so none can be taken for one of these
MAX_LOST = 3  # another start and another zone together move a time by at most this many dates


def lost_date_key(job_id: int, number: int) -> str:
    return f"{KEY_PREFIX}{job_id}-{number}"


def runs_for_lost_dates(job_ids: Iterable[int]) -> QuerySet[Run]:
    return Run.objects.filter(idempotency_key__in=[lost_date_key(pk, n) for pk in job_ids for n in range(MAX_LOST)])


def skips_of_repeated_dates(job_ids: Iterable[int]) -> QuerySet[PlannedSkip]:
    return PlannedSkip.objects.filter(job__in=sql.among(job_ids), user_name=SCHEDULER.name)


def has_one_run_per_date(job_id: int) -> bool:
    """Whether the change was made up for, and nobody has undone that by un-skipping or by deleting the run."""
    return (
        skips_of_repeated_dates([job_id]).exists()
        or runs_for_lost_dates([job_id]).exclude(status=Status.DELETED).exists()
    )
