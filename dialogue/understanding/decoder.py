"""The semantic decoder: N-best text and the system's last acts in, N-best acts out.

One network gives the probability of each act that has no value. Another gives, for each value
that the lexicon spots, the probability that it is informed, denied, checked or not meant at all.
A third does the like for each slot that is named.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter
from scipy.special import expit, softmax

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
from dialogue.understanding.features import Candidate, extract
from dialogue.understanding.lexicon import Lexicon
from dialogue.understanding.network import Network
from dialogue.understanding.words import words

ROLES = ("none", *VALUE_KINDS)
# Of a mention of a slot's name: it means nothing, "any", or a request.
SLOT_ROLES = ("none", "inform", "request")
N_BEST = 10
# A value in more of the N-best list than this is left to the value network alone.
SPOTTED = 0.3
_NEGLIGIBLE = 0.002
_SURE = 0.999
_TRUST_IN_MENTION = 0.7
_WORDS = TypeAdapter(tuple[Lexicon, Acts])


def turn_acts(domain: Domain) -> Acts:
    """The acts that are decided for the turn as a whole."""
    return (
        *map(Act, SLOTLESS_KINDS),
        *(Act("request", slot) for slot in domain.requestable),
        *(Act("inform", slot, DONTCARE) for slot in (THIS, *domain.informable)),
    )


def acts_of(lexicon: Lexicon, candidate: Candidate) -> Acts:
    """The act that each role of a candidate stands for."""
    slot, value = candidate
    roles = SLOT_ROLES if value == DONTCARE else ROLES
    acts = tuple(Act(role, slot, "" if role == "request" else value) for role in roles)
    if value == DONTCARE and lexicon.yes_no:
        # "With parking" and "no parking" are two more roles, which other slots never take.
        acts += tuple(Act("inform", slot, each) for each in lexicon.yes_no.get(slot, ("", "")))
    return acts


def usable(heard: Sequence[TextHypothesis]) -> list[TextHypothesis]:
    """The hypotheses worth weighing, or none if no words were heard."""
    likely = [hypothesis for hypothesis in heard[:N_BEST] if hypothesis.probability > 0]
    return likely if any(words(hypothesis.text) for hypothesis in likely) else []


@dataclass(frozen=True)
class Decoder:
    lexicon: Lexicon
    turn_acts: Acts
    turn_network: Network
    value_network: Network
    slot_network: Network

    def decode(self, heard: Sequence[TextHypothesis], system: Acts) -> tuple[ActHypothesis, ...]:
        heard = usable(heard)
        if not heard:
            return (ActHypothesis((), 1.0),)
        features = extract(self.lexicon, heard, system)
        chances = dict(
            zip(
                self.turn_acts, expit(self.turn_network.logits(features.turn)).tolist(), strict=True
            )
        )
        for candidate, row in features.candidates.items():
            network = self.slot_network if candidate[1] == DONTCARE else self.value_network
            odds = softmax(network.logits(row)).tolist()
            for act, chance in list(zip(acts_of(self.lexicon, candidate), odds, strict=True))[1:]:
                if candidate[1] != DONTCARE:
                    faint = act in chances and features.masses[candidate] <= SPOTTED
                    chances[act] = (chance + chances[act]) / 2 if faint else chance
                elif act in chances:
                    # The words around a slot's name say more than the whole of a long turn.
                    trust = _TRUST_IN_MENTION * features.masses[candidate]
                    chances[act] += trust * (chance - chances[act])
                elif act.kind == "inform" and act.slot in self.lexicon.yes_no:
                    chances[act] = chance
        for act in system:
            if act.kind == "request" and act.slot in self.lexicon.yes_no:
                self._take_as_answer(chances, act.slot)
        return _n_best(chances)

    def _take_as_answer(self, chances: dict[Act, float], slot: str) -> None:
        """After "should it allow dogs?", a bare yes or no gives the value."""
        given = sum(p for act, p in chances.items() if act.slot in (slot, THIS) and act.value)
        for kind, value in zip(("affirm", "negate"), self.lexicon.yes_no[slot], strict=True):
            answer = Act("inform", slot, value)
            chances[answer] = chances.get(answer, 0.0) + max(0, 1 - given) * chances.pop(Act(kind))

    def suits(self, domain: Domain) -> bool:
        """Whether it was trained for exactly this domain's slots, values and names."""
        values = {(slot, value) for slot, each in domain.informable.items() for value in each}
        values |= {(NAME, name) for name in domain.names}
        same_acts = turn_acts(domain) == tuple(
            a for a in self.turn_acts if a.value in ("", DONTCARE)
        )
        return same_acts and set(self.lexicon.values) == values

    def to_arrays(self) -> Arrays:
        text = np.frombuffer(_WORDS.dump_json((self.lexicon, self.turn_acts)), dtype=np.uint8)
        networks = nest("turn", self.turn_network.to_arrays())
        networks |= nest("value", self.value_network.to_arrays())
        return {"words": text} | networks | nest("slot", self.slot_network.to_arrays())

    @staticmethod
    def from_arrays(arrays: Arrays) -> "Decoder":
        lexicon, acts = _WORDS.validate_json(arrays["words"].tobytes())
        networks = (Network.from_arrays(part(name, arrays)) for name in ("turn", "value", "slot"))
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
