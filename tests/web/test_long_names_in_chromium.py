"""A long name widens no page, and hides no button."""

import pytest
from playwright.sync_api import expect

from tests.support.console import unique
from tests.web.browsing import accessibility_faults

pytestmark = [pytest.mark.once, pytest.mark.slow]

PHONE = {"width": 390, "height": 800}
LONG = "Tagesendverarbeitung_Zahlungsverkehr_Europa_Hochprioritaet"
RIGHTS = ["Change", "Inquire", "Manage", "Submit", "Delete", "Control"]
MISPLACED_CELLS = """(table) => [...table.rows].flatMap((row) => [...row.cells]).filter((cell) => {
    const [own, heading] = [cell, table.rows[0].cells[cell.cellIndex]].map((it) => it.getBoundingClientRect());
    const astray = cell.matches(".center") && Math.abs(own.x - heading.x) > 1;
    return astray || !own.width || own.right > table.parentNode.getBoundingClientRect().right;
}).map((cell) => cell.outerHTML)"""


def test_a_long_path_fits_a_phone(console, browse):
    folder, destination = f"/{unique(LONG)}", unique("on-call")
    console.apply(
        destinations=[{"name": destination}],
        folders=[{"path": folder, "alerts": [{"when": "failure", "to": destination}]}],
    )
    path = console.job("true", path=f"{folder}/{LONG}")
    job = next(job["id"] for job in console.get(f"jobs/?search={folder[1:]}")["results"])
    page = browse(f"/jobs/{job}/alerts/", viewport=PHONE)
    expect(page.locator("h1")).to_have_text(path)
    expect(page.locator("h1 .folders")).to_have_text(f"{folder}/")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.get_by_role("link", name="All changes").click()
    expect(page.locator("#list a[data-open]").first).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_link_to_a_step_shows_that_step_on_a_phone(console, browse):
    folder = f"/{unique(LONG)}"
    first = console.job("true", path=f"{folder}/Extract")
    console.apply(jobs=[{"path": f"{folder}/Load {n}", "source": "true", "after": [first]} for n in range(12)])
    page = browse(f"/runs/{console.submit(first)}/", viewport=PHONE)
    page.locator("#to-batch").click()
    expect(page.locator("#selected h2")).to_be_in_viewport()


def check_grids(page, count):
    expect(page.locator("table.rights")).to_have_count(count)
    for grid in page.locator("table.rights").all():
        expect(grid.get_by_role("columnheader")).to_contain_text(RIGHTS)
        assert grid.evaluate(MISPLACED_CELLS) == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert accessibility_faults(page) == []


def test_a_phone_shows_every_right_under_its_heading(console, browse):
    folder, group = f"/{unique(LONG)}", unique(LONG)
    acl = [{"group": group, "rights": ["inquire"]}]
    console.apply(groups=[{"name": group}], folders=[{"path": folder, "acl": acl}])
    console.job("true", path=f"{folder}/{LONG}", acl=acl)
    page = browse(f"/admin/groups/?q={group}", viewport=PHONE)
    home = page.get_by_role("link", name=group).get_attribute("href")
    for tab in ("privileges", "aces"):
        page.goto(f"{home}{tab}/")
        check_grids(page, 1)
    page.get_by_role("link", name=f"{folder}/{LONG}").click()
    check_grids(page, 2)

    page.get_by_label(f"Change for {group}").focus()
    for key in ["Tab"] * 5 + ["Space"]:
        page.keyboard.press(key)
    page.get_by_role("button", name="Save").press("Enter")
    expect(page.locator("#toasts")).to_contain_text("Saved the ACL")
    expect(page.get_by_label(f"Control for {group}")).to_be_checked()


def test_the_headings_of_a_long_grid_stay_in_view_and_never_cover_the_focus(browse):
    page = browse("/admin/users/1/privileges/", viewport={**PHONE, "height": 250})
    headings, boxes = page.locator(".rights thead"), page.locator(".rights input")
    boxes.last.focus()
    for _ in range(boxes.count() - 1):
        page.keyboard.press("Shift+Tab")
        above = headings.bounding_box()
        assert above["y"] >= 0 and above["y"] + above["height"] <= page.locator(":focus").bounding_box()["y"]


def test_a_phone_lists_a_chain_with_whole_names(console, browse):
    folder = f"/{unique('night')}"
    mend = console.job("true", path=f"{folder}/Mend")
    first = console.job("true", path=f"{folder}/{LONG} A", triggers=[{"when": "failure", "run": mend}])
    console.job("true", path=f"{folder}/{LONG} B", after=[first])
    job = console.get(f"jobs/?search={first[1:]}")["results"][0]["id"]
    page = browse(f"/jobs/{job}/triggers/", viewport=PHONE)
    expect(page.locator(".chain")).to_be_hidden()
    expect(page.locator("#chain").get_by_role("list").first.get_by_role("listitem")).to_have_text(
        [f"{LONG} A", f"Mend on failure of {LONG} A", f"{LONG} B after {LONG} A"]
    )
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert accessibility_faults(page) == []
