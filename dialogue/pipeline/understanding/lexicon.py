"""Finding where a sentence may mention a value, a name or a slot. The decoder judges each find."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from rapidfuzz import fuzz, process

from dialogue.acts import NAME

_LONGEST = 8
_LONGEST_MISSPELT = 4
_SHORTEST_MISSPELT = 6
_SIMILAR_ENOUGH = 80
_DIGITS = re.compile(r"\d+")

# Sure matches stand for their words in the decoder's features. The others are only candidates.
SURE = ("exact", "synonym", "implied", "slot")


@dataclass(frozen=True, slots=True)
class Sense:
    # One of SURE, or "common", "part", "homophone", "sound", "learned" or "spelling".
    match: str
    slot: str
    # Empty where the words name the slot itself.
    value: str = ""


@dataclass(frozen=True, slots=True)
class Mention:
    start: int
    end: int
    sense: Sense


@dataclass(frozen=True)
class Lexicon:
    # Keyed by a phrase's words without spaces.
    senses: dict[str, tuple[Sense, ...]]
    # Everyday words, which are never taken for misspellings.
    plain: tuple[str, ...]
    # Every slot and value that it was built for.
    values: tuple[tuple[str, str], ...]
    # For each searchable yes/no slot, its yes and its no. Callers say the slot's name for both.
    yes_no: dict[str, tuple[str, str]] = field(default_factory=dict)

    def mentions(self, sentence: Sequence[str]) -> list[Mention]:
        """Sure matches, longest first and never overlapping; then weaker ones around them."""
        found: list[Mention] = []
        for start in range(len(sentence)):
            key = ""
            for end in range(start + 1, min(start + _LONGEST, len(sentence)) + 1):
                key += sentence[end - 1]
                if key not in self._prefixes:
                    break
                senses = _same_numbers(self.senses.get(key, ()), sentence[start:end])
                found += (Mention(start, end, sense) for sense in senses)
        found.sort(key=lambda mention: mention.start - mention.end)
        owner: dict[int, tuple[int, int]] = {}
        kept = []
        for mention in found:
            span = (mention.start, mention.end)
            if mention.sense.match in SURE and all(
                owner.get(i, span) == span for i in range(*span)
            ):
                owner |= dict.fromkeys(range(*span), span)
                kept.append(mention)
        weak = [mention for mention in found if mention.sense.match not in SURE]
        for mention in weak + self._misspelt(sentence, set(owner)):
            # It may overlap a sure match: a misheard name can contain a value.
            free = [i not in owner for i in range(mention.start, mention.end)]
            if any(free) and not any(_covers(other, mention) for other in kept):
                kept.append(mention)
        return kept

    def _misspelt(self, sentence: Sequence[str], taken: set[int]) -> list[Mention]:
        odd = [word not in self._plain and i not in taken for i, word in enumerate(sentence)]
        scored = []
        for start in range(len(sentence)):
            for end in range(start + 1, min(start + _LONGEST_MISSPELT, len(sentence)) + 1):
                key = "".join(sentence[start:end])
                if len(key) >= _SHORTEST_MISSPELT and any(odd[start:end]):
                    score, senses = self._nearest(key)
                    scored += [(score, Mention(start, end, sense)) for sense in senses]
        return [mention for _, mention in sorted(scored, key=lambda each: -each[0])]

    @cached_property
    def _nearest(self) -> Callable[[str], tuple[float, tuple[Sense, ...]]]:
        targets = [
            key
            for key, senses in self.senses.items()
            if len(key) >= _SHORTEST_MISSPELT and any(sense.match in SURE for sense in senses)
        ]

        @lru_cache(maxsize=50_000)
        def nearest(key: str) -> tuple[float, tuple[Sense, ...]]:
            best = process.extractOne(key, targets, scorer=fuzz.ratio, score_cutoff=_SIMILAR_ENOUGH)
            if best is None:
                return 0.0, ()
            senses = (each for each in self.senses[best[0]] if each.match in SURE)
            return best[1], tuple(Sense("spelling", each.slot, each.value) for each in senses)

        return nearest

    @cached_property
    def _plain(self) -> frozenset[str]:
        return frozenset(self.plain)

    @cached_property
    def _prefixes(self) -> set[str]:
        return {key[:end] for key in self.senses for end in range(1, len(key) + 1)}


def _same_numbers(senses: Sequence[Sense], said: Sequence[str]) -> Sequence[Sense]:
    """1.5 and 15 share a key. Where the digits are grouped as in one of them, it is that one."""
    if len(senses) < 2 or not (numbers := _DIGITS.findall(" ".join(said))):
        return senses
    fitting = [each for each in senses if _DIGITS.findall(each.value) == numbers]
    return [each for each in senses if each in fitting or not each.value] if fitting else senses


def _covers(kept: Mention, new: Mention) -> bool:
    """Whether a better match already accounts for these words."""
    if kept.end <= new.start or new.end <= kept.start:
        return False
    same = (kept.sense.slot, kept.sense.value) == (new.sense.slot, new.sense.value)
    return same or (kept.sense.match in SURE and kept.sense.slot == NAME)
