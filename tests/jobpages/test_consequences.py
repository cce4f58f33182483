"""Submit, Copy, Release and Stop say what will follow from them."""

import pytest
from django.urls import reverse

from core.errors import Conflict
from jobs.runs.backfilling import backfill
from jobs.runs.batch_actions import rerun_step, stop_batch
from tests.batches.shop import daily, december, same
from tests.jobpages.definition import words
from tests.jobpages.test_submit_dates import dialog, retyped

HOUR = 3600


def test_submit_names_the_dates_that_are_done_or_under_way(shop, admin):
    job = shop.job("Job")
    shop.fail("Job", 2)
    for day in (1, 2):
        shop.submit("Job", day)
    shop.wait(HOUR)
    backfill(shop.admin, job, december(3), december(4))
    page = dialog(admin, job)
    assert "Already" not in words(page) + retyped(admin, page, business_date="2026-12-02")[0]
    text, _ = retyped(admin, dialog(admin, job), business_date="2026-12-01", to="2026-12-05")
    assert "Already Completed: 2026-12-01. Already under way: 2026-12-03, 2026-12-04." in text


def test_a_date_that_is_done_is_repeated_only_once_that_was_said(shop, admin, world, visit):
    job = shop.job("Job")
    shop.submit("Job", 1)
    shop.wait(HOUR)
    refused = admin.send(dialog(admin, job), business_date="2026-12-01")
    assert refused.status_code == 409
    assert "Already Completed: 2026-12-01." in words(refused)
    world.grant(olga := world.user("olga"), job, "submit")
    assert "Already" not in words(visit(olga).open("job_submit", ids=job.pk, date="2026-12-01"))
    assert (admin.send(refused).status_code, len(shop.runs("Job"))) == (200, 2)


def test_a_trial_waits_for_the_real_run_as_submit_says(shop, admin):
    rates = shop.job("Rates", schedules=daily("18:00"))
    value = shop.job("Value", after=[same(rates)])
    page = dialog(admin, shop.job("Extract", schedules=daily("22:00"), triggers=[{"run": value}]))
    assert "waits for the other job's real run, and then starts by itself" in words(page)
    admin.send(page)
    shop.until("21 17:00")
    assert (shop.days("Extract"), shop.days("Value")) == ([21], [])
    shop.until("21 19:00")
    assert shop.days("Value") == [21]


def test_a_date_that_never_began_leads_to_submit(shop, admin):
    shop.diamond()
    extract = shop["Extract"]
    begun, waiting = backfill(shop.admin, extract, december(1), december(2))
    said = words(admin.open("batches_stop", ids=waiting.pk))
    assert ("submit the job for that date" in said, "Rerun on a stopped step" in said) == (True, False)
    for batch in (waiting, begun):
        stop_batch(shop.admin, batch.pk)
    with pytest.raises(Conflict, match=r"stopped before it began.*Submit its first job for 2026-12-02"):
        rerun_step(shop.admin, waiting.pk, extract.pk)
    assert "Submit for This Date" not in admin.open("batch", begun).text
    page, address = admin.open("batch", waiting), f"{reverse('job_submit')}?ids={extract.pk}&amp;date=2026-12-02"
    assert ("submit /Extract for 2026-12-02" in words(page), address in page.text) == (True, True)
    form = admin.open("job_submit", ids=extract.pk, date="2026-12-02")
    assert ("business date Wed 2026-12-02" in words(form), admin.send(form).status_code) == (True, 200)
    shop.wait(HOUR)
    assert shop.days("Post") == [2]
    assert admin.open("job_submit", ids=extract.pk, date="soon").status_code == 400


def test_release_says_which_runs_wait_for_a_held_step(shop, admin):
    shop.diamond()
    assert "Once released, it follows the same jobs" in words(admin.open("job_copy", ids=shop["Post"].pk))
    assert "follows the same jobs" not in words(admin.open("job_copy", ids=shop["Extract"].pk))
    copy = shop.job("Copy", after=[shop["Load A"], shop["Load B"]], held=True)
    for day in (1, 2):
        shop.submit("Extract", day)
    shop.wait(2 * HOUR)
    question = admin.get(admin.act("job_release", copy).url)
    assert (shop.statuses(), shop["Copy"].held) == (["Running", "Running"], True)
    assert "2 runs wait, and will start" in words(question)
    assert "1 for Tue 2026-12-01 1 for Wed 2026-12-02" in words(question)
    admin.send(question)
    shop.wait(HOUR)
    assert (shop.days("Copy"), shop.statuses()) == ([1, 2], ["Completed", "Completed"])


def test_the_triggers_tab_lists_only_the_batches_in_which_the_step_is_seen(shop, world, visit):
    job = shop.job("First", triggers=[{"run": shop.job("Second")}])
    world.grant(olga := world.user("olga"), job, "inquire", "submit")
    shop.submit("First", 1)
    visit(olga).act("job_submit", job, business_date="2026-12-02")
    listed = visit(olga).open("job_triggers", job).context["batches"]
    assert [batch.business_date.day for batch, _ in listed] == [2]
