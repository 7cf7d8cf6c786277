"""PocketSphinx, an HMM recogniser, with a language model built from the domain."""

import math
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pocketsphinx import Decoder

from dialogue.acts import TextHypothesis
from dialogue.pronunciation import dictionary
from dialogue.speech.audio import SAMPLE_RATE, to_pcm
from dialogue.speech.language_model import arpa
from dialogue.speech.letter_to_sound import guess_phones
from dialogue.speech.phrasing import everyday_english
from dialogue.speech.recogniser import n_best
from dialogue.speech.vocabulary import Vocabulary

_BACKGROUND_WORDS = 1500
_BACKGROUND_SHARE = 0.3
_PATHS = 60
# PocketSphinx's path scores are too close together to serve as probabilities unscaled.
_SCORE_SCALE = 100.0


class Sphinx:
    def __init__(self, vocabulary: Vocabulary) -> None:
        # With no table to expect talk of, its general model hears far more.
        self._files = self._own_files(vocabulary) if vocabulary.sentences else {}

    def _own_files(self, vocabulary: Vocabulary) -> dict[str, str]:
        sentences = [sentence.split() for sentence in vocabulary.sentences]
        background = _common_words()
        words = sorted({word for sentence in sentences for word in sentence} | background.keys())
        known = dictionary()
        lines = [
            f"{word}{f'({variant + 1})' if variant else ''} {' '.join(phones)}"
            for word in words
            for variant, phones in enumerate(known.get(word) or [guess_phones(word) or ("AH",)])
        ]
        # Kept for as long as the recogniser lives: each call's decoder reads these files.
        self._folder = TemporaryDirectory(prefix="callroom-sphinx-")
        self._words, self._model = (Path(self._folder.name, name) for name in ("dict", "lm"))
        self._words.write_text("\n".join(lines) + "\n", encoding="utf-8")
        self._model.write_text(arpa(sentences, background, _BACKGROUND_SHARE), encoding="utf-8")
        return {"dict": str(self._words), "lm": str(self._model)}

    def stream(self) -> "SphinxStream":
        return SphinxStream(**self._files)


class SphinxStream:
    """One decoder serves a whole call, so that it adapts to the caller's microphone."""

    def __init__(self, **files: str) -> None:
        """Without files, it uses PocketSphinx's general dictionary and language model."""
        self._decoder = Decoder(
            samprate=SAMPLE_RATE, dither=True, seed=1, loglevel="FATAL", **files
        )
        self._pcm = bytearray()
        self._adapted = False
        self._decoding = False

    def accept(self, samples: np.ndarray) -> None:
        start = len(self._pcm) if self._decoding else 0
        self._pcm += to_pcm(samples)
        # Until it has heard this microphone, decoding as the audio comes in is far less accurate.
        if self._adapted:
            if not self._decoding:
                self._decoder.start_utt()
                self._decoding = True
            self._decoder.process_raw(bytes(self._pcm[start:]))

    def partial(self) -> str:
        best = self._decoder.hyp() if self._decoding else None
        return best.hypstr if best else ""

    def result(self) -> tuple[TextHypothesis, ...]:
        if not any(self._pcm):
            return ()
        if not self._decoding:
            self._decoder.start_utt()
            self._decoder.process_raw(bytes(self._pcm), full_utt=True)
        self._decoder.end_utt()
        self._decoding, self._adapted = False, True
        best = self._decoder.hyp()
        if best is None:
            return ()
        paths = [path for path in islice(self._decoder.nbest(), _PATHS) if path and path.score > 0]
        scored = [(path.hypstr, _SCORE_SCALE * math.log(path.score)) for path in paths]
        # The best path comes from a finer search than the list, and on another scale.
        lead = max((score for _, score in scored), default=0.0) + 0.5
        return n_best([(best.hypstr, lead), *scored])

    def finished(self) -> None:
        return None

    def reset(self) -> None:
        if self._decoding:
            self._decoder.end_utt()
        self._decoding = False
        self._pcm.clear()


def _common_words() -> dict[str, float]:
    """The commonest English words, by PocketSphinx's general language model."""
    general = everyday_english()
    scores = {word: general.score(word) for word in dictionary() if word.replace("'", "").isalpha()}
    common = sorted(scores, key=lambda word: -scores[word])[:_BACKGROUND_WORDS]
    chances = {word: math.exp(scores[word]) for word in common}
    total = sum(chances.values())
    return {word: chance / total for word, chance in chances.items()}
