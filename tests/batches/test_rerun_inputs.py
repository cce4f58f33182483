"""No run starts while a run that it needs from another batch is being rerun."""

import pytest

from jobs.models import Run
from jobs.runs.actions import delete_runs
from tests.batches.shop import MINUTE, same

HOUR = 60 * MINUTE


def report_after_rates(shop, by, **report):
    """Report has started once."""
    rates, stock = shop.job("Rates"), shop.job("Stock")
    shop.job("Report", after=[rates, stock] if by == "join" else [same(rates)], **report)
    shop.submit("Rates", 18)
    shop.submit("Stock" if by == "join" else "Report", 18)
    shop.wait(6 * MINUTE)
    shop.takes["Rates"] = HOUR


def fill_queue(shop):
    """For half an hour."""
    shop.takes["Other"] = 30 * MINUTE
    shop.job("Other", queue=shop["Report"].queue)
    shop.submit("Other")


def assert_ran_after_the_new_rates(shop, name, times):
    shop.wait(3 * HOUR)
    started, rates = shop.started(name), shop.last("Rates", 18)
    assert (len(started), started[-1].started_at) == (times, rates.finished_at)
    assert list(Run.objects.filter(pk__in=started[-1].inputs, job=rates.job)) == [rates]


def test_a_failed_step_that_is_submitted_waits_as_its_rerun_would(shop):
    shop.diamond()
    shop.edit("Post", after=[shop["Load A"], shop["Load B"], same(shop.job("Rates"))])
    shop.fail("Post", 18)
    shop.submit("Extract", 18)
    shop.submit("Rates", 18)
    shop.wait(HOUR)
    shop.rerun("Rates", 18)
    shop.submit("Post", 18)
    assert_ran_after_the_new_rates(shop, "Post", 2)


@pytest.mark.parametrize("by", ["condition", "join"])
def test_a_rerun_behind_a_full_queue_waits_when_its_input_is_then_rerun(shop, by):
    report_after_rates(shop, by, queue=shop.world.queue("Narrow", job_limit=1))
    shop.wait(HOUR)
    fill_queue(shop)
    shop.rerun("Report", 18)
    shop.rerun("Rates", 18)
    assert_ran_after_the_new_rates(shop, "Report", 2)


@pytest.mark.parametrize("by", ["condition", "join"])
@pytest.mark.parametrize("minutes", [0, 10], ids=["before the failure", "after the failure"])
def test_a_retry_waits_for_the_rerun_of_its_input(shop, by, minutes):
    shop.fail("Report", 18)
    report_after_rates(shop, by, retry_count=1, retry_delay=20 * MINUTE)
    shop.wait(minutes * MINUTE)
    shop.rerun("Rates", 18)
    assert_ran_after_the_new_rates(shop, "Report", 2)


def test_the_rerun_of_a_run_that_never_started_needs_its_input_to_have_completed(shop):
    shop.job("Report", after=[same(shop.job("Rates"))], queue=shop.world.queue("Narrow", job_limit=1))
    fill_queue(shop)
    shop.submit("Rates", 18)
    report = shop.submit("Report", 18)
    shop.wait(10 * MINUTE)
    delete_runs(shop.admin, Run.objects.filter(pk=report.pk))
    shop.fail("Rates", 18)
    shop.rerun("Rates", 18)
    shop.wait(HOUR)
    shop.rerun("Report", 18)
    shop.wait(HOUR)
    shop.rerun("Rates", 18)
    assert_ran_after_the_new_rates(shop, "Report", 1)


def test_a_rerun_does_not_wait_for_another_run_of_its_inputs_date(shop):
    report_after_rates(shop, "condition")
    shop.rerun("Rates", 18)
    shop.wait(2 * HOUR)
    shop.submit("Rates", 18)
    shop.rerun("Report", 18)
    assert shop.last("Report", 18).status == "Processing"
