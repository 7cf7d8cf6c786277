"""A rate from predictions and a sample of answers. These need no database."""

import numpy as np
import pytest
from scipy import stats

from tests.trial_site.test_statistics import findings, means, two_arms
from trial_site.analysis.corrected import Corrected
from trial_site.analysis.intervals import Sample, of_mean
from trial_site.analysis.results import main_rows

NAN = np.nan


def corrected(answers, predictions, chances, drawn):
    given = np.broadcast_arrays(*map(np.asarray, (answers, predictions, chances, drawn)))
    return Corrected.of(*(each.astype(float) for each in given[:3]), given[3].astype(bool))


def interval(found):
    size = len(found.values)
    return of_mean(found.sample(np.zeros(size), np.arange(size)), is_rate=True)


def test_the_estimate_is_the_mean_prediction_plus_its_weighted_error():
    # One sure call of four is drawn, and one doubtful call of two.
    found = corrected(
        [1, NAN, NAN, NAN, 0, NAN],
        [0.9] * 4 + [0.5] * 2,
        [0.25] * 4 + [0.5] * 2,
        [1, 0, 0, 0, 1, 0],
    )
    assert found.values.mean() == pytest.approx(100 * (4.6 + 4 * 0.1 - 2 * 0.5) / 6)


def test_an_answer_about_a_call_that_was_not_drawn_is_ignored():
    with_it, without = (corrected([1, 0, each], 0.7, 0.5, [1, 1, 0]) for each in (1, NAN))
    assert with_it.values.tolist() == without.values.tolist()


def test_where_every_call_is_drawn_the_model_plays_no_part():
    answers = np.array([1, 1, 0, 1] * 10)
    found = interval(corrected(answers, np.linspace(0, 1, 40), 1, True))
    plain = of_mean(Sample.of(100.0 * answers, np.zeros(40), np.arange(40)), is_rate=True)
    assert found.ends(0, 100) == plain.ends(0, 100)


def test_a_question_with_no_answer_is_left_out():
    found = corrected([1, 0, 1, 1, NAN] + [NAN] * 5, 0.2, 0.5, [1] * 5 + [0] * 5)
    assert found.values.mean() == pytest.approx(75)


@pytest.mark.parametrize("noes", [0, 1, 5, 30])
def test_with_no_model_the_interval_is_close_to_jeffreyss(noes):
    answers = np.r_[np.zeros(noes), np.ones(100 - noes), np.full(9900, NAN)]
    found = interval(corrected(answers, 0.5, 0.01, ~np.isnan(answers)))
    low, high = 100 * stats.beta.ppf([0.025, 0.975], 100.5 - noes, noes + 0.5)
    assert (found.low, min(100, found.high)) == pytest.approx((low, high), abs=0.45)


# Two sure calls and two doubtful ones, with one of each drawn.
SAMPLED = {
    "predicted_rating": [0.9, 0.9, 0.3, 0.3],
    "rating_chance": [0.5] * 4,
    "asked": [1, 0, 1, 0],
    "rating": [1, NAN, 0, NAN],
    "rating_is_unbiased": [0] * 4,
    "end_reason": ["hung_up"] * 4,
}


def with_call(**facts):
    return {name: [*each, facts.get(name, each[-1])] for name, each in SAMPLED.items()}


def test_a_rating_that_only_a_timeout_asked_for_stays_out():
    timed_out = SAMPLED | {"rating": [1, 0, 0, 0]}
    assert means(two_arms(SAMPLED, timed_out), "rated") == [50, 50]


def test_a_call_from_before_chances_were_kept_stays_out():
    old = with_call(rating_chance=NAN, asked=1, rating=0)
    assert means(two_arms(SAMPLED, old), "rated") == [50, 50]


@pytest.mark.parametrize("reason", ["page_closed", "caller_silent", "arm_failure"])
def test_a_lost_call_is_no_success_whatever_the_model_thought_of_it(reason):
    sure, unsure = (with_call(end_reason=reason, predicted_rating=each) for each in (1, 0))
    first, second = means(two_arms(sure, unsure), "rated")
    assert first == second < 45


def test_an_arm_that_would_never_ask_about_some_calls_has_no_rate():
    by_threshold = SAMPLED | {"rating_chance": [1, 0, 1, 0]}
    calls = two_arms(SAMPLED, by_threshold)
    assert [calls.of_arm(name).count("rated") for name in "ab"] == [4, 0]


def test_an_analysis_that_was_locked_before_goes_by_spot_checks_alone():
    checked = SAMPLED | {"rating_is_unbiased": [1, 0, 0, 0], "asked": [0, 0, 1, 0]}
    found = findings(two_arms(checked, checked), "rated", 4)
    tables = main_rows(found.stated, found.calls, locked_version=2)
    assert [tables[key][0]["mean"] for key in ("main", "main_corrected")] == [100, 50]
