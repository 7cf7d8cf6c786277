"""How soon a real page plays and stops what a mock agent tells it to, by the call's recording.

Chromium's microphone plays a file in which every other sentence breaks into the agent's answer.
"""

import shutil
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import sync_playwright

from benchmarks.scratch_site import ScratchSite, scratch_site
from callroom.parts import catalogue
from dialogue.speech.audio import SAMPLE_RATE, to_wav
from trial_site.rehearsal.mock_voice.server import MockAgent, serving
from trial_site.rehearsal.mock_voice.talker import Deed, Manners
from trial_site.rehearsal.synthetic_speech import room, speak
from trial_site.upkeep.home import OPEN_ENDED

_ROUNDS, _GREETING_SECS, _ANSWER_SECS = 10, 6, 7
_MANNERS = Manners(last_turn=0)


def run(seed: int) -> dict[str, object]:
    voice, rng = catalogue.speech_models().voice(), np.random.default_rng(seed)
    said, pieces = speak(voice, "I would really like a meal near the river."), []
    for _ in range(_ROUNDS):
        early = _MANNERS.delay_secs + rng.uniform(0.3, 1.5)
        pieces += [said, room(early, rng), said, room(_ANSWER_SECS, rng)]
    sound, mock = np.concatenate([room(_GREETING_SECS, rng), *pieces]), MockAgent(voice, _MANNERS)
    results: dict[str, object] = {}
    with serving(mock) as address:
        paths = {"realtime": "v1", "media_stream": "ws"}
        environment = {
            f"CALLROOM_MODEL_{k.upper()}_URL": f"{address}/{v}" for k, v in paths.items()
        }
        with scratch_site(None, environment) as site:
            (microphone := site.logs / "microphone.wav").write_bytes(to_wav(sound))
            for agent in paths:
                recording = _call(site, agent, microphone, len(sound) / SAMPLE_RATE)
                results[agent] = _lateness(recording, mock.deeds[-1])
    return results


def _call(site: ScratchSite, agent: str, microphone: Path, secs: float) -> Path:
    terms = OPEN_ENDED | {"consent": "All is recorded.", "contact": "nobody"}
    site.create_study(name=agent, arms=[{"agent": {"name": agent, "endpoint": agent}}], **terms)
    flags = ["--disable-background-networking", "--disable-component-update", "--mute-audio"]
    flags += ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    flags += [f"--use-file-for-fake-audio-capture={microphone}%noloop"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        (page := browser.new_page()).goto(f"{site.url}/s/{agent}/")
        for button in ("I agree", "Start call"):
            page.get_by_role("button", name=button, exact=True).click()
        page.wait_for_timeout(1000 * secs)
        page.get_by_role("button", name="Hang up").click()
        page.wait_for_url("**/calls/*/")
    return max(site.home.rglob("both.wav"), key=lambda each: each.stat().st_mtime)


def _lateness(recording: Path, deeds: list[Deed]) -> dict[str, object]:
    """The mock's clock is the caller's sound, and so is the recording's."""
    both, rate = soundfile.read(recording, dtype="int16")
    # Resampling leaves a dither of a step or two on silence.
    played = np.flatnonzero(np.abs(both[:, 1]) > 2) / rate
    breaks = np.flatnonzero(np.diff(played) > _MANNERS.delay_secs)
    edges = {"answered": played[breaks + 1], "yielded": played[breaks]}
    results: dict[str, object] = {}
    for what, name in (("answered", "until_it_plays"), ("yielded", "until_it_is_silent")):
        apart = (edges[what] - each.at_secs for each in deeds if each.what == what)
        late = [1000 * own[np.abs(own).argmin()] for own in apart]
        median, most = round(float(np.median(late))), round(max(late))
        results[name] = {"median_ms": median, "longest_ms": most, "of": len(late)}
    return results
