"""Studies that stream, and agents for them."""

import tomllib

import pytest

from callroom.parts import registry
from tests.docs import blocks
from trial_site.rehearsal.mock_voice.server import MockAgent, serving
from trial_site.rehearsal.mock_voice.talker import Manners
from trial_site.rehearsal.phone import Phone
from trial_site.rehearsal.streaming_phone import StreamingPhone
from trial_site.rehearsal.synthetic_speech import speak

STREAMS = {"consent": "We record you.", "contact": "lab@example.org", "allow_typing": False}
REALTIME = {"name": "realtime", "endpoint": "voice"}
PHONE = {"name": "media_stream", "endpoint": "phone"}


@pytest.fixture(scope="session")
def request_for_food(voice):
    return speak(voice, "I would like cheap Greek food.")


@pytest.fixture(scope="session")
def _mock(voice):
    return MockAgent(voice, Manners())


@pytest.fixture
def mock_agent(_mock, monkeypatch):
    _mock.manners = Manners(delay_secs=0.5)
    _mock.deeds.clear()
    with serving(_mock) as address:
        point_at(address, monkeypatch)
        yield _mock


def point_at(address, monkeypatch):
    monkeypatch.setenv("CALLROOM_MODEL_VOICE_URL", f"{address}/v1")
    monkeypatch.setenv("CALLROOM_MODEL_PHONE_URL", f"{address}/ws")


@pytest.fixture
def responders(tmp_path, monkeypatch):
    """The manual's package, and a responder that misbehaves, as if they were installed."""
    files = {name: text for _, name, text in blocks("voice-agents.md") if name}
    (tmp_path / "echo.py").write_text(files["echo.py"])
    agents = tomllib.loads(files["pyproject.toml"])["project"]["entry-points"]["callroom.agent"]
    agents["unruly"] = "tests.trial_site.lab_responders:Unruly"
    (folder := tmp_path / "callroom_echo-1.0.dist-info").mkdir()
    (folder / "METADATA").write_text("Name: callroom-echo\nVersion: 1.0\n")
    lines = ["[callroom.agent]", *(f"{name} = {to}" for name, to in agents.items())]
    (folder / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "_FOUND", {})
    return files


def dial(site, study):
    """As a worker who consents first."""
    phone = Phone(site, study.slug)
    phone.consent()
    phone.ask_for_call()
    return StreamingPhone(phone)
