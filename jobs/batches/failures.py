"""An open failure is a Failed batch that nobody has stopped. It waits to be mended, and pauses its backfill."""

from django.db.models import Q

from jobs.models import BatchStatus

OPEN_FAILURE = Q(status=BatchStatus.FAILED, stopped_by="")


def is_open_failure(status: str, stopped_by: str) -> bool:
    return status == BatchStatus.FAILED and not stopped_by
