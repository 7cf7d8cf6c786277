"""DSTC2's format for a tracker's output (its handbook, appendix A.3)."""

import math
from collections.abc import Sequence

from dialogue.acts import NAME, ActHypothesis, to_dstc2
from dialogue.domains.domain import Domain
from dialogue.pipeline.tracker import Belief, Distribution


def tracked_turn(
    domain: Domain, caller: Sequence[ActHypothesis], belief: Belief
) -> dict[str, object]:
    method = dict(belief.method)
    method["none"] = method.get("none", 0.0) + method.pop("restart", 0.0)
    # A name looks a venue up. It is no part of the search.
    wishes = {slot: _rounded(goal) for slot, goal in belief.goals.items() if slot != NAME}
    return {
        # The format has one value for each slot, so wider wishes stand apart.
        "goal-labels": {slot: _single_values(domain, slot, goal) for slot, goal in wishes.items()},
        "wishes": wishes,
        "method-label": _rounded(method),
        "requested-slots": _rounded(belief.requested),
        "slu-hyps": [
            {"slu-hyp": to_dstc2(each.acts), "score": each.probability} for each in caller
        ],
    }


def _single_values(domain: Domain, slot: str, goal: Distribution) -> Distribution:
    values: Distribution = {}
    for text, probability in goal.items():
        if value := domain.one_value(slot, text):
            values[value] = values.get(value, 0.0) + probability
    return _rounded(values)


def _rounded(distribution: Distribution) -> Distribution:
    """Downwards, so that no sum passes 1."""
    return {key: math.floor(p * 1e6) / 1e6 for key, p in distribution.items()}
