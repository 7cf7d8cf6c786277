"""Whisper. It is not told the domain's words, or it would hear them in any sound.

The domain comes in afterwards: it weighs Whisper's guesses, and offers terms that they sound like.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dialogue.acts import TextHypothesis
from dialogue.languages.language import ENGLISH, Language
from dialogue.languages.scripts import bare_words
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.speech.near_misses import NearMisses
from dialogue.speech.phrasing import Phrasing
from dialogue.speech.recogniser import n_best
from dialogue.speech.vocabulary import Vocabulary
from dialogue.speech.whisper_network import Hearing, Tokens, beginnings, log_chances, network_in
from dialogue.words import spoken_words

_BEAM = 8
# In nats: a guess is given up once it is this far behind another.
_BEHIND = 5.0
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


@dataclass(frozen=True)
class Guess:
    # As Whisper writes it, with capitals and punctuation.
    written: str
    score: float


class Whisper:
    def __init__(self, folder: Path, vocabulary: Vocabulary, language: Language = ENGLISH) -> None:
        self._network = network_in(folder)
        self._end, self._no_timestamps = self._tokens("<|endoftext|><|notimestamps|>")
        task = f"<|{language.base}|><|transcribe|>" if self._network.is_multilingual else ""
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
        secs = len(samples) / SAMPLE_RATE
        window_secs = min(max(_SHORTEST_WINDOW_SECS, int(secs) + 3), _LONGEST_WINDOW_SECS)
        hearing = self._network.hear(samples, window_secs)
        if not (found := self._search(hearing, secs)):
            return []
        if not self._in_english:
            return found
        guesses = [Guess(each.written, each.score + self._fit(each.written)) for each in found]
        return guesses + self._respelt(hearing, guesses)

    def _search(self, hearing: Hearing, secs: float) -> list[Guess]:
        start = (*self._tokens(self._start), self._no_timestamps)
        logits = hearing.logits(beginnings(start))
        # The token before that one stands for no speech.
        if math.exp(log_chances(logits[0])[self._no_timestamps - 1]) >= _NO_SPEECH:
            return []
        logits[-1, self._network.never_first] = -np.inf
        # The limit ends its loops of repeated words early.
        pace = _TOKENS_PER_SEC if self._in_english else _OTHER_TOKENS_PER_SEC
        limit = min(12 + math.ceil(pace * secs), self._network.most_tokens // 2)
        ended = self._beam(hearing, start, logits[-1:], limit)
        texts = (self._network.tokenizer.decode(row[len(start) :]).strip() for row in ended)
        found = _without_shortcuts(list(map(Guess, texts, ended.values())))
        best = list(ended)[np.argmax([each.score for each in found])]
        sureness = max(_by_words(found, self.spoken).values()) / (len(best) - len(start) + 1)
        # It is less sure in other languages, and a call in which no turn was heard is not paid.
        return found if sureness > _GUESSWORK or not self._in_english else []

    def _beam(
        self, hearing: Hearing, start: Tokens, logits: np.ndarray, steps: int
    ) -> dict[Tokens, float]:
        """The likeliest rows of tokens, with their log probabilities."""
        going, ended = {start: 0.0}, dict[Tokens, float]()
        for _ in range(steps):
            logits[:, self._network.never] = -np.inf
            rows, so_far = list(going), np.array([*going.values()], np.float32)
            scores = (log_chances(logits) + so_far[:, None]).ravel()
            # One that has ended may have left words out, so it pays for each further token.
            rivals = (each + _GUESSWORK * (len(rows[0]) - len(row)) for row, each in ended.items())
            near = np.flatnonzero(scores > max([scores.max(), *rivals]) - _BEHIND)
            going = {}
            for at in near[np.argsort(-scores[near])[:_BEAM]].tolist():
                row, token = divmod(at, logits.shape[1])
                if token == self._end:
                    ended[rows[row]] = float(scores[at])
                else:
                    going[(*rows[row], token)] = float(scores[at])
            openings = {row[len(start) :][:2] for row in ended}
            # In a short window it is apt to say the whole turn again, which doubles the search.
            going = {
                row: score
                for row, score in going.items()
                if row[-2:] not in openings or score > ended.get(row[:-2], -math.inf)
            }
            if not going or (len(ended) >= _BEAM and max(ended.values()) >= scores.max()):
                break
            logits = hearing.logits(list(going))
        return ended or going

    def _fit(self, written: str) -> float:
        return _PHRASING_WEIGHT * self._phrasing.score(_as_spoken(written))

    def _respelt(self, hearing: Hearing, guesses: list[Guess]) -> list[Guess]:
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
        start = self._tokens(f"<|startofprev|> {terms}.{self._start}<|notimestamps|>")
        scored = self._scored(hearing, start, [self._tokens(f" {each}") for each in texts])
        own, *others = (each + self._fit(text) for each, text in zip(scored, texts, strict=True))
        gains = [other - own + _TERM_BONUS for other in others]
        return [
            Guess(text, scores[_as_spoken(best.written)] + gain)
            for text, gain in zip(texts[1:], gains, strict=True)
            if gain > _HOPELESS
        ]

    def _scored(self, hearing: Hearing, start: Tokens, texts: list[Tokens]) -> list[float]:
        """The log probability of each text's tokens."""
        whole = [(*start, *each)[: self._network.most_tokens] for each in texts]
        rows = list(dict.fromkeys(row for each in whole for row in beginnings(each[:-1])))
        chances = dict(zip(rows, log_chances(hearing.logits(rows)[:, : self._end]), strict=True))
        return [
            float(sum(chances[row[:-1]][row[-1]] for row in beginnings(each)[len(start) :]))
            for each in whole
        ]

    def _tokens(self, text: str) -> Tokens:
        return tuple(self._network.tokenizer.encode(text, add_special_tokens=False).ids)


def _as_spoken(text: str) -> str:
    """Bare words, as the other recognisers give them. "$13.50" keeps its point and its unit."""
    return " ".join(spoken_words(text))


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
