"""From the roles and labels of a turn's words to the probability of each act."""

from collections.abc import Iterator
from itertools import groupby

from rapidfuzz import process
from rapidfuzz.distance import OSA

from dialogue.acts import (
    BOUND_KINDS,
    DONTCARE,
    POSITION,
    POSITIONS,
    THIS,
    VALUE_KINDS,
    Act,
    Acts,
    slots_asked_about,
)
from dialogue.domains.domain import Domain
from dialogue.domains.measures import knowledge
from dialogue.pipeline.reading.columns import Columns
from dialogue.pipeline.reading.labels import PLAIN_LABELS, ROLES
from dialogue.pipeline.reading.likeness import Likeness
from dialogue.pipeline.reading.network import Reading
from dialogue.pipeline.reading.roles import roles_of
from dialogue.pipeline.reading.spot_acts import VALUE_ACTS, Chance, SpotActs
from dialogue.pipeline.reading.spotting import Sentence, Spot
from dialogue.pipeline.understanding.lexicon import SURE

Chances = dict[Act, float]
_LIKELY, _POSSIBLE, _NEGLIGIBLE = 0.5, 0.25, 0.01
_PRICE_SIGNS = {"cheap": -1, "expensive": 1, "not_expensive": 1}


class Meaning:
    def __init__(
        self,
        domain: Domain,
        sentence: Sentence,
        reading: Reading,
        system: Acts,
        implications: dict[str, tuple[str, str]],
        likeness: Likeness | None,
    ) -> None:
        self._domain, self._sentence, self._reading = domain, sentence, reading
        self._labels, self._implications, self._likeness = reading.labels, implications, likeness
        self._columns = Columns(domain, sentence, slots_asked_about(system))
        self._spots = SpotActs(self._columns, system, self._labels["compare"] > _LIKELY)
        self._chances: Chances = {}

    def chances(self, preferred: Chances) -> Chances:
        """Where the same words are values of two slots, `preferred` chooses between them."""
        on_topic = 1 - self._labels["elsewhere"]
        for spot in self._without_rivals(preferred):
            roles = roles_of(spot, self._sentence, self._reading, preferred)
            self._take(self._spots.of_spot(spot, roles), on_topic)
        self._take(self._of_other_words(), on_topic)
        self._take(self._of_topics(), on_topic)
        self._take(((Act(label), self._labels[label]) for label in PLAIN_LABELS), 1.0)
        self._take(((Act("refer", POSITION, each), self._labels[each]) for each in POSITIONS), 1.0)
        if max(self._chances.values(), default=0.0) < _LIKELY:
            self._take(self._of_own_questions(preferred), on_topic)
        return self._tidied()

    def _take(self, found: Iterator[Chance], share: float) -> None:
        for act, chance in list(found):
            if chance * share > max(_NEGLIGIBLE, self._chances.get(act, 0.0)):
                self._chances[act] = chance * share

    def _speaks_of(self, *slots: str) -> bool:
        return any(act.slot in slots and p > _LIKELY for act, p in self._chances.items())

    def _says(self, *kinds: str) -> bool:
        return any(act.kind in kinds and p > _LIKELY for act, p in self._chances.items())

    def _without_rivals(self, preferred: Chances) -> list[Spot]:
        def merit(spot: Spot) -> tuple[object, ...]:
            liked = sum(
                p for a, p in preferred.items() if (a.slot, a.value) == (spot.slot, spot.value)
            )
            named = spot.slot in self._columns.beside(spot)
            return spot.match in SURE, named, spot.slot in self._columns.asked, liked

        kept: list[Spot] = []
        for spot in sorted(
            self._sentence.of_kind("value", "name", "feature"), key=merit, reverse=True
        ):
            # Whether a near miss was misheard is for the decoder, which has the whole list.
            if spot.match != "sound" and all(spot.gap(other) >= 0 for other in kept):
                kept.append(spot)
        return kept + self._sentence.of_kind("column", "number", "degree")

    def _of_other_words(self) -> Iterator[Chance]:
        """Words that state a wish or ask for something, although nothing was spotted in them."""
        spots = (
            spot for spot in self._sentence.spots if spot.match in SURE and spot.kind != "noun"
        )
        covered = {at for spot in spots for at in range(spot.start, spot.end)}
        best = [ROLES[place] for place in self._reading.roles.argmax(axis=1)]
        for role, run in groupby(range(len(best)), key=best.__getitem__):
            places = list(run)
            if role not in ("want", "reject", "ask") or not covered.isdisjoint(places):
                continue
            span = Spot(places[0], places[-1] + 1, "")
            weak = self._sentence.of_kind("value", "name", "feature")
            if any(each.gap(span) < 0 and each.match != "sound" for each in weak):
                continue
            words, roles = (
                self._sentence.words(span.start, span.end),
                self._reading.of_span(span.start, span.end),
            )
            found = self._misspelt(words) or (self._likeness and self._likeness.value(words))
            named = set(self._columns.beside(span)) & self._domain.spoken_values.keys()
            if found and named and found[0] not in named:
                found = None
            if found and not found[1]:
                yield from self._spots.of_feature(found[0], roles)
            elif found and role != "ask":
                yield Act(VALUE_ACTS[role], *found), roles[role]
            elif role == "ask":
                yield self._asked(words), roles[role]
            elif role == "want":
                yield Act("unlisted", self._slot_of_unlisted(span)), roles[role]

    def _misspelt(self, words: str) -> tuple[str, str] | None:
        """A wished-for word that is one slip from a value is that value, although it is a word."""
        for slot, values in self._domain.spoken_values.items() if len(words) > 3 else ():
            if near := process.extractOne(
                words, values, scorer=OSA.distance, processor=str.lower, score_cutoff=1
            ):
                return slot, near[0]
        return None

    def _slot_of_unlisted(self, span: Spot) -> str:
        searched = self._domain.spoken_values
        topic = max(("area", "food", "landmark"), key=lambda each: self._labels[f"unlisted:{each}"])
        guessed = self._labels[f"unlisted:{topic}"] > _POSSIBLE
        named = [slot for slot in self._columns.beside(span) if slot in searched]
        return next(iter(named), self._columns.about(topic, searched) if guessed else "")

    def _asked(self, words: str) -> Act:
        slot = self._likeness.column(words) if self._likeness else ""
        return Act("request", slot) if slot else Act("unlisted_detail")

    def _of_topics(self) -> Iterator[Chance]:
        domain, about = self._domain, self._columns.about
        for label, chance in self._labels.items():
            kind, _, topic = label.partition(":")
            if chance < _NEGLIGIBLE or not topic:
                continue
            if label == "any:this":
                yield Act("inform", THIS, DONTCARE), chance
            elif kind == "any" and (slot := about(topic, domain.wishable)):
                yield from self._spots.indifferent(slot, chance)
            elif kind == "choices" and not self._says("choices"):
                slots = [slot for slot in domain.informable if domain.topics[slot] == topic]
                slot = next(iter(slots), about(topic, domain.wishable))
                yield Act("choices", slot) if slot else Act("unlisted_detail"), chance
            elif kind == "ask" and (slots := self._columns.all_about(topic, domain.requestable)):
                yield from ((Act("request", slot), chance) for slot in slots)
            elif kind == "ask" and not self._says("request", "confirm"):
                yield self._unforeseen(topic), chance
            elif kind == "implies":
                yield from self._implied(topic, chance)

    def _of_own_questions(self, preferred: Chances) -> Iterator[Chance]:
        """A column's wording may list questions that are new here: "can you describe it?"."""
        for act, chance in preferred.items():
            unknown = f"ask:{self._domain.topics.get(act.slot)}" not in self._labels
            if act.kind == "request" and unknown and self._domain.slots[act.slot].said_asking:
                yield act, chance**4

    def _unforeseen(self, topic: str) -> Act:
        """A question that is about none of the topics that this table is known to have."""
        askable = (s.slot for s in self._sentence.of_kind("column", "feature") if s.match in SURE)
        own = (slot for slot in askable if not self._domain.topics[slot])
        if slot := next(filter(self._domain.requestable.__contains__, own), ""):
            return Act("request", slot)
        said = set(self._sentence.words(0, len(self._sentence.tokens)).split())
        for each, cues in knowledge()["asked_by"].items():
            slot = self._columns.about(each, self._domain.requestable)
            if slot and not said.isdisjoint(cues) and said.isdisjoint(("open", "close")):
                return Act("request", slot)
        if topic == "hours":
            return Act("hours")
        for spot in self._sentence.of_kind("degree"):
            asked = self._sentence.words(max(0, spot.start - 1), spot.end + 2).split()
            about_it = asked[0] == "how" and asked[-1] in ("it", "that", "this", "they")
            if about_it and (slot := self._columns.of_degree(spot)[0]):
                return Act("request", slot)
        return self._asked(self._sentence.words(0, len(self._sentence.tokens)))

    def _implied(self, concept: str, chance: float) -> Iterator[Chance]:
        slot, value = self._implications.get(concept.removeprefix("not_"), ("", ""))
        price = "" if slot else self._columns.about("price", self._domain.amounts)
        if slot in self._domain.informable and not self._speaks_of(*self._domain.twins(slot)):
            answers = self._domain.slots[slot].yes_no
            kind = "deny" if concept.startswith("not_") else "inform"
            yield Act(kind, slot, answers.yes if answers else value), chance
        elif price and concept in _PRICE_SIGNS:
            sign, ruled_out = _PRICE_SIGNS[concept], concept.startswith("not_")
            yield from self._spots.half(
                price, sign, chance * (not self._speaks_of(price)), ruled_out
            )
        elif slot not in self._domain.informable and not self._says(*VALUE_KINDS, *BOUND_KINDS):
            yield Act("unlisted"), chance

    def _tidied(self) -> Chances:
        """Without acts that only say again, less exactly, what another does."""
        gone = {Act("count"), Act("list"), Act("help")} if self._says("choices") else set()
        if any(
            act.kind == "compare" and act.slot and p > _LIKELY for act, p in self._chances.items()
        ):
            gone.add(Act("compare"))
        one_offer = sum(a.kind == "refer" and p > _LIKELY for a, p in self._chances.items()) == 1
        if one_offer and self._says("confirm"):
            # "Does the other one have wifi?" is about that one alone.
            gone.add(Act("compare"))
        asked_for = (
            a.slot for a, p in self._chances.items() if a.kind == "request" and p > _LIKELY
        )
        gone |= {
            Act("choices", twin)
            for slot in asked_for
            for twin in self._domain.twins(slot)
            if self._chances.get(Act("choices", twin), 0.0) < _LIKELY
        }
        for act, chance in self._chances.items():
            if act.kind == "inform" and act.value != DONTCARE and chance > _LIKELY:
                gone |= {Act("inform", act.slot, DONTCARE), Act("unlisted", act.slot)}
        return {act: chance for act, chance in self._chances.items() if act not in gone}
