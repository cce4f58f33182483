"""The runs of the last hours, asked for so that their cost does not grow with history."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import BooleanField, Func, Q

from queues.models import Queue


class _Seldom(Func):
    """SQLite has no statistics, and would rather walk all runs of a status, a job or a queue than those of a day."""

    template, output_field = "%(expressions)s", BooleanField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="likelihood(%(expressions)s, 0.0000001)", **context)


def finished_since(since: datetime) -> Q:
    return Q(_Seldom(Q(finished_at__gte=since)))


def lately_in(queue: Queue, unfinished: Iterable[str], since: datetime) -> Q:
    """Each half names the queue, so that each can use its own index."""
    return Q(queue=queue, status__in=unfinished) | (finished_since(since) & Q(queue=queue))
