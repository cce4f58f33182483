"""A run has succeeded if it Completed, or is treated as completed. For a model instance, ask `Run.succeeded`."""

from datetime import datetime

from django.db.models import Q

from jobs.models import Status

SUCCEEDED = Q(status=Status.COMPLETED) | Q(treated_at__isnull=False)


def has_succeeded(status: str, treated_at: datetime | None) -> bool:
    return status == Status.COMPLETED or treated_at is not None
