"""DSTC2's format for a tracker's output (its handbook, appendix A.3)."""

import math
from collections.abc import Sequence

from dialogue.acts import NAME, ActHypothesis, to_dstc2
from dialogue.tracker import Belief, Distribution


def tracked_turn(caller: Sequence[ActHypothesis], belief: Belief) -> dict[str, object]:
    method = dict(belief.method)
    method["none"] = method.get("none", 0.0) + method.pop("restart", 0.0)
    return {
        # A name looks a venue up. It is no part of the search.
        "goal-labels": {
            slot: _rounded(goal) for slot, goal in belief.goals.items() if slot != NAME
        },
        "method-label": _rounded(method),
        "requested-slots": _rounded(belief.requested),
        "slu-hyps": [
            {"slu-hyp": to_dstc2(each.acts), "score": each.probability} for each in caller
        ],
    }


def _rounded(distribution: Distribution) -> Distribution:
    """Downwards, so that no sum passes 1."""
    return {key: math.floor(p * 1e6) / 1e6 for key, p in distribution.items()}
