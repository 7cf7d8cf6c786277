"""Vosk, a Kaldi recogniser."""

import json
from pathlib import Path

import numpy as np
import vosk

from dialogue.acts import TextHypothesis, top_text
from dialogue.errors import InputError
from dialogue.speech.audio import SAMPLE_RATE, to_pcm
from dialogue.speech.recogniser import N_BEST, n_best
from dialogue.speech.vocabulary import Vocabulary
from dialogue.words import spoken_words

# Added to a hypothesis's log score if it holds a value or a name. The small models' alternatives
# all lie within 2.0 of the best, so a bonus near that would win whatever the sound. This one
# settles near ties.
_TERM_BONUS = 0.5


class Vosk:
    def __init__(self, folder: Path, vocabulary: Vocabulary) -> None:
        vosk.SetLogLevel(-1)
        try:
            self._model = vosk.Model(str(folder))
        except Exception as error:  # Vosk raises nothing more specific.
            raise InputError(f"{folder} does not hold a Vosk model that can be loaded.") from error
        self._terms = {" ".join(spoken_words(term)) or term for term in vocabulary.terms}

    def stream(self) -> "_Stream":
        recogniser = vosk.KaldiRecognizer(self._model, SAMPLE_RATE)
        recogniser.SetMaxAlternatives(2 * N_BEST)
        return _Stream(recogniser, self._terms)


class _Stream:
    """A turn is one utterance to Kaldi, however often the caller pauses.

    Vosk gives alternatives only by closing the utterance. If more comes, it hears all of it again.
    """

    def __init__(self, recogniser: vosk.KaldiRecognizer, terms: set[str]) -> None:
        self._recogniser, self._terms = recogniser, terms
        self._pcm = bytearray()
        self._heard: tuple[TextHypothesis, ...] | None = ()

    def accept(self, samples: np.ndarray) -> None:
        start = len(self._pcm) if self._heard is None else 0
        self._pcm += to_pcm(samples)
        self._heard = None
        # It returns whether Kaldi would end the utterance here. That is for the listener to say.
        self._recogniser.AcceptWaveform(bytes(self._pcm[start:]))

    def partial(self) -> str:
        if self._heard is None:
            return str(json.loads(self._recogniser.PartialResult()).get("partial", ""))
        return top_text(self._heard)

    def result(self) -> tuple[TextHypothesis, ...]:
        if self._heard is None:
            alternatives = json.loads(self._recogniser.FinalResult()).get("alternatives", [])
            self._heard = n_best(
                (each["text"], each["confidence"] + _TERM_BONUS * self._has_term(each["text"]))
                for each in alternatives
            )
        return self._heard

    def finished(self) -> None:
        return None

    def reset(self) -> None:
        # Vosk's own `Reset` keeps the sound that it has yet to decode, for the next turn.
        self._recogniser.FinalResult()
        self._pcm.clear()
        self._heard = ()

    def _has_term(self, text: str) -> bool:
        words = text.split()
        spans = ((start, start + size) for start in range(len(words)) for size in range(1, 6))
        return any(" ".join(words[start:end]) in self._terms for start, end in spans)
