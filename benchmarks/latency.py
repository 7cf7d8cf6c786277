"""From the end of a real caller's speech to the end of the turn, and to the reply's first sound."""

import json
import sqlite3
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np
from tqdm import tqdm

from benchmarks import turn_taking
from benchmarks.real_turns import Clip, real_clips
from benchmarks.scratch_site import scratch_site
from callroom.parts import catalogue
from dialogue.speech.audio import SAMPLE_RATE
from trial_site.rehearsal.phone import Phone
from trial_site.rehearsal.synthetic_speech import room

_LEAD_SECS, _PATIENCE_SECS = 0.5, 5
_STAGES = ("recognition", "dialogue", "voice")


def run(seed: int) -> dict[str, object]:
    fluent = [clip for clip in real_clips(held_out=True) if clip.kind in ("orders", "requests")]
    return {
        "recogniser": catalogue.speech_models().best_recogniser(),
        "audio_time": turn_taking.run(seed),
        "real_time": through_the_socket(fluent, np.random.default_rng(seed)),
    }


def through_the_socket(clips: Sequence[Clip], rng: np.random.Generator) -> dict[str, object]:
    """Each clip is the first turn of a call to a site that is started for the purpose."""
    with TemporaryDirectory() as home, scratch_site(Path(home)) as site:
        shown = tqdm(clips, unit="turn", leave=False, disable=None)
        waits = np.array([_wait_secs(Phone(site.url, "demo"), clip, rng) for clip in shown])
        with closing(sqlite3.connect(Path(home, "callroom.sqlite3"))) as database:
            rows = database.execute("SELECT timings FROM calls_turn").fetchall()
    timings, whole = [json.loads(row[0]) for row in rows], waits[waits > 0]
    medians = {name: np.median([each[name] for each in timings]) for name in _STAGES}
    secs = medians | {"total": np.median(whole), "total_p90": np.percentile(whole, 90)}
    return {"turns": len(clips), "cut_short": len(clips) - len(whole)} | {
        f"{name}_ms": round(1000 * each) for name, each in secs.items()
    }


def _wait_secs(phone: Phone, clip: Clip, rng: np.random.Generator) -> float:
    phone.dial(spoken=True)
    phone.send(type="played")
    audio = np.concatenate([room(_LEAD_SECS, rng), clip.samples, room(_PATIENCE_SECS, rng)])
    answered = Event()
    with ThreadPoolExecutor(1) as microphone:
        start = time.perf_counter()
        talking = microphone.submit(_talk, phone, audio, start, answered)
        phone.until("audio")
        wait = time.perf_counter() - start - _LEAD_SECS - clip.end / SAMPLE_RATE
        answered.set()
        talking.result()
    phone.until("spoken")
    phone.hang_up()
    return wait


def _talk(phone: Phone, audio: np.ndarray, start: float, answered: Event) -> None:
    """As the page does, it sends each 40 ms once that has been spoken, until the reply comes."""
    step = SAMPLE_RATE // 25
    for end in range(step, len(audio), step):
        if answered.wait(start + end / SAMPLE_RATE - time.perf_counter()):
            return
        phone.stream(audio[end - step : end])
