import pytest
from playwright.sync_api import expect

from tests.support.console import unique
from tests.support.waiting import wait_for
from tests.web.browsing import accessibility_faults

pytestmark = [pytest.mark.once, pytest.mark.slow]

PHONE = {"width": 390, "height": 800}
HOSTILE = "<img src=x onerror=alert(1)>"
COUNT_LAYOUTS = "window.layouts = 0; Worker = class extends Worker { constructor(...a) { super(...a); layouts++; } }; 0"
HOLD_REQUESTS = """() => {
    const [send, released] = [fetch, new Promise((resolve) => (window.releaseRequests = resolve))];
    window.fetch = (...request) => released.then(() => send(...request));
}"""
VIEW = """() => {
    const graph = document.getElementById("graph");
    return [graph.scrollLeft, graph.scrollTop, graph.scrollWidth, document.activeElement.id, location.search];
}"""


def failed_batch(console, tmp_path, parts=0):
    """The diamond, whose Load B fails until the file `mended` exists; and a fan of parts beside it."""
    folder = f"/{unique('night')}"

    def job(name, *after, source="true"):
        return {"path": f"{folder}/{name}", "source": source, "after": [f"{folder}/{other}" for other in after]}

    console.apply(
        jobs=[
            job("Extract"),
            job("Load A", "Extract"),
            job("Load B", "Extract", source=f"echo '{HOSTILE}'; test -e {tmp_path}/mended"),
            job("Post", "Load A", "Load B"),
            job(HOSTILE, "Post"),
            *(job(f"Part {n}", "Post") for n in range(parts)),
        ]
    )
    batch = console.run(console.submit(f"{folder}/Extract"))["batch"]

    def loads_ended():
        statuses = [run["status"] for run in console.get(f"runs/?batch={batch}")["results"]]
        return sorted(statuses) == ["Completed", "Completed", "Failed"]

    wait_for(loads_ended, "both loads to end")
    return f"/batches/{batch}/"


def box(page, name):
    return page.locator("#graph .box", has_text=name)


def test_a_failure_is_found_read_and_rerun_from_the_graph(console, browse, tmp_path):
    page = browse(failed_batch(console, tmp_path))
    expect(box(page, "Post")).to_contain_text("To Come")
    expect(box(page, HOSTILE)).to_be_visible()
    expect(page.locator("#arrows path")).to_have_count(5)
    page.get_by_role("link", name="Next Failure").click()
    expect(page.locator("#selected pre")).to_have_text(HOSTILE)
    assert accessibility_faults(page) == []
    (tmp_path / "mended").touch()
    page.get_by_role("button", name="Rerun").click()
    expect(page.locator("#following")).to_contain_text("/Post of")
    assert accessibility_faults(page) == []
    page.get_by_label("This job only").check()
    expect(page.locator("#following")).to_be_hidden()
    page.get_by_label("This job only").uncheck()
    page.get_by_role("dialog").get_by_role("button", name="Rerun").click()
    expect(page.locator("#batch-head")).to_contain_text("Completed")
    page.get_by_role("link", name="Output").click()
    expect(page.locator("#inputs")).to_contain_text("Extract")
    assert accessibility_faults(page) == []


def test_a_refresh_keeps_zoom_scroll_focus_and_selection_and_lays_nothing_out(console, browse, tmp_path):
    page = browse(failed_batch(console, tmp_path))
    box(page, "Load B").click()
    expect(page.locator("#selected")).to_contain_text("Load B")
    for _ in range(3):
        page.get_by_role("button", name="Zoom in").click()
    box(page, "Post").focus()
    page.evaluate(COUNT_LAYOUTS)
    before, place = page.evaluate(VIEW), box(page, "Post").bounding_box()
    assert before[0] or before[1]
    (tmp_path / "mended").touch()
    run = page.locator("#selected .step-run").get_attribute("id").rpartition("-")[2]
    console.post(f"runs/{run}/rerun/")
    expect(box(page, HOSTILE)).to_contain_text("Completed")
    assert (page.evaluate(VIEW), box(page, "Post").bounding_box(), page.evaluate("layouts")) == (before, place, 0)
    expect(box(page, "Load B")).to_have_attribute("aria-current", "true")
    page.get_by_role("button", name="Fit").click()
    for name in ("Extract", HOSTILE):
        expect(box(page, name)).to_be_in_viewport(ratio=0.99)


def test_a_fan_is_one_box_whose_steps_are_found_by_name(console, browse, tmp_path):
    page = browse(failed_batch(console, tmp_path, parts=60))
    box(page, "Part #").click()
    expect(page.locator("#found")).to_contain_text("and 50 more")
    page.get_by_role("link", name="List them all").click()
    expect(page.locator("#step-list")).to_contain_text("1–50 of 60")
    page.get_by_role("link", name="Show as Graph").click()
    page.get_by_label("Find a step").fill("part 47")
    page.keyboard.press("Enter")
    expect(page.locator("#selected h2")).to_contain_text("Part 47")
    expect(box(page, "Part #")).to_have_attribute("aria-current", "true")
    assert accessibility_faults(page) == []


@pytest.mark.parametrize(("link", "shown"), [("#to-list", "#step-list"), ("#found [data-selects]", "#selected")])
def test_a_slow_answer_leaves_the_focus_where_the_viewer_has_put_it(console, browse, tmp_path, link, shown):
    page = browse(failed_batch(console, tmp_path))
    expect(box(page, "Extract")).to_be_visible()
    page.evaluate(HOLD_REQUESTS)
    page.locator(link).first.click()
    page.get_by_label("Find a step").focus()
    page.evaluate("releaseRequests()")
    expect(page.locator(shown)).to_be_visible()
    expect(page.get_by_label("Find a step")).to_be_focused()


def test_a_phone_gets_the_list_which_works_by_keyboard(console, browse, tmp_path):
    page = browse(failed_batch(console, tmp_path), viewport=PHONE)
    expect(page.locator("#graph")).to_be_hidden()
    post = page.locator("#step-list").get_by_role("link", name="/Post")
    post.press("Enter")
    expect(page.locator("#selected")).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert accessibility_faults(page) == []
    page.keyboard.press("Escape")
    expect(post).to_be_focused()
    post.press("Enter")
    page.get_by_role("button", name="Pass Over").press("Enter")
    page.get_by_label("Note").fill("Posted by hand")
    page.keyboard.press("Enter")
    expect(page.locator("#step-list tr", has_text="/Post")).to_contain_text("Passed Over")
    page.get_by_role("link", name="Show as Graph").click()
    expect(box(page, "Load B")).to_be_in_viewport()
