"""Skipping a coming time."""

import json
import re

import pytest
from playwright.sync_api import expect

from core.models import AuditEntry
from tests.batches.shop import daily, same
from tests.day.test_states import jobs, states
from tests.monitor.test_in_chromium import connected
from tests.support.console import unique
from tests.web.browsing import accessibility_faults


def call(api, job, action, **body):
    return api.send("POST", f"jobs/{job.pk}/{action}/", body)


def test_a_skipped_time_makes_no_batch_and_outlives_an_apply_that_moves_it(shop, api, visit):
    shop.diamond(schedules=daily("01:00"), post={"deadline": {"at": "06:00"}})
    shop.job("Close", schedules=daily("03:00"), after=[same(shop["Post"])])
    extract = shop["Extract"]
    shop.until("22 12:00")
    dialog = visit(shop.admin).open("job_skip", extract).text
    listed = [re.findall("<li>(.*?)</li>", part) for part in re.split("no run from it:|on that work:|hold:", dialog)]
    assert listed[1:] == [["/Load A", "/Load B", "/Post"], ["/Close"], ["/Post"]]
    assert call(api, extract, "skip", at="2026-12-23T01:00Z", note="Bank holiday").status_code == 201
    definitions = api.get("export/")
    next(job for job in definitions["jobs"] if job["path"] == "/Extract")["schedules"] = daily("02:00")
    assert api.send("POST", "apply/", definitions).json()["changes"]

    assert api.get(f"jobs/{extract.pk}/")["next_at"].startswith("2026-12-24T02:00")
    assert "Skipped by admin: Bank holiday" in visit(shop.admin).open("job_schedules", extract).text
    assert states(api, 23) == dict.fromkeys(["Extract", "Load A", "Load B", "Post"], "skipped") | {"Close": "due"}
    assert jobs(api, 23)["Close"]["unknown"] == "The time of /Extract is skipped."

    shop.until("24 12:00")
    assert shop.days("Post") == shop.days("Close") == [22, 24]
    assert [skip.reason for skip in extract.skips.all()] == ["Skipped by admin: Bank holiday"]
    assert states(api, 23) == dict.fromkeys(["Extract", "Load A", "Load B", "Post"], "skipped") | {"Close": "waiting"}
    assert jobs(api, 23)["Post"]["late"]


def test_one_time_or_the_rest_of_a_date_is_skipped_and_unskipped(shop, api):
    poll = shop.job("Poll", schedules=[{"cron": "0 */4 * * *"}])
    call(api, poll, "skip", at="2026-12-21T16:00Z", note="One")
    call(api, poll, "skip", business_date="2026-12-22", note="All")
    assert call(api, poll, "unskip", at="2026-12-22T08:00Z").status_code == 204
    assert jobs(api, 22)["Poll"]["counts"] == {"skipped": 5, "due": 1}
    shop.until("22 17:00")
    call(api, poll, "unskip", business_date="2026-12-22")
    assert api.get(f"jobs/{poll.pk}/planned-skips/")["results"] == []
    shop.until("22 21:00")
    assert [f"{run.due_at:%d %H}" for run in shop.runs("Poll")] == ["21 20", "22 08", "22 20"]
    assert jobs(api, 22)["Poll"]["counts"] == {"skipped": 4, "done": 2}
    entries = AuditEntry.objects.filter(action__endswith="skip").order_by("pk")
    assert [(entry.action, entry.after.get("note")) for entry in entries] == [
        ("skip", "One"),
        ("skip", "All"),
        ("unskip", None),
        ("unskip", None),
    ]


def test_what_cannot_be_skipped_is_refused(shop, api):
    job = shop.job("Close", schedules=daily("20:00"))
    call(api, job, "skip", business_date="2026-12-25", note="Why")
    for action, body, words in [
        ("skip", {"at": "2026-12-20T20:00Z", "note": "Why"}, "has passed"),
        ("skip", {"at": "2026-12-22T19:00Z", "note": "Why"}, "not one of the times"),
        ("skip", {"at": "2026-12-25T20:00Z", "note": "Why"}, "skipped already"),
        ("skip", {"business_date": "2026-12-22", "note": " "}, "note"),
        ("skip", {"note": "Why"}, "either a time or"),
        ("unskip", {"business_date": "2026-12-22"}, "not skipped"),
    ]:
        answer = call(api, job, action, **body)
        assert answer.status_code in (400, 409)
        assert words in answer.text
    assert "no schedule" in call(api, shop.job("Plain"), "skip", business_date="2026-12-22", note="Why").text
    assert job.planned_skips.count() == 1


@pytest.mark.once
def test_the_page_is_live_and_skips_and_so_does_the_command(console, browse, admin):
    folder = f"/{unique('Night')}"
    post = console.job("exit 3", path=f"{folder}/Books/Post")
    extract = console.job("true", path=f"{folder}/Extract", triggers=[{"run": post}], schedules=[{"cron": "0 1 1 1 *"}])
    page = connected(browse(f"/monitor/day/?folder={folder}"))
    page.get_by_label("Date", exact=True).fill("2041-01-01")
    expect(page.locator("#state-due")).to_contain_text("2")

    page.get_by_role("button", name=f"Skip {extract}", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text(f"These steps get no run from it: {post}")
    page.get_by_label("Note").fill("<b>Audit</b>")
    page.get_by_role("dialog").get_by_role("button", name="Skip").click()
    expect(page.locator("#state-skipped")).to_contain_text("2")
    expect(page.locator("#list")).to_contain_text("Skipped by admin: <b>Audit</b>")
    assert accessibility_faults(page) == []
    assert re.search(r"2 skipped.*/Books +1 skipped.*Audit", admin.ok("day", "2041-01-01", "--folder", folder), re.S)

    admin.ok("job", "unskip", extract, "--date", "2041-01-01")
    expect(page.locator("#state-due")).to_contain_text("2")
    admin.ok("job", "skip", extract, "--at", "2041-01-01T01:00Z", "--note", "Again")
    page.get_by_role("button", name=f"Un-skip {extract}").click()
    page.get_by_role("dialog").get_by_role("button", name="Un-skip").click()
    expect(page.locator("#state-due")).to_contain_text("2")

    page.get_by_label("Date", exact=True).fill("2026-03-02")
    console.submit(extract, business_date="2026-03-02")
    expect(page.locator("#day-folders")).to_contain_text("1 failed")
    failed = json.loads(admin.ok("day", "2026-03-02", "--folder", folder, "--state", "failed", "--json"))["jobs"]
    assert [job["job"] for job in failed] == [post]
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate(
        "[...document.querySelectorAll('html, .table-scroll')].every(e => e.scrollWidth <= e.clientWidth)"
    )
