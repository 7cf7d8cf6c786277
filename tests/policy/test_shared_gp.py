from dataclasses import replace
from itertools import islice
from random import Random

import numpy as np
import pytest
from scipy import optimize, special, stats

from benchmarks.against_rules import greedy_calls, return_of
from callroom.lab.policy_prior import fit_prior
from dialogue.errors import InputError
from dialogue.pipeline.simulation.environments import simulator_in
from policy.baselines import Eager
from policy.choice_features import KINDS, NAMES, kind_numbers
from policy.features import state_features
from policy.gp_sarsa import gp_sarsa
from policy.learning import Episode
from policy.prior import shipped_prior
from policy.shared_designs import Wary, WarySettings
from policy.shared_gp import as_retired, is_retired, shared_gp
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


def stacked(policy, episodes):
    """m and φ of every turn, and the prior covariance of w under each account."""
    design = Wary(policy.prior, policy.settings)
    kinds = kind_numbers([action for each in episodes for action in each.actions])
    return *design.points(np.vstack([e.features for e in episodes]), kinds), design.covariances


@pytest.mark.parametrize("trace", [1.0, 0.4])
def test_the_mean_is_the_textbook_gps_on_its_own_lambda_returns(domain, episodes, trace):
    policy = taught(domain, episodes, prior=False, trace=trace, noise=3, situation_scale=0.4)
    returns = []
    for episode in episodes:
        own = [20 * episode.success - 1]
        for value in values(policy, episode)[:0:-1]:
            own.insert(0, -1 + (1 - trace) * value + trace * own[0])
        returns += own
    rows = np.vstack([each.features for each in episodes])
    kinds = kind_numbers([action for each in episodes for action in each.actions])
    scales = [2.0] + [0.4] * (SITUATION_COLUMNS - 1) + [0.7] * ADVANTAGE_COLUMNS
    points = kernel_features(rows, kinds) * scales
    gram = points @ points.T
    expected = 20 + gram @ np.linalg.solve(gram + 9 * np.eye(len(gram)), np.array(returns) - 20)
    assert np.concatenate([values(policy, each) for each in episodes]) == pytest.approx(expected)


def test_the_accounts_are_weighed_by_the_textbook_gps_evidence(domain, episodes):
    policy = taught(domain, episodes, trace=1, noise=6)
    prior, points, covariances = stacked(policy, episodes)
    errors = np.concatenate([each.returns for each in episodes]) - prior
    variance = 2 * (errors @ errors + 10 * 36) / (len(errors) + 10)
    grams = [variance * (points @ s @ points.T / 36 + np.eye(len(errors))) for s in covariances]
    evidence = [stats.multivariate_normal(cov=gram).logpdf(errors) for gram in grams]
    assert np.log(policy.account_chances) == pytest.approx(special.log_softmax(evidence), abs=1e-6)


def test_bounded_shares_give_the_likeliest_weights_within_the_bounds():
    design, rng = Wary(shipped_prior(), WarySettings()), np.random.default_rng(0)
    for _ in range(20):
        root, weights = rng.normal(size=(7, 12)), rng.normal(size=7) / 2
        precision = np.linalg.inv(root @ root.T)
        best = optimize.minimize(
            lambda w, mean=weights, precision=precision: (w - mean) @ precision @ (w - mean),
            np.zeros(7),
            bounds=[(-0.25, None)] * 4 + [(None, None)] * 3,
            constraints={"type": "ineq", "fun": lambda w: -w[:4].sum()},
            tol=1e-14,
        )
        assert design.bounded(weights, root @ root.T) == pytest.approx(best.x, abs=1e-4)


def test_order_and_storing_change_nothing_and_a_call_can_be_taken_out(domain, episodes):
    first, rest = episodes[0], episodes[1:]
    arrays, alone = dict(taught(domain, episodes).to_arrays()), taught(domain, [first]).to_arrays()
    arrays |= {name: arrays[name] - alone[name] for name in arrays if name.endswith("_sums")}
    restored = shared_gp(domain, prior=False)
    restored.restore(arrays)
    assert values(restored, first) == pytest.approx(values(taught(domain, rest[::-1]), first))
    assert values(restored, first) != pytest.approx(values(taught(domain, episodes), first))


@pytest.mark.parametrize("other", ["gp_sarsa", "retired"])
def test_a_call_with_other_features_teaches_what_its_own_would(domain, episodes, other):
    own = episodes[0]
    features = {
        "gp_sarsa": np.array(list(map(state_features, own.situations))),
        "retired": own.features[:, : len(NAMES)],
    }
    foreign = replace(own, features=features[other])
    assert values(taught(domain, [foreign]), own) == pytest.approx(
        values(taught(domain, [own]), own)
    )


def test_only_the_plain_design_on_a_fitted_prior_is_retired(domain):
    policies = [as_retired(shared_gp(domain), {}), shared_gp(domain), shared_gp(domain, False)]
    found = [is_retired(each.to_arrays()) for each in (*policies, gp_sarsa(domain))]
    assert found == [True, False, False, False]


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
    assert mean_return(simulator, policy, 2000) > mean_return(simulator, Eager(), 2000) + 0.3


def test_callers_that_the_prior_was_fitted_to_are_found_familiar(domain, simulator):
    policy = shared_gp(domain)
    list(islice(while_learning(policy, simulator, Random(0)), 200))
    assert policy.account_chances[0] > 0.9


def test_a_prior_that_hangs_back_is_outgrown(domain, understanding):
    policy, simulator = shared_gp(domain), simulator_in("standard", domain, understanding.tracker)
    arrays = dict(policy.to_arrays())
    # The last hidden unit is always 1.
    arrays["prior.outputs"] = arrays["prior.outputs"].copy()
    arrays["prior.outputs"][KINDS.index("pardon"), :, -1] += 3
    policy.restore(arrays)
    assert mean_return(simulator, policy, 50) < 10
    list(islice(while_learning(policy, simulator, Random(0)), 150))
    assert mean_return(simulator, policy, 200) > mean_return(simulator, Eager(), 200) - 0.4
    assert policy.account_chances[1] > 0.9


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
            np.array([row[: len(NAMES)] for row, _ in turns]), kind_numbers([a for _, a in turns])
        ).mean()
        for turns in (first, last)
    )
    assert 5 < early < late - 1


@pytest.mark.parametrize("option", ["noise", "situation_scale", "advantage_scale", "caller_scale"])
@pytest.mark.parametrize("number", [0.001, 1000])
def test_it_learns_at_the_ends_of_an_options_range(domain, episodes, option, number):
    assert np.isfinite(values(taught(domain, episodes, **{option: number}), episodes[0])).all()


@pytest.mark.parametrize("options", [{"noise": 0}, {"trace": 2}, {"nois": 1}, {"prior": "no"}])
def test_a_bad_option_is_named(domain, options):
    with pytest.raises(InputError, match=next(iter(options))):
        shared_gp(domain, **options)
