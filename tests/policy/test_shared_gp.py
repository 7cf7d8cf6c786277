from dataclasses import replace
from itertools import islice
from random import Random

import numpy as np
import pytest

from benchmarks.against_rules import greedy_calls, return_of
from callroom.lab.policy_prior import fit_prior
from dialogue.errors import InputError
from dialogue.pipeline.simulation.environments import simulator_in
from policy.baselines import AtRandom, Eager
from policy.choice_features import ChoiceFeatures, kind_numbers
from policy.gp_sarsa import gp_sarsa
from policy.learning import Episode
from policy.shared_gp import shared_gp
from policy.shared_kernel import ADVANTAGE_COLUMNS, SITUATION_COLUMNS, kernel_features
from policy.training import while_learning


@pytest.fixture(scope="module")
def simulator(domain, understanding):
    return simulator_in("real", domain, understanding.tracker)


@pytest.fixture(scope="module")
def episodes(domain, simulator):
    policy, rng = shared_gp(domain, random_share=0.5), Random(0)
    calls = [simulator.call(policy, rng) for _ in range(20)]
    return [Episode.of(call.exchanges, call.objective) for call in calls]


def taught(domain, episodes, **settings):
    policy = shared_gp(domain, **settings)
    for episode in episodes:
        policy.learn(episode)
    return policy


def values(policy, episode):
    return np.array(list(map(policy.value, episode.features, episode.actions)))


@pytest.mark.parametrize("trace", [1.0, 0.4])
def test_the_mean_is_the_textbook_gps_on_its_own_lambda_returns(domain, episodes, trace):
    policy = taught(domain, episodes, trace=trace, noise=3, situation_scale=0.4)
    returns = []
    for episode in episodes:
        own = [20 * episode.success - 1]
        for value in values(policy, episode)[:0:-1]:
            own.insert(0, -1 + (1 - trace) * value + trace * own[0])
        returns += own
    rows = np.vstack([each.features for each in episodes])
    kinds = kind_numbers([action for each in episodes for action in each.actions])
    by_caller, settings = policy.prior.values(rows, kinds), policy.settings
    prior = by_caller.mean(1)
    scales = (
        [2.0] + [0.4] * (SITUATION_COLUMNS - 1) + [settings.advantage_scale] * ADVANTAGE_COLUMNS
    )
    apart = (by_caller - prior[:, None]) * settings.caller_scale
    points = np.hstack([kernel_features(rows, kinds) * scales, apart])
    gram = points @ points.T
    expected = prior + gram @ np.linalg.solve(gram + 9 * np.eye(len(gram)), returns - prior)
    assert np.concatenate([values(policy, each) for each in episodes]) == pytest.approx(expected)


def test_order_and_storing_change_nothing_and_a_call_can_be_taken_out(domain, episodes):
    first, rest = episodes[0], episodes[1:]
    arrays, alone = dict(taught(domain, episodes).to_arrays()), taught(domain, [first]).to_arrays()
    arrays |= {name: arrays[name] - alone[name] for name in ("trace_sums", "return_sums")}
    restored = shared_gp(domain, prior=False)
    restored.restore(arrays)
    assert values(restored, first) == pytest.approx(values(taught(domain, rest[::-1]), first))
    assert values(restored, first) != pytest.approx(values(taught(domain, episodes), first))


def test_it_learns_from_a_call_that_another_policy_took(domain, simulator):
    call, features = simulator.call(AtRandom(), Random(3)), ChoiceFeatures(domain)
    foreign = Episode.of(call.exchanges, 1.0)
    rows = [features(each.situation, each.allowed) for each in call.exchanges]
    places = [each.allowed.index(each.decision.action) for each in call.exchanges]
    own = replace(foreign, features=np.array(list(map(np.ndarray.__getitem__, rows, places))))
    assert values(taught(domain, [foreign]), own) == pytest.approx(
        values(taught(domain, [own]), own)
    )


@pytest.mark.parametrize("make", [gp_sarsa, lambda domain: shared_gp(domain, prior=False)])
def test_a_decisions_probability_is_how_often_it_is_made(domain, simulator, make):
    policy, rng = make(domain), Random(0)
    calls = list(islice(while_learning(policy, simulator, rng), 5))
    turn = max((turn for call in calls for turn in call.exchanges), key=lambda t: len(t.allowed))
    decisions = [policy.choose(turn.situation, turn.allowed, rng) for _ in range(2000)]
    stated = {each.action: each.probability for each in decisions}
    assert sum(chance > 0.05 for chance in stated.values()) > 1
    for action, chance in stated.items():
        share = np.mean([each.action == action for each in decisions])
        assert share == pytest.approx(chance, abs=0.035)


def mean_return(simulator, policy, calls):
    return np.mean(list(map(return_of, greedy_calls(simulator, policy, "test", calls))))


def test_it_beats_eager_on_callers_like_real_ones(domain, simulator):
    policy = shared_gp(domain)
    list(islice(while_learning(policy, simulator, Random(0)), 200))
    assert mean_return(simulator, policy, 500) > mean_return(simulator, Eager(), 500) + 0.3


def test_without_its_prior_it_learns_from_nothing(domain, simulator):
    policy = shared_gp(domain, prior=False)
    assert mean_return(simulator, policy, 30) < 7
    list(islice(while_learning(policy, simulator, Random(0)), 100))
    assert mean_return(simulator, policy, 150) > 10.5


def test_a_fitted_prior_values_a_calls_end_above_its_start(domain, understanding, episodes):
    prior = fit_prior([(domain, understanding.tracker)], 0, str, [(20, 0.1, 3), (20, 0.1, 40)])
    last = [(each.features[-1], each.actions[-1]) for each in episodes if each.success]
    first = [(each.features[0], each.actions[0]) for each in episodes]
    early, late = (
        prior.values(
            np.array([row for row, _ in turns]), kind_numbers([a for _, a in turns])
        ).mean()
        for turns in (first, last)
    )
    assert 5 < early < late - 1


@pytest.mark.parametrize("options", [{"noise": 0}, {"trace": 2}, {"nois": 1}, {"prior": "no"}])
def test_a_bad_option_is_named(domain, options):
    with pytest.raises(InputError, match=next(iter(options))):
        shared_gp(domain, **options)
