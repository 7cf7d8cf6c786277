"""Whisper on CTranslate2. It is not told the domain's words, or it would hear them in any sound.

The domain comes in afterwards: it weighs Whisper's guesses, and offers terms that they sound like.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import ctranslate2
import numpy as np
from tokenizers import Tokenizer
from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

from dialogue.acts import TextHypothesis
from dialogue.languages.language import ENGLISH, Language
from dialogue.languages.scripts import bare_words
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.speech.near_misses import NearMisses
from dialogue.speech.phrasing import Phrasing
from dialogue.speech.recogniser import n_best
from dialogue.speech.vocabulary import Vocabulary
from dialogue.tokens import tokenise

# Each step's time goes on reading the weights, so a wide beam costs little more than a narrow one.
_BEAM = 8
_PHRASING_WEIGHT = 0.4
# In nats: about what an unusual word in noise costs a guess that has it.
_MISSING_WORD = -1.5
_RESPELLINGS = 2
# Scoring them takes time. One must read this much better, and at least this well for each word.
_BETTER_FIT, _FIT_PER_WORD = 1.0, -0.4
# In nats: in a call about the domain, its terms are likelier than Whisper expects.
_TERM_BONUS = 2.0
_HOPELESS = -2.5
# Beyond either of these the sound is no speech: Whisper's own chance of that, and the mean log
# probability of its best guess's tokens.
_NO_SPEECH, _GUESSWORK = 0.2, -1.0
# The encoder's time grows with its window. It was trained on 30 s, and errs in a very short one.
_SHORTEST_WINDOW_SECS = 8
_LONGEST_WINDOW_SECS = 30
_TOKENS_PER_SEC = 7
# Its tokens are English word pieces, so other languages take more: other scripts, one a letter.
_OTHER_TOKENS_PER_SEC = 20
_FRAME, _HOP = 400, 160


@dataclass(frozen=True)
class Guess:
    # As Whisper writes it, with capitals and punctuation.
    written: str
    score: float


class Whisper:
    def __init__(self, folder: Path, vocabulary: Vocabulary, language: Language = ENGLISH) -> None:
        # A second thread makes a turn no quicker, and costs 40% more.
        self._model = ctranslate2.models.Whisper(
            str(folder), compute_type="int8", inter_threads=2, intra_threads=1
        )
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._filters = mel_filter_bank(
            1 + _FRAME // 2, self._model.n_mels, 0, 8000, SAMPLE_RATE, "slaney", "slaney"
        )
        task = f"<|{language.base}|><|transcribe|>" if self._model.is_multilingual else ""
        self._start, self._in_english = f"<|startoftranscript|>{task}", language.is_english
        self.spoken = _as_spoken if self._in_english else _in_own_script
        if not self._in_english:
            return
        self._phrasing = Phrasing(vocabulary)
        expected = (word for sentence in vocabulary.sentences for word in sentence.split())
        self._near_misses = NearMisses(vocabulary.terms, expected)

    def stream(self) -> "_Stream":
        return _Stream(self)

    def guesses(self, samples: np.ndarray) -> list[Guess]:
        """None where the sound holds no words."""
        samples = samples[: _LONGEST_WINDOW_SECS * SAMPLE_RATE]
        if not samples.any():
            return []
        encoded = self._model.encode(
            ctranslate2.StorageView.from_array(self._log_mel(samples)[None])
        )
        if not (found := self._search(encoded, len(samples) / SAMPLE_RATE)):
            return []
        if not self._in_english:
            return found
        guesses = [Guess(each.written, each.score + self._fit(each.written)) for each in found]
        return guesses + self._respelt(encoded, guesses)

    def _search(self, encoded: ctranslate2.StorageView, secs: float) -> list[Guess]:
        # Whisper may use half of max_length. The limit ends its loops of repeated words early.
        pace = _TOKENS_PER_SEC if self._in_english else _OTHER_TOKENS_PER_SEC
        limit = 12 + math.ceil(pace * secs)
        (result,) = self._model.generate(
            encoded,
            [self._tokens(f"{self._start}<|notimestamps|>")],
            beam_size=_BEAM,
            num_hypotheses=_BEAM,
            length_penalty=0,
            max_length=min(448, 2 * limit),
            return_scores=True,
            return_no_speech_prob=True,
        )
        texts = (self._tokenizer.decode(ids).strip() for ids in result.sequences_ids)
        found = _without_shortcuts(list(map(Guess, texts, result.scores)))
        best = int(np.argmax([each.score for each in found]))
        sureness = max(_by_words(found, self.spoken).values()) / (
            len(result.sequences_ids[best]) + 1
        )
        # It is less sure in other languages, and a call in which no turn was heard is not paid.
        is_sure = sureness > _GUESSWORK or not self._in_english
        return found if result.no_speech_prob < _NO_SPEECH and is_sure else []

    def _fit(self, written: str) -> float:
        return _PHRASING_WEIGHT * self._phrasing.score(_as_spoken(written))

    def _respelt(self, encoded: ctranslate2.StorageView, guesses: list[Guess]) -> list[Guess]:
        """Offer Whisper the terms that its best guess sounds like, and let it score them.

        This way a term is heard only where both the sound and the words around it bear it out.
        """
        scores = _by_words(guesses)
        best = max(guesses, key=lambda each: (scores[_as_spoken(each.written)], each.score))
        least = max(
            self._fit(best.written) + _BETTER_FIT, _FIT_PER_WORD * (len(best.written.split()) + 3)
        )
        near = self._near_misses.respellings(best.written, 4 * _RESPELLINGS)
        respellings = [each for each in near if self._fit(each.text) > least][:_RESPELLINGS]
        if not respellings:
            return []
        texts = [best.written, *(each.text for each in respellings)]
        terms = ", ".join(each.term for each in respellings)
        repeated = np.repeat(np.asarray(encoded), len(texts), axis=0)
        aligned = self._model.align(
            ctranslate2.StorageView.from_array(repeated),
            self._tokens(f"<|startofprev|> {terms}.{self._start}"),
            [self._tokens(f" {each}") for each in texts],
            [2 * repeated.shape[1]] * len(texts),
        )
        own, *others = (
            float(np.log(np.array(each.text_token_probs) + 1e-12).sum()) + self._fit(text)
            for each, text in zip(aligned, texts, strict=True)
        )
        gains = [other - own + _TERM_BONUS for other in others]
        return [
            Guess(text, scores[_as_spoken(best.written)] + gain)
            for text, gain in zip(texts[1:], gains, strict=True)
            if gain > _HOPELESS
        ]

    def _tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def _log_mel(self, samples: np.ndarray) -> np.ndarray:
        secs = min(
            max(_SHORTEST_WINDOW_SECS, len(samples) // SAMPLE_RATE + 3), _LONGEST_WINDOW_SECS
        )
        logs = spectrogram(
            np.pad(samples, (0, _FRAME)),
            window_function(_FRAME, "hann"),
            _FRAME,
            _HOP,
            power=2.0,
            mel_filters=self._filters,
            log_mel="log10",
        )
        # The padding is silence, which needs no transform.
        padded = np.full((len(logs), secs * SAMPLE_RATE // _HOP), logs.max() - 8, dtype=np.float32)
        frames = min(logs.shape[1], padded.shape[1])
        padded[:, :frames] = np.maximum(logs[:, :frames], logs.max() - 8)
        return (padded + 4) / 4


def _as_spoken(text: str) -> str:
    """Bare words, as the other recognisers give them. "$13.50" keeps its point and its unit."""
    return " ".join(token.written for token in tokenise(text))


def _in_own_script(text: str) -> str:
    """Without Whisper's loops, in which one word comes again and again."""
    return re.sub(r"(?<!\S)([^\d\s]+)(?: \1(?!\S)){9,}", r"\1", " ".join(bare_words(text)))


