"""Pages say what a job, run or agent is really waiting for."""

from datetime import timedelta

from django.utils import timezone

from agents.models import Agent
from jobs.catalog.jobs import delete_job
from jobs.models import Run
from jobs.output import chunks
from queueconsole.api.run_records import run_records
from queueconsole.cli.following import outcome
from runner.protocol import WAITING_FOR_TURN
from runner.taking_turns import TURN_HAS_COME
from tests.batches.shop import same


def test_a_step_is_not_called_unscheduled(shop, admin):
    shop.diamond()
    shop.job("Report", after=[same(shop["Post"])])
    pages = {name: admin.get(f"/jobs/{shop[name].pk}/").text for name in ("Extract", "Load A", "Post", "Report")}
    assert [name for name, page in pages.items() if "After other jobs" in page] == ["Load A", "Post"]
    assert [name for name, page in pages.items() if "Not scheduled" in page] == ["Extract", "Report"]


def test_a_run_says_that_it_waits_its_turn_until_that_comes(world, admin):
    run = world.submit(world.job("/Report", keep_files=["*"]))
    world.dispatch()
    chunks.append(run.pk, 0, WAITING_FOR_TURN)
    assert "It waits its turn" in admin.get(f"/runs/{run.pk}/").text
    assert ">waits its turn<" in admin.get("/monitor/").text
    assert "has not begun" in outcome(run_records(world.admin, [Run.objects.get()])[0])
    chunks.append(run.pk, len(WAITING_FOR_TURN), TURN_HAS_COME)
    assert "It waits its turn" not in admin.get(f"/runs/{run.pk}/").text


def test_a_reloading_agent_is_offline_only_if_it_stays_away(world, admin):
    agent = Agent.objects.filter(pk=world.agent("etl").agent.pk)
    agent.update(link="", online=False, reloading=True, seen_at=timezone.now())
    page = admin.get(f"/agents/{agent.get().pk}/").text
    assert ("Reloading" in page, "Offline" in page) == (True, False)
    agent.update(seen_at=timezone.now() - timedelta(minutes=5))
    assert "Offline" in admin.get(f"/agents/{agent.get().pk}/").text


def test_the_rerun_dialog_names_the_runs_that_only_waited_for_the_old_result(shop, admin):
    rates = shop.job("Rates")
    shop.job("Value", after=[same(rates)])
    first, value = shop.submit("Rates", 18), shop.submit("Value", 18)
    shop.wait(3600)
    dialog = admin.get(f"/runs/rerun/?ids={first.pk}").text
    assert f"Not run again, though it used the old result: /Value of 2026-12-18 (run {value.pk})." in dialog


def test_a_batch_names_a_deleted_job_that_it_needed(shop, admin):
    rates = shop.job("Rates")
    value = shop.job("Value", after=[same(rates)], triggers=[{"run": shop.job("Send")}])
    shop.submit("Rates", 18)
    run = shop.submit("Value", 18)
    shop.wait(3600)
    shop.edit(value.name, after=[])
    delete_job(shop.admin, rates)
    page = admin.get(f"/batches/{run.batch_id}/").text
    assert ("Rates, since deleted" in page, "may not see" in page, "hidden job" in page) == (True, False, False)


def test_a_chain_gives_the_paths_of_jobs_that_share_a_name(shop, admin):
    shop.job("Post", after=[shop.job("Asia/Load"), shop.job("Europe/Load")])
    page = admin.get(f"/jobs/{shop['Post'].pk}/triggers/").text
    assert [f"<bdi>{name}</bdi>" in page for name in ("/Asia/Load", "/Europe/Load", "Load")] == [True, True, False]
