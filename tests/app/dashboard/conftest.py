"""Headless Chromium, on the suite's service."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.app.dashboard.steps import sign_in
from tests.harness.client import PATIENCE
from tests.harness.servers import require


@pytest.fixture(scope="module")
def browser():
    require(chromium := shutil.which("chromium"), "chromium on PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def complaints():
    """Console errors, uncaught exceptions and requests to other hosts. A test takes out those that it expects."""
    found = []
    yield found
    assert not found


@pytest.fixture
def visitor(browser, complaints):
    """A page that is not signed in."""

    def note_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "https://127.0.0.1:", "blob:", "data:", "file:")):
            complaints.append(f"requested {request.url}")

    with browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(PATIENCE * 1000)
        context.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        context.on("weberror", lambda error: complaints.append(str(error.error)))
        context.on("request", note_request)
        yield context.new_page()


@pytest.fixture
def page(visitor, user):
    sign_in(visitor, user)
    return visitor
