from collections import Counter

import pytest

from core.actor import Actor
from jobs.monitoring.changed_runs import ChangedRuns, sees_any
from jobs.runs import actions
from queueconsole.sockets.pacing import OpenPage, Pacer, Viewer


def open_pages(count, shared=False):
    pacer, pages = Pacer(), [OpenPage(Viewer(Actor(None), shared)) for _ in range(count)]
    pacer.pages.update(pages)
    return pacer, pages


def play(pacer, concerned, seconds, *, busy=False, start=0, changing=True):
    """(time, page) of each notice, while something changes every millisecond."""
    told = []
    for now in (start + step / 1000 for step in range(round(seconds * 1000))):
        if changing:
            pacer.outdate(concerned, now)
        pacer.tell_next(now, busy)
        for page in pacer.pages:
            if page.told.is_set():
                page.told.clear()
                told.append((now, page))
    return told


def test_every_page_is_told_of_a_change_once_and_the_one_that_it_concerns_first():
    pacer, pages = open_pages(30)
    pacer.outdate([], 0)
    early = play(pacer, [], 0.2, changing=False)
    last = next(page for page in pages if page.outdated_at is not None)
    pacer.outdate([last], 0.2)
    later = play(pacer, [], 3, start=0.2, changing=False)
    assert 0 < len(early) < 30 and later[0][1] is last
    assert Counter(page for _, page in later) == Counter(pages)


@pytest.mark.parametrize(("count", "seconds"), [(1, 0.1), (5, 0.375), (30, 2.25)])
def test_a_quiet_console_tells_the_pages_that_a_change_concerns_without_delay(count, seconds):
    pacer, pages = open_pages(count)
    times = [now for now, _ in play(pacer, pages, seconds + 0.002)]
    assert times[count - 1] <= 0.016 * (count - 1)  # sooner than they can be answered
    assert len(times) > count  # and the next change follows


def test_a_flow_of_changes_for_some_pages_starves_no_other():
    pacer, pages = open_pages(12)
    assert {page for _, page in play(pacer, pages[:6], 5)} == set(pages)


@pytest.mark.parametrize("count", [1, 5, 30])
def test_busy_dispatch_gets_most_of_the_time_and_every_page_still_moves(count):
    pacer, pages = open_pages(count)
    told = play(pacer, pages, 7, busy=True)
    assert sum(page.refresh_seconds for _, page in told) < 0.13 * 7
    assert {page for _, page in told} == set(pages)


def test_the_changed_runs_are_those_added_started_or_ended(world):
    changes, job = ChangedRuns(), world.job("/a")
    assert changes.read() is None
    held = world.submit(job, held=True)
    assert changes.read() == {held.pk}
    assert changes.read() == set()
    actions.set_priority(world.admin, held.pk, 3)
    assert changes.read() is None
    actions.delete_runs(world.admin, held.pk)
    assert changes.read() == {held.pk}
    assert sees_any(world.admin, [held.pk])
    assert not sees_any(world.user("outsider", "monitor", "monitor_jobs"), [held.pk])
    world.job("/b")
    assert changes.read() is None
