"""A long history is searched in other ways than a short one. Each must find the same runs."""

from datetime import UTC, timedelta

import pytest
from django.db.models import Q
from django.utils import timezone

from jobs.models import Run
from jobs.monitoring import search_matches
from jobs.monitoring.search import search_runs
from jobs.queries.hints import in_stored_order
from jobs.queries.newest import newest_finished_id
from queues.editing import stop_queue


@pytest.fixture
def runs(world):
    """Two that failed after five minutes, one that has run for as long, and two that wait in a stopped queue."""
    job, shut, now = world.job("/a"), world.queue("Shut"), timezone.now()
    stop_queue(world.admin, shut)
    started = [world.submit(job) for _ in range(3)]
    world.dispatch()
    for run in started[:2]:
        world.finish(run, "failed", reason="Die Platte ist ÜBERVOLL.")
    Run.objects.update(started_at=now - timedelta(minutes=5, seconds=1))
    Run.objects.exclude(finished_at=None).update(finished_at=now)
    return [*started, *(world.submit(world.job(path, queue=shut)) for path in ("/b", "/übervoll"))]


@pytest.mark.parametrize("most_ids", [1, 2, 1000])
@pytest.mark.parametrize("recent_only", [False, True])
def test_a_search_finds_the_same_whether_it_lists_ids_or_tests_each_run(
    world, runs, monkeypatch, most_ids, recent_only
):
    for limit in ("MAX_IDS", "FEW_IDS"):
        monkeypatch.setattr(search_matches, limit, most_ids)
    since = timezone.now() - timedelta(days=1) if recent_only else None
    places = {"5m": [0, 1, 2], "platte": [0, 1], "übervoll": [0, 1, 4], "shut": [3, 4], "is stopped": [3, 4], "#3": [2]}
    for text, expected in places.items():
        found = search_runs(world.admin, Run.objects.order_by("pk"), text, UTC, since=since)
        assert list(found) == [runs[place] for place in expected], text


def test_the_newest_finished_run_is_found_among_unfinished_ones(world, runs):
    assert newest_finished_id() == runs[1].pk
    world.finish(runs[2])
    assert newest_finished_id() == runs[2].pk


@pytest.mark.parametrize("places", [[], [1], [0, 2], [0, 4]])
def test_reading_in_stored_order_leaves_out_the_runs_in_between(runs, places):
    wanted = [runs[place] for place in places]
    Run.objects.filter(pk__in=[run.pk for run in wanted]).update(priority=7)
    assert list(in_stored_order(Q(priority=7)).order_by("pk")) == wanted
