"""Folders and versions through the command line and Chromium, on a real console."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.console import unique

pytestmark = [pytest.mark.slow, pytest.mark.once]


def test_a_folder_is_held_copied_and_released_and_a_job_restored_and_brought_back(console):
    env = {"QUEUECONSOLE_URL": console.url, "QUEUECONSOLE_TOKEN": console.token}

    def run(*arguments):
        return console.command(*arguments, env=env).stdout

    top = f"/{unique('team')}"
    folder = {"path": f"{top}/A", "env": {"COLOUR": "teal"}, "variables": {"size": "9"}}
    console.apply(folders=[folder], jobs=[{"path": f"{top}/A/J", "source": 'echo "$COLOUR $QC_VAR_SIZE"'}])
    run("folder", "hold", top)
    assert "Its jobs are held" in run("folder", "copy", f"{top}/A", f"{top}/B")
    copy = f"{top}/B/J"
    waiting = console.submit(copy)
    assert "still held" in run("job", "release", "--below", f"{top}/B")
    assert f"The folder {top} is held." in run("release", str(waiting))
    run("folder", "release", top)
    console.wait(waiting, "Completed")
    assert console.output(waiting) == b"teal 9\n"

    console.apply(jobs=[{"path": copy, "source": "exit 1"}])
    assert re.search(r"^2 .* admin +source", run("job", "versions", copy), re.MULTILINE)
    assert "as version 3" in run("job", "restore", copy, "1")
    console.call("DELETE", f"jobs/{console.get(f'jobs/?path={copy}')['results'][0]['id']}/")
    assert copy in run("job", "deleted")
    run("job", "bring-back", copy)
    assert [found["id"] for found in console.get(f"runs/?job={copy}")["results"]] == [waiting]


def test_a_pruned_folder_is_brought_back_whatever_the_order_of_its_links(console):
    def run(*arguments):
        return console.command(
            *arguments, env={"QUEUECONSOLE_URL": console.url, "QUEUECONSOLE_TOKEN": console.token}
        ).stdout

    top = f"/{unique('team')}"
    a, b, c = (f"{top}/Sub/{name}" for name in "abc")
    jobs = [{"path": a, "triggers": [{"run": c}]}, {"path": b}, {"path": c, "triggers": [{"run": b}]}]
    console.apply(folders=[{"path": f"{top}/Sub", "job_timeout": 60}], jobs=jobs)
    console.apply(folders=[{"path": f"{top}/Sub", "env": {"A": "1"}}])
    before = run("export", top)
    console.call("POST", f"apply/?prune={top}", {"folders": [{"path": top}]})
    assert run("folder", "bring-back", f"{top}/sub").splitlines() == [f"Brought back {path}." for path in (b, c, a)]
    assert run("export", top) == before
    assert f"env of the folder {top}/Sub" in run("job", "versions", a)


def test_a_version_is_restored_from_the_run_that_ran_it(console, browse):
    path = console.job("echo one")
    run = console.submit(path)
    console.wait(run, "Completed")
    console.apply(jobs=[{"path": path, "source": "echo two"}])
    page = browse(f"/runs/{run}/")
    page.get_by_role("link", name="Version 1").click()
    page.get_by_role("button", name="Restore").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("ins")).to_have_text("echo one")
    dialog.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("row", name="Version 3 current")).to_be_visible()
