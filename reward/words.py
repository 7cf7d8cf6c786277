"""A call as its words, timing and tool calls show it, whatever system took it.

Nothing here is trained, so it needs no download and suits any domain. Words are hashed into a fixed
number of places (Weinberger et al., 2009). A stored learner's points were made by this code, so a
change to it needs a new setting that earlier learners lack.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from reward.arm import Observation, SpokenTurn

_WORD_PLACES, _TOOL_PLACES = 256, 64
# In other languages these two signs stay at zero, and ratings teach the rest.
_APOLOGIES, _OBJECTIONS = {"sorry", "apologize", "apologise", "unfortunately"}, {"no", "wrong"}
# A turn counts half as much as the one this many later.
_HALF_LIFE = 2
_MOST_WORDS = 100


@dataclass(frozen=True)
class WordView:
    """How much each part counts in the distance between two calls, and in the score."""

    words: float = 0.5
    tools: float = 0.5
    signs: float = 1.0
    timing: float = 0.2
    # Log odds for each unit of the signs' sum, where that is all there is and beside the RNN.
    score_alone: float = 4.0
    score_with_acts: float = 2.0
    # The sum of the signs of a call that is as likely to succeed as to fail.
    even: float = 0.5

    def point_and_score(self, call: Observation) -> tuple[np.ndarray, float]:
        turns = call.turns
        said, replies = ([_split(getattr(t, side)) for t in turns] for side in ("said", "reply"))
        signs, tools = _signs(turns, said, replies), [use for turn in turns for use in turn.tools]
        phrases = (
            f"{side} {phrase}"
            for side, own in (("caller", said), ("system", replies))
            for each in own
            for phrase in (*each, *map(" ".join, pairwise(each)))
        )
        point = [
            self.words * _hashed(phrases, _WORD_PLACES),
            self.tools * _hashed((f"{use.name} {use.failed}" for use in tools), _TOOL_PLACES),
            self.signs * signs,
            self.timing * _sizes(turns, said, replies),
        ]
        weight = self.score_with_acts if call.has_acts else self.score_alone
        # The signs tell how a search went. In a scenario, to refuse and apologise may be right.
        weight *= bool(turns) and call.has_domain
        return np.concatenate(point), weight * (signs.sum() - self.even)


def _split(text: str) -> list[str]:
    """Stored points rest on this split, so it does not follow the system's tokeniser."""
    plain = unicodedata.normalize("NFKD", text.casefold().replace("&", " and "))
    return re.findall(r"[^\W_]+", re.sub(r"['’‘`\u0300-\u036f]", "", plain))[:_MOST_WORDS]


def _signs(
    turns: Sequence[SpokenTurn], said: list[list[str]], replies: list[list[str]]
) -> np.ndarray:
    """Each runs from 0 to 1 if it bodes well, and to −1 if ill. All count alike in the score."""
    answers, seen = [set(each) for each in replies if each], set[str]()
    news, repeats = [], []
    for place, answer in enumerate(answers):
        news.append(len(answer - seen) / len(answer))
        repeats.append(max((len(answer & e) / len(answer | e) for e in answers[:place]), default=0))
        seen |= answer
    lateness = 2.0 ** (np.arange(len(answers)) / _HALF_LIFE)
    apologies = np.array([not _APOLOGIES.isdisjoint(each) for each in answers])
    return np.array(
        [
            _mean(news),
            _mean(bool(re.search(r"\d", turn.reply)) for turn in turns) ** 0.5,
            _mean(turn.confidence for turn in turns),
            -_mean(repeats),
            -(apologies @ lateness) / max(1, lateness.sum()),
            -(_mean(not _OBJECTIONS.isdisjoint(each) for each in said) ** 0.5),
            -_mean(use.failed for turn in turns for use in turn.tools),
        ]
    )


def _sizes(
    turns: Sequence[SpokenTurn], said: list[list[str]], replies: list[list[str]]
) -> np.ndarray:
    return np.log1p(
        [
            len(turns),
            _mean(map(len, said)),
            _mean(map(len, replies)),
            sum(len(turn.tools) for turn in turns),
            _mean(max(0, turn.secs) for turn in turns),
            _mean(max(0, turn.wait_secs) for turn in turns),
            _mean(turn.was_interrupted for turn in turns),
        ]
    )


def _mean(values: Iterable[float]) -> float:
    listed = list(values)
    return sum(listed) / max(1, len(listed))


def _hashed(phrases: Iterable[str], places: int) -> np.ndarray:
    """A unit vector of which phrases occur. The product of two says how many they share."""
    codes = np.array([zlib.crc32(each.encode(errors="ignore")) for each in set(phrases)], np.int64)
    vector = np.bincount(codes % places, 2.0 * (codes >> 31) - 1, places)
    return vector / (np.linalg.norm(vector) or 1)
