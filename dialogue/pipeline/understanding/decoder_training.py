"""Training a domain's decoder on generated text and any labelled turns."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np
from scipy.special import expit

from dialogue.acts import DONTCARE, Act, Acts
from dialogue.domains.domain import Domain
from dialogue.pipeline.understanding.decoder import SPOTTED, Decoder, acts_of, turn_acts, usable
from dialogue.pipeline.understanding.examples import Example, generate_examples
from dialogue.pipeline.understanding.features import extract
from dialogue.pipeline.understanding.lexicon import Lexicon
from dialogue.pipeline.understanding.lexicon_building import build_lexicon
from dialogue.pipeline.understanding.network import Network
from dialogue.pipeline.understanding.network_training import Row, Shape, temperature, train_network
from dialogue.words import joined

_GENERATED = 36_000
_MOST_ROWS = 400
_OFTEN_MISSED = 10
# Beside real turns, generated ones only fill the gaps. Their imitation of a recogniser's mistakes
# is the least to be trusted.
_GENERATED_WEIGHT, _GENERATED_TYPED_WEIGHT = 0.05, 0.3
_SHAPES = {
    "turn_network": Shape(hidden=16, epochs=6, exclusive=False),
    "value_network": Shape(hidden=16, epochs=5, exclusive=True),
    "slot_network": Shape(hidden=8, epochs=5, exclusive=True),
}


def train_decoder(domain: Domain, real: Sequence[Example], seed: int) -> Decoder:
    lexicon = build_lexicon(domain, real)
    acts = turn_acts(domain) + _often_missed(lexicon, real)
    # What is learned of one name holds for all, and searching thousands for near misses is slow.
    sample, spotter = domain, lexicon
    if len(domain.entities) > _MOST_ROWS:
        sample = replace(domain, entities=tuple(Random(seed).sample(domain.entities, _MOST_ROWS)))
        spotter = build_lexicon(sample, real)
    generated = generate_examples(sample, spotter, _GENERATED, Random(seed))
    rows = _rows(spotter, acts, generated, discounted=bool(real))
    real_rows = _rows(lexicon, acts, real)
    if not all(example.complete for example in real):
        teacher = train_network(rows["turn_network"], _SHAPES["turn_network"], seed)
        real_rows["turn_network"] = [_completed(row, teacher) for row in real_rows["turn_network"]]
    networks = {
        name: train_network(rows[name] + real_rows[name], shape, seed)
        for name, shape in _SHAPES.items()
    }
    return Decoder(lexicon, acts, **networks)


def find_temperatures(decoder: Decoder, held_out: Sequence[Example]) -> dict[str, float]:
    return {
        name: temperature(getattr(decoder, name), rows, _SHAPES[name])
        for name, rows in _rows(decoder.lexicon, decoder.turn_acts, held_out).items()
        if rows
    }


def calibrated(decoder: Decoder, temperatures: dict[str, float]) -> Decoder:
    networks = {
        name: replace(getattr(decoder, name), temperature=value)
        for name, value in temperatures.items()
    }
    return replace(decoder, **networks)


def _often_missed(lexicon: Lexicon, real: Sequence[Example]) -> Acts:
    """Values that callers often say and no hypothesis holds. The turn network guesses these."""
    known, missed = set(lexicon.values), Counter[Act]()
    for example in real:
        text = joined(" ".join(hypothesis.text for hypothesis in example.heard[:3]))
        informs = (act for act in example.acts if act.kind == "inform")
        missed.update(
            act
            for act in informs
            if (act.slot, act.value) in known and joined(act.value) not in text
        )
    return tuple(sorted(act for act, count in missed.items() if count >= _OFTEN_MISSED))


def _completed(row: Row, teacher: Network) -> Row:
    """Fill unlabelled acts with a teacher's guesses. Left open, they drift towards "never"."""
    guesses = expit(teacher.logits(row.features))
    return replace(row, targets=np.where(np.isnan(row.targets), guesses, row.targets).tolist())


def _rows(
    lexicon: Lexicon, acts: Acts, examples: Sequence[Example], discounted: bool = False
) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {name: [] for name in _SHAPES}
    for example in examples:
        if not (heard := usable(example.heard)):
            continue
        features, said = extract(lexicon, heard, example.system_acts), set(example.acts)
        weight = _GENERATED_TYPED_WEIGHT if len(heard) == 1 else _GENERATED_WEIGHT
        weight = weight if discounted else 1.0
        # Goal labels show only what was informed.
        targets = [
            float(act in said) if example.complete or act.kind == "inform" else math.nan
            for act in acts
        ]
        for position, act in enumerate(acts):
            if act.value != DONTCARE and features.masses.get((act.slot, act.value), 0) > SPOTTED:
                targets[position] = math.nan
        rows["turn_network"].append(Row(features.turn, targets, weight))
        for candidate, row in features.candidates.items():
            roles = acts_of(lexicon, candidate)
            possible = [act in said for act in roles]
            if not any(possible):
                open_roles = (
                    ("none",) if example.complete else ("none", "deny", "confirm", "request")
                )
                possible = [act.kind in open_roles for act in roles]
            name = "slot_network" if candidate[1] == DONTCARE else "value_network"
            rows[name].append(Row(row, [float(each) for each in possible], weight))
    return rows
