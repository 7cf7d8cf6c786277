"""The acts that a spotted value, column, amount or word of degree stands for, in each role."""

import statistics
from collections.abc import Iterator

from dialogue.acts import (
    BOUND_KINDS,
    DONTCARE,
    NAME,
    Act,
    Acts,
)
from dialogue.domains.wishes import number_text
from dialogue.pipeline.reading.columns import Columns
from dialogue.pipeline.reading.labels import DEGREE_ROLES
from dialogue.pipeline.reading.spotting import Spot, also_called
from dialogue.pipeline.understanding.lexicon import SURE

Chance = tuple[Act, float]
VALUE_ACTS = {"want": "inform", "reject": "deny", "ask": "confirm"}
VALUE_ACTS |= {role: role for role in ("waive", "also", "refer")}
_DEGREE_ACTS = {(False, 1): "more", (False, -1): "less", (True, 1): "highest", (True, -1): "lowest"}
# "About 800" is within this share of it.
_ABOUT = 0.15
_EITHER = frozenset(
    {"or", "not", "no", "instead", "rather", "actually", "maybe", "otherwise", "sorry"}
)
# These say nothing unless their column is named or asked about: "a good laptop".
_VAGUE = frozenset(
    [
        "good",
        "standard",
        "average",
        "basic",
        "small",
        "medium",
        "large",
        "big",
        "high",
        "low",
        "long",
        "short",
    ]
)


