"""Test sentences, and synthetic speech for them."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np

from dialogue.acts import NAME, Act
from dialogue.domains.domain import Domain
from dialogue.speech.audio import SAMPLE_RATE, resample
from dialogue.speech.models import SpeechModels
from dialogue.speech.voice import Voice

_SOURCE = tomllib.loads(Path(__file__).with_name("sentences.toml").read_text(encoding="utf-8"))
OFF_TOPIC: list[str] = _SOURCE["off_topic"]
_TEST_VOICES = ("piper-john", "piper-cori")
_AUDIBLE = 0.02


@dataclass(frozen=True)
class ScriptedSentence:
    text: str
    acts: frozenset[Act]


def caller_voices(models: SpeechModels) -> list[str]:
    """Voices that were kept apart from tuning; failing those, the system's own."""
    return [name for name in _TEST_VOICES if models.has(name)] or ["piper"]


def on_topic(domain: Domain, count: int, rng: Random) -> list[ScriptedSentence]:
    sentences = []
    for number in range(count):
        entry = _SOURCE["on_topic"][number % len(_SOURCE["on_topic"])]
        values = {slot: rng.choice(each) for slot, each in domain.informable.items()}
        values[NAME] = rng.choice(domain.names)
        acts = [
            Act("inform", *item) for item in values.items() if f"{{{item[0]}}}" in entry["text"]
        ]
        acts += [Act("request", slot) for slot in entry.get("asks", ())]
        sentences.append(ScriptedSentence(entry["text"].format(**values), frozenset(acts)))
    return sentences


def speak(voice: Voice, text: str) -> np.ndarray:
    """From the first audible sample to the last, so that times can be measured from its end."""
    samples = resample(voice.samples(text), voice.sample_rate)
    audible = np.flatnonzero(np.abs(samples) > _AUDIBLE)
    return samples[audible[0] : audible[-1] + 1] * 0.6


def room(secs: float, rng: np.random.Generator) -> np.ndarray:
    """The faint hiss of a live microphone."""
    return rng.normal(0, 5e-4, round(secs * SAMPLE_RATE)).astype(np.float32)


def with_noise(samples: np.ndarray, snr_db: float, rng: np.random.Generator) -> np.ndarray:
    """With half a second more at each end, and white noise throughout."""
    deviation = np.sqrt(np.mean(samples**2) / 10 ** (snr_db / 10))
    padded = np.pad(samples, SAMPLE_RATE // 2)
    return (padded + rng.normal(0, deviation, len(padded))).astype(np.float32)
