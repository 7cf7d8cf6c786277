"""Everything in a turn that may bear on the table. The reader then judges each find."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from dialogue.acts import NAME
from dialogue.domains.domain import Domain
from dialogue.domains.measures import knowledge, units
from dialogue.pipeline.reading.amounts import numbers_in
from dialogue.pipeline.reading.concepts import concepts, meanings_in
from dialogue.pipeline.understanding.lexicon import SURE, Lexicon, Mention, Sense
from dialogue.pronunciation import dictionary_words
from dialogue.tokens import Token, tokenise
from dialogue.words import joined, words

_SHORTEST_RESPELT, _TWO_SLIPS_FROM = 4, 8
_PICKS_WITHIN = 4


@dataclass(frozen=True, slots=True)
class Spot:
    start: int
    end: int
    # "value", "name", "column", "feature" (a yes/no column), "number", "unit", "degree", "quality"
    # or "noun".
    kind: str
    slot: str = ""
    value: str = ""
    # How it was found, as in `Sense`.
    match: str = "exact"
    number: float = 0.0

    def gap(self, other: "Spot") -> int:
        """The words between them; below zero if they overlap."""
        return max(self.start, other.start) - min(self.end, other.end)


@dataclass(frozen=True)
class Sentence:
    tokens: list[Token]
    spots: list[Spot]

    def words(self, start: int, end: int) -> str:
        return " ".join(token.word for token in self.tokens[start:end])

    @property
    def has_amount(self) -> bool:
        return any(self.words(each.start, each.end) != "one" for each in self.of_kind("number"))

    def of_kind(self, *kinds: str) -> list[Spot]:
        return [spot for spot in self.spots if spot.kind in kinds]


@cache
def degrees() -> dict[str, list[tuple[int, list[str]]]]:
    """From a word of degree to each direction that it may point in, with its topics."""
    found: dict[str, list[tuple[int, list[str]]]] = {}
    for sign, table in ((1, "higher"), (-1, "lower")):
        for spellings, topics in knowledge()[table].items():
            for word in spellings.split():
                found.setdefault(word, []).append((sign, topics))
    return found


def _is_word(sense: Sense, domain: Domain) -> bool:
    """Whether an amount is meant by a word, as five stars are by "upmarket"."""
    has_words = sense.match == "synonym" and sense.value in domain.slots[sense.slot].synonyms
    return has_words or sense.value.isalpha()


def also_called(topic: str) -> list[str]:
    return knowledge()["also_called"].get(topic, [])


class Spotter:
    def __init__(self, domain: Domain, lexicon: Lexicon, everyday: Sequence[str]) -> None:
        """`everyday` words, commonest first, are what typing mistakes are put right to."""
        self.domain, self.meanings, self._everyday = domain, meanings_in(domain), everyday
        self.lexicon = replace(lexicon, senses=self._with_concepts(lexicon))
        self._nouns = {word for noun in (*domain.nouns, domain.plural) for word in words(noun)[:1]}
        self._respelt = lru_cache(maxsize=20_000)(self._respell)

    def sentence(self, text: str) -> Sentence:
        tokens = tokenise(text)
        following = [*(token.word for token in tokens[1:]), ""]
        tokens = list(map(self._put_right, tokens, following))
        said = [token.word for token in tokens]
        spots = [spot for each in self.lexicon.mentions(said) for spot in self._spots_of(each)]
        taken = [s for s in spots if s.match in SURE and s.kind in ("value", "name")]
        for start, end, number in numbers_in([token.written for token in tokens]):
            spot = Spot(start, end, "number", number=number)
            if all(spot.gap(other) >= 0 for other in taken):
                spots.append(spot)
                spots += (
                    [Spot(end, end + 1, "unit")] if "".join(said[end : end + 1]) in units() else []
                )
        # "Dollars" is nearly "top dollar", but here it is a unit.
        of_amounts = [spot for spot in spots if spot.kind in ("number", "unit")]
        spots = [
            spot
            for spot in spots
            if spot.match in SURE
            or (
                all(spot.gap(other) >= 0 for other in of_amounts)
                and not self._belies(following[spot.end - 1], spot.slot)
            )
        ]
        in_names = {i for s in taken if s.kind == "name" for i in range(s.start, s.end)}
        for at, word in enumerate(said):
            if at not in in_names and (word in degrees() or word in self._nouns):
                spots.append(Spot(at, at + 1, "degree" if word in degrees() else "noun"))
        spots += self._qualities(said, spots)
        return Sentence(tokens, _narrowed(spots))

    def _qualities(self, said: list[str], spots: list[Spot]) -> list[Spot]:
        """In a table with a weight but no weight range, "heavy" stands where a value would."""
        values = [spot for spot in spots if spot.kind == "value" and spot.match in SURE]
        topics = {self.domain.topics[slot]: slot for slot in reversed(self.domain.amounts)}
        return [
            replace(spot, kind="quality", slot=slot)
            for spot in spots
            if spot.kind == "degree" and said[spot.start] in knowledge()["qualities"]
            if (slot := topics.get(degrees()[said[spot.start]][0][1][0]))
            and all(spot.gap(value) >= 0 for value in values)
        ]

    def _put_right(self, token: Token, following: str) -> Token:
        word = self._respelt(token.word)
        senses = self.lexicon.senses.get(word, ())
        if word == token.word or any(s.value and self._belies(following, s.slot) for s in senses):
            return token
        return replace(token, word=word, written=word)

    def _belies(self, following: str, slot: str) -> bool:
        """Whatever "the Gertan area" is, it is no slip for German food."""
        named = {each.slot for each in self.lexicon.senses.get(following, ()) if not each.value}
        return slot not in named and not named.isdisjoint(self.domain.spoken_values)

    def _spots_of(self, mention: Mention) -> Iterator[Spot]:
        sense, domain = mention.sense, self.domain
        measure = domain.measures.get(sense.slot)
        if not sense.value:
            kind = "feature" if domain.slots[sense.slot].yes_no else "column"
        elif (
            measure
            and not measure.is_scale
            and sense.value in measure.numbers
            and not _is_word(sense, domain)
        ):
            # It is found as a number, which may also be a bound, or a number of nights.
            return
        else:
            kind = "name" if sense.slot == NAME else "value"
        yield Spot(mention.start, mention.end, kind, sense.slot, sense.value, sense.match)

    def _with_concepts(self, lexicon: Lexicon) -> dict[str, tuple[Sense, ...]]:
        # Negation is the reader's to judge, so "not too pricey" is no synonym here.
        negated = {
            joined(synonym)
            for wording in self.domain.slots.values()
            for synonyms in wording.synonyms.values()
            for synonym in synonyms
            if synonym.startswith("not ")
        }
        senses = {key: each for key, each in lexicon.senses.items() if key not in negated}
        for word, sense in self._further_senses():
            for form in (joined(word), _plural(joined(word))):
                if all(each.match not in SURE for each in senses.get(form, ())):
                    senses[form] = (sense,)
        return senses

    def _further_senses(self) -> Iterator[tuple[str, Sense]]:
        domain = self.domain
        for key, (slot, value) in self.meanings.items():
            # A table may tell "world" from "international", although one concept has both.
            others = {joined(each) for each in domain.informable.get(slot, ()) if each != value}
            others &= {joined(each) for each in concepts()[key].values}
            own = (word for word in concepts()[key].words if others.isdisjoint(words(word)))
            yield from ((word, Sense("implied", slot, value)) for word in own)
        for slot in dict.fromkeys((*domain.amounts, *domain.informable, *domain.requestable)):
            names = (*domain.slots[slot].names, *also_called(domain.topics[slot]))
            yield from ((name, Sense("slot", slot)) for name in names)

    @cached_property
    def _spellings(self) -> list[str]:
        """The domain's own words come first, so that they win a tie."""
        sure = (s for s, senses in self.lexicon.senses.items() if senses[0].match in SURE)
        ranked = sorted(sure, key=lambda key: self.lexicon.senses[key][0].match != "exact")
        named = (word for name in self.domain.names for word in words(name))
        parts = (w for each in self.domain.spoken_values.values() for v in each for w in words(v))
        own = (key for key in ranked if self.lexicon.senses[key][0].slot != NAME)
        return list(dict.fromkeys([*parts, *own, *self._everyday, *named]))

    @cached_property
    def _known(self) -> set[str]:
        return {*self._spellings, *(joined(w) for each in concepts().values() for w in each.words)}

    def _respell(self, word: str) -> str:
        if len(word) < _SHORTEST_RESPELT - 1 or not word.isalpha() or word in self._known:
            return word
        slips = 1 + (len(word) >= _TWO_SLIPS_FROM)
        near = process.extract(word, self._spellings, scorer=OSA.distance, score_cutoff=slips)
        if not near or word in dictionary_words():
            return word
        # Two letters swapped are likelier than a wrong one.
        return min(near, key=lambda each: (each[1], sorted(each[0]) != sorted(word), each[2]))[0]


def _narrowed(spots: list[Spot]) -> list[Spot]:
    """A word may name several columns. In "the price of a double", another word picks one."""
    columns = [spot for spot in spots if spot.kind == "column" and spot.match in SURE]

    def is_passed_over(spot: Spot) -> bool:
        rivals = {each.slot for each in columns if each.start == spot.start} - {spot.slot}
        picked = {each.slot for each in alone(columns) if each.gap(spot) <= _PICKS_WITHIN}
        return bool(rivals & picked) and spot.slot not in picked

    return [spot for spot in spots if spot not in columns or not is_passed_over(spot)]


def alone(spots: list[Spot]) -> list[Spot]:
    """Those whose words can mean nothing else."""
    starts = Counter(spot.start for spot in spots)
    return [spot for spot in spots if starts[spot.start] == 1]


def _plural(word: str) -> str:
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("ch", "sh", "x", "s")) else f"{word}s"
