"""Which column an amount, a word of degree or a topic is about."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from dialogue.domains.domain import Domain
from dialogue.domains.measures import units
from dialogue.pipeline.reading.spotting import Sentence, Spot, alone, degrees
from dialogue.words import joined

# A column that is named within this many words of an amount or a degree is the one meant.
_NEAR, _IN_REACH = 1, 6
# Where several columns could answer a question, this many do.
_ANSWERS = 3
# The kind of unit that a column of bare numbers is taken to be in.
_USUAL_UNIT = {"price": "money", "weight": "weight", "storage": "storage", "screen": "length"}
_STAND_INS = {"address": "area", "screen": "size", "length": "battery"}


@dataclass(frozen=True)
class Columns:
    domain: Domain
    sentence: Sentence
    # The slots that the system has just asked about.
    asked: set[str]

    def about(self, topic: str, among: Iterable[str]) -> str:
        """The likeliest column, or "" if the table has none."""
        return next(iter(self.all_about(topic, among)), "")

    def all_about(self, topic: str, among: Iterable[str]) -> list[str]:
        """Those that the turn names, if any. An amount says more than a scale of the same topic."""
        slots, topics = list(among), self.domain.topics
        named = {self.exact(each) for each in alone(self.sentence.of_kind("column"))}
        for each in (topic, _STAND_INS.get(topic)):
            found = [slot for slot in slots if topics[slot] == each]
            amounts = [slot for slot in found if slot in self._amounts]
            if found:
                return ([slot for slot in found if slot in named] or amounts or found)[:_ANSWERS]
        return []

    def exact(self, column: Spot) -> str:
        """For "storage", the capacity if there is one; but "drive size" means that very column."""
        return column.slot if self.is_label(column) else self._amount_for(column.slot)

    def is_label(self, column: Spot) -> bool:
        named = self.sentence.words(column.start, column.end)
        return joined(named) == joined(self.domain.slots[column.slot].label)

    def of_amount(self, number: Spot, bounded: bool) -> tuple[str, float]:
        """The column, or "", and the amount in that column's unit."""
        unit = self.unit_of(number)
        kind, size = units().get(unit, (unit.removesuffix("s"), 1))
        named = [self._amount_for(each.slot) for each in self._columns_near(number, _IN_REACH)]
        if unit in ("pound", "pounds") and "weight" in map(self.domain.topics.get, named[:1]):
            kind, size = units()["lb"]
        if unit:
            slots = [slot for slot in self._amounts if self._unit(slot) == kind]
            slots = (
                [slot for slot in named if slot in slots]
                or self._plausible(slots, number.number * size)
                or slots
            )
            return next(iter(slots), ""), number.number * size
        close = [self._amount_for(each.slot) for each in self._columns_near(number, _NEAR)]
        hinted = [self.of_degree(each)[0] for each in self.sentence.of_kind("degree")]
        likely = [
            *named,
            *hinted,
            *map(self._amount_for, sorted(self.asked)),
            *self._amounts[: 99 * bounded],
        ]
        slots = [
            slot for slot in close if slot in self._amounts and self._fits(slot, number.number, 5)
        ]
        # A limit that no row comes near is still one, beside its column's name.
        limited = [slot for slot in named[:1] if bounded and slot in self._amounts]
        beside = limited if self._columns_near(number, _NEAR + 2) else []
        slots = (
            slots
            or self._plausible(beside, number.number)
            or self._plausible(likely, number.number)
        )
        return next(iter(slots or beside), ""), number.number

    def unit_of(self, number: Spot) -> str:
        """The word after it, or after the other end of its range: "five to eight kilos"."""
        own = {self.domain.measures[slot].unit for slot in self._amounts}
        ends = [each for each in self.sentence.of_kind("number") if each.start >= number.start]
        for each in (each for each in ends[:2] if each.gap(number) <= 2):
            following = self.sentence.words(each.end, each.end + 2).split()
            for word in following[: 1 + (following[:1] == ["plus"])]:
                if word in units() or word.removesuffix("s") in own:
                    return word
        return ""

    def of_degree(self, spot: Spot) -> tuple[str, int]:
        """The column, or "", and whether the word points up or down it."""
        measures, topics = self.domain.measures, self.domain.topics
        if spot.kind == "column":
            return self._amount_for(spot.slot) if spot.slot in measures else "", 1
        senses = degrees()[self.sentence.words(spot.start, spot.end)]
        sign, own = senses[0]
        vague = not own or own[0] in ("size", "rating", "length")
        for column in self._columns_near(spot, _IN_REACH if vague else _NEAR):
            if column.slot in measures and (vague or topics[column.slot] in own):
                return self._amount_for(column.slot), sign
        for sign, own in senses:
            for topic in own:
                if slot := self.about(topic, measures):
                    return slot, sign
        return next((slot for slot in sorted(self.asked) if vague and slot in measures), ""), sign

    def names(self, slot: str) -> bool:
        return slot in self.asked or any(
            each.slot == slot for each in self.sentence.of_kind("column")
        )

    def beside(self, spot: Spot) -> list[str]:
        return [each.slot for each in self._columns_near(spot, _NEAR)]

    def _columns_near(self, spot: Spot, reach: int) -> list[Spot]:
        """Nearest first. An adjective goes with the word after it."""
        near = (each for each in self.sentence.of_kind("column") if 0 <= each.gap(spot) <= reach)
        return sorted(near, key=lambda each: (each.gap(spot), each.start < spot.start))

    @cached_property
    def _amounts(self) -> list[str]:
        """A bare number is a price before it is anything else."""
        slots = (slot for slot, measure in self.domain.measures.items() if not measure.is_scale)
        return sorted(slots, key=lambda slot: self.domain.topics[slot] != "price")

    def _amount_for(self, slot: str) -> str:
        twins = (each for each in self.domain.twins(slot) if each in self._amounts)
        return slot if slot in self._amounts else next(twins, slot)

    def _unit(self, slot: str) -> str:
        return self.domain.measures[slot].unit or _USUAL_UNIT.get(self.domain.topics[slot], "")

    def _plausible(self, slots: Iterable[str], number: float) -> list[str]:
        amounts = [slot for slot in slots if slot in self._amounts]
        return [slot for slack in (1.3, 4) for slot in amounts if self._fits(slot, number, slack)]

    def _fits(self, slot: str, number: float, slack: float) -> bool:
        ranked = self.domain.measures[slot].ranked
        # Beside its column's name, even nought is plausible.
        low = min(ranked[0], 0) if slack > 4 else ranked[0] / slack
        return low <= number <= ranked[-1] * slack
