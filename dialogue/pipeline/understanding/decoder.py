"""A domain's own decoder: N-best text and the system's last acts in, each act's probability out.

One network gives the probability of each act that has no value. Another gives, for each value
that the lexicon spots, the probability that it is informed, denied, checked or not meant at all.
A third does the like for each slot that is named.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from pydantic import TypeAdapter

from dialogue.acts import (
    DONTCARE,
    NAME,
    SLOTLESS_KINDS,
    THIS,
    VALUE_KINDS,
    Act,
    Acts,
    TextHypothesis,
)
from dialogue.arrays import Arrays, nest, part
from dialogue.domains.domain import Domain
from dialogue.pipeline.understanding.features import Candidate, extract
from dialogue.pipeline.understanding.hypotheses import N_BEST
from dialogue.pipeline.understanding.lexicon import Lexicon
from dialogue.pipeline.understanding.network import Network
from dialogue.words import words

ROLES = ("none", *VALUE_KINDS)
# Of a mention of a slot's name: it means nothing, "any", or a request.
SLOT_ROLES = ("none", "inform", "request")
# A value in more of the N-best list than this is left to the value network alone.
SPOTTED = 0.3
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

    def chances(self, heard: Sequence[TextHypothesis], system: Acts) -> dict[Act, float]:
        """For hypotheses that are `usable`."""
        features = extract(self.lexicon, heard, system)
        chances = dict(
            zip(
                self.turn_acts,
                scipy.special.expit(self.turn_network.logits(features.turn)).tolist(),
                strict=True,
            )
        )
        for candidate, row in features.candidates.items():
            network = self.slot_network if candidate[1] == DONTCARE else self.value_network
            odds = scipy.special.softmax(network.logits(row)).tolist()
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
        return chances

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