def _without_shortcuts(guesses: list[Guess]) -> list[Guess]:
    """Every word lowers a score, so a guess that gives up early pays for those it leaves out."""
    lengths = np.array([len(each.written.split()) for each in guesses])
    # One word may be heard as two or three, so a guess that is a little shorter has left none out.
    missing = np.maximum(0.8 * np.median(lengths) - 1 - lengths, 0).tolist()
    return [
        Guess(each.written, each.score + _MISSING_WORD * count)
        for each, count in zip(guesses, missing, strict=True)
    ]


def _by_words(
    guesses: list[Guess], as_spoken: Callable[[str], str] = _as_spoken
) -> dict[str, float]:
    """Guesses that differ only in capitals and punctuation add up."""
    scores: dict[str, float] = {}
    for each in guesses:
        spoken = as_spoken(each.written)
        scores[spoken] = float(np.logaddexp(scores.get(spoken, -math.inf), each.score))
    return scores


def _is_closed(written: str) -> bool:
    """Speech that breaks off gets dots, a dash, a comma or no mark at all."""
    text = written.rstrip("\"'”’ ")
    return text.endswith((".", "?", "!")) and not text.endswith("..")


class _Stream:
    def __init__(self, whisper: Whisper) -> None:
        self._whisper = whisper
        self._chunks: list[np.ndarray] = []
        self._guesses: list[Guess] = []

    def accept(self, samples: np.ndarray) -> None:
        self._chunks.append(samples)

    def partial(self) -> str:
        return ""

    def result(self) -> tuple[TextHypothesis, ...]:
        self._guesses = self._whisper.guesses(np.concatenate(self._chunks)) if self._chunks else []
        return n_best(_by_words(self._guesses, self._whisper.spoken).items())

    def finished(self) -> float | None:
        if not (written := n_best((each.written, each.score) for each in self._guesses)):
            return None
        closed = sum(each.probability for each in written if _is_closed(each.text))
        # Whisper leaves even a whole sentence unmarked in a few of its guesses.
        return closed**3 / (closed**3 + (1 - closed) ** 3)

    def reset(self) -> None:
        self._chunks, self._guesses = [], []
