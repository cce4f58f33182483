"""A batch's page, a run's page and their dialogs, through Django's client."""

import json
import re
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from jobs.models import Batch, OutputChunk, Run
from jobs.runs.actions import pin_runs, set_runs_held
from jobs.runs.backfilling import backfill
from jobs.runs.batch_actions import stop_batch
from jobs.runs.rerunning import treat_as_completed
from queueconsole.web.batches.folding import Node, common_name, fold
from queues.editing import delete_queue
from tests.batches.shop import MINUTE, daily, december, same

HOUR = 60 * MINUTE
HOSTILE = """"'><script x=1>{{ 7 }} {0} %s"""
MONITOR = ("monitor", "monitor_jobs", "monitor_edit")


@pytest.fixture
def admin(shop, visit):
    return visit(shop.admin)


def words(page):
    assert page.status_code == 200, page.text
    return " ".join(unescape(strip_tags(page.text.replace("</li>", " </li>"))).split())


def boxes(page):
    return {box.title: box.status for box in page.context["drawing"].boxes}


def offers(visitor, batch, job):
    panel = visitor.open("batch", batch, step=job.pk).text.partition('id="selected"')[2].partition("</section>")[0]
    return [strip_tags(button) for button in re.findall(r"<button.*?</button>", panel)]


def failed_diamond(shop, **options):
    shop.diamond(**options)
    shop.fail("Load B", 21)
    shop.submit("Extract", 21)
    shop.wait(HOUR)
    return shop.batches()[0]


def test_the_graph_has_only_this_batchs_runs(shop, admin):
    batch = failed_diamond(shop)
    shop.submit("Extract", 22)
    shop.wait(HOUR)
    page = admin.open("batch", batch)
    assert boxes(page) == {"Extract": "Completed", "Load A": "Completed", "Load B": "Failed", "Post": "To Come"}
    assert len(json.loads(page.context["drawing"].shape)["arrows"]) == 4
    assert set(boxes(admin.open("batch", shop.batches()[1])).values()) == {"Completed"}


def test_a_step_offers_only_what_can_succeed(shop, admin, visit):
    batch = failed_diamond(shop)
    assert offers(admin, batch, shop["Load A"]) == ["Rerun"]
    assert offers(admin, batch, shop["Load B"]) == ["Rerun", "Treat as Completed"]
    assert offers(admin, batch, shop["Post"]) == ["Pass Over"]
    manager = shop.world.user("manager", *MONITOR)
    shop.world.grant(manager, shop["Load B"], "manage")
    assert offers(visit(manager), batch, shop["Load B"]) == []
    shop.rerun("Load B", 21)
    assert offers(admin, batch, shop["Load B"]) == offers(admin, batch, shop["Extract"]) == []


def test_a_stopped_step_is_offered_a_rerun_once_it_has_something_to_run_on(shop, admin):
    batch = failed_diamond(shop)
    assert admin.send(admin.open("batches_stop", ids=batch.pk)).status_code == 200
    assert "Stopped by admin" in words(admin.open("batch", batch))
    assert "Rerun" not in offers(admin, batch, shop["Post"])
    assert admin.open("step_rerun", batch, step=shop["Post"].pk).status_code == 409
    assert admin.open("batches_stop", ids=batch.pk).status_code == 409


def test_a_skipped_step_is_rerun(shop, admin):
    shop.job("First", triggers=[{"run": shop.job("Second", overlap="skip")}])
    shop.takes["Second"] = 30 * MINUTE
    shop.submit("Second", 20), shop.submit("First", 21)
    shop.wait(HOUR)
    [batch] = shop.batches("First")
    assert "Rerun" in offers(admin, batch, shop["Second"])
    admin.send(admin.open("step_rerun", batch, step=shop["Second"].pk))
    shop.wait(HOUR)
    assert (shop.days("Second"), shop.statuses("First")) == ([20, 21], ["Completed"])


