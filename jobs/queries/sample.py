"""A few runs from all over history, by which to choose how to ask for something. No answer depends on them."""

from django.db.models import Max, Min

from jobs.models import Run

SIZE = 300


def sample_ids() -> range:
    """Each stands for `step` runs."""
    oldest, newest = (Run.objects.aggregate(id=edge("pk"))["id"] or 0 for edge in (Min, Max))
    return range(oldest, newest + 1, (newest - oldest) // SIZE + 1)
