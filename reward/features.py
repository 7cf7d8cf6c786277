"""Turn features that suit any domain: the counterpart of F74 (Su et al., 2018, section 6.2).

They hold acts, beliefs and the turn number. The task's goal has no way in.
"""

import math

import numpy as np

from dialogue.actions import FIXED_ACTIONS, SLOT_ACTIONS
from dialogue.acts import CALLER_KINDS
from dialogue.loop import Exchange
from dialogue.state import MAX_TURNS
from dialogue.tracker import METHODS, Belief

_SLOTS = 6
_ACTION_KINDS = (*SLOT_ACTIONS, *FIXED_ACTIONS)


def turn_features(exchange: Exchange) -> np.ndarray:
    situation = exchange.situation
    belief, informable = situation.belief, situation.domain.informable
    kinds = {act.kind for act in situation.caller_acts} or {"null"}
    features: list[float] = [kind in kinds for kind in CALLER_KINDS]

    features += (belief.method.get(method, 0.0) for method in METHODS)
    slots = list(informable)[:_SLOTS]
    for slot in slots:
        features += (_entropy(belief, slot, len(informable[slot])), belief.grounded.get(slot, 0.0))
    features += [0.0, 0.0] * (_SLOTS - len(slots))
    features += (max(belief.requested.values(), default=0.0), situation.current_fits)

    acts = exchange.system.acts
    features += (kind == exchange.decision.action.kind for kind in _ACTION_KINDS)
    features += (acts[0].kind.startswith("canthelp"), acts == situation.state.system_acts)
    features.append(exchange.state.turns / MAX_TURNS)
    return np.array(features, dtype=np.float32)


def _entropy(belief: Belief, slot: str, values: int) -> float:
    """From 0 to 1, with "not mentioned" spread over all values and "don't care"."""
    goal = belief.goals.get(slot, {})
    outcomes = values + 1
    floor = belief.unmentioned(slot) / outcomes
    entropy = -sum((p + floor) * math.log(p + floor) for p in goal.values() if p + floor > 0)
    if floor > 0:
        entropy -= (outcomes - len(goal)) * floor * math.log(floor)
    return entropy / math.log(outcomes)