def test_a_step_is_passed_over_and_its_run_says_so(shop, admin):
    batch = failed_diamond(shop)
    dialog = admin.open("step_pass_over", batch, step=shop["Post"].pk)
    assert "counts as completed at once" in words(dialog)
    assert admin.send(dialog, note="").status_code == 400
    admin.send(dialog, note="Posted by hand")
    assert boxes(admin.open("batch", batch))["Post"] == "Passed Over"
    said = words(admin.open("run", shop.last("Post", 21)))
    assert "Passed over by admin: Posted by hand It counts as completed." in said
    assert "Deleted" not in said


def test_what_is_outside_shows_before_its_step_has_a_run_and_can_then_be_lifted(shop, admin):
    rates = shop.job("Rates")
    shop.diamond()
    shop.edit("Post", after=[shop["Load A"], shop["Load B"], same(rates)])
    shop.submit("Extract", 21)
    [batch] = shop.batches()
    before = admin.open("batch", batch)
    assert "/Rates of 2026-12-21 (no run yet)" in words(before)
    shop.wait(HOUR)
    after, post = admin.open("batch", batch), shop.last("Post", 21)
    assert (boxes(after)["Rates"], after.context["drawing"].shape) == ("Awaited", before.context["drawing"].shape)
    assert "Go On Without It" in words(admin.open("run", post))
    admin.send(admin.open("run_go_on", post, job=rates.pk), note="No market today")
    shop.wait(HOUR)
    assert shop.days("Post") == [21]
    assert "Lifted by admin: No market today" in words(admin.open("run", post))
    assert boxes(admin.open("batch", batch))["Rates"] == "Lifted"


def test_a_join_shows_its_inputs_and_a_rerun_of_one_names_the_join(shop, admin):
    shop.job("Report", after=[shop.job("Sales"), shop.job("Stock")])
    sales, _ = shop.submit("Sales", 21), shop.submit("Stock", 21)
    shop.wait(HOUR)
    page = admin.open("batch", shop.batches("Report")[0])
    assert boxes(page) == {"Sales": "Met", "Stock": "Met", "Report": "Completed"}
    assert [run.job_path for run in admin.open("run", shop.last("Report", 21)).context["inputs"]] == [
        "/Sales",
        "/Stock",
    ]
    assert "/Report of 2026-12-21, and its own batch" in words(admin.open("run_rerun", ids=sales.pk))


def test_hidden_steps_are_only_counted_and_variables_need_the_first_run(shop, visit, admin):
    shop.diamond()
    shop.fail("Load B", 21)
    shop.submit("Extract", 21, variables={"region": "emea"})
    shop.wait(HOUR)
    [batch], viewer = shop.batches(), shop.world.user("viewer", *MONITOR)
    shop.world.grant(viewer, shop["Post"], "inquire")
    for step in ("Post", "Load B"):
        page = visit(viewer).open("batch", batch, step=shop[step].pk)
        assert "1 step that you may not see holds this batch up" in words(page)
        assert not re.search("Extract|Load [AB]|emea|batch_stop", page.text)
    assert "emea" in admin.open("batch", batch).text


def test_a_missed_deadline_shows_on_the_batch_and_the_run(shop, admin):
    shop.diamond(schedules=daily("22:00"), post={"deadline": {"at": "22:10"}})
    shop.until("21 23:00")
    assert "Post, by 2026-12-21 22:10:00Missed" in words(admin.open("batch", shop.batches()[0]))
    assert "2026-12-21 22:10:00 Missed" in words(admin.open("run", shop.last("Post", 21)))
    shop.submit("Extract", 20)
    assert "Missed" not in words(admin.open("batch", shop.batches()[1]))


