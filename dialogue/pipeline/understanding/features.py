"""Sparse features of a turn, pooled over the N-best list.

Values and slot names give way to placeholders, so what is learned about one value holds for all
(Henderson et al., 2014). The turn as a whole gets one row of features, and so does each value
or slot that it may mention.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from dialogue.acts import DONTCARE, NAME, Acts, TextHypothesis
from dialogue.pipeline.understanding.lexicon import SURE, Lexicon, Mention
from dialogue.words import words

# Recognisers are overconfident, so their probabilities are flattened by this power.
_FLATTENING = 0.6

Features = dict[str, float]
# A slot and a value. The slot's own name stands as "don't care": it may mean that, or a request.
Candidate = tuple[str, str]


@dataclass(frozen=True)
class TurnFeatures:
    turn: Features
    candidates: dict[Candidate, Features]
    # The share of the N-best list that mentions each candidate.
    masses: dict[Candidate, float]


def shares(heard: Sequence[TextHypothesis]) -> list[float]:
    flattened = [hypothesis.probability**_FLATTENING for hypothesis in heard]
    return [each / sum(flattened) for each in flattened]


def extract(lexicon: Lexicon, heard: Sequence[TextHypothesis], system: Acts) -> TurnFeatures:
    turn: Features = defaultdict(float)
    candidates: dict[Candidate, Features] = defaultdict(lambda: defaultdict(float))
    ranks: dict[Candidate, int] = {}
    for rank, (hypothesis, weight) in enumerate(zip(heard, shares(heard), strict=True)):
        sentence = words(hypothesis.text)
        mentions = lexicon.mentions(sentence)
        tokens = _with_placeholders(sentence, mentions)
        for name in _n_grams([token for token in tokens if token], mentions):
            turn[name] += weight
        around: dict[Candidate, dict[str, None]] = defaultdict(dict)
        for mention in mentions:
            candidate = (mention.sense.slot, mention.sense.value or DONTCARE)
            around[candidate] |= dict.fromkeys(_around(mention, sentence, tokens, mentions))
        for candidate, present in around.items():
            ranks.setdefault(candidate, rank)
            features = candidates[candidate]
            for name in present:
                features[name] += weight

    context = {f"system {act.kind}" for act in system} or {"system silent"}
    sureness = f"top {int(5 * heard[0].probability)}"
    turn |= dict.fromkeys([*sorted(context), sureness], 1.0)
    for act in system:
        turn[f"system {act.kind} {act.slot}"] = 1.0
        if act.value == DONTCARE:
            turn[f"system {act.kind} any"] = 1.0
    masses = {candidate: features["said"] for candidate, features in candidates.items()}
    for candidate, features in candidates.items():
        slot, value = candidate
        mass = masses[candidate]
        rivals = [each for other, each in masses.items() if other[0] == slot and other != candidate]
        # Shares of the value's own mass, so that a faint value's context reads as clearly.
        for name in features:
            features[name] /= mass
        names = [*sorted(context), sureness, f"slot {slot}", f"rank {min(ranks[candidate], 4)}"]
        names += [f"system {act.kind} this slot" for act in system if act.slot == slot]
        names += [f"system {act.kind} this value" for act in system if act.value == value]
        names += [
            f"mass over {limit}" for limit in (0.05, 0.1, 0.2, 0.4, 0.7, 0.99) if mass > limit
        ]
        if slot in lexicon.yes_no:
            # "Any parking" is a wish, where "any area" is not. Such slots get their own weights.
            for name in list(features):
                features[f"whether {name}"] = features.pop(name)
        if len(heard) == 1:
            # Typed, or heard beyond doubt: what a recogniser tends to get wrong does not apply.
            names += [f"certain {name}" for name in features if name.startswith("match")]
        elif slot != NAME:
            names.append(f"value {value}")
        features |= dict.fromkeys(names, 1.0)
        features |= {"mass": 2 * mass, "rival mass": 2 * max(rivals, default=0.0)}
        features["outranked"] = float(max(rivals, default=0.0) > mass + 1e-6)
    return TurnFeatures(turn, candidates, masses)


def _with_placeholders(sentence: list[str], mentions: list[Mention]) -> list[str]:
    """As long as the sentence: a sure mention becomes a placeholder and empty strings."""
    tokens = list(sentence)
    for mention in reversed(mentions):
        sense = mention.sense
        if sense.match in SURE:
            placeholder = f"<{sense.slot}>" if sense.value else f"<?{sense.slot}>"
            tokens[mention.start : mention.end] = [placeholder] + [""] * (
                mention.end - mention.start - 1
            )
    return tokens


def _n_grams(tokens: list[str], mentions: list[Mention]) -> dict[str, None]:
    padded = ["^", *tokens, "$"]
    names = [*tokens, f"length {min(len(tokens), 6)}"]
    names += map(" ".join, pairwise(padded))
    names += map(" ".join, zip(padded, padded[1:], padded[2:], strict=False))
    for position, token in enumerate(tokens):
        # What a slot's name means depends on words some way off: "don't care about the price".
        if token.startswith("<?"):
            names += (f"{other} .. {token}" for other in tokens[max(0, position - 4) : position])
            names += (f"{token} .. {other}" for other in tokens[position + 1 : position + 4])
    names += (f"maybe {m.sense.slot} {bool(m.sense.value)}" for m in mentions if _is_weak(m))
    return dict.fromkeys(names)


def _around(
    mention: Mention, sentence: list[str], tokens: list[str], mentions: list[Mention]
) -> list[str]:
    sense = mention.sense
    own = {f"<{sense.slot}>": "<same>", f"<?{sense.slot}>": "<?same>"}
    left = ["^", *(own.get(token, token) for token in tokens[: mention.start] if token)]
    right = [*(own.get(token, token) for token in tokens[mention.end :] if token), "$"]
    match = "sure" if sense.match in SURE else sense.match
    names = ["said", f"match {sense.match}", f"match {match} {sense.slot}"]
    names += (f"{' '.join(left[-size:])} _" for size in (1, 2, 3))
    names += (f"_ {' '.join(right[:size])}" for size in (1, 2))
    names += (f"{left[-1]} _ {right[0]}", f"{left[-1]} _{sense.slot}", f"_{sense.slot} {right[0]}")
    names += (f"{token} .. _" for token in left[-5:])
    names += (f"_ .. {token}" for token in right[:5])
    names += (f"{a} {b} .. _" for a, b in pairwise(left[-7:]))
    names += (f"with {token}" for token in (*left[1:], *right[:-1]))
    if _is_weak(mention):
        phrase = "".join(sentence[mention.start : mention.end])
        names += (f"{match} {left[-1]} _", f"{match} _ {right[0]}", f"{phrase} for {sense.value}")
        names.append(f"{match} of {min(len(phrase) // 3, 4)}")
    for other in mentions:
        if other is not mention and other.start < mention.end and mention.start < other.end:
            longer = other.end - other.start > mention.end - mention.start
            names.append(f"overlaps {other.sense.match} {other.sense.slot} {longer}")
    return names


def _is_weak(mention: Mention) -> bool:
    return mention.sense.match not in SURE
