"""Where a change of `business_day` is let repeat a date, runs count for the dates that they would get now."""

import pytest

from jobs.catalog.folders import save_folder
from jobs.catalog.skipping import unskip
from jobs.models import Folder, PlannedSkip
from tests.batches.shop import daily, previous, same


def start_days_at(shop, starts):
    save_folder(shop.admin, Folder.objects.get(path="/Bank"), {"business_day": {"starts": starts}})
    for planned in PlannedSkip.objects.all():
        unskip(shop.admin, planned.job, day=planned.business_date)


@pytest.mark.parametrize("awaited", ["Bank/Sales", "Elsewhere/Load"])
def test_last_nights_run_does_not_meet_tonights_condition(shop, awaited):
    shop.job("Bank/Sales", schedules=daily("02:00"), triggers=[{"run": shop.job("Elsewhere/Load")}])
    shop.until("23 12:00")
    start_days_at(shop, "07:00")
    shop.job("Bank/Close", schedules=daily("23:00"), after=[same(shop[awaited])])
    shop.until("24 01:00")
    assert shop.days("Bank/Close") == []
    shop.until("24 12:00")
    assert shop.days(awaited) == [22, 23, 23]
    assert shop.last("Bank/Close", 23).inputs == [shop.runs(awaited)[2].pk]


@pytest.mark.parametrize("awaited", ["Bank/Sales", "Bank/Load"])
def test_nor_does_its_rerun(shop, awaited):
    shop.job("Bank/Sales", schedules=daily("02:00"), triggers=[{"run": shop.job("Bank/Load")}])
    shop.fail("Bank/Sales", 23)
    shop.until("23 12:00")
    start_days_at(shop, "07:00")
    shop.job("Bank/Close", schedules=daily("23:00"), after=[same(shop[awaited])])
    shop.until("23 23:30")
    shop.rerun("Bank/Sales", 23)
    shop.until("24 01:00")
    assert shop.days("Bank/Close") == []
    shop.until("24 12:00")
    assert shop.last("Bank/Close", 23).inputs == [shop.runs(awaited)[-1].pk]


def test_the_previous_day_is_still_last_night(shop):
    sales = shop.job("Bank/Sales", schedules=daily("02:00"))
    shop.until("23 12:00")
    start_days_at(shop, "07:00")
    shop.job("Bank/Compare", schedules=daily("03:00"), after=[previous(sales)])
    shop.until("25 12:00")
    assert [run.inputs for run in shop.started("Bank/Compare")] == [[run.pk] for run in shop.runs("Bank/Sales")[1:3]]


def test_a_run_that_waits_across_the_change_keeps_its_input(shop):
    sales = shop.job("Bank/Sales", schedules=daily("02:00"))
    shop.job("Bank/Report", schedules=daily("03:00"), after=[same(sales)])
    shop.fail("Bank/Sales", 22)
    shop.until("22 12:00")
    start_days_at(shop, "07:00")
    again = shop.rerun("Bank/Sales", 22)
    shop.until("22 13:00")
    assert [run.inputs for run in shop.started("Bank/Report")] == [[again.pk]]


def test_a_join_does_not_take_last_nights_unused_run(shop):
    links = [shop.job("Bank/Sales", schedules=daily("02:00")), shop.job("Bank/Rates", schedules=daily("01:00"))]
    shop.job("Bank/Post", after=links)
    shop.fail("Bank/Rates", 23)
    shop.until("23 12:00")
    start_days_at(shop, "07:00")
    shop.until("24 12:00")
    tonight = [shop.runs(name)[-1].pk for name in ("Bank/Rates", "Bank/Sales")]
    assert [sorted(run.inputs) for run in shop.started("Bank/Post")[1:]] == [tonight]


def test_a_join_is_made_when_its_failed_link_is_mended_after_the_change(shop):
    links = [shop.job("Bank/Sales", schedules=daily("02:00")), shop.job("Bank/Rates", schedules=daily("01:00"))]
    shop.job("Bank/Post", after=links)
    shop.fail("Bank/Rates", 23)
    shop.until("23 12:00")
    start_days_at(shop, "07:00")
    again = shop.rerun("Bank/Rates", 23)
    shop.until("23 13:00")
    assert sorted(shop.last("Bank/Post", 23).inputs) == [shop.last("Bank/Sales", 23).pk, again.pk]
