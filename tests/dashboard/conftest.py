import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.serving import APP_KEY, KEY, Dashboard

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture
def empty(tmp_path, settings):
    """On SQLite, or with the marker `both_databases` on each."""
    with Dashboard(tmp_path, database_url=settings.database_url) as dashboard:
        yield dashboard


@pytest.fixture
def filled(empty):
    return empty.fill()


@pytest.fixture
def shop(empty):
    """A store with events and no ratings."""
    return empty.fill(stars=False)


@pytest.fixture
def locked(tmp_path, settings):
    url = settings.database_url
    with Dashboard(tmp_path, database_url=url, api_key=KEY, app_key=APP_KEY) as dashboard:
        yield dashboard


# Playwright runs an event loop in this thread, which must not outlast the tests that use it.
@pytest.fixture(scope="module")
def browser(missing):
    if not (chromium := shutil.which("chromium")):
        missing("Chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def complaints():
    """What the browser logged as an error. A test takes out any that it means to cause."""
    return []


@pytest.fixture
def page(browser, complaints):
    """Fails the test on a console error, or a request to anywhere but the page's own server.

    A test names it after its dashboard, so that the page stops polling before the server stops.
    """
    with browser.new_context() as context:
        page = context.new_page()

        def check_request(request):
            address = urlsplit(request.url)
            is_own = address.netloc == urlsplit(page.url).netloc or address.scheme == "data"
            if not (
                is_own or (request.is_navigation_request() and address.hostname == "127.0.0.1")
            ):
                complaints.append(f"Requested {request.url}")

        page.on("request", check_request)
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
        yield page
    assert not complaints


@pytest.fixture
def phone(browser):
    screen = {"width": 375, "height": 600}
    with browser.new_context(viewport=screen, is_mobile=True, has_touch=True) as context:
        yield context.new_page()
