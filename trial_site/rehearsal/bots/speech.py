"""A bot's synthetic voice."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from dialogue.pipeline.generation import read_aloud
from dialogue.speech.voice import Voice, sentences
from trial_site.rehearsal.synthetic_speech import speak


@dataclass
class Mouth:
    voice: Voice
    # With these, a bot says one of them whatever it hears, so all audio can be made beforehand.
    scripts: Sequence[Sequence[str]] = field(default_factory=tuple)

    def __post_init__(self) -> None:
        self._sentence = cache(lambda text: speak(self.voice, text))
        for line in (line for script in self.scripts for line in script):
            self.samples(line)

    def samples(self, text: str) -> np.ndarray:
        return np.concatenate([self._sentence(each) for each in sentences(read_aloud(text))])
