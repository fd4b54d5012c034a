"""Real Chromium. A test module asks for these fixtures with `pytest_plugins = ["browser"]`."""

import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture
def chromium():
    """One a test: playwright's event loop, while it is open, gets in the way of any other."""
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (executable := next(found, None)):
        pytest.skip("Chromium is not on PATH. Install it with `apt-get install chromium`.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    return chromium.new_page()


@pytest.fixture
def requested(page) -> list[str]:
    """The address of every request that the page has made."""
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    return addresses
