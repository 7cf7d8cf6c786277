import json
import os
import socket
import threading
import time

import pytest
import uvicorn
from hypothesis import settings as hypothesis_settings

from dialogue.errors import InputError
from dialogue.speech.voice import Voice
from trial_site import catalogue

hypothesis_settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None
)
hypothesis_settings.load_profile("seeded")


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
    if not (found.has("piper") and found.has("whisper")):
        unavailable("The speech models are not installed; run `./run fetch_models`.")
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
    from trial_site.lab import corpora

    try:
        corpora.corpus_file("dstc2/train.tar.xz")
    except InputError as error:
        pytest.skip(str(error))
    return corpora


@pytest.fixture
def make_study(transactional_db):
    from trial_site.studies.creation import StudyPlan, create_study

    def make(slug="trial", **plan):
        defaults = {"starting_policy": "simulated", "allow_typing": True}
        return create_study(StudyPlan(slug, "A trial", **defaults | plan))

    return make


@pytest.fixture(scope="session")
def _server():
    from trial_site.asgi import application
    from trial_site.embedded import server_config

    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(server_config(application))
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
    from trial_site.embedded import workers

    with workers():
        yield site_without_workers
