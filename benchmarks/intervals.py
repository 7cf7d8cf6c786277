"""How often the dashboard's 95% intervals hold the truth, in studies whose arms do not differ."""

from dataclasses import dataclass, replace
from itertools import islice
from random import Random

import numpy as np
from scipy.special import expit

from benchmarks import sampled_ratings
from benchmarks.false_findings import (
    CURVES,
    LOOKS,
    WALK_OUTS,
    with_curves,
    with_walk_outs,
)
from callroom.lab.reproduce.runs import simulator_for
from policy.gp_sarsa import GPSarsa
from policy.training import while_learning
from trial_site.analysis.intervals import Sample, of_difference, of_mean
from trial_site.analysis.simulated_studies import ArmSize, Calls, Design, lay_out

_STUDIES, _WATCHED, _A_LAYOUT = 2000, 10_000, 100
_POOL, _CALLS = 120, 100


@dataclass(frozen=True)
class World:
    # Of each arm. With none, it is a fixed system.
    learners: tuple[int, int] = (3, 3)
    calls: int = 450
    # The mean of the log odds of success, and their deviations.
    odds: float = 1.5
    by_learner: float = 0.3
    by_caller: float = 1.0
    by_caller_on_arm: float = 0.0
    calls_a_caller: int = 10
    scenarios: int = 0
    by_scenario: float = 0.0
    by_scenario_on_arm: float = 0.0


WORLDS = {
    "usual": World(),
    "nobody_differs": World(by_learner=0, by_caller=0),
    "only_callers_differ": World(by_learner=0, by_caller=1.5),
    "learners_differ_widely": World(by_learner=0.8),
    "callers_prefer_an_arm": World(by_caller_on_arm=1.0),
    "few_busy_callers": World(by_caller=1.5, calls_a_caller=60),
    "five_learners": World(learners=(5, 5), calls=750),
    "two_learners": World(learners=(2, 2), calls=300),
    "fixed_arms": World(learners=(0, 0)),
    "learning_against_fixed": World(learners=(3, 0)),
    "few_calls_and_nearly_all_succeed": World(learners=(0, 0), calls=40, odds=3.5),
    "scenarios_differ_widely": World((0, 0), scenarios=20, by_scenario=2, by_scenario_on_arm=1),
    "scenarios_and_learners": World(scenarios=20, by_scenario=2, by_scenario_on_arm=1),
    "scenarios_suit_one_arm": World((0, 0), 2000, scenarios=20, by_scenario_on_arm=2),
    "scenarios_do_not_differ": World((0, 0), scenarios=20),
}
DESIGNS = ("within", "within_in_blocks", "within_unbalanced", "between")


def run(seed: int) -> dict[str, object]:
    rng = np.random.default_rng(seed)
    results = {
        design: {name: coverage(world, design, _STUDIES, rng) for name, world in WORLDS.items()}
        for design in DESIGNS
    }
    watched = {name: with_curves(world, _WATCHED, rng) for name, world in CURVES.items()}
    watched |= {name: with_walk_outs(world, _STUDIES, rng) for name, world in WALK_OUTS.items()}
    simulated = {"learners_in_the_simulator": _simulated(seed, rng)}
    sampled = {"sampled_ratings": sampled_ratings.figures(2 * _STUDIES, rng)}
    return {**results, f"over_{LOOKS}_looks": watched, **simulated, **sampled}


def coverage(world: World, design: str, studies: int, rng: np.random.Generator) -> dict[str, float]:
    draws, truths = rng.normal(size=1_000_000), []
    for learners in world.learners:
        deviations = (world.by_learner * bool(learners), world.by_caller, world.by_caller_on_arm)
        of_scenarios = (world.by_scenario, world.by_scenario_on_arm)
        truths.append(
            expit(world.odds + np.linalg.norm([*deviations, *of_scenarios]) * draws).mean()
        )
    batches = (_studies(world, design, rng) for _ in range(studies // _A_LAYOUT))
    return _shares([_covered(*batch, truths) for batch in batches])


def _layout(world: World, design: str, rng: np.random.Generator) -> list[Calls]:
    quotas = [world.calls // (each or 1) for each in world.learners]
    arms = tuple(
        ArmSize(learners or 1, quota, quota, bool(learners), 1.0)
        for learners, quota in zip(world.learners, quotas, strict=True)
    )
    block = {"within_in_blocks": world.calls_a_caller // 2, "within_unbalanced": 0}.get(design, 1)
    sizes = Design(arms, world.calls_a_caller, design == "between", block)
    return lay_out(replace(sizes, scenarios=world.scenarios), rng)


def _studies(
    world: World, design: str, rng: np.random.Generator
) -> tuple[list[Calls], list[np.ndarray]]:
    pair, values = _layout(world, design, rng), []
    shape = (max(calls.workers.max() for calls in pair) + 1, _A_LAYOUT)
    callers = rng.normal(0, world.by_caller, shape)
    scenarios = rng.normal(0, world.by_scenario, (world.scenarios, _A_LAYOUT))
    for calls, learners in zip(pair, world.learners, strict=True):
        odds = world.odds + (callers + rng.normal(0, world.by_caller_on_arm, shape))[calls.workers]
        if world.scenarios:
            suited = scenarios + rng.normal(0, world.by_scenario_on_arm, scenarios.shape)
            odds += suited[calls.scenarios]
        if learners:
            odds += rng.normal(0, world.by_learner, (learners, _A_LAYOUT))[calls.learners]
        values.append((rng.random(odds.shape) < expit(odds)).astype(float))
    return pair, values


def _simulated(seed: int, rng: np.random.Generator) -> dict[str, dict[str, float]]:
    """Two arms of three, drawn from one pool of real learners over their first calls."""
    simulator = simulator_for("brusque")
    lives = (
        while_learning(GPSarsa.empty(simulator.domain), simulator, Random(f"{seed}/{n}"))
        for n in range(_POOL)
    )
    pool = np.array([[call.objective for call in islice(life, _CALLS)] for life in lives], float)

    def batch(design: str) -> list[float]:
        pair = _layout(World(calls=3 * _CALLS), design, rng)
        drawn = np.array([rng.choice(_POOL, (2, 3), replace=False) for _ in range(_A_LAYOUT)]).T
        numbers = np.arange(3 * _CALLS)[:, None] // 3
        values = [pool[drawn[calls.learners, arm], numbers] for arm, calls in enumerate(pair)]
        return _covered(pair, values, [pool.mean()] * 2)

    batches = range(_STUDIES // _A_LAYOUT)
    return {design: _shares([batch(design) for _ in batches]) for design in ("within", "between")}


def _covered(pair: list[Calls], values: list[np.ndarray], truths: list[float]) -> list[float]:
    first, second = (
        Sample.of(100 * own, calls.learners, calls.workers, None, calls.scenarios)
        for calls, own in zip(pair, values, strict=True)
    )
    mean, truth = of_mean(first, is_rate=True), 100 * truths[0]
    gap, true_gap = of_difference(first, second, is_rate=True), 100 * (truths[0] - truths[1])
    naive = 196 * np.sqrt(sum(own.var(axis=0) / len(own) for own in values))
    held = [
        (mean.low <= truth) & (truth <= mean.high),
        (gap.low <= true_gap) & (true_gap <= gap.high),
        abs(gap.mean - true_gap) <= naive,
    ]
    return np.mean(held, axis=1).tolist()


def _shares(outcomes: list[list[float]]) -> dict[str, float]:
    names = ("mean", "difference", "difference_if_calls_were_independent")
    return dict(zip(names, np.mean(outcomes, axis=0).round(3).tolist(), strict=True))
