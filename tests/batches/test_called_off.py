"""What other batches do when a run that they counted on is deleted, stopped or withdrawn."""

import pytest

from jobs.runs.actions import delete_runs
from jobs.runs.batch_actions import stop_batch
from jobs.runs.rerunning import rerun
from tests.batches.shop import MINUTE, december, same

HOUR = 60 * MINUTE


@pytest.mark.parametrize("how", ["delete", "stop"])
def test_a_join_takes_the_earlier_run_when_a_second_one_is_called_off(shop, how):
    shop.job("Extract", triggers=[{"run": shop.job("Sales")}])
    shop.job("Report", after=[shop["Sales"], shop.job("Stock")])
    shop.submit("Extract", 18)
    shop.wait(HOUR)
    second = shop.submit("Sales" if how == "delete" else "Extract", 18, held=True)
    stock = shop.submit("Stock", 18)
    shop.wait(HOUR)
    assert shop.runs("Report") == []
    delete_runs(shop.admin, second.pk) if how == "delete" else stop_batch(shop.admin, second.batch_id)
    shop.wait(HOUR)
    assert [report.inputs for report in shop.started("Report")] == [[shop.runs("Sales")[0].pk, stock.pk]]


def test_a_condition_goes_on_waiting_for_a_run_that_is_deleted_and_says_so(shop):
    shop.job("Report", after=[same(shop.job("Rates"))])
    shop.submit("Rates", 18)
    shop.wait(HOUR)
    second = shop.submit("Rates", 18, held=True)
    report = shop.submit("Report", 18)
    delete_runs(shop.admin, second.pk)
    shop.wait(HOUR)
    assert shop.why(report) == [f"Waits for Rates of 2026-12-18 (Deleted, run {second.pk})."]


@pytest.mark.parametrize("used", [False, True])
def test_a_waiting_join_whose_input_is_no_longer_needed_takes_an_earlier_run_unless_it_has_used_it(shop, used):
    shop.job("Check", triggers=[{"when": "failure", "run": shop.job("Repair")}])
    shop.job("Report", after=[shop["Repair"], shop.job("Stock")])
    earlier = shop.submit("Repair", 18)
    if used:
        shop.submit("Stock", 18)
    shop.wait(HOUR)
    shop.fail("Check", 18)
    shop.submit("Check", 18)
    shop.wait(HOUR)
    stock = shop.submit("Stock", 18)
    shop.edit("Report", queue=shop.world.queue("Narrow", job_limit=1))
    shop.takes["Other"] = HOUR
    shop.job("Other", queue=shop["Report"].queue)
    shop.submit("Other")
    shop.wait(10 * MINUTE)
    shop.rerun("Check", 18)
    shop.wait(2 * HOUR)
    report = shop.last("Report", 18)
    assert (report.status, set(report.inputs)) == (
        ("Added", {stock.pk}) if used else ("Completed", {earlier.pk, stock.pk})
    )


def test_an_older_run_of_another_batch_does_not_stand_in_for_a_step_that_is_to_come_again(shop):
    shop.job("Extract", triggers=[{"run": shop.job("Load", overlap="allow")}])
    shop.job("Report", after=[same(shop["Load"])])
    first = shop.submit("Extract", 18)
    shop.wait(HOUR)
    shop.takes["Load"] = 20 * MINUTE
    shop.submit("Extract", 18)
    shop.wait(10 * MINUTE)
    rerun(shop.admin, shop.runs("Load")[0].pk)
    shop.world.submit(shop["Report"], business_date=december(18))
    rerun(shop.admin, first.pk)
    shop.wait(HOUR)
    assert [report.inputs for report in shop.started("Report")] == [[shop.last("Load", 18).pk]]
