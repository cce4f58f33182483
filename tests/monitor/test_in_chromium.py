import re

import psutil
from playwright.sync_api import expect

from tests.support.console import unique
from tests.support.waiting import wait_for
from tests.web.browsing import accessibility_faults, add_user

HOSTILE = "<img src=x onerror=alert(1)><script>alert(1)"
WATCHES = ["monitor", "monitor_jobs"]


def row(page, run):
    return page.locator(f"#row-{run}")


def confirm(page, title, button="OK"):
    page.get_by_role("dialog", name=title).get_by_role("button", name=button, exact=True).click()


def connected(page):
    page.wait_for_selector("body[data-connected]")
    return page


def test_a_run_names_a_stopped_queue_and_a_taken_resource_and_is_stopped_or_deleted_once_confirmed(console, browse):
    tape, folder, stopped = unique("tape"), unique("/f"), console.queue(started=False)
    console.apply(resources=[{"name": tape, "quantity": 1}])
    page = connected(browse(f"/monitor/?q={folder}"))
    holder = console.submit(console.job("sleep 600", path=f"{folder}/holder", resources={tape: 1}))
    waiting = console.submit(console.job("true", path=f"{folder}/waiting", queue=stopped, resources={tape: 1}))
    expect(row(page, holder)).to_contain_text("Processing")
    expect(row(page, waiting).locator(".why a")).to_have_text([stopped, tape, str(holder)])
    assert accessibility_faults(page) == []

    row(page, waiting).get_by_role("button", name="Delete").click()
    confirm(page, "Delete Job", "Cancel")
    assert console.run(waiting)["status"] == "Added"
    row(page, waiting).get_by_role("button", name="Delete").click()
    confirm(page, "Delete Job")
    expect(row(page, waiting)).to_have_count(0)

    page.goto(f"/monitor/engines/?q={folder}")
    assert accessibility_faults(page) == []
    page.get_by_role("button", name="Stop").click()
    confirm(page, "Cancel Running Engine")
    assert console.wait(holder)["status"] == "Cancelled"

    page.goto(f"/monitor/?q={folder}")
    for status in ("Added", "Processing"):
        page.get_by_role("checkbox", name=status).uncheck()
    expect(page.locator("tbody .state")).to_have_text(["Cancelled", "Deleted"])
    expect(page.locator("#count-Deleted")).to_have_text("1")
    expect(page.locator("tbody .btn-row")).to_have_count(0)


def test_a_refresh_keeps_the_selection_and_a_dialog_and_every_match_is_acted_on(console, browse):
    queue = console.queue(started=False)
    job = console.job("true", queue=queue)
    runs = [run["id"] for run in console.post("runs/", [{"job": job}] * 55)]
    page = connected(browse(f"/monitor/?q={queue}"))

    def more(action):
        page.get_by_role("button", name="More Actions").click()
        page.locator(".more-actions").get_by_role("button", name=action, exact=True).click()

    row(page, runs[-1]).get_by_role("checkbox").check()
    more("Set Priority")
    page.get_by_role("dialog").get_by_label("Priority").fill("42")
    expect(row(page, console.submit(job))).to_be_attached()
    expect(row(page, runs[-1]).get_by_role("checkbox")).to_be_checked()
    confirm(page, "Set Priority")
    expect(row(page, runs[-1])).to_contain_text("42")

    page.get_by_role("button", name="Auto Refresh").click()
    page.get_by_role("button", name="Off").click()
    newest = console.submit(job)
    page.get_by_role("button", name="Refresh", exact=True).click()
    expect(row(page, newest)).to_be_attached()

    more("Select All")
    page.get_by_role("button", name="Select Every Match").click()
    more("Delete")
    confirm(page, "Delete Job")
    expect(page.locator("#toasts")).to_contain_text("Deleted 57 runs.")


