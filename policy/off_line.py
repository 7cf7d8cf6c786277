"""What a policy would have earned, from calls that other policies took.

The estimator is weighted doubly robust (Thomas and Brunskill, 2016). A linear model V of the
policy's value is fitted to the turns in which it would have done as was logged. Then

    estimate = mean V(first turn) + Σ_calls Σ_turns w · (r + V(next turn) − V(this turn))

w is zero once the policy would have chosen otherwise. Until then it is the inverse of how likely
the logged choices were, as a share of all calls' at that turn. The weights alone would flatter a
policy, because a long call so seldom agrees with it to the end.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from dialogue.errors import InputError
from dialogue.pipeline.loop import Exchange, Policy
from policy.choice_features import ChoiceFeatures, kind_numbers
from policy.learning import SUCCESS_REWARD
from policy.shared_kernel import kernel_features

# Each figure from a call's success and turns.
_FIGURES = {"success": (1, 0), "return": (SUCCESS_REWARD, -1), "turns": (0, 1)}
_RIDGE = 0.1


@dataclass(frozen=True)
class LoggedChoices:
    # Each decision has its probability.
    exchanges: Sequence[Exchange]
    success: bool
    # One caller's calls may be alike, so the intervals count callers.
    caller: str


class _Asked(NamedTuple):
    """A call as the policy would have it, with a row for each turn."""

    # The features of its own choice, and those less the next turn's.
    points: np.ndarray
    steps: np.ndarray
    # Success and turns, as earned in that turn.
    rewards: np.ndarray
    # Zero where it would have chosen otherwise, and else 1 / the logged probability.
    ratios: np.ndarray


def estimate(policy: Policy, calls: Sequence[LoggedChoices], seed: int = 0) -> dict[str, Any]:
    """`coverage` is near 1 if the logs hold all that the policy would do, and less if not."""
    rng, features = Random(seed), ChoiceFeatures(calls[0].exchanges[0].situation.domain)
    asked = [_ask(policy, features, call, rng) for call in calls]
    longest = max(len(call.exchanges) for call in calls)
    # A call that is over keeps its weight.
    ratios = [np.pad(a.ratios, (0, longest - len(a.ratios)), constant_values=1) for a in asked]
    weights = np.cumprod(ratios, axis=1)
    callers = np.unique([call.caller for call in calls], return_inverse=True)[1]
    if len(set(callers[weights[:, -1] > 0])) < 2:
        raise InputError("Fewer than two callers had a call that this policy would have made.")
    shares, model = weights / weights.sum(0), _value_model(asked)
    starts = np.array([each.points[0] @ model for each in asked])
    corrections = np.array(
        [
            own[: len(each.steps)] @ (each.rewards - each.steps @ model)
            for each, own in zip(asked, shares, strict=True)
        ]
    )
    effective = 1 / (np.bincount(callers, shares[:, -1]) ** 2).sum()
    figures: dict[str, Any] = {}
    for name, mix in _FIGURES.items():
        parts = (starts / len(calls) + corrections) @ mix
        errors = np.bincount(callers, parts - parts.mean())
        margin = stats.t.ppf(0.975, max(1, effective - 1)) * np.linalg.norm(errors)
        figures |= {name: round(float(parts.sum()), 4), f"{name}_margin": round(float(margin), 4)}
    return figures | {
        "calls": len(calls),
        "effective_calls": round(1 / float(shares[:, -1] @ shares[:, -1])),
        "coverage": round(float(weights[:, -1].mean()), 3),
    }


def _ask(policy: Policy, features: ChoiceFeatures, call: LoggedChoices, rng: Random) -> _Asked:
    """A policy that draws its choices is asked once, which is right on average."""
    rows, actions, ratios = [], [], []
    for turn in call.exchanges:
        actions.append(action := policy.choose(turn.situation, turn.allowed, rng).action)
        if action not in turn.allowed:
            raise InputError(f"The policy chose {action} where that was not allowed.")
        rows.append(features(turn.situation, turn.allowed)[turn.allowed.index(action)])
        assert turn.decision.probability
        ratios.append((action == turn.decision.action) / turn.decision.probability)
    points = kernel_features(np.array(rows), kind_numbers(actions))
    rewards = np.tile([0.0, 1.0], (len(rows), 1))
    rewards[-1, 0] = call.success
    return _Asked(points, -np.diff(points, axis=0, append=0), rewards, np.array(ratios))


def _value_model(asked: Sequence[_Asked]) -> np.ndarray:
    """LSTD(0): weights for success and for turns."""
    points, steps, rewards, ratios = map(np.concatenate, zip(*asked, strict=True))
    agreed = points.T * (ratios > 0)
    return np.linalg.solve(agreed @ steps + _RIDGE * np.eye(len(agreed)), agreed @ rewards)
