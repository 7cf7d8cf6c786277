"""The shipped policy's gain over the rules when `active_gp` rewards it and raters are lenient."""

from collections.abc import Mapping
from random import Random

import numpy as np

from benchmarks.against_rules import CALLS, Setting, greedy_calls, interval, return_of
from benchmarks.learning import DOMAINS
from callroom.lab.simulation import record_of
from callroom.lab.workbench import assembler_for, simulator_of
from callroom.learner import LearnerParts
from dialogue.pipeline.loop import Policy
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.simulation.environments import FAMILIAR
from dialogue.pipeline.simulation.raters import RATERS
from policy.baselines import Eager, HandWritten
from policy.shared_gp import shared_gp
from reward.arms import make_arm
from reward.trained_models import TrainedModels

_SEEDS, _TEST_CALLS = 3, 300
_MODELS = TrainedModels()


def figures(seed: int) -> dict[str, object]:
    """Both rewards' learners meet the same callers, while they learn and in the test."""
    returns = {
        (domain, environment): _returns(
            simulator_of(assembler_for(domain), environment), f"{domain} {environment} {seed}"
        )
        for domain in DOMAINS
        for environment in FAMILIAR
    }
    by_environment = {
        name: _gains({key: own for key, own in returns.items() if key[1] == name})
        for name in FAMILIAR
    }
    return _gains(returns) | {"by_environment": by_environment}


def _gains(returns: Mapping[Setting, np.ndarray]) -> dict[str, object]:
    rules, objective, rated = np.concatenate(list(returns.values()), axis=1)
    return {
        "gain_under_objective": interval(objective - rules),
        "gain_under_active_gp": interval(rated - rules),
        "difference": interval(rated - objective),
    }


def _returns(simulator: Simulator, setting: str) -> np.ndarray:
    """Of the better rules, and after learning under each reward. A column for each seed."""
    seeds = [f"{setting}/{number}" for number in range(_SEEDS)]

    def tested(policy: Policy, own: str) -> float:
        return float(np.mean([*map(return_of, greedy_calls(simulator, policy, own, _TEST_CALLS))]))

    rules = max(([tested(e, own) for own in seeds] for e in (HandWritten(), Eager())), key=sum)
    learned = [
        [tested(_taught(simulator, reward, own), own) for own in seeds]
        for reward in ("objective", "active_gp")
    ]
    return np.array([rules, *learned])


def _taught(simulator: Simulator, reward: str, seed: str) -> Policy:
    policy, rng = shared_gp(simulator.domain), Random(f"ratings {seed}")
    learner = LearnerParts(policy, make_arm(reward, _MODELS))
    for number in range(CALLS):
        call = simulator.call(policy, Random(f"learn {seed}/{number}"))
        record = record_of(call, learner.arm, "", number)
        rating = RATERS["lenient"].rate(call.objective, rng)
        learner.learn(record, learner.judge(record).drawn(rng), rating)
    return policy
