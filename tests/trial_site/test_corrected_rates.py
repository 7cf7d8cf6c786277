"""A rate from predictions and a sample of answers. These need no database."""

import numpy as np
import pytest
from scipy import stats

from trial_site.analysis.corrected import Corrected
from trial_site.analysis.intervals import Sample, of_mean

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
