"""The system's voice, from Piper."""

import io
import json
import re
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile
from piper import PiperConfig, PiperVoice, SynthesisConfig

from dialogue.onnx import onnx_session
from dialogue.speech.audio import resample, to_wav
from dialogue.speech.letter_to_sound import ESPEAK_LOCK

_CACHED_PIECES = 512
_PEAK = 0.9
# For a caller who has asked for slower speech.
_SLOW_LENGTH = 1.5
_SPELT = r"(?:[A-Z\d]|plus|zero|one|two|three|four|five|six|seven|eight|nine)\b"
_PAUSE = re.compile(rf"(?<=,) (?=and )|(?<= is| on) (?=(?:{_SPELT},? ){{3}}{_SPELT})")
_QUICK_CHARACTERS = 45
_PHRASE = re.compile(r", | (?=(?:is|in|at|on|that|which|serves|serving|with|for|and|but|called) )")
# Piper takes the letter A for the article, unless a hyphen ties it to the next word.
_LETTER_A = re.compile(rf"\bA (?={_SPELT})|(?<=\w )A (?=[a-z])")


def sentences(speech: str) -> list[str]:
    """`speech` has been through `read_aloud`, which leaves no full stop on an abbreviation."""
    return re.split(r"(?<=[.?!])\s+(?=[A-Z“])", speech)


def pieces(speech: str) -> list[str]:
    """A reply in parts, so that it can start before all are ready.

    A sentence breaks where a person would pause: between two facts, and before spelling a code.
    """
    parts = (part for each in sentences(speech) for part in _PAUSE.split(each))
    return [f"{part}," if part[-1:].isalnum() else part for part in parts]


def with_quick_start(parts: list[str]) -> list[str]:
    """A long first piece is broken at a phrase, since nothing is heard until it is voiced."""
    first = parts[0]
    if len(first) > _QUICK_CHARACTERS and (
        found := list(_PHRASE.finditer(first, 12, _QUICK_CHARACTERS + 8))
    ):
        at = next((each for each in found if each[0].startswith(",")), found[0])
        return [f"{first[: at.start()]},", first[at.end() :], *parts[1:]]
    return parts


def from_wav(wav: bytes) -> np.ndarray:
    """A piece as the page will play it, at the microphone's rate."""
    return resample(*soundfile.read(io.BytesIO(wav), dtype="float32"))


class Voice:
    def __init__(self, model: Path) -> None:
        config = json.loads(Path(f"{model}.json").read_text(encoding="utf-8"))
        self._piper = PiperVoice(
            session=onnx_session(str(model)), config=PiperConfig.from_dict(config)
        )
        self.sample_rate: int = self._piper.config.sample_rate
        self._in_english = self._piper.config.espeak_voice.startswith("en")
        self.wav = lru_cache(maxsize=_CACHED_PIECES)(self._wav)

    def samples(self, text: str, slow: bool = False) -> np.ndarray:
        with ESPEAK_LOCK:
            phonemes = self._piper.phonemize(
                _LETTER_A.sub("A-", text) if self._in_english else text
            )
        parts, pace = [], SynthesisConfig(length_scale=_SLOW_LENGTH) if slow else None
        for sentence in filter(None, phonemes):
            ids = self._piper.phonemes_to_ids(sentence)
            parts.append(np.asarray(self._piper.phoneme_ids_to_audio(ids, pace)))
            parts.append(np.zeros(self.sample_rate // 8, dtype=np.float32))
        samples = np.concatenate([*parts, np.zeros(1, dtype=np.float32)])
        return samples * (_PEAK / max(np.abs(samples).max(), 1e-3))

    def _wav(self, sentence: str, slow: bool) -> bytes:
        return to_wav(self.samples(sentence, slow), self.sample_rate)
