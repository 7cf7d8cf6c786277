"""Finding where a turn may mention a column, a value or a name. The network judges each find."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein, Prefix

from dialogue.acts import NAME
from dialogue.domains.domain import Domain
from dialogue.pipeline.understanding.concepts import small_words
from dialogue.pipeline.understanding.numbers import with_numbers
from dialogue.pipeline.understanding.phrases import Sense, phrases_of
from dialogue.pronunciation import sounds

SURE = ("exact", "synonym", "implied", "opposite")
MATCHES = (
    *SURE,
    *("stem", "part", "initials", "prefix", "spelling", "sound", "likeness", "number"),
    # These are of columns alone.
    *("higher", "lower", "asking", "waiving", "cue", "lacking"),
)
_SUFFIX = re.compile(
    r"(?:(?<=[a-z]{3})(?:i?e?s|i?ed|ing|[ey])|(?<=[a-z]{4})(?:i?ers?|ors?|i?est|ly|al|ic|ion|ness))$"
)
_LONGEST, _LONGEST_PART, _LONGEST_SLIP = 12, 3, 3
# A word that more values or names share than this picks out none of them.
_MOST_SHARING, _MOST_NAMES_SHARING = 6, 1
_BEGINNING, _BEGINS_ALIKE = 3, 0.5
_SPELT_ALIKE, _SOUNDS_ALIKE = 78, 0.66


class Mention(NamedTuple):
    start: int
    end: int
    sense: Sense


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    return re.sub(r"([^sl\d])\1$", r"\1", _SUFFIX.sub("", word))


@lru_cache(maxsize=20_000)
def _words_of(phrase: str) -> tuple[str, ...]:
    return tuple(token.word for token in with_numbers(phrase))


class Lexicon:
    def __init__(self, domain: Domain) -> None:
        # Each is keyed by a phrase's words without spaces, or by their stems or their sounds.
        self._exact: dict[str, list[Sense]] = defaultdict(list)
        self._stems: dict[str, list[Sense]] = defaultdict(list)
        self._sounds: dict[str, list[Sense]] = defaultdict(list)
        self._beginnings: dict[str, list[tuple[str, Sense]]] = defaultdict(list)
        parts: dict[tuple[str, str], dict[str, Sense]] = defaultdict(dict)
        for phrase, sense in dict.fromkeys(phrases_of(domain)):
            if not (said := _words_of(phrase)):
                continue
            self._exact["".join(said)].append(sense)
            if sense.match in SURE:
                inflected = "stem" if sense.match in SURE[:2] else sense.match
                self._stems["".join(map(stem, said))].append(sense._replace(match=inflected))
            if sense.match in SURE[:2]:
                self._sounds[_sound_of(said)].append(sense)
            if sense.match == "exact" and sense.value and sense.slot != NAME:
                self._beginnings["".join(said)[:_BEGINNING]].append(("".join(said), sense))
            if sense.match == "exact" or (sense.match == "synonym" and not sense.value):
                for key, share in _parts_of(said):
                    part = sense._replace(match="part", strength=share)
                    parts[key, sense.slot].setdefault(sense.value, part)
        for (key, slot), sharing in parts.items():
            named = sharing.pop("", None)
            most = _MOST_NAMES_SHARING if slot == NAME else _MOST_SHARING
            self._stems[key] += filter(
                None, [named, *(sharing.values() if len(sharing) <= most else ())]
            )
        self._sounds.pop("", None)
        self._spellings = [k for k, own in self._exact.items() if any(s.match in SURE for s in own)]
        self._phones = list(self._sounds)
        self._column_stems = [
            (key, sense._replace(match="prefix"))
            for key, own in self._stems.items()
            for sense in own
            if len(key) > 2 and not sense.value and sense.match in ("stem", "part")
        ]
        self._alike = lru_cache(maxsize=20_000)(self._spelt_or_sounding_like)

    def knows(self, word: str) -> bool:
        return word in self._exact or stem(word) in self._stems

    def mentions(self, said: Sequence[str]) -> list[Mention]:
        stems, small = list(map(stem, said)), small_words()
        found: list[Mention] = []
        for start in range(len(said)):
            key = stemmed = ""
            for end in range(start + 1, min(start + _LONGEST, len(said)) + 1):
                key, stemmed = key + said[end - 1], stemmed + stems[end - 1]
                senses = self._exact.get(key, [])
                if stemmed in self._stems and not small.issuperset(said[start:end]):
                    senses = senses + self._stems[stemmed]
                found += (Mention(start, end, sense) for sense in senses)
        sure = [each for each in found if each.sense.match in SURE]
        taken = {at for each in sure for at in range(each.start, each.end)}
        for start in range(len(said)):
            for end in range(start + 1, min(start + _LONGEST_SLIP, len(said)) + 1):
                span = tuple(said[start:end])
                if not (taken.issuperset(range(start, end)) or small.issuperset(span)):
                    found += (Mention(start, end, sense) for sense in self._alike(span))
        begun = [m for m in found if m.sense.match == "prefix" and m.end - m.start > 1]
        return [each for each in found if not (_is_explained(each, sure) or _is_begun(each, begun))]

    def _spelt_or_sounding_like(self, span: tuple[str, ...]) -> list[Sense]:
        key, small = "".join(span), small_words()
        senses: list[Sense] = []
        if len(key) > 3 and span[0] not in small and span[-1] not in small:
            near = process.extract(
                key, self._spellings, scorer=fuzz.ratio, limit=2, score_cutoff=_SPELT_ALIKE
            )
            # A word of the dictionary is seldom a slip for one that only implies a value.
            kinds = SURE[:2] if all(word in sounds() for word in span) else SURE[:3]
            for other, score, _ in near:
                own = (each for each in self._exact[other] if each.match in kinds)
                senses += (s._replace(match="spelling", strength=score / 100) for s in own)
            # As "San Fran" is to San Francisco, and "romantic" to romance.
            for other, sense in self._beginnings.get(key[:_BEGINNING], ()):
                shared = Prefix.similarity(key, other)
                reaches_last_word = shared >= len(key) - len(span[-1]) + _BEGINNING
                share = shared / max(len(key), len(other))
                if reaches_last_word and share >= _BEGINS_ALIKE:
                    senses.append(sense._replace(match="prefix", strength=share))
        if sound := _sound_of(span):
            least = _SOUNDS_ALIKE if len(span) == 1 else (1 + 2 * _SOUNDS_ALIKE) / 3
            scorer = Levenshtein.normalized_similarity
            near = process.extract(sound, self._phones, scorer=scorer, limit=2, score_cutoff=least)
            for other, score, _ in near:
                senses += (s._replace(match="sound", strength=score) for s in self._sounds[other])
        if len(span) == 1 and len(root := stem(key)) > 2:
            # As "bedrooms" is to beds.
            senses += (s for k, s in self._column_stems if root.startswith(k) or k.startswith(root))
        return senses


def _sound_of(said: Sequence[str]) -> str:
    known = sounds()
    return "".join(map(known.__getitem__, said)) if all(word in known for word in said) else ""


def _parts_of(said: Sequence[str]) -> Iterator[tuple[str, float]]:
    """The stems of each run of its words, and that run's share of the whole."""
    small, whole = small_words(), len("".join(said))
    for start in range(len(said)):
        for end in range(start + 1, min(start + _LONGEST_PART, len(said)) + 1):
            part = said[start:end]
            if len(part) < len(said) and part[0] not in small and part[-1] not in small:
                yield "".join(map(stem, part)), len("".join(part)) / whole


def _is_begun(mention: Mention, begun: Sequence[Mention]) -> bool:
    """A word that many values share says nothing where the next word goes on to one of them."""
    return mention.sense.match == "part" and any(
        other.start <= mention.start and mention.end < other.end for other in begun
    )


def _is_explained(mention: Mention, sure: Sequence[Mention]) -> bool:
    """A faint sign of a value counts for nothing within words that are surely another."""
    if mention.sense.match in SURE[:2] or mention.sense.match == "opposite":
        return False
    for other in sure:
        within = other.start <= mention.start and mention.end <= other.end
        overlaps = other.start < mention.end and mention.start < other.end
        if other.sense[1:3] == mention.sense[1:3]:
            if overlaps and mention.sense.match in ("stem", "part", "prefix", "spelling", "sound"):
                return True
        elif mention.sense.value and other.sense.match == "exact" and other.sense.value:
            # Sushi implies Japanese, unless the table has sushi too.
            is_implied = mention.sense.match == "implied"
            if within and (not is_implied or other.sense.slot == mention.sense.slot):
                return True
    return False
