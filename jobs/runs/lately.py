"""Two small parts of a long history, each asked for in the way that finds its index."""

from datetime import datetime

from django.db.models import Q, QuerySet

from jobs.models import Run


def finished_since(since: datetime) -> Q:
    """As a subquery, or SQLite would rather walk all runs of a status or a queue than those of a day."""
    return Q(pk__in=Run.objects.filter(finished_at__gte=since).values("pk"))


def unacknowledged(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.filter(unacknowledged=1)
