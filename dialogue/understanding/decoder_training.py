"""Training a domain's decoder on generated text and any labelled turns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from dialogue.acts import Act, Acts
from dialogue.domains.domain import Domain
from dialogue.understanding.decoder import ROLES, Decoder, turn_acts
from dialogue.understanding.examples import Example, generate_examples
from dialogue.understanding.features import extract
from dialogue.understanding.lexicon import Lexicon
from dialogue.understanding.lexicon_building import build_lexicon
from dialogue.understanding.network_training import Row, Shape, temperature, train_network

_GENERATED = 40_000
# Beside real turns, generated ones only fill the gaps.
_GENERATED_WEIGHT = 0.15
_TURN = Shape(hidden=32, epochs=6, exclusive=False)
_VALUE = Shape(hidden=16, epochs=5, exclusive=True)


@dataclass(frozen=True)
class Temperatures:
    turn: float
    value: float

    def applied(self, decoder: Decoder) -> Decoder:
        return replace(
            decoder,
            turn_network=replace(decoder.turn_network, temperature=self.turn),
            value_network=replace(decoder.value_network, temperature=self.value),
        )


def train_decoder(domain: Domain, real: Sequence[Example], seed: int) -> Decoder:
    lexicon, acts = build_lexicon(domain, real), turn_acts(domain)
    generated = generate_examples(domain, lexicon, _GENERATED, Random(seed))
    turns, values = _rows(lexicon, acts, generated, _GENERATED_WEIGHT if real else 1.0)
    real_turns, real_values = _rows(lexicon, acts, real, 1.0)
    return Decoder(
        lexicon,
        acts,
        train_network(turns + real_turns, _TURN, seed),
        train_network(values + real_values, _VALUE, seed),
    )


def calibrate(decoder: Decoder, held_out: Sequence[Example]) -> Temperatures:
    turns, values = _rows(decoder.lexicon, decoder.turn_acts, held_out, 1.0)
    return Temperatures(
        temperature(decoder.turn_network, turns, _TURN) if turns else 1.0,
        temperature(decoder.value_network, values, _VALUE) if values else 1.0,
    )


def _rows(
    lexicon: Lexicon, acts: Acts, examples: Sequence[Example], weight: float
) -> tuple[list[Row], list[Row]]:
    turns, values = [], []
    for example in examples:
        if not example.heard:
            continue
        features = extract(lexicon, example.heard, example.system_acts)
        said = set(example.acts)
        known = [example.complete or act.kind == "inform" for act in acts]
        targets = [
            float(act in said) if is_known else math.nan
            for act, is_known in zip(acts, known, strict=True)
        ]
        turns.append(Row(features.turn, targets, weight))
        for (slot, value), row in features.candidates.items():
            roles = [float(Act(role, slot, value) in said) for role in ROLES]
            if not any(roles):
                # Goal labels show only that the value was not informed.
                roles = [
                    float(role == "none" or (role != "inform" and not example.complete))
                    for role in ROLES
                ]
            values.append(Row(row, roles, weight))
    return turns, values
