from random import Random

import numpy as np
import pytest

from callroom.lab.simulation import learn_from_simulation
from callroom.learner import LearnerParts
from callroom.parts import catalogue
from dialogue.pipeline.simulation.calls import Simulator
from policy.baselines import AtRandom, HandWritten
from policy.dictionary_gp_sarsa import DictionaryGPSarsa
from policy.features import feature_count
from policy.gp_sarsa import GPSarsa, SarsaSettings
from policy.learning import Episode
from reward.arms.objective import Objective


@pytest.fixture(scope="module")
def simulator(domain, understanding):
    return Simulator(domain, understanding.tracker)


@pytest.fixture(scope="module")
def records(simulator):
    rng = Random(0)
    calls = [simulator.call(AtRandom(), rng) for _ in range(25)]
    return [Episode.of(call.exchanges, call.objective) for call in calls]


def textbook_posterior(records, settings, features, action):
    """Engel's Monte Carlo GPTD in kernel form, from the rewards of single turns: r = H Q + H ε."""
    points = np.vstack([record.features for record in records])
    actions = np.concatenate([list(map(str, record.actions)) for record in records])
    rewards, differences = (
        np.full(len(points), -1.0),
        np.eye(len(points)) - np.eye(len(points), k=1),
    )
    for record, end in zip(records, np.cumsum([len(r.actions) for r in records]), strict=True):
        rewards[end - 1] += 20 * record.success
        differences[end - 1, end:] = 0
    scale = settings.prior_scale**2
    gram = scale * (points @ points.T) * (actions[:, None] == actions)
    cross = differences @ (scale * (points @ features) * (actions == action))
    noisy = differences @ (gram + settings.noise**2 * np.eye(len(points))) @ differences.T
    weights = np.linalg.solve(noisy, cross)
    return weights @ rewards, np.sqrt(scale * features @ features - weights @ cross)


def taught(domain, records, settings=None):
    policy = GPSarsa.empty(domain, settings)
    for record in records:
        policy.learn(record)
    return policy


def test_the_posterior_equals_the_textbook_kernel_form(domain, records):
    settings = SarsaSettings(noise=4.0, prior_scale=1.7)
    policy = taught(domain, records[:-1], settings)
    dictionary = DictionaryGPSarsa(feature_count(domain), settings, threshold=1e-5)
    for record in records[:-1]:
        dictionary.add(record.features, list(map(str, record.actions)), record.success)
    for features in records[-1].features:
        for action in ("inform", "request:food", "pardon", "restart"):
            expected = textbook_posterior(records[:-1], settings, features, action)
            assert np.ravel(policy.posterior(features, [action])) == pytest.approx(
                expected, abs=1e-8
            )
            assert np.ravel(dictionary.posterior(features, [action])) == pytest.approx(
                expected, abs=0.02
            )


def test_neither_the_order_of_calls_nor_storing_changes_the_policy(domain, records):
    forwards = taught(domain, records)
    backwards = GPSarsa.from_bytes(taught(domain, records[::-1]).to_bytes())
    features = records[0].features[0]
    found, expected = (each.posterior(features, each.actions) for each in (backwards, forwards))
    assert np.array(found) == pytest.approx(np.array(expected))


def success_rate(simulator, policy):
    rng = Random(1)
    return np.mean([simulator.call(policy, rng).objective for _ in range(400)])


def test_a_random_policy_fails_where_good_ones_succeed(simulator):
    shipped = GPSarsa.from_bytes(catalogue.SHIPPED_POLICY.read_bytes())
    assert success_rate(simulator, AtRandom()) < 0.6
    assert success_rate(simulator, HandWritten()) > 0.95
    assert success_rate(simulator, shipped) > 0.95


def test_it_learns_from_nothing(domain, simulator):
    learner = LearnerParts(GPSarsa.empty(domain), Objective())
    assert success_rate(simulator, learner.policy) < 0.6
    list(learn_from_simulation(learner, [simulator] * 300, "honest", seed=2))
    assert success_rate(simulator, learner.policy) > 0.93
