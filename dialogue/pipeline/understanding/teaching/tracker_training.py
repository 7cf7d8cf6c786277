"""Fitting the tracker's parameters by maximum likelihood of the labelled goals."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from dialogue.acts import NAME, ActHypothesis, Acts
from dialogue.pipeline.tracker import Distribution, SlotEvidence, Tracker, gather_evidence

# Some labels contradict everything that was heard. This bounds what each can cost.
_FLOOR = 0.02
_RATIOS, _WEIGHTS = 7, 3


@dataclass(frozen=True)
class TrackedTurn:
    system_acts: Acts
    caller: Sequence[ActHypothesis]
    goal: dict[str, str]


def fit_tracker(calls: Iterable[Sequence[TrackedTurn]], shrinkage: float) -> Tracker:
    """`shrinkage` pulls towards the focus tracker, by how little the calls are to be trusted."""
    histories: list[list[tuple[SlotEvidence | None, str | None]]] = []
    for call in calls:
        evidence = [gather_evidence(turn.system_acts, turn.caller) for turn in call]
        for slot in sorted(set().union(*evidence) - {NAME}):
            steps = zip(evidence, call, strict=True)
            histories.append([(each.get(slot), turn.goal.get(slot)) for each, turn in steps])

    def loss(point: np.ndarray) -> float:
        tracker, total = _tracker(point), shrinkage * float(point @ point)
        for history in histories:
            goal: Distribution = {}
            for evidence, truth in history:
                goal = tracker.filter_goal(goal, evidence) if evidence else goal
                chance = goal.get(truth, 0.0) if truth else 1 - sum(goal.values())
                total -= math.log(chance + _FLOOR)
        return total

    bounds = [(-4.0, 4.0)] * (_RATIOS - 1) + [(-0.7, 0.7)] + [(0.0, 1.0)] * _WEIGHTS
    start = np.array([0.0] * _RATIOS + [0.1] * _WEIGHTS)
    options = {"maxiter": 20, "eps": 1e-3}
    return _tracker(minimize(loss, start, method="L-BFGS-B", bounds=bounds, options=options).x)


def _tracker(point: np.ndarray) -> Tracker:
    """The search is over the logs of the ratios and of γ. At zero it gives the focus tracker."""
    return Tracker(*np.exp(point[:_RATIOS]).tolist(), *point[_RATIOS:].tolist())
