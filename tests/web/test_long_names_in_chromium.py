"""A long name widens no page, and hides no button."""

import pytest
from playwright.sync_api import expect

from tests.support.console import unique

pytestmark = [pytest.mark.once, pytest.mark.slow]

PHONE = {"width": 390, "height": 800}
LONG = "Tagesendverarbeitung_Zahlungsverkehr_Europa_Hochprioritaet"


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
