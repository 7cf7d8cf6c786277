"""Off-line estimates from a learner's calls, beside each policy's own calls in simulation."""

from itertools import islice
from random import Random

import numpy as np

from benchmarks.against_rules import SEEDS, greedy_calls, interval, return_of
from callroom.lab.workbench import assembler_for, simulator_of
from dialogue.pipeline.loop import Policy
from policy.baselines import Eager, HandWritten
from policy.off_line import LoggedChoices, estimate
from policy.shared_gp import shared_gp
from policy.training import while_learning

_LOGGED, _TEST_CALLS, _RANDOM_SHARE = 1000, 8000, 0.15


def run(seed: int) -> dict[str, object]:
    simulator = simulator_of(assembler_for("restaurants"), "noisy")
    policies: dict[str, Policy] = {"eager": Eager(), "hand_written": HandWritten()}
    found: dict[str, list[dict[str, float]]] = {name: [] for name in policies}
    logged = []
    for number in range(SEEDS):
        logger = shared_gp(simulator.domain, random_share=_RANDOM_SHARE)
        calls = list(islice(while_learning(logger, simulator, Random(f"{seed}/{number}")), _LOGGED))
        corpus = [LoggedChoices(c.exchanges, c.objective, str(n)) for n, c in enumerate(calls)]
        logged.append(np.mean(list(map(return_of, calls))))
        for name, policy in policies.items():
            found[name].append(estimate(policy, corpus))
    figures: dict[str, object] = {"return_of_the_logged_calls": interval(np.array(logged), "")}
    for name, policy in policies.items():
        own = np.array(
            list(map(return_of, greedy_calls(simulator, policy, str(seed), _TEST_CALLS)))
        )
        each = {key: np.array([one[key] for one in found[name]]) for key in found[name][0]}
        holds = abs(each["return"] - own.mean()) <= each["return_margin"]
        figures[name] = {
            "true_return": interval(own, ""),
            "mean_estimate": interval(each["return"], ""),
            "median_margin": round(float(np.median(each["return_margin"])), 2),
            "intervals_that_hold_the_truth": f"{holds.sum()} of {SEEDS}",
            "effective_calls": round(np.median(each["effective_calls"])),
        }
    return figures
