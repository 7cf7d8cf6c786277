"""How much there is to gain: `shared_gp` after 100,000 calls, and `eager` with no errors."""

from collections import deque
from dataclasses import replace
from itertools import islice
from random import Random

import numpy as np

from benchmarks.against_rules import greedy_calls, interval, return_of
from callroom.lab.workbench import assembler_for, simulator_of
from dialogue.pipeline.loop import Policy
from dialogue.pipeline.simulation.calls import Simulator
from policy.baselines import Eager, HandWritten
from policy.shared_gp import shared_gp
from policy.training import while_learning

_CALLS, _TEST_CALLS = 100_000, 6000
_SETTINGS = (("hotels", "standard"), ("hotels", "noisy"), ("hotels", "real"))


def run(seed: int) -> dict[str, object]:
    return {
        f"{domain} {environment}": _in(simulator_of(assembler_for(domain), environment), seed)
        for domain, environment in _SETTINGS
    }


def _in(simulator: Simulator, seed: int) -> dict[str, str]:
    def tested(policy: Policy, callers: Simulator = simulator) -> np.ndarray:
        calls = greedy_calls(callers, policy, str(seed), _TEST_CALLS)
        return np.array([(return_of(call), 100 * call.objective) for call in calls]).T

    rules = max(tested(HandWritten()), tested(Eager()), key=lambda each: each[0].mean())
    policy = shared_gp(simulator.domain)
    deque(islice(while_learning(policy, simulator, Random(f"ceiling {seed}")), _CALLS), 0)
    learned, unerring = (
        tested(policy),
        tested(Eager(), replace(simulator, error_rate=0, hearing=None)),
    )
    return {
        "return_of_the_rules": interval(rules[0], ""),
        "gain_after_100000_calls": interval(learned[0] - rules[0]),
        "success_after_100000_calls": interval(learned[1], ""),
        "gain_of_eager_with_no_errors": interval(unerring[0] - rules[0]),
    }
