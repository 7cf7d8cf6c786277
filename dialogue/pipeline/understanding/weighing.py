"""How far the reader is believed, against a domain's own decoder.

The decoder weighs a recogniser's whole list, and so knows best what was said. The reader takes one
sentence at a time, and knows best what was meant by it. The numbers were chosen on DSTC2 dev.
"""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from dialogue.acts import DONTCARE, SLOTLESS_KINDS, Act, Acts, TextHypothesis
from dialogue.pipeline.understanding.features import shares
from dialogue.pipeline.understanding.hypotheses import Groups, mixed
from dialogue.words import words

# The reader's share: at least, beside generated text and beside real turns; and at most.
_LEAST, _LEAST_BESIDE_REAL, _MOST = 0.5, 0.03, 0.97
# Powers of clarity. To overrule the decoder takes clearer words than to add to it.
_TO_ADD, _TO_OVERRULE = 4, 24
_SECONDED = 0.4


def weighed(read: Groups, decoded: Groups, heard: Sequence[TextHypothesis], real: bool) -> Groups:
    """`real` if the decoder has learned from real turns, which the reader never has."""
    adds = max((p for acts, p in read.items() if _is_new(acts, decoded)), default=0.0)
    wishes = ((acts, p) for acts, p in decoded.items() if acts[0].kind == "inform")
    overrules = max((p - read.get(acts, 0.0) for acts, p in wishes), default=0.0) if real else 1.0
    clarity, least = _clarity(heard), _LEAST_BESIDE_REAL if real else _LEAST
    reason = max(adds * clarity**_TO_ADD, overrules * clarity**_TO_OVERRULE)
    share = least + reason * (_MOST - least)
    groups = mixed([(share, read), (1 - share, decoded)])
    for acts, chance in read.items():
        if acts[0].kind in (*SLOTLESS_KINDS, "request") and chance > _SECONDED:
            # Only a wish can be turned round by its context. In the rest, the surer one is right.
            groups[acts] = max(groups[acts], decoded.get(acts, 0.0))
    return groups


def with_strange_word(
    groups: Groups, best_reading: dict[Act, float], heard: Sequence[TextHypothesis]
) -> Groups:
    """A name that the table lacks is often strange to the recogniser too, whose other guesses
    are then nonsense. So they count against it only by their own probability."""
    strange = {
        (act,): max(groups.get((act,), 0.0), chance * heard[0].probability)
        for act, chance in best_reading.items()
        if act.kind == "unlisted" and act.slot and heard[1:]
    }
    return groups | strange


def sharpened(chances: dict[Act, float]) -> dict[Act, float]:
    """The reader learns on roughened text, so of words that are beyond doubt it is too unsure."""
    return {act: p**2 / (p**2 + (1 - p) ** 2) for act, p in chances.items()}


def _is_new(acts: Acts, decoded: Groups) -> bool:
    first = acts[0]
    if first.kind == "inform":
        return first.value != DONTCARE and acts not in decoded
    return first.kind not in (*SLOTLESS_KINDS, "request", "confirm")


def _clarity(heard: Sequence[TextHypothesis]) -> float:
    """The share of the best hypothesis's words that the list agrees on. Typing gives 1."""
    best = words(heard[0].text)
    alike = (Levenshtein.normalized_similarity(best, words(each.text)) for each in heard)
    return sum(share * each for share, each in zip(shares(heard), alike, strict=True))