def test_a_batch_shows_its_place_in_a_backfill_which_stops_whole(shop, admin):
    shop.diamond()
    shop.fail("Load B", 2)
    backfill(shop.admin, shop["Extract"], december(1), december(4))
    shop.wait(2 * HOUR)
    _, failed, waiting, _ = shop.batches()
    said = words(admin.open("batch", waiting))
    assert "Date 3 of 4, 1 at a time" in said
    assert "paused until the Failed batch of 2026-12-02" in said
    dialog = admin.open("batches_stop", ids=failed.pk)
    assert "the 2 other dates" in words(dialog)
    admin.send(dialog, whole_backfill="on")
    assert shop.statuses() == ["Completed", "Failed", "Failed", "Failed"]


def test_a_waiting_batch_does_not_offer_its_own_step_for_the_failure_of_an_earlier_date(shop, admin):
    shop.diamond()
    shop.submit("Extract", 21)
    shop.wait(2 * HOUR)
    shop.fail("Load A", 1)
    backfill(shop.admin, shop["Extract"], december(1), december(2))
    while not shop.batches()[1].runs.filter(status="Failed").exists():
        shop.wait(MINUTE)
    running, waiting = (words(admin.open("batch", batch)) for batch in shop.batches()[1:])
    assert "Unknown /Load A did not complete. Show the step" in running
    assert "It waits for another batch. /Load A did not complete." in waiting
    assert "Show the step" not in waiting


def test_the_rerun_dialog_lists_what_runs_again_and_what_is_withdrawn(shop, admin):
    shop.diamond(post={"queue": shop.world.queue("Stopped", started=False)})
    shop.submit("Extract", 21)
    shop.wait(HOUR)
    load, post = shop.last("Load B", 21), shop.last("Post", 21)
    set_runs_held(shop.admin, post.pk, True)
    said = words(admin.open("run_rerun", ids=load.pk))
    assert f"Runs again now /Load B of 2026-12-21 (run {load.pk})" in said
    assert f"turn comes /Post of 2026-12-21 Withdrawn first /Post (run {post.pk}, Added)" in said


def test_the_rerun_dialog_refuses_at_once_or_offers_the_job_alone(shop, admin):
    batch = failed_diamond(shop)
    failed, again = shop.last("Load B", 21), shop.rerun("Load B", 21)
    refusal = admin.open("run_rerun", ids=failed.pk)
    assert (refusal.status_code, f"run {again.pk}, which is Processing" in refusal.text) == (409, True)
    assert admin.open("run_treat", ids=failed.pk).status_code == 409
    assert "Treat as Completed" not in words(admin.open("run", failed))
    assert f"Run {again.pk} (Processing) has taken its place" in words(admin.open("run", failed))
    dialog = admin.open("run_rerun", ids=shop.last("Extract", 21).pk)
    assert "is Processing" in words(dialog)
    assert "Rerun This Job Only" in words(dialog)
    admin.send(dialog)
    assert (shop.last("Extract", 21).chain, list(Batch.objects.all())) == (False, [batch])


def test_the_rerun_dialog_says_when_the_work_has_since_been_done(shop, admin):
    shop.job("Lone")
    shop.fail("Lone", 21), shop.fail("Lone", 22)
    first, treated = shop.submit("Lone", 21), shop.submit("Lone", 22)
    shop.wait(HOUR)
    assert "since been done" not in words(admin.open("run_rerun", ids=first.pk))
    later = shop.submit("Lone", 21)
    treat_as_completed(shop.admin, treated.pk, "Fine")
    shop.wait(HOUR)
    assert f"has since been done by run {later.pk}" in words(admin.open("run_rerun", ids=first.pk))
    assert "was treated as completed" in words(admin.open("run_rerun", ids=treated.pk))


def test_the_rerun_dialog_says_that_a_deleted_queue_and_a_chosen_agent_are_not_kept(shop, admin):
    queue = shop.world.queue("Spare", agents=[shop.local.agent])
    run = shop.world.submit(shop.job("Lone"), queue=queue)
    pin_runs(shop.admin, run.pk, shop.local.agent)
    shop.wait(HOUR)
    delete_queue(shop.admin, queue)
    said = words(admin.open("run_rerun", ids=run.pk))
    assert f"The agent that run {run.pk} was pointed at is not kept" in said
    assert f"The queue of run {run.pk} has been deleted" in said


