"""A bot's synthetic voice."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from dialogue.languages.language import ENGLISH, Language
from dialogue.pipeline.generation import read_aloud
from dialogue.speech.models import AnyVoice, SpeechModels
from dialogue.speech.voice import sentences
from trial_site.rehearsal.synthetic_speech import caller_voices, speak


@dataclass
class Mouth:
    voice: AnyVoice
    # With these, a bot says one of them whatever it hears, so all audio can be made beforehand.
    scripts: Sequence[Sequence[str]] = field(default_factory=tuple)
    language: Language = ENGLISH

    def __post_init__(self) -> None:
        self._sentence = cache(lambda text: speak(self.voice, text))
        for line in (line for script in self.scripts for line in script):
            self.samples(line)

    @staticmethod
    def speaking(models: SpeechModels) -> "Mouth":
        """In the language of those models."""
        is_robotic = not (models.language.is_english or models.has("piper"))
        voice = models.voice("espeak" if is_robotic else caller_voices(models)[0])
        return Mouth(voice, language=models.language)

    def samples(self, text: str) -> np.ndarray:
        speech = read_aloud(text, language=self.language)
        return np.concatenate([self._sentence(each) for each in sentences(speech)])
