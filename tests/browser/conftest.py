import pytest
from playwright.sync_api import Error, sync_playwright

from tests.browser.worker import Worker, launch_chromium
from tests.conftest import unavailable


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        try:
            launched = launch_chromium(playwright)
        except Error:
            unavailable("Chromium is not installed.")
        yield launched
        launched.close()


@pytest.fixture
def context(browser):
    with browser.new_context() as opened:
        yield opened


@pytest.fixture
def arrive(site, context, voice):
    """Open a study's link in a new tab. No page may raise an error."""
    workers = []

    def open_tab(study, **options):
        workers.append(Worker(context, f"{site}/s/{study.slug}/", voice, **options))
        return workers[-1]

    yield open_tab
    assert [error for worker in workers for error in worker.errors] == []
