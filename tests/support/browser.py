"""`visit` is Django's client on the in-process `world`; `browse` is Chromium on a real console."""

import shutil

import pytest
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from tests.web.browsing import Browsers
from tests.web.visiting import Visitor

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=20_000)


@pytest.fixture
def visit(world):
    """`visit(actor)` is a Visitor who is signed in as that actor; `visit(None)` one who is not."""
    return Visitor


@pytest.fixture(scope="session")
def chromium():
    path = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    connection = connections["default"]
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright leaves an event loop in this thread, and Django would take later tests for async code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        # It would also give them a second connection, and close only one of the two before it drops the database.
        connections["default"] = connection
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def browse(chromium, request):
    """`browse(path, user="admin", at=console)` is a signed-in page. A script error or CSP violation fails the test."""
    browsers = Browsers(chromium, lambda: request.getfixturevalue("console"))
    yield browsers.open
    browsers.close()
    assert browsers.faults == []
