"""The four domains of Vandyke et al., and the labelled calls that their classifiers use."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from random import Random

import numpy as np

from callroom.lab.corpora import real_domain
from callroom.lab.pretraining import balanced_calls
from callroom.parts import catalogue
from dialogue.pipeline.simulation.caller import PAPERS_HABITS
from dialogue.pipeline.simulation.calls import SimulatedCall, Simulator
from dialogue.pipeline.simulation.tracker_fit import simulated_tracker
from policy.baselines import HandWritten
from policy.gp_sarsa import GPSarsa
from policy.training import while_learning
from reward.features import TurnView

# By the paper's keys: the real table, and the invented one that ships.
TABLES = {
    "TT": ("CamRestaurants", "restaurants"),
    "SFR": ("SFRestaurants", "city_restaurants"),
    "SFH": ("SFHotels", "hotels"),
    "LAP": ("Laptops6", "laptops"),
    # Not in the paper. It has eleven slots, so it shows the ranking by entropy at work.
    "LAP11": ("Laptops11", ""),
}
KEYS = ("TT", "SFR", "SFH", "LAP")
TEST_B_ERROR_RATES = (0.0, 0.15, 0.3, 0.45)

Features = Callable[[TurnView], np.ndarray]


@dataclass(frozen=True)
class Plan:
    real: bool
    # Of the small training set, the validation set and test A. Test B has twelve times as many.
    calls: int
    large_calls: int
    # Networks for each figure, learners for each curve, and the calls that each learner takes.
    networks: int
    learners: int
    learning_calls: int
    seed: int

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(TABLES) if self.real else KEYS


@cache
def simulator_in(key: str, real: bool) -> Simulator:
    if real:
        domain = real_domain(TABLES[key][0])
        tracker = simulated_tracker(domain, HandWritten(), seed=0)
    else:
        domain = catalogue.find_domain(TABLES[key][1])
        tracker = catalogue.find_tracker(domain)
    return Simulator(domain, tracker, habits=PAPERS_HABITS)


def calls_of(plan: Plan, key: str, part: str) -> Iterator[SimulatedCall]:
    """One of "train", "large", "validation", "A" and "B". A plan fixes its calls."""
    simulator, rng = simulator_in(key, plan.real), Random(f"{key} {part} {plan.seed}")
    if part != "B":
        yield from balanced_calls(
            simulator, plan.large_calls if part == "large" else plan.calls, rng
        )
        return
    for rate in TEST_B_ERROR_RATES * 3:
        policy, noisy = GPSarsa.empty(simulator.domain), replace(simulator, error_rate=rate)
        yield from islice(while_learning(policy, noisy, rng), plan.calls)


def described(
    calls: Iterable[SimulatedCall], sets: dict[str, Features]
) -> dict[str, list[tuple[np.ndarray, float]]]:
    """The calls with their labels, under each set of features."""
    labelled: dict[str, list[tuple[np.ndarray, float]]] = {name: [] for name in sets}
    for call in calls:
        views = [TurnView.of(exchange) for exchange in call.exchanges]
        for name, features in sets.items():
            labelled[name].append((np.array([features(view) for view in views]), call.objective))
    return labelled