def test_a_trial_says_so(shop, admin):
    shop.diamond(schedules=daily("22:00"))
    run = shop.submit("Extract")
    for page in (admin.open("run", run), admin.open("batch", run.batch)):
        assert "2026-12-21A trial" in words(page)


def test_hostile_text_stays_text(shop, visit):
    actor = shop.world.user(HOSTILE, is_superuser=True)
    outside, first = shop.job(f"{HOSTILE} outside"), shop.job(HOSTILE)
    waits, last = shop.job(f"{HOSTILE} waits", after=[first, same(outside)]), shop.job(f"{HOSTILE} 9", after=[first])
    run = shop.world.submit(first, actor, variables={"text": HOSTILE})
    shop.world.dispatch()
    shop.world.finish(run, "failed", reason=HOSTILE)
    OutputChunk.objects.create(run=run, start=0, end=len(HOSTILE), data=HOSTILE.encode())
    visitor, batch = visit(actor), run.batch
    pages = [visitor.open("run_rerun", ids=run.pk), visitor.open("step_pass_over", batch, step=last.pk)]
    visitor.send(pages[-1], note=HOSTILE)
    treat_as_completed(actor, run.pk, HOSTILE)
    waiting = Run.objects.get(job=waits)
    pages.append(visitor.open("run_go_on", waiting))
    visitor.send(pages[-1], note=HOSTILE)
    stop_batch(actor, batch.pk)
    pages += [visitor.open("batch", batch, step=key) for key in (first.pk, waits.pk, last.pk, "outside-1")]
    pages += [
        visitor.open("batch", batch, **{name: HOSTILE}) for name in ("q", "step", "box", "view", "status", "page")
    ]
    pages += [visitor.open("run", other) for other in Run.objects.all()]
    for page in pages:
        assert "&lt;script x=1&gt;{{ 7 }} {0} %s" in page.text, page.request
        assert "<script x" not in page.text, page.request


def test_the_page_makes_as_many_queries_for_a_large_batch_as_for_a_small_one(shop, admin):
    def queries(size):
        start = shop.job(f"Start {size}")
        end = shop.job(f"End {size}", after=[shop.job(f"Part {size} {n}", after=[start]) for n in range(size)])
        batch = shop.submit(f"Start {size}").batch
        shop.wait(4 * HOUR)
        admin.open("batch", batch)
        with CaptureQueriesContext(connection) as made:
            admin.open("batch", batch, step=end.pk)
        return len(made)

    assert queries(3) == queries(40)


def fan(names):
    return {"start": Node("Start", []), **{name: Node(name, ["start"]) for name in names}, "end": Node("End", names)}


def test_a_fan_folds_by_name_or_else_by_what_it_follows_and_a_small_graph_does_not():
    numbered = [f"Part {n}" for n in range(1000)]
    assert fold(fan([*numbered, "Audit"])) == [["start"], numbered, ["Audit"], ["end"]]
    assert [len(group) for group in fold(fan(["x" * n for n in range(1, 41)]))] == [1, 40, 1]
    assert len(fold(fan(numbered[:20]))) == 22


def test_only_a_long_row_folds():
    row = {str(n): Node(f"Part {n}", [str(n - 1)] if n else []) for n in range(50)}
    assert [len(group) for group in fold(row)] == [1, 49]
    branched = {**row, "side": Node("Side", ["10"])}
    assert [len(group) for group in fold(branched)] == [1] * 11 + [39, 1]


def test_a_folded_box_is_named_by_what_its_steps_share():
    assert common_name(["S3 part 1", "S3 part 22"]) == "S3 part #"
    assert common_name(["Leeds", "York"]) == "Leeds, …"
