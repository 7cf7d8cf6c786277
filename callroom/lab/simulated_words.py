"""A simulated call in words, for a reward that reads them."""

from collections.abc import Sequence
from random import Random

from dialogue.pipeline.generation import Templates
from dialogue.pipeline.loop import Exchange
from dialogue.pipeline.simulation.speaking import verbalise
from reward.arm import SpokenTurn


def in_words(exchanges: Sequence[Exchange], seed: int) -> tuple[SpokenTurn, ...]:
    """The caller's words are what the system took them to say, as a recogniser's would be."""
    rng, turns = Random(seed), []
    for each in exchanges:
        domain, heard = each.situation.domain, each.caller[:1]
        said = "".join(verbalise(domain, best.acts, rng) for best in heard)
        confidence = sum(best.probability for best in heard)
        turns.append(SpokenTurn(said, Templates(domain).reply(each, rng), confidence))
    return tuple(turns)
