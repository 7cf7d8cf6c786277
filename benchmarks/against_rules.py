"""Learners beside the rules: the better of `hand_written` and `eager` in each setting."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Protocol

import numpy as np
from scipy import stats

from dialogue.domains.domain import Domain
from dialogue.pipeline.loop import Policy
from dialogue.pipeline.simulation.calls import SimulatedCall
from policy.baselines import eager, hand_written
from policy.gp_sarsa import gp_sarsa
from policy.learning import Episode, LearningPolicy, call_return, without_exploration
from policy.shared_gp import shared_gp

SEEDS, CALLS, TEST_CALLS = 10, 500, 300
LEARNERS: dict[str, Callable[[Domain], LearningPolicy]] = {
    "shared_gp": shared_gp,
    "shared_gp_without_prior": partial(shared_gp, prior=False),
    "gp_sarsa": gp_sarsa,
}
# A domain and an environment.
Setting = tuple[str, str]


class Callers(Protocol):
    """Callroom's simulator, or another."""

    @property
    def domain(self) -> Domain: ...

    def call(self, policy: Policy, rng: Random) -> SimulatedCall: ...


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


def greedy_calls(callers: Callers, policy: Policy, seed: str, count: int) -> list[SimulatedCall]:
    """Each call draws apart, so that two policies meet the same goals."""
    greedy = without_exploration(policy)
    return [callers.call(greedy, Random(f"test {seed}/{number}")) for number in range(count)]


def _tested(callers: Callers, policy: Policy, seed: str) -> float:
    return float(np.mean(list(map(return_of, greedy_calls(callers, policy, seed, TEST_CALLS)))))


def _seeds(setting: Setting, seed: int) -> list[str]:
    return [f"{' '.join(setting)} {seed}/{number}" for number in range(SEEDS)]


def returns_in(
    settings: Mapping[Setting, Callers], make: Callable[[Domain], Policy], seed: int
) -> dict[Setting, np.ndarray]:
    """Of a policy as it begins, on each seed's test calls."""
    return {
        setting: np.array([_tested(callers, policy, each) for each in _seeds(setting, seed)])
        for setting, callers in settings.items()
        for policy in [make(callers.domain)]
    }


def rules_in(settings: Mapping[Setting, Callers], seed: int) -> dict[Setting, np.ndarray]:
    both = [returns_in(settings, make, seed) for make in (hand_written, eager)]
    return {setting: max((each[setting] for each in both), key=np.mean) for setting in settings}


def lives_in(
    settings: Mapping[Setting, Callers], name: str, seed: int, count: int = SEEDS
) -> dict[Setting, Lives]:
    def life(callers: Callers, own: str) -> tuple[list[bool], list[float], float]:
        policy, successes, returns = LEARNERS[name](callers.domain), [], []
        for number in range(CALLS):
            call = callers.call(policy, Random(f"learn {own}/{number}"))
            policy.learn(Episode.of(call.exchanges, call.objective, number))
            successes.append(call.objective)
            returns.append(return_of(call))
        return successes, returns, _tested(callers, policy, own)

    return {
        setting: Lives(*map(np.array, zip(*(life(callers, own) for own in seeds), strict=True)))
        for setting, callers in settings.items()
        for seeds in [_seeds(setting, seed)[:count]]
    }


def interval(values: np.ndarray, sign: str = "+") -> str:
    """The mean and the margin of its 95% interval."""
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{values.mean():{sign}.2f} ± {margin:.2f}"
