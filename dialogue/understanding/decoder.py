"""The semantic decoder: N-best text and the system's last acts in, N-best acts out.

One network gives the probability of each act that has no value. Another gives, for each value
that the lexicon spots, the probability that it is informed, denied, checked or not meant at all.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter

from dialogue.acts import (
    DONTCARE,
    NAME,
    SLOTLESS_KINDS,
    THIS,
    VALUE_KINDS,
    Act,
    ActHypothesis,
    Acts,
    TextHypothesis,
)
from dialogue.arrays import Arrays, nest, part
from dialogue.domains.domain import Domain
from dialogue.understanding.features import N_BEST, extract
from dialogue.understanding.lexicon import Lexicon
from dialogue.understanding.network import Network
from dialogue.understanding.words import words

ROLES = ("none", *VALUE_KINDS)
_NEGLIGIBLE = 0.002
_SURE = 0.999
_WORDS = TypeAdapter(tuple[Lexicon, Acts])


def turn_acts(domain: Domain) -> Acts:
    """The acts that are decided for the turn as a whole."""
    return (
        *map(Act, SLOTLESS_KINDS),
        *(Act("request", slot) for slot in domain.requestable),
        *(Act("inform", slot, DONTCARE) for slot in (THIS, *domain.informable)),
    )


@dataclass(frozen=True)
class Decoder:
    lexicon: Lexicon
    turn_acts: Acts
    turn_network: Network
    value_network: Network

    def decode(self, heard: Sequence[TextHypothesis], system: Acts) -> tuple[ActHypothesis, ...]:
        if not any(words(hypothesis.text) for hypothesis in heard):
            return (ActHypothesis((), 1.0),)
        features = extract(self.lexicon, heard, system)
        logits = np.clip(self.turn_network.logits(features.turn), -30, 30)
        chances = dict(zip(self.turn_acts, (1 / (1 + np.exp(-logits))).tolist(), strict=True))
        for (slot, value), row in features.candidates.items():
            logits = self.value_network.logits(row)
            odds = np.exp(logits - logits.max())
            for kind, chance in zip(VALUE_KINDS, (odds / odds.sum()).tolist()[1:], strict=True):
                chances[Act(kind, slot, value)] = chance
        return _n_best(chances)

    def suits(self, domain: Domain) -> bool:
        """Whether it was trained for exactly this domain's slots, values and names."""
        values = {(slot, value) for slot, each in domain.informable.items() for value in each}
        values |= {(NAME, name) for name in domain.names}
        return self.turn_acts == turn_acts(domain) and set(self.lexicon.values) == values

    def to_arrays(self) -> Arrays:
        text = np.frombuffer(_WORDS.dump_json((self.lexicon, self.turn_acts)), dtype=np.uint8)
        networks = nest("turn", self.turn_network.to_arrays())
        return {"words": text} | networks | nest("value", self.value_network.to_arrays())

    @staticmethod
    def from_arrays(arrays: Arrays) -> "Decoder":
        lexicon, acts = _WORDS.validate_json(arrays["words"].tobytes())
        networks = (Network.from_arrays(part(name, arrays)) for name in ("turn", "value"))
        return Decoder(lexicon, acts, *networks)


def _n_best(chances: dict[Act, float]) -> tuple[ActHypothesis, ...]:
    """Acts are independent, except that a turn gives a slot at most one value in each role."""
    groups: dict[tuple[str, str], dict[Acts, float]] = defaultdict(dict)
    for act, chance in chances.items():
        if chance > _NEGLIGIBLE:
            groups[act.kind, act.slot][act,] = min(chance, _SURE)
    beam: list[tuple[float, Acts]] = [(1.0, ())]
    for options in groups.values():
        options[()] = max(1 - sum(options.values()), 1 - _SURE)
        grown = [
            (probability * chance, acts + more)
            for probability, acts in beam
            for more, chance in options.items()
            if not (more and _contradicts(more[0], acts))
        ]
        beam = sorted(grown, reverse=True)[:N_BEST]
    total = sum(probability for probability, _ in beam)
    return tuple(ActHypothesis(tuple(sorted(acts)), chance / total) for chance, acts in beam)


def _contradicts(act: Act, others: Acts) -> bool:
    return any(
        {act.kind, other.kind} == {"affirm", "negate"}
        or (act.value and (act.slot, act.value) == (other.slot, other.value))
        for other in others
    )
