"""Two small parts of a long history, each asked for in the way that finds its index."""

from datetime import datetime

from django.db.models import BooleanField, Q, QuerySet
from django.db.models.expressions import RawSQL

from jobs.models import Run
from jobs.models.runs import FAILURES


def finished_since(since: datetime) -> Q:
    """As a subquery, or SQLite would rather walk all runs of a status or a queue than those of a day."""
    return Q(pk__in=Run.objects.filter(finished_at__gte=since).values("pk"))


def unacknowledged(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Failures and timeouts. Word for word the condition of `run_unacknowledged`, or SQLite will not use it."""
    return runs.filter(RawSQL(f"status IN {FAILURES!r}", [], BooleanField()), acknowledged=False)
