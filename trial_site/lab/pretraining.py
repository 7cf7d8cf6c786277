"""What is trained on simulated callers before any real call: a starting policy and an embedding."""

from itertools import islice
from random import Random

import numpy as np

from dialogue.domains.domain import Domain
from dialogue.simulation.calls import Simulator
from dialogue.simulation.raters import RATERS
from dialogue.tracker import Tracker
from policy.gp_sarsa import GPSarsa
from reward.arms.objective import Objective
from trial_site.lab.simulation import learn_from_simulation
from trial_site.learner import Learner

# Real recognisers range from nearly perfect to poor.
_ERROR_RATES = (0.15, 0.0, 0.3, 0.05, 0.15)


def train_starting_policy(domain: Domain, tracker: Tracker, seed: int) -> GPSarsa:
    rng, learner = Random(seed), Learner(GPSarsa.empty(domain), Objective())
    for error_rate in _ERROR_RATES * 12:
        simulator = Simulator(domain, tracker, error_rate)
        list(islice(learn_from_simulation(learner, simulator, RATERS["honest"], rng), 100))
    return learner.policy


def embedding_calls(domain: Domain, tracker: Tracker, seed: int) -> list[np.ndarray]:
    """Turn features from many policies as they begin to learn, so that failures are plenty."""
    rng, calls = Random(seed), []
    for error_rate in (*_ERROR_RATES, 0.45) * 10:
        learner, simulator = (
            Learner(GPSarsa.empty(domain), Objective()),
            Simulator(domain, tracker, error_rate),
        )
        outcomes = learn_from_simulation(learner, simulator, RATERS["honest"], rng)
        calls += [outcome.record.reward_features for outcome in islice(outcomes, 120)]
    return calls
