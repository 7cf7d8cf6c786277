"""How likely a row of words is, as everyday English or as talk about the domain."""

import math
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pocketsphinx import Config, LogMath, NGramModel, get_model_path

from dialogue.speech.language_model import arpa
from dialogue.speech.vocabulary import Vocabulary
from dialogue.words import spoken_words

# Log probabilities: of a usual word, and the least of any, so that a rare name can be heard.
_USUAL, _RAREST = -4.0, -11.5


class Trigrams:
    def __init__(self, file: str) -> None:
        self._logs = LogMath()
        self._model = NGramModel(Config(loglevel="FATAL"), self._logs, file)

    def score(self, *words: str) -> float:
        """The log probability of the last word, after the others."""
        return float(self._logs.log_to_ln(self._model.prob(words[::-1])))


@cache
def everyday_english() -> Trigrams:
    """The general language model that comes with PocketSphinx."""
    return Trigrams(get_model_path("en-us/en-us.lm.bin"))


class Phrasing:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._everyday = self._domain = everyday_english()
        if vocabulary.sentences:
            with TemporaryDirectory() as folder:
                file = Path(folder, "domain.lm")
                file.write_text(arpa(map(str.split, vocabulary.sentences), {}, 0), "utf-8")
                self._domain = Trigrams(str(file))

    def score(self, text: str) -> float:
        """In nats, against as many usual words, so that dropping a word gains nothing.

        A sentence is either about other things, or draws each word from either model. So a value
        is favoured where the words around it suit the domain, and hardly at all elsewhere.
        """
        words = ["<s>", *spoken_words(text), "</s>"]
        everyday, domain = (_each_word(model, words) for model in (self._everyday, self._domain))
        on_topic = np.logaddexp(everyday, domain) - math.log(2)
        return float(np.logaddexp(everyday.sum(), on_topic.sum())) - _USUAL * len(everyday)


def _each_word(model: Trigrams, words: list[str]) -> np.ndarray:
    grams = (words[max(0, end - 3) : end] for end in range(2, len(words) + 1))
    return np.maximum([model.score(*gram) for gram in grams], _RAREST)
