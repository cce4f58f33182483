"""Deleting a job changes nothing that the report and the batch's page say of its nights."""

import pytest

from jobs.catalog.jobs import delete_job
from tests.batches.shop import daily
from tests.reports.test_counting import report, states


@pytest.fixture
def nights(shop):
    """Post is late on three dates: twice mended by a rerun of the load, and once not at all."""
    shop.world.folder("/F")
    post = shop.job("F/Post", deadline={"at": "02:00"})
    shop.job("F/Load", schedules=daily("01:00"), triggers=[{"run": post}])
    shop.fail("F/Load", 23)
    shop.fail("F/Post", 24)
    shop.fail("F/Post", 25)
    shop.until("23 08:00")
    shop.rerun("F/Load", 23)
    shop.until("24 08:00")
    shop.rerun("F/Load", 24)
    shop.until("25 08:00")


def delete_all(shop):
    for name in ("F/Load", "F/Post"):
        delete_job(shop.admin, shop[name])


@pytest.mark.usefixtures("nights")
def test_the_report_keeps_their_deadlines_and_how_each_was_mended(shop):
    folder = shop["F/Post"].folder

    def figures(**options):
        found = report(shop, **options)
        deadlines = {job.job: (job.deadlines_met, job.deadlines_missed) for job in found.jobs}
        return deadlines, states(found.missed_deadlines), states(found.failures)

    before = figures()
    assert before[0] == {"/F/Load": (0, 0), "/F/Post": (1, 3)}
    assert [state for _, state, _ in before[1]] == ["open", "completed", "completed"]
    delete_all(shop)
    assert figures() == figures(folder=folder) == before
    assert (
        figures(folder=shop.world.folder("/G")) == figures(actor=shop.world.user("u", "monitor_jobs")) == ({}, [], [])
    )


def test_a_failure_that_a_run_by_hand_made_up_for_stays_mended(shop):
    job = shop.job("Close", schedules=daily("13:00"))
    shop.fail("Close", 21)
    shop.until("21 14:00")
    by_hand = shop.submit("Close", 21)
    shop.until("21 15:00")
    delete_job(shop.admin, job)
    assert states(report(shop).failures) == [("/Close", "completed", by_hand.pk)]


@pytest.mark.usefixtures("nights")
def test_a_batch_and_a_run_keep_their_verdicts_and_steps(shop, api, visit):
    run = shop.last("F/Post", 25)
    addresses = f"batches/{run.batch_id}/verdicts/", f"runs/{run.pk}/verdicts/"
    before, steps = [api.get(address) for address in addresses], api.get(f"batches/{run.batch_id}/")["steps"]
    assert [[verdict["met"] for verdict in page["results"]] for page in before] == [[False], [False]]
    delete_all(shop)
    assert [api.get(address) for address in addresses] == before
    assert api.get(f"batches/{run.batch_id}/")["steps"] == [step | {"job": None} for step in steps]
    page = visit(shop.admin).open("batch", run.batch).text
    assert "Post, by " in page
    assert "A deleted job" not in page