def test_live_output_keeps_a_selection_and_hostile_text_stays_text(console, browse, tmp_path):
    source = f"""printf '\\033[31mred\\033[0m {HOSTILE}\\n'
until [ -e {tmp_path}/go ]; do sleep 0.05; done
printf 'later \\303'; sleep 0.2; printf '\\274\\n'; exit 3"""
    run = console.submit(console.job(source, path=f"{unique('/f')}/{HOSTILE}"), variables={"items": HOSTILE})
    page = browse(f"/runs/{run}/")
    page.locator(".ansi-red-fg").select_text()
    (tmp_path / "go").touch()
    expect(page.locator("#lines")).to_have_text(f"red {HOSTILE}\nlater ü\n")
    expect(page.locator("#reason")).to_contain_text("3")
    assert page.evaluate("getSelection().toString()") == "red"
    assert page.locator("main img, main script").count() == 0
    assert accessibility_faults(page) == []

    job = console.job("true", path=unique("/routed"), queue="RuntimeQueue")
    refused = console.submit(job, variables={"#queue": HOSTILE})
    page.goto(f"/history/?q={job}")
    row(page, refused).locator("[data-reason]").focus()
    expect(page.get_by_role("tooltip")).to_contain_text(HOSTILE)
    assert page.locator("main img, main script").count() == 0
    assert accessibility_faults(page) == []
    page.get_by_role("searchbox").fill(str(refused))
    expect(page.get_by_role("link", name="Export CSV")).to_have_attribute("href", re.compile(f"q={refused}"))


def test_a_gigabyte_of_output_is_cut_opens_on_a_piece_and_can_be_stopped(console, browse, tmp_path):
    server = psutil.Process(console.process.pid)
    before = server.memory_info().rss
    flood = f"yes {'x' * 199} | head -c 1000000000"
    source = f"echo the first line; {flood}; echo the last line; touch {tmp_path}/done; sleep 600"
    run = console.submit(console.job(source))
    page = browse(f"/runs/{run}/")
    wait_for((tmp_path / "done").exists, "the job to print it all", 150)
    page.get_by_role("button", name="Stop").click()
    confirm(page, "Cancel Running Job")
    console.wait(run, "Cancelled")
    page.reload()
    expect(page.locator("#lines")).to_contain_text("the last line")
    assert page.evaluate("lines.textContent.length") < 200_000

    page.get_by_role("searchbox").fill("cut")
    page.keyboard.press("Enter")
    page.locator("#found button").click()
    expect(page.locator("#lines")).to_contain_text("cut")
    page.get_by_role("button", name="Go to the start").click()
    expect(page.locator("#lines")).to_contain_text("the first line")
    assert server.memory_info().rss - before < 200 * 2**20


def test_a_viewer_gets_three_of_ten_runs_everywhere_and_none_once_the_right_is_revoked(console, browse):
    user, queue = add_user(console, privileges=WATCHES), console.queue(started=False)
    seen = console.job("true", queue=queue, acl=[{"user": user, "rights": ["inquire"]}])
    hidden = console.job("true", queue=queue)
    page, heard = browse("/history/", user), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda text: heard.append(text)))
    page.goto("/monitor/")
    connected(page)
    others, own = [console.submit(hidden) for _ in range(7)], [console.submit(seen) for _ in range(3)]
    expect(page.locator("tbody tr")).to_have_count(3)
    expect(page.locator("#count-Added")).to_have_text("3")
    assert "changed" in heard and set(heard) <= {"changed", "alive"}
    assert hidden not in page.request.get(f"/monitor/?q={queue}").text().replace("<wbr>", "")
    for part in ("", "output/", "output/download/", "output/search/?q=a"):
        assert [page.request.get(f"/runs/{run}/{part}").status for run in (own[0], others[0])] == [200, 404]
    page.get_by_role("searchbox").fill(hidden)
    expect(page.locator("#count-Added")).to_have_text("0")
    page.get_by_role("searchbox").fill(queue)
    expect(page.locator("tbody tr")).to_have_count(3)

    console.call("PUT", f"jobs/{console.get(f'jobs/?path={seen}')['results'][0]['id']}/acl/", [])
    expect(page.locator("tbody tr")).to_have_count(0)
    expect(page.locator("#count-Added")).to_have_text("0")


def test_what_if_redraws_the_timeline_and_its_limit_can_be_saved(console, browse):
    queue = console.queue(job_limit=1)
    console.wait(console.submit(console.job("true", queue=queue)))
    page = browse(f"/queues/?q={queue}")
    page.get_by_role("link", name=queue).click()
    page.get_by_role("link", name="Timeline").click()
    page.get_by_label("What if the job limit were").fill("4")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="With a limit of 4")).to_be_visible()
    expect(page.locator("#chart")).to_contain_text("the present limit of 1")
    assert accessibility_faults(page) == []
    page.get_by_role("button", name="Save This Limit").click()
    confirm(page, "Change the Job Limit", "Save")
    expect(page.locator("#chart")).to_contain_text("the present limit of 4")
