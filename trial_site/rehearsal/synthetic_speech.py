"""Synthetic speech, for bots and tests."""

import numpy as np

from dialogue.speech.audio import SAMPLE_RATE, resample
from dialogue.speech.models import AnyVoice, SpeechModels

_TEST_VOICES = ("piper-john", "piper-cori")
_AUDIBLE = 0.02


def caller_voices(models: SpeechModels) -> list[str]:
    """Voices that were kept apart from tuning; failing those, the system's own."""
    return [name for name in _TEST_VOICES if models.has(name)] or ["piper"]


def speak(voice: AnyVoice, text: str) -> np.ndarray:
    """From the first audible sample to the last, so that times can be measured from its end."""
    samples = resample(voice.samples(text), voice.sample_rate)
    audible = np.flatnonzero(np.abs(samples) > _AUDIBLE)
    return samples[audible[0] : audible[-1] + 1] * 0.6


def room(secs: float, rng: np.random.Generator) -> np.ndarray:
    """The faint hiss of a live microphone."""
    return rng.normal(0, 5e-4, round(secs * SAMPLE_RATE)).astype(np.float32)
