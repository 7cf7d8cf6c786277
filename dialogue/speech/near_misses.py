"""Respelling a sentence where some of its words sound like one of the domain's terms."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz, process

from dialogue.speech.letter_to_sound import sound_of
from dialogue.words import spoken_words

_LONGEST_SPAN = 5
_SHORTEST_SOUND = 3
_SIMILAR_ENOUGH = 60


@dataclass(frozen=True)
class Respelling:
    text: str
    term: str


class NearMisses:
    def __init__(self, terms: Sequence[str], expected: Iterable[str] = ()) -> None:
        """Words that are `expected` of callers, such as "hello", are no sign of a mishearing."""
        self._expected = frozenset(expected)
        self._terms = [re.sub(r"^the ", "", term, flags=re.IGNORECASE) for term in terms]
        self._sounds = ["".join(map(sound_of, spoken_words(term))) for term in self._terms]

    def respellings(self, text: str, limit: int) -> list[Respelling]:
        """The likeliest first. Words that already are a term are left alone."""
        words = list(re.finditer(r"[^\W_]+(?:['’][^\W_]+)?", text))
        sounds = [sound_of(word[0].lower()) for word in words]
        found: list[tuple[float, range, str]] = []
        exact: list[range] = []
        for start in range(len(words)):
            for end in range(start + 1, min(start + _LONGEST_SPAN, len(words)) + 1):
                sound = "".join(sounds[start:end])
                near = process.extract(
                    sound, self._sounds, scorer=fuzz.ratio, score_cutoff=_SIMILAR_ENOUGH, limit=2
                )
                for _, score, index in near if len(sound) >= _SHORTEST_SOUND else ():
                    span, term = (
                        range(words[start].start(), words[end - 1].end()),
                        self._terms[index],
                    )
                    said = spoken_words(text[span.start : span.stop])
                    if said == spoken_words(term):
                        exact.append(span)
                    elif not self._expected.issuperset(said):
                        # A long match is less likely to be chance.
                        found.append((score + len(sound), span, term))
        best: dict[str, Respelling] = {}
        for _, span, term in sorted(found, key=lambda each: -each[0]):
            if not any(span.start < other.stop and other.start < span.stop for other in exact):
                best.setdefault(
                    term, Respelling(text[: span.start] + term + text[span.stop :], term)
                )
        return list(best.values())[:limit]
