import re

import pytest
from playwright.sync_api import expect

from tests.support.console import unique
from tests.web.browsing import accessibility_faults, pick

pytestmark = pytest.mark.once

NO_EDITOR = "export function makeEditor() {}"


@pytest.fixture
def add_job(console):
    def add(source="true", **fields):
        path = console.job(source, **fields)
        return console.get(f"jobs/?path={path}")["results"][0]["id"]

    return add


def type_pair(page, name, value):
    page.keyboard.type(name)
    page.keyboard.press("Tab")
    page.keyboard.type(value)


def test_a_script_is_typed_by_keyboard_alone_and_the_editor_lets_go(console, browse, add_job):
    job = add_job("")
    page = browse(f"/jobs/{job}/source/")
    page.locator(".ace_editor").wait_for()
    page.get_by_role("combobox", name="Execute As").focus()
    for key in ("Tab", "Tab", "Enter"):  # past the line numbers, and into the text
        page.keyboard.press(key)
    page.keyboard.type("echo one\necho $TWO")
    for key in ("Escape", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Add Entry")).to_be_focused()
    page.keyboard.press("Enter")
    type_pair(page, "TWO", "two")
    assert accessibility_faults(page) == []
    page.get_by_role("button", name="Save").press("Enter")
    expect(page.locator("#toasts")).to_contain_text("Saved")
    saved = console.get(f"jobs/{job}/")
    assert (saved["source"], saved["env"]) == ("echo one\necho $TWO", {"TWO": "two"})


def test_without_the_editor_the_source_is_a_text_box_and_the_type_chooses_the_fields(console, browse, add_job):
    job, page = add_job(), browse("/calendars/")
    page.route("**/js/editor.js", lambda route: route.fulfill(content_type="text/javascript", body=NO_EDITOR))
    page.goto(f"/jobs/{job}/source/")
    page.get_by_label("Type").select_option("url")
    expect(page.get_by_label("URL")).to_be_visible()
    expect(page.get_by_role("textbox", name="Source")).to_be_hidden()
    page.get_by_label("Type").select_option("python")
    page.get_by_role("textbox", name="Source").fill("print(1)\nprint(2)")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#toasts")).to_contain_text("Saved")
    assert console.get(f"jobs/{job}/")["source"] == "print(1)\nprint(2)"


def test_the_schedule_form_says_the_schedule_as_it_is_edited(console, browse, add_job):
    job = add_job(held=True)
    page = browse(f"/jobs/{job}/schedules/", timezone_id="Europe/London")
    page.get_by_role("button", name="Add Schedule").click()
    dialog, preview = page.get_by_role("dialog"), page.locator("#schedule-preview")
    dialog.get_by_label("Repeat").select_option("weekly")
    dialog.get_by_label("Time", exact=True).fill("17:30")
    dialog.get_by_label("Fri", exact=True).uncheck()
    pick(dialog, "Time Zone", "Asia/Tokyo")
    expect(preview).to_contain_text("At 17:30 on Monday through Thursday (Asia/Tokyo)")
    expect(preview.get_by_role("listitem")).to_have_text([re.compile("17:30 .* your time")] * 5)
    assert accessibility_faults(page) == []

    dialog.get_by_label("Repeat").select_option("cron")
    expect(dialog.get_by_label("Cron Expression")).to_have_value("30 17 * * 1-4")
    dialog.get_by_label("Cron Expression").fill("30 17 * *")
    expect(preview).to_contain_text("needs five fields")
    dialog.get_by_label("Cron Expression").fill("30 17 1 * *")
    dialog.get_by_role("button", name="Save").click()
    expect(page.locator("#schedules tbody")).to_contain_text("30 17 1 * *")
    assert [each["time_zone"] for each in console.get(f"jobs/{job}/")["schedules"]] == ["Asia/Tokyo"]


def test_a_job_is_held_by_right_click_and_submitted_with_variables(console, browse, add_job):
    folder, queue = f"/{unique('folder')}", console.queue()
    add_job('echo "$QC_VAR_REGION $QC_VAR_DAY $QC_QUEUE"', path=f"{folder}/Greet", variables={"region": "emea"})
    page = browse(f"/jobs/?folder={folder}")
    row = page.get_by_role("row").filter(has_text="Greet")
    for action, pills in (("Hold", 1), ("Release", 0)):
        row.click(button="right", position={"x": 400 + pills * 20, "y": 10})
        page.locator("#row-menu").get_by_role("button", name=action).click()
        expect(row.locator(".pill:visible")).to_have_count(pills)

    row.get_by_role("button", name="Submit").click()
    dialog = page.get_by_role("dialog")
    pick(dialog, "Queue", queue)
    dialog.get_by_label("Variables: Value").fill("apac")
    dialog.get_by_role("button", name="Add Variable").click()
    type_pair(page, "day", "monday")
    assert accessibility_faults(page) == []
    dialog.get_by_role("button", name="Submit").click()
    page.wait_for_url(re.compile(r"/runs/\d+/"))
    expect(page.get_by_role("main")).to_contain_text(f"apac monday {queue}")


def test_every_screen_passes_axe_and_fits_a_phone(console, browse, add_job):
    name = unique("all")
    console.apply(
        calendars=[{"name": name, "holidays": "US"}],
        resources=[{"name": name, "quantity": 3}],
        destinations=[{"name": name}],
        folders=[{"path": f"/{name}", "job_timeout": 60, "alerts": [{"when": ["slow"], "to": name}]}],
        jobs=[{"path": f"/{name}/{each}", "source": "true", "held": each != "Before"} for each in ("Before", "Next")],
    )
    console.wait(console.submit(f"/{name}/Before"))
    links = {"after": [f"/{name}/Before"], "triggers": [{"when": "failure", "run": f"/{name}/Next"}]}
    schedules = [{"cron": "0 6 1 1 *", "calendar": name}]
    job = add_job(path=f"/{name}/Job", resources={name: 1}, variables={"a": "b"}, schedules=schedules, **links)
    page = browse(f"/calendars/?q={name}")
    calendar = page.get_by_role("link", name=name).get_attribute("href")
    tabs = [f"/jobs/{job}/{tab}/" for tab in ("summary", "settings", "schedules", "triggers", "alerts")]
    faults = []
    for address in (f"/jobs/?folder=/{name}", "/jobs/add/", *tabs, f"{calendar}days/"):
        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto(address)
        faults += accessibility_faults(page)
        page.set_viewport_size({"width": 360, "height": 740})
        faults += [f"{address} is too wide"] * page.evaluate("document.documentElement.scrollWidth > innerWidth")
    assert faults == []
