"""A voice from the program espeak-ng. It sounds like a machine, but speaks a hundred languages."""

import io
import shutil
import subprocess
from functools import cache, lru_cache

import numpy as np
import soundfile
import soxr

from dialogue.languages.language import Language
from dialogue.speech.audio import to_wav

PROGRAM = "espeak-ng"
_CACHED_PIECES, _LIMIT_SECS = 512, 30
_WORDS_A_MINUTE, _SLOW_WORDS_A_MINUTE = 150, 110


def espeak_speaks(language: Language) -> bool:
    return bool(shutil.which(PROGRAM) and _name_for(language))


@cache
def _name_for(language: Language) -> str:
    for name in (language.code, language.base):
        if not subprocess.run([PROGRAM, "-q", "-v", name, ""], capture_output=True).returncode:
            return name
    return ""


class Espeak:
    sample_rate = 22_050

    def __init__(self, language: Language) -> None:
        self._name = _name_for(language)
        self.wav = lru_cache(maxsize=_CACHED_PIECES)(self._wav)

    def samples(self, text: str, slow: bool = False) -> np.ndarray:
        pace = _SLOW_WORDS_A_MINUTE if slow else _WORDS_A_MINUTE
        made = subprocess.run(
            [PROGRAM, "--stdin", "--stdout", "-b", "1", "-v", self._name, "-s", str(pace)],
            input=f"{text}\n".encode(),
            capture_output=True,
            check=True,
            timeout=_LIMIT_SECS,
        )
        samples, rate = soundfile.read(io.BytesIO(made.stdout), dtype="float32")
        return np.append(soxr.resample(samples, rate, self.sample_rate), np.float32(0))

    def _wav(self, sentence: str, slow: bool) -> bytes:
        return to_wav(self.samples(sentence, slow), self.sample_rate)
