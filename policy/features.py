"""The belief as a vector. Its inner product is the kernel of Su et al. (2018), equation 4."""

from bisect import bisect_right

import numpy as np

from dialogue.acts import CALLER_KINDS, DONTCARE
from dialogue.domains.domain import Domain
from dialogue.domains.wishes import is_plain
from dialogue.pipeline.state import Situation, State, situation_after
from dialogue.pipeline.tracker import METHODS, Belief

ADDED_FEATURES = 3
_RANKED_VALUES = 3
_MATCH_BINS = (1, 2, 5, 20)


def state_features(situation: Situation) -> np.ndarray:
    belief, state = situation.belief, situation.state
    features = [1.0]
    for slot in situation.domain.informable:
        goal = belief.goals.get(slot, {})
        # Sorted, because the shape of a goal matters to the choice and its values don't.
        ranked = [p for value, p in goal.items() if value != DONTCARE] + [0.0] * _RANKED_VALUES
        features += (belief.unmentioned(slot), goal.get(DONTCARE, 0.0), *ranked[:_RANKED_VALUES])
        features += (belief.grounded.get(slot, 0.0), slot in state.asked)
    features += (belief.method.get(method, 0.0) for method in METHODS)
    features += (belief.heard.get(kind, 0.0) for kind in CALLER_KINDS)
    features += (max(belief.requested.values(), default=0.0), bool(situation.requested))

    matches = [0.0] * (len(_MATCH_BINS) + 1)
    matches[bisect_right(_MATCH_BINS, len(situation.matches))] = 1.0
    fits, offered = situation.current_fits, situation.current is not None
    refused = state.system_acts[0].kind.startswith("canthelp")
    features += (*matches, not offered, fits, offered and not fits, refused)
    features += (fits * belief.heard.get("reqalts", 0.0), refused and not situation.matches)
    # Later features go here and into ADDED_FEATURES, so that stored policies can be padded.
    chance = situation.doubted_amount[1]
    features += (chance, 4 * chance * (1 - chance))
    features.append(not all(map(is_plain, situation.constraints.values())))
    return np.array(features)


def feature_count(domain: Domain) -> int:
    return len(state_features(situation_after(domain, Belief(), State(), ())))