class SpotActs:
    def __init__(self, columns: Columns, system: Acts, comparing: bool) -> None:
        self._columns, self._domain, self._sentence = columns, columns.domain, columns.sentence
        self._refused = {act.slot for act in system if act.kind == "canthelp"}
        self._comparing = comparing

    def of_spot(self, spot: Spot, roles: dict[str, float]) -> Iterator[Chance]:
        if spot.kind in ("degree", "column"):
            yield from self._of_degree(spot, roles)
        if spot.kind == "number":
            yield from self._of_amount(spot, roles)
        elif spot.kind == "column":
            yield from self._of_column(spot, roles)
        elif spot.kind == "name":
            yield Act("inform", NAME, spot.value), roles["want"] + roles["ask"] + roles["refer"]
            yield Act("deny", NAME, spot.value), roles["reject"]
        elif spot.kind == "feature":
            yield from self.of_feature(spot.slot, roles)
        elif spot.kind == "value" and not self._is_vague(spot):
            yield from self._of_value(spot, roles)

    def _of_value(self, spot: Spot, roles: dict[str, float]) -> Iterator[Chance]:
        words, measure = (
            self._sentence.words(spot.start, spot.end),
            self._domain.measures.get(spot.slot),
        )
        if words in also_called(self._domain.topics[spot.slot]):
            # "Forget the budget" is about the column.
            yield from self.indifferent(spot.slot, roles["waive"])
            roles = roles | {"waive": 0.0}
        if spot.slot in self._refused:
            # What the system has just found none of is not worth keeping beside it.
            roles = roles | {"want": roles["want"] + roles["also"], "also": 0.0}
        if self._is_needed_too(spot, roles):
            yield Act("need", spot.slot, spot.value), roles["want"] + roles["also"]
            roles = roles | {"want": 0.0, "also": 0.0}
        bounded = sum(roles[kind] for kind in BOUND_KINDS)
        if measure and spot.value in measure.numbers and bounded > roles["want"]:
            bound = Act(
                max(BOUND_KINDS, key=roles.__getitem__),
                spot.slot,
                number_text(measure.numbers[spot.value]),
            )
            yield bound, bounded + roles["want"]
            roles = roles | {"want": 0.0}
        else:
            roles = roles | {"want": roles["want"] + roles["about"] + bounded}
        yield from ((Act(kind, spot.slot, spot.value), roles[r]) for r, kind in VALUE_ACTS.items())

    def _is_needed_too(self, spot: Spot, roles: dict[str, float]) -> bool:
        """One row of a column of lists can have both "a pool and a sauna"."""
        topic, sentence = self._domain.topics[spot.slot], self._sentence
        if not self._domain.slots[spot.slot].separator or topic == "area":
            return False
        own = [s for s in sentence.of_kind("value") if s.slot == spot.slot and s.match in SURE]
        if len(own) < 2:
            return topic != "food" and roles["also"] > roles["want"]
        first, last = min(each.start for each in own), max(each.end for each in own)
        return spot.start > first and _EITHER.isdisjoint(sentence.words(first, last).split())

    def _is_vague(self, spot: Spot) -> bool:
        domain, beside = self._domain, self._columns.beside(spot)
        if self._sentence.words(spot.start, spot.end) not in _VAGUE or spot.slot in beside:
            return False
        own = domain.slots[spot.slot].adjective or domain.topics[spot.slot] == "size"
        return bool(beside) or not (own or self._columns.names(spot.slot))

    def of_feature(self, slot: str, roles: dict[str, float]) -> Iterator[Chance]:
        answers = self._domain.slots[slot].yes_no
        assert answers
        if slot not in self._domain.informable:
            yield Act("request", slot), roles["ask"]
            yield Act("unlisted"), roles["want"] + roles["reject"]
            return
        yield Act("inform", slot, answers.yes), roles["want"]
        yield Act("inform", slot, answers.no), roles["reject"]
        yield Act("inform", slot, DONTCARE), roles["waive"] + roles["also"]
        yield Act("confirm", slot, answers.yes), roles["ask"]
        yield Act("refer", slot, answers.yes), roles["refer"]

    def _of_column(self, spot: Spot, roles: dict[str, float]) -> Iterator[Chance]:
        slot = self._columns.exact(spot)
        if slot in self._domain.requestable:
            yield Act("request", slot), roles["ask"]
        if slot in self._domain.wishable:
            yield (
                Act("choices", spot.slot if spot.slot in self._domain.wishable else slot),
                roles["choices"],
            )
            if spot.end - spot.start > 1 and self._columns.is_label(spot):
                yield Act("inform", spot.slot, DONTCARE), roles["waive"]
            else:
                yield from self.indifferent(spot.slot, roles["waive"])

    def indifferent(self, slot: str, chance: float) -> Iterator[Chance]:
        """Not minding the price lifts a limit on it too, unless it only answers a question."""
        twins = self._domain.twins(slot)
        for each in self._columns.asked.intersection(twins) or twins:
            yield Act("inform", each, DONTCARE), chance

    def _of_amount(self, spot: Spot, roles: dict[str, float]) -> Iterator[Chance]:
        bounded = sum(roles[role] for role in (*BOUND_KINDS, "about"))
        slot, number = self._columns.of_amount(spot, bounded + roles["waive"] > roles["want"])
        if not slot:
            yield Act("unlisted"), bounded + roles["want"] * bool(self._columns.unit_of(spot))
            return
        limit, measure = number_text(number), self._domain.measures[slot]
        # "Under" and "at most" are too alike to let the doubt between them weaken the wish.
        for pair in (("under", "at_most"), ("over", "at_least")):
            yield (
                Act(max(pair, key=roles.__getitem__), slot, limit),
                sum(map(roles.__getitem__, pair)),
            )
        yield Act("request", slot), roles["ask"]
        yield Act("inform", slot, DONTCARE), roles["waive"]
        cell = measure.cells.get(number, "")
        if self._domain.topics[slot] == "price" and slot not in self._domain.informable:
            # Nobody wants to pay exactly that.
            yield Act("at_most", slot, limit), roles["want"]
            wanted = roles["about"]
        elif cell or slot in self._domain.informable:
            cell = cell or limit
            yield Act("inform", slot, cell), roles["want"] + roles["about"]
            yield from ((Act(VALUE_ACTS[r], slot, cell), roles[r]) for r in ("reject", "also"))
            wanted = 0.0
        else:
            wanted = roles["want"] + roles["about"]
        yield Act("at_least", slot, number_text(number * (1 - _ABOUT))), wanted
        yield Act("at_most", slot, number_text(number * (1 + _ABOUT))), wanted
        if cell:
            yield Act("refer", slot, cell), roles["refer"]

    def _of_degree(self, spot: Spot, roles: dict[str, float]) -> Iterator[Chance]:
        slot, sign = self._columns.of_degree(spot)
        if not slot:
            kind = "unlisted_detail" if self._comparing else "unlisted"
            yield Act(kind), sum(roles[role] for role in DEGREE_ROLES)
            return
        for role in DEGREE_ROLES:
            kind = _DEGREE_ACTS[
                role in ("most", "least"), sign if role in ("more", "most") else -sign
            ]
            yield Act("compare", slot, kind) if self._comparing else Act(kind, slot), roles[role]
        values = [s for s in self._sentence.of_kind("value") if s.gap(spot) < 0]
        if spot.kind == "degree" and all(map(self._is_vague, values)):
            if slot in self._domain.requestable:
                yield Act("request", slot), roles["ask"]
            is_quality = any(each.start == spot.start for each in self._sentence.of_kind("quality"))
            if self._columns.beside(spot) or (is_quality and not self._sentence.has_amount):
                yield from self.half(slot, sign, roles["want"])
                yield from self.half(slot, sign, roles["reject"], ruled_out=True)

    def half(
        self, slot: str, sign: int, chance: float, ruled_out: bool = False
    ) -> Iterator[Chance]:
        """A "big" screen is one from the bigger half. The reply says where that begins."""
        if slot in self._domain.amounts and not self._domain.measures[slot].is_scale:
            ranked = self._domain.measures[slot].ranked
            middle = statistics.median_low(ranked) if sign > 0 else statistics.median_high(ranked)
            kinds = ("at_most", "at_least") if ruled_out else ("over", "under")
            yield Act(kinds[sign < 0], slot, number_text(middle)), chance
