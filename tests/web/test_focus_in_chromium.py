"""Where the keyboard's focus is after an action."""

import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.once, pytest.mark.slow]


def test_the_focus_goes_to_a_neighbour_when_an_action_removes_its_row(console, browse):
    job = console.job("true")
    gone, kept = (console.submit(job, held=True) for _ in range(2))
    page = browse(f"/monitor/?q={job}")
    page.locator(f"#run_delete-{gone}").press("Enter")
    page.get_by_role("button", name="OK").press("Enter")
    expect(page.locator(f"#row-{kept} a[data-open]")).to_be_focused()
    page.locator(f"#run_delete-{kept}").press("Enter")
    page.get_by_role("button", name="OK").press("Enter")
    expect(page.locator("main")).to_be_focused()


def test_a_selected_step_is_one_key_from_next_failure(console, browse):
    first = console.job("false")
    console.job("true", after=[first])
    page = browse(f"/batches/{console.wait(console.submit(first))['batch']}/")
    page.get_by_role("link", name="Next Failure").press("Enter")
    expect(page.locator("#selected")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#selected")).to_be_focused()
