"""A study, its Prolific page, and the mock over real HTTP."""

import threading
from collections import deque

import pytest

from tests.trial_site.calling import joined
from tests.trial_site.prolific.steps import PAGE
from tests.trial_site.tabs import Tab
from trial_site.prolific.mock.account import PROJECT, MockAccount
from trial_site.prolific.mock.server import TOKEN, MockProlific


@pytest.fixture
def mock(settings):
    server = MockProlific(MockAccount())
    server.latest = deque(maxlen=10_000)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    settings.PROLIFIC_URL, settings.PROLIFIC_TOKEN = server.url, TOKEN
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def study(paid_study, request):
    return paid_study(starting_policy="empty", **getattr(request, "param", {}))


@pytest.fixture
def page(admin_client):
    return lambda: Tab(admin_client, PAGE)


@pytest.fixture
def worker(study, mock, page):
    """The study is published. This adds a worker, here and there."""
    page().press("Make the draft", places="9").press("Confirm", choice=PROJECT)
    page().press("Publish").press("Confirm")

    def add(name, status="AWAITING REVIEW", **fields):
        if status:
            mock.account.submit(*mock.account.studies, name, f"s{name}", status)
        return joined(study, platform_id=name, **{"outcome": "finished"} | fields)

    return add
