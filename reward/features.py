"""Turn features (Su et al., 2018, section 6.2): acts, beliefs and the turn number.

The task's goal has no way in. Live turns and logged ones both come through `TurnView`.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from dialogue.acts import (
    CALLER_KINDS,
    DONTCARE,
    ActHypothesis,
    Action,
    Acts,
    nearest_kind,
    top_acts,
)
from dialogue.pipeline.actions import ADDED_ACTIONS, FIXED_ACTIONS, SLOT_ACTIONS
from dialogue.pipeline.loop import Exchange
from dialogue.pipeline.trace import Following
from dialogue.pipeline.tracker import METHODS, Belief
from dialogue.responder import MAX_TURNS

_SLOTS = 6
_ACTION_KINDS = (*SLOT_ACTIONS, *FIXED_ACTIONS)
_HISTORY = ("confidence", "restated", "changed", "waiting", "offer fits", "refused", "same reply")

# The names of the portable features, in order.
FEATURE_NAMES = (
    *(f"caller {kind}" for kind in CALLER_KINDS),
    *(f"method {method}" for method in METHODS),
    *(f"{what} {slot}" for slot in range(_SLOTS) for what in ("entropy", "grounded")),
    *_HISTORY,
    *(f"system {kind}" for kind in _ACTION_KINDS),
    "turn",
)
_NOT_SLOTS = np.array([not name.startswith(("entropy", "grounded")) for name in FEATURE_NAMES])
_NOT_SLOT_ACTIONS = np.array(
    [name.removeprefix("system ") not in SLOT_ACTIONS for name in FEATURE_NAMES]
)


class TurnView(NamedTuple):
    number: int
    # The searchable slots and their values, ranked: the portable features take the first six.
    slots: Mapping[str, Sequence[str]]
    # What the system had last said, and what it believed then.
    prompt: Acts
    before: Belief
    caller: Sequence[ActHypothesis]
    belief: Belief
    # Whether what is on offer meets the believed goal.
    offer_fits: bool
    action: Action
    reply: Acts

    @staticmethod
    def of(exchange: Exchange | Following) -> "TurnView":
        situation = exchange.situation
        action = exchange.decision.action if isinstance(exchange, Exchange) else Action("")
        return TurnView(
            exchange.state.turns,
            situation.domain.ranked,
            exchange.before.system_acts,
            exchange.before.belief,
            exchange.caller,
            situation.belief,
            situation.current_fits,
            Action(ADDED_ACTIONS[action.kind]) if action.kind in ADDED_ACTIONS else action,
            exchange.system.acts,
        )


def turn_features(turn: TurnView) -> np.ndarray:
    """The counterpart of F74, which suits any domain: slots by their entropy, actions by kind."""
    return _portable([turn])[0]


def call_features(exchanges: Sequence[Exchange]) -> np.ndarray:
    """A row of `turn_features` for each turn."""
    return _portable([TurnView.of(exchange) for exchange in exchanges])


def _portable(turns: Sequence[TurnView]) -> np.ndarray:
    features: list[float] = []
    for turn in turns:
        belief = turn.belief
        features += _caller_and_method(turn)
        for slot, values in islice(turn.slots.items(), _SLOTS):
            features += (_entropy(belief, slot, len(values)), belief.grounded.get(slot, 0.0))
        features += (0.0, 0.0) * (_SLOTS - len(turn.slots))
        features += _history(turn)
        features += _marked(_ACTION_KINDS, (turn.action.kind,))
        features.append(turn.number / MAX_TURNS)
    return np.array(features, dtype=np.float32).reshape(-1, len(FEATURE_NAMES))


def padded_features(turn: TurnView) -> np.ndarray:
    """F74 as Vandyke et al. have it: a slot's actions keep places of their own, padded to six."""
    slots = [*turn.slots, *[None] * _SLOTS][:_SLOTS]
    own = [
        (turn.action.kind, turn.action.slot) == (kind, slot)
        for slot in slots
        for kind in SLOT_ACTIONS
    ]
    return np.concatenate([turn_features(turn)[_NOT_SLOT_ACTIONS], own], dtype=np.float32)


def slotless_features(turn: TurnView) -> np.ndarray:
    """The counterpart of F28: no slot's distribution, and actions by kind."""
    return turn_features(turn)[_NOT_SLOTS]


def full_features(turn: TurnView) -> np.ndarray:
    """The counterpart of F617, which is one domain's own: every distribution and action whole."""
    belief, features = turn.belief, _caller_and_method(turn)
    for slot, values in turn.slots.items():
        goal = belief.goals.get(slot, {})
        features += (goal.get(value, 0.0) for value in (*values, DONTCARE))
        features += (belief.unmentioned(slot), belief.grounded.get(slot, 0.0))
        features += (turn.action == Action(kind, slot) for kind in SLOT_ACTIONS)
    features += _history(turn)
    features += (kind == turn.action.kind for kind in FIXED_ACTIONS)
    return np.array([*features, turn.number / MAX_TURNS], dtype=np.float32)


def _caller_and_method(turn: TurnView) -> list[float]:
    kinds = tuple([nearest_kind(act.kind) for act in top_acts(turn.caller)]) or ("null",)
    methods = turn.belief.method
    return [*_marked(CALLER_KINDS, kinds), *[methods.get(method, 0.0) for method in METHODS]]


@lru_cache(maxsize=1000)
def _marked(kinds: tuple[str, ...], present: tuple[str, ...]) -> tuple[float, ...]:
    return tuple(float(kind in present) for kind in kinds)


def _history(turn: TurnView) -> list[float]:
    informs = [act for act in top_acts(turn.caller) if act.kind == "inform"]
    old = turn.before.likeliest_goal() if informs else {}
    as_before = [old[act.slot] == act.value for act in informs if act.slot in old]
    return [
        turn.caller[0].probability if turn.caller else 0.0,
        True in as_before,
        False in as_before,
        max(turn.belief.requested.values(), default=0.0),
        turn.offer_fits,
        any(act.kind.startswith("canthelp") for act in turn.reply),
        turn.reply == turn.prompt,
    ]


def _entropy(belief: Belief, slot: str, values: int) -> float:
    """From 0 to 1, with "not mentioned" spread over all values and "don't care"."""
    goal = belief.goals.get(slot, {})
    outcomes = values + 1
    floor = belief.unmentioned(slot) / outcomes
    entropy = -sum((p + floor) * math.log(p + floor) for p in goal.values() if p + floor > 0)
    if floor > 0:
        entropy -= (outcomes - len(goal)) * floor * math.log(floor)
    return entropy / math.log(max(2, outcomes))
