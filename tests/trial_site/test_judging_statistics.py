"""The statistics of preferences and labels, beside other libraries' and on made-up studies."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score

from benchmarks import listeners, preferences
from trial_site.analysis.intervals import of_mean
from trial_site.listening.chances import chances_for, draw
from trial_site.listening.rates import Judged, agreement
from trial_site.preferences.choices import share_chosen
from trial_site.preferences.ranking import bradley_terry


@pytest.fixture
def choices():
    """Of 30 workers with tastes of their own, between four arms."""
    rng, callers = np.random.default_rng(1), np.arange(300) // 10
    met = np.array([rng.permutation(4)[:2] for _ in callers])
    merits = np.array([-0.6, 0, 0.2, 0.4]) + rng.normal(0, 0.8, (30, 4))
    leads = merits[callers, met[:, 0]] - merits[callers, met[:, 1]]
    return met, (rng.random(300) < expit(leads)).astype(float), callers


def test_strengths_are_those_of_scikit_learns_logistic_regression(choices):
    met, shares, _ = choices
    signs = np.eye(4)[met[:, 0]] - np.eye(4)[met[:, 1]]
    fitted = LogisticRegression(C=1e9, fit_intercept=False, tol=1e-10).fit(signs, shares)
    assert bradley_terry(4, *choices, imagined=0)[0] == pytest.approx(fitted.coef_[0], abs=1e-5)


def test_strengths_have_the_errors_that_statsmodels_gives(choices):
    """From its GEE, in version 0.15, with `cov_type="bias_reduced"`."""
    errors = np.sqrt(np.diag(bradley_terry(4, *choices, imagined=0)[1]))
    assert errors == pytest.approx([0.18851704, 0.15070863, 0.17918322, 0.20290147])


def test_an_arm_that_always_wins_has_a_finite_strength_and_a_wide_interval():
    met = np.array([[0, 1], [0, 2], [1, 2], [2, 1]] * 10)
    strengths, covariance = bradley_terry(3, met, np.ones(40), np.arange(40) // 4)
    assert 1 < strengths[0] < 4
    assert covariance[0, 0] > 0.3


@pytest.mark.parametrize(("workers", "is_found"), [(5, False), (6, True)])
def test_workers_who_all_agree_are_a_finding_where_a_sign_test_says_so(workers, is_found):
    share = share_chosen(np.full(10 * workers, 100.0), np.arange(10 * workers) // 10, [], 0.05)
    assert (share.low > 50) == is_found


def test_twenty_looks_at_learners_that_differ_seldom_give_a_false_finding():
    world = preferences.World(24, learners=3, by_learner=0.15)
    assert preferences.findings(world, 20, 100, np.random.default_rng(0)) <= 0.07


def test_scenarios_that_suit_one_arm_seldom_give_a_false_finding():
    world = preferences.World(100, scenarios=10)
    assert preferences.findings(world, 1, 100, np.random.default_rng(0)) <= 0.08


def test_few_scenarios_widen_a_listeners_interval():
    def width(scenarios):
        labels = np.repeat(np.arange(200) % 10 < 5, 2).reshape(-1, 2).astype(float)
        every, callers = np.ones(200), np.arange(200)
        judged = Judged(every * np.nan, every > 0, every, labels, callers, 0 * callers, scenarios)
        return of_mean(judged.sample, is_rate=True).half_width

    assert width((np.arange(200) % 10).astype(str)) > 3 * width(np.full(200, ""))


def test_alpha_is_scikit_learns_kappa_over_both_orders_corrected_for_size():
    rng = np.random.default_rng(0)
    first, weights = rng.random(40) < 0.7, rng.uniform(1, 5, 40)
    labels = np.column_stack([first, first ^ (rng.random(40) < 0.2)]).astype(float)
    kappa = cohen_kappa_score(
        labels.ravel(), labels[:, ::-1].ravel(), sample_weight=weights.repeat(2)
    )
    found = agreement(labels, weights, np.arange(40) // 2)
    assert found["alpha"] == pytest.approx(1 - (1 - kappa) * 79 / 80, abs=1e-4)
    assert found["alpha_low"] < found["alpha"] < found["alpha_high"]


def test_listeners_who_only_ever_say_no_agree_and_have_no_alpha():
    found = agreement(np.zeros((12, 2)), np.ones(12), np.arange(12))
    assert (found["agree"], found["alpha"], found["alpha_low"]) == (100, None, None)


def test_each_call_is_drawn_as_often_as_its_stored_chance_says():
    rng = np.random.default_rng(0)
    chances = chances_for(np.array([[0], [1], [0.5], [np.nan], [0.9], [0.99]]), 3)
    draws = np.array([draw(chances, rng) for _ in range(3000)])
    assert set(draws.sum(axis=1)) == {3}
    assert draws.mean(axis=0) == pytest.approx(chances, abs=0.03)
    assert chances.min() >= 0.25


@pytest.mark.parametrize("model", listeners.MODELS)
def test_a_rates_interval_holds_whatever_the_model(model):
    case = listeners.simulated((0.8, 0.7), 300, 50)
    assert listeners.coverage(case, model, 150, np.random.default_rng(0))["coverage"] > 0.91
