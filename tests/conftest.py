import io
import json
import os
import shutil
import socket
import threading
import time

import pytest
from django.conf import settings
from django.core.management import call_command
from django.core.signals import setting_changed
from django.dispatch import receiver
from hypothesis import settings as hypothesis_settings

from callroom.parts import catalogue
from dialogue import behaviour
from dialogue.errors import InputError
from dialogue.speech.voice import Voice

hypothesis_settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None
)
hypothesis_settings.load_profile("seeded")


@receiver(setting_changed)
def _move_the_catalogue_too(setting, value, **_):
    if setting in ("CALLROOM_HOME", "CALLROOM_MODELS"):
        setattr(catalogue, setting.removeprefix("CALLROOM_"), value)


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="record test_behaviour.py's dialogues")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The longest tests start first, so that the other cores have work until they end."""
    items.sort(key=lambda item: item.path.name != "test_production.py")
    for item in items:
        # Sound that plays in real time can be cut short by the tests that run beside it.
        if item.path.parent.name == "browser" or "voice" in item.fixturenames:
            item.add_marker(pytest.mark.flaky(reruns=1))


def unavailable(reason):
    """CI has everything, so there a missing part is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def eventually(condition, secs=20):
    deadline = time.monotonic() + secs
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)
    return result


@pytest.fixture(scope="session")
def domain():
    return catalogue.find_domain("restaurants")


@pytest.fixture(scope="session")
def understanding(domain):
    return catalogue.find_understanding(domain)


@pytest.fixture(scope="session")
def embedding():
    return catalogue.trained_models().embedding


@pytest.fixture(scope="session")
def models():
    found = catalogue.speech_models()
    if any(map(found.lacking, ("piper", "whisper", "encoder"))):
        unavailable("The models are not installed; run `./run fetch_models`.")
    return found


@pytest.fixture(scope="session")
def voice(models, tmp_path_factory):
    """Synthetic speech for the caller, without Piper's randomness, so that tests repeat."""
    installed, model = models.root / "piper", tmp_path_factory.mktemp("voice") / "voice.onnx"
    model.symlink_to(installed / "voice.onnx")
    config = json.loads((installed / "voice.onnx.json").read_bytes())
    config["inference"] |= {"noise_scale": 0.0, "noise_w": 0.0}
    model.with_suffix(".onnx.json").write_text(json.dumps(config))
    return Voice(model)


@pytest.fixture(scope="session")
def corpora():
    from callroom.lab import corpora

    try:
        corpora.corpus_file("dstc2/train.tar.xz")
    except InputError as error:
        unavailable(str(error))
    return corpora


@pytest.fixture(scope="session", autouse=True)
def _remember_vocabularies():
    """Every study of a domain generates the same 12,000 sentences."""
    from trial_site.design import creation

    made, real = {}, creation.vocabulary_of

    def once(domain):
        key = domain.to_bytes()
        return made.get(key) or made.setdefault(key, real(domain))

    creation.vocabulary_of = once


@pytest.fixture
def make_study(transactional_db):
    # The database numbers its rows afresh in each test, and folders are named by those numbers.
    for folder in ("learners", "audio", "exports", "withdrawn"):
        shutil.rmtree(settings.MEDIA_ROOT / folder, ignore_errors=True)
    from trial_site.design.creation import create_study
    from trial_site.studies.plan import parse_plan
    from trial_site.upkeep.home import OPEN_ENDED

    def make(name="trial", **plan):
        defaults = {"name": name, "title": "A trial", "learners": 1, "allow_typing": True}
        # Any but the shipped start would take 6,000 simulated calls to make.
        is_shipped = "domain" not in plan and isinstance(plan.get("policy", ""), str)
        start = "simulated" if is_shipped else "empty"
        defaults |= OPEN_ENDED | {"starting_policy": start, "spot_check_rate": 0}
        return create_study(parse_plan(defaults | plan), state="open")

    return make


@pytest.fixture
def paid_study(make_study):
    """Two calls for £3.00, by way of Prolific."""

    def make(name="paid", **plan):
        terms = {"platform": "prolific", "contact": "lab@example.org", "consent": "We record you."}
        terms |= {"calls_per_worker": 2, "pay": "3.00", "minutes": 10, "completion_code": "DONE42"}
        return make_study(name, **terms | plan)

    return make


@pytest.fixture
def upgrade(monkeypatch):
    """Become a release with the next behaviour, and return its version."""

    def to_next():
        version = behaviour.VERSION + 1
        monkeypatch.setitem(behaviour.CHANGES, version, f"Replies are politer in {version}.")
        monkeypatch.setattr(behaviour, "VERSION", version)
        return version

    return to_next


@pytest.fixture(scope="session")
def _server():
    from trial_site.asgi import application
    from trial_site.live.server import Server

    listener = socket.create_server(("127.0.0.1", 0))
    server = Server(application)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    yield f"http://localhost:{listener.getsockname()[1]}"
    server.should_exit = True
    thread.join(10)


@pytest.fixture
def site_without_workers(_server, transactional_db):
    """The URL of the real web server, on the test database."""
    return _server


@pytest.fixture
def site(site_without_workers):
    """The same, with real Celery workers."""
    from trial_site.upkeep.workers import workers

    with workers():
        yield site_without_workers


@pytest.fixture
def command(monkeypatch):
    """Run a command in this process, and return its standard output as lines of JSON."""

    def run(*arguments, stdin=""):
        output = io.StringIO()
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
        return [json.loads(line) for line in output.getvalue().splitlines()]

    return run
