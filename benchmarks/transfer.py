"""The shipped off-line RNNs on fresh simulated calls in each shipped domain."""

from itertools import islice
from random import Random

import numpy as np

from callroom.lab.pretraining import portable_features
from callroom.lab.reproduce.statistics import share
from callroom.parts import catalogue
from dialogue.pipeline.simulation.environments import simulator_in
from policy.gp_sarsa import GPSarsa
from policy.training import while_learning
from reward.networks import TrainedRNN

_DOMAINS = ("restaurants", "city_restaurants", "hotels", "laptops")
_LEARNERS, _CALLS = 5, 200


def run(seed: int) -> dict[str, object]:
    networks = {
        name: catalogue.trained_models(reward_model=name).offline_rnn
        for name in ("all_domains", "without_laptops")
    }
    return {
        f"{name}, {environment}": _figures(name, environment, networks, seed)
        for name in _DOMAINS
        for environment in ("standard", "real")
    }


def _figures(
    name: str, environment: str, networks: dict[str, TrainedRNN], seed: int
) -> dict[str, object]:
    domain, rng = catalogue.find_domain(name), Random(f"transfer {seed}")
    simulator = simulator_in(environment, domain, catalogue.find_tracker(domain))
    lives = (while_learning(GPSarsa.empty(domain), simulator, rng) for _ in range(_LEARNERS))
    calls = [call for life in lives for call in islice(life, _CALLS)]
    features, truth = list(map(portable_features, calls)), np.array([c.objective for c in calls])
    no_match = np.array([not domain.matching(call.goal.constraints) for call in calls])
    figures: dict[str, object] = {"failures": int((~truth).sum())}
    for model, network in networks.items():
        said = network.probability(features) >= 0.5
        figures[model] = {
            "failures_caught": round(share(~said, ~truth), 3),
            "successes_kept": round(share(said, truth), 3),
            "true_refusals_kept": round(share(said, truth & no_match), 3),
        }
    return figures
