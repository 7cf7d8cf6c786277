"""Learners beside the rules: the better of `hand_written` and `eager` in each setting."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from random import Random

import numpy as np
from scipy import stats

from dialogue.domains.domain import Domain
from dialogue.pipeline.loop import Policy
from dialogue.pipeline.simulation.calls import SimulatedCall, Simulator
from policy.baselines import Eager, HandWritten
from policy.gp_sarsa import gp_sarsa
from policy.learning import LearningPolicy, call_return, without_exploration
from policy.shared_gp import shared_gp
from policy.training import while_learning

SEEDS, CALLS, TEST_CALLS = 10, 500, 300
LEARNERS: dict[str, Callable[[Domain], LearningPolicy]] = {
    "shared_gp": shared_gp,
    "shared_gp_without_prior": partial(shared_gp, prior=False),
    "gp_sarsa": gp_sarsa,
}
# A domain and an environment.
Setting = tuple[str, str]


@dataclass(frozen=True)
class Lives:
    """One learner in one setting. Each array has a row for each seed."""

    # For each call while it learned and explored.
    successes: np.ndarray
    returns: np.ndarray
    # Its mean return afterwards.
    tested: np.ndarray


def return_of(call: SimulatedCall) -> float:
    return call_return(call.objective, len(call.said))


def greedy_calls(
    simulator: Simulator, policy: Policy, seed: str, count: int
) -> list[SimulatedCall]:
    """Each call draws apart, so that two policies meet the same goals."""
    greedy = without_exploration(policy)
    return [simulator.call(greedy, Random(f"test {seed}/{number}")) for number in range(count)]


def _tested(simulator: Simulator, policy: Policy, seed: str) -> float:
    return float(np.mean(list(map(return_of, greedy_calls(simulator, policy, seed, TEST_CALLS)))))


def _seeds(setting: Setting, seed: int) -> list[str]:
    return [f"{' '.join(setting)} {seed}/{number}" for number in range(SEEDS)]


def rules_in(settings: Mapping[Setting, Simulator], seed: int) -> dict[Setting, np.ndarray]:
    def better(setting: Setting, simulator: Simulator) -> np.ndarray:
        seeds, both = _seeds(setting, seed), (HandWritten(), Eager())
        return max((np.array([_tested(simulator, p, s) for s in seeds]) for p in both), key=np.mean)

    return {setting: better(setting, simulator) for setting, simulator in settings.items()}


def lives_in(
    settings: Mapping[Setting, Simulator], name: str, seed: int, count: int = SEEDS
) -> dict[Setting, Lives]:
    def life(simulator: Simulator, own: str) -> tuple[list[bool], list[float], float]:
        policy = LEARNERS[name](simulator.domain)
        calls = list(islice(while_learning(policy, simulator, Random(f"learn {own}")), CALLS))
        successes = [call.objective for call in calls]
        return successes, list(map(return_of, calls)), _tested(simulator, policy, own)

    return {
        setting: Lives(*map(np.array, zip(*(life(simulator, own) for own in seeds), strict=True)))
        for setting, simulator in settings.items()
        for seeds in [_seeds(setting, seed)[:count]]
    }


def interval(values: np.ndarray, sign: str = "+") -> str:
    """The mean and the margin of its 95% interval."""
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{values.mean():{sign}.2f} ± {margin:.2f}"
