"""All that the network is told: a turn's words, what they may speak of, and the links between."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import get_args

import numpy as np

from dialogue.acts import DONTCARE, NAME, Acts
from dialogue.domains.domain import Domain
from dialogue.domains.measures import units
from dialogue.domains.wording import Kind
from dialogue.pipeline.understanding.amounts import SIGNS, Amounts
from dialogue.pipeline.understanding.concepts import concepts, concepts_in, degrees, small_words
from dialogue.pipeline.understanding.encoder import Encoder
from dialogue.pipeline.understanding.lexicon import MATCHES, SURE, Lexicon, Mention
from dialogue.pipeline.understanding.likeness import Likeness
from dialogue.pipeline.understanding.numbers import with_numbers
from dialogue.pipeline.understanding.phrases import columns_of
from dialogue.pipeline.understanding.roles import Candidate, acts_by_role
from dialogue.pronunciation import sounds
from dialogue.words import Token, words

# Stored networks have a place for each of these, so a new one goes at the end of its list.
_PROMPTS = (
    *("welcomemsg", "request", "expl-conf", "select", "offer", "canthelp", "reqmore"),
    *("inform", "choices"),
)
_TOPICS = (
    "name phone postcode website address price area landmark food meal brand battery hours weight "
    "storage screen rating speed distance length height year age size difficulty type date text"
)
TAGS = (
    *(",", ".", "?", "capital", "capitals", "unknown", "small", "number", "unit", "noun"),
    *("higher", "lower", "spoken", *(f"after {kind}" for kind in _PROMPTS)),
)
FEATURES = (
    *("turn", "column", "value", "name", "number", "searched", "twin", "rivalled", "many values"),
    *("low", "middle", "high", "code", "phrase", "small", "inside", "shared", "mentioned"),
    *(f"kind {kind}" for kind in get_args(Kind)),
    *(f"topic {topic}" for topic in _TOPICS.split()),
    *(f"{kind} {what}" for kind in _PROMPTS[1:] for what in ("slot", "value")),
    *("expl-conf any", *SIGNS),
)
_TAG, _FEATURE, _MATCH = (
    {name: place for place, name in enumerate(names)} for names in (TAGS, FEATURES, MATCHES)
)
# These bound the work that a turn can cause.
_MOST_VALUES, _MOST_NUMBERS, _COLUMNS_FOR_NUMBER = 40, 8, 6
_MANY_VALUES = 12


@dataclass(frozen=True, slots=True)
class Evidence:
    tokens: list[Token]
    # The turn first, then the columns, then the rest.
    candidates: list[Candidate]
    # Each candidate in words.
    texts: list[str]
    # By word and tag; by candidate and feature; by candidate, word and kind of match.
    tags: np.ndarray
    features: np.ndarray
    links: np.ndarray

    @property
    def written(self) -> list[str]:
        return [token.written + token.pause for token in self.tokens]

    def names(self, slot: str) -> bool:
        """Whether the words surely name this column."""
        places = (at for at, each in enumerate(self.candidates) if each == Candidate(slot))
        return any(self.features[at, _FEATURE["mentioned"]] for at in places)

    def is_guess(self, place: int) -> bool:
        """Whether nothing but a likeness of meaning links this candidate to the words."""
        matches = np.flatnonzero(self.links[place].max(axis=0)).tolist()
        return bool(self.candidates[place].value) and matches == [_MATCH["likeness"]]


class Examiner:
    """Gathers the evidence in turns about one domain."""

    def __init__(
        self, domain: Domain, encoder: Encoder | None, unspoken: Sequence[Candidate] = ()
    ) -> None:
        """`unspoken` values are weighed in every turn, since callers imply them in many ways."""
        self.domain, self.encoder = domain, encoder
        self.lexicon, self.amounts = Lexicon(domain), Amounts(domain)
        self._likeness = Likeness(domain, encoder) if encoder else None
        self._nouns = {word for noun in (*domain.nouns, domain.plural) for word in words(noun)[-1:]}
        self._always = [Candidate(), *map(Candidate, columns_of(domain)), *unspoken]
        for key, slot, value in concepts_in(domain):
            self._always += [Candidate(slot, value)] * concepts()[key].unspoken
        self.acts = lru_cache(maxsize=5000)(lambda candidate: acts_by_role(domain, candidate))
        self._facts = lru_cache(maxsize=5000)(self._facts_of)

    def examine(self, text: str, system: Acts, spoken: bool, aided: bool = True) -> Evidence:
        """`spoken` if the text is one of a recogniser's guesses."""
        tokens = with_numbers(text)
        said = [token.word for token in tokens]
        mentions = self.lexicon.mentions(said)
        if self._likeness and aided:
            mentions += list(self._likeness.mentions(said, mentions))
        mentions.sort(key=lambda each: (each.sense.match not in SURE, -each.sense.strength))
        signs: dict[Candidate, list[str]] = {each: [] for each in self._always}
        most, found = len(signs) + _MOST_VALUES, []
        for start, end, (match, slot, value, strength) in mentions:
            if (candidate := Candidate(slot, value)) in signs or len(signs) < most:
                signs.setdefault(candidate, [])
                found.append((candidate, start, end, match, strength))
        for candidate, sign in _overlaps(mentions):
            signs.get(candidate, []).append(sign)
        for at in [at for at, t in enumerate(tokens) if t.number is not None][:_MOST_NUMBERS]:
            for candidate, holding in self._likeliest_amounts(tokens, at, mentions):
                signs.setdefault(candidate, []).extend(holding)
                found.append((candidate, at, at + 1, "number", 1.0))

        places = {candidate: place for place, candidate in enumerate(signs)}
        links = np.zeros((len(places), len(tokens), len(MATCHES)), dtype=np.float16)
        # The strongest are written last.
        for candidate, start, end, match, strength in reversed(found):
            links[places[candidate], start:end, _MATCH[match]] = strength
        features = np.zeros((len(places), len(FEATURES)), dtype=bool)
        for place, (candidate, own) in enumerate(signs.items()):
            names = [*own, *self._facts(candidate), *_in_context(candidate, system)]
            features[place, [_FEATURE[name] for name in names if name in _FEATURE]] = True
        features[:, _FEATURE["mentioned"]] = links[:, :, : len(SURE)].any(axis=(1, 2))
        texts = list(map(self._text_of, places))
        tags = self._tags(tokens, system, spoken)
        return Evidence(tokens, list(places), texts, tags, features, links)

    def _likeliest_amounts(
        self, tokens: list[Token], at: int, mentions: list[Mention]
    ) -> list[tuple[Candidate, list[str]]]:
        named = {each.sense.slot for each in mentions if each.sense.strength > 0.5}
        return sorted(
            self.amounts.candidates(tokens, at),
            key=lambda each: (each[0].slot not in named, "other unit" in each[1], -len(each[1])),
        )[:_COLUMNS_FOR_NUMBER]

    def _text_of(self, candidate: Candidate) -> str:
        if candidate.value and not candidate.is_number:
            return "" if candidate.slot == NAME else candidate.value.lower()
        return self.domain.slots[candidate.slot].label.lower() if candidate.slot else ""

    def _facts_of(self, candidate: Candidate) -> list[str]:
        (slot, value, is_number), domain = candidate, self.domain
        if not slot:
            return ["turn"]
        wording, measure, topic = domain.slots[slot], domain.measures.get(slot), domain.topics[slot]
        kind = "yes_no" if wording.yes_no else wording.kind or "words"
        kind = ("scale" if measure.is_scale else "amount") if measure else kind
        is_value, said = bool(value) and not is_number, words(value)
        facts = {
            "number"
            if is_number
            else ("name" if slot == NAME else "value")
            if value
            else "column": True,
            f"kind {kind}": True,
            f"topic {topic}": True,
            "searched": slot in domain.informable,
            "twin": len(domain.twins(slot)) > 1,
            "rivalled": bool(topic) and list(domain.topics.values()).count(topic) > 1,
            "many values": len(domain.informable.get(slot, ())) > _MANY_VALUES,
            "code": is_value and len(value) < 4 and value.isupper(),
            "phrase": is_value and len(said) > 1,
            "small": is_value and small_words().issuperset(said),
        }
        if is_value and measure and value in measure.numbers:
            ends = {measure.ranked[0]: "low", measure.ranked[-1]: "high"}
            facts[ends.get(measure.numbers[value], "middle")] = True
        return [name for name, holds in facts.items() if holds]

    def _tags(self, tokens: list[Token], system: Acts, spoken: bool) -> np.ndarray:
        tags = np.zeros((len(tokens), len(TAGS)), dtype=bool)
        for row, (word, written, pause, number) in zip(tags, tokens, strict=True):
            facts = {
                pause: bool(pause),
                "capital": written[0].isupper(),
                "capitals": len(written) > 1 and written.isupper(),
                "unknown": number is None and written.lower() not in sounds(),
                "small": word in small_words(),
                "number": number is not None,
                "unit": word in units(),
                "noun": word in self._nouns,
            }
            facts |= {
                "higher" if sign > 0 else "lower": True for sign, _ in degrees().get(word, ())
            }
            row[[_TAG[name] for name, holds in facts.items() if holds]] = True
        tags[:, [_TAG[f"after {act.kind}"] for act in system if act.kind in _PROMPTS]] = True
        tags[:, _TAG["spoken"]] = spoken
        return tags


def _in_context(candidate: Candidate, system: Acts) -> list[str]:
    """What the system has just said of its slot, or of the very value."""
    names = []
    for act in (act for act in system if act.slot and act.slot == candidate.slot):
        names.append(f"{act.kind} slot")
        names += [f"{act.kind} any"] * (act.value == DONTCARE)
        same = bool(act.value) and act.value.casefold() == candidate.value.casefold()
        names += [f"{act.kind} value"] * same
    return names


def _overlaps(mentions: Sequence[Mention]) -> list[tuple[Candidate, str]]:
    """Values whose best words are inside a longer sure find, or as much part of another value."""
    sure = [each for each in mentions if each.sense.match in SURE]
    parts = Counter((m.start, m.end, m.sense.slot) for m in mentions if m.sense.match == "part")
    longest = sorted(mentions, key=lambda each: (each.sense.match in SURE, each.end - each.start))
    found = []
    for candidate, (start, end, sense) in {Candidate(*m.sense[1:3]): m for m in longest}.items():
        if any(o.start <= start and end <= o.end and o.end - o.start > end - start for o in sure):
            found.append((candidate, "inside"))
        if sense.match == "part" and parts[start, end, sense.slot] > 1:
            found.append((candidate, "shared"))
    return found
