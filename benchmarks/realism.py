"""Simulated calls beside DSTC2's dev calls, which `real` was not fitted to."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise
from random import Random

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

from callroom.lab.corpora import cambridge, unpacked
from dialogue.corpora.dstc2 import call_folders
from dialogue.domains.domain import Domain
from dialogue.pipeline.simulation.environments import DSTC2, Population, simulator_in
from dialogue.pipeline.simulation.fitted_channel import OUTCOMES, outcome_of
from dialogue.pipeline.simulation.habits_fit import fit_habits
from dialogue.pipeline.simulation.hearing_fit import fit_hearing
from dialogue.pipeline.simulation.observed import ObservedCall
from dialogue.pipeline.tracker import Tracker
from policy.baselines import HandWritten

_CALLS = 2000
_KINDS = ("inform", "request", "reqalts", "affirm", "negate", "bye")


def real_calls(domain: Domain, split: str) -> list[ObservedCall]:
    return [ObservedCall.read(domain, each) for each in call_folders(unpacked("dstc2", split))]


def fitted(domain: Domain, calls: Sequence[ObservedCall]) -> Population:
    return Population(fit_habits(domain, calls), fit_hearing(domain, calls))


def simulated_calls(domain: Domain, environment: str, count: int, seed: int) -> list[ObservedCall]:
    simulator, rng = simulator_in(environment, domain, Tracker()), Random(seed)
    return [ObservedCall.simulated(simulator.call(HandWritten(), rng)) for _ in range(count)]


def statistics(calls: Sequence[ObservedCall]) -> dict[str, float]:
    turns = [turn for call in calls for turn in call.turns]
    outcomes = np.array([outcome_of(turn.said, turn.heard[0].acts) for turn in turns])
    confidences = np.array([turn.heard[0].probability for turn in turns])
    wrong = [[turn.said != turn.heard[0].acts for turn in call.turns] for call in calls]
    kinds = [act.kind for turn in turns for act in turn.said]
    figures = {
        "error_rate": _mean(outcomes != "right"),
        "error_rate_after_an_error": _mean([b for own in wrong for a, b in pairwise(own) if a]),
        **{f"heard_{each}": _mean(outcomes == each) for each in OUTCOMES[1:]},
        "confidence_when_right": _mean(confidences[outcomes == "right"]),
        "confidence_when_wrong": _mean(confidences[outcomes != "right"]),
        "turns": len(turns) / len(calls),
        "acts_in_a_turn": len(kinds) / len(turns),
        **{f"acts_{kind}": kinds.count(kind) / len(kinds) for kind in _KINDS},
        "success": _mean([call.objective for call in calls]),
    }
    return {name: round(each, 3) for name, each in figures.items()}


def _mean(values: Sequence[float] | np.ndarray) -> float:
    return float(np.mean(values)) if len(values) else 0.0


def told_apart(first: Sequence[ObservedCall], second: Sequence[ObservedCall], seed: int) -> float:
    """The held-out AUC of extra trees on each call's own statistics. 0.5 is chance."""
    rows = [list(statistics([call]).values()) for call in (*first, *second)]
    trees = ExtraTreesClassifier(100, min_samples_leaf=3, random_state=seed)
    folds = StratifiedKFold(shuffle=True, random_state=seed)
    labels = np.arange(len(rows)) < len(first)
    return round(float(cross_val_score(trees, rows, labels, cv=folds, scoring="roc_auc").mean()), 3)


def run(seed: int) -> dict[str, object]:
    domain = cambridge()
    train, dev = real_calls(domain, "train"), real_calls(domain, "dev")
    others = {"dstc2_train": train} | {
        name: simulated_calls(domain, name, _CALLS, seed) for name in ("real", "standard", "noisy")
    }
    figures: dict[str, object] = {"dstc2_dev": statistics(dev)}
    for name, calls in others.items():
        figures[name] = statistics(calls) | {
            "auc_against_dev": told_apart(dev, calls, seed),
            **({} if calls is train else {"auc_against_train": told_apart(train, calls, seed)}),
        }
    refit = fitted(domain, train)
    return figures | {"fit_to_train": "as shipped" if refit == DSTC2 else asdict(refit)}
