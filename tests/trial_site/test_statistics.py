"""The intervals keep their promise, and no arm gains by losing a call. These need no database."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.false_findings import CURVES, made_up, with_curves
from trial_site.analysis.intervals import Sample, of_difference, of_mean
from trial_site.analysis.reliability import alpha
from trial_site.analysis.results import Findings, Stated, account_rows, mean_row

NAN = np.nan


def two_arms(a, b, learning=(), **same):
    """Each arm's facts by name. Every call has a caller of its own."""
    sizes = [len(next(iter(each.values()))) for each in (a, b)]
    facts = {name: np.array([*a[name], *b[name]]) for name in a}
    facts |= {"learner": np.repeat([0, 100], sizes), "caller": np.arange(sum(sizes))}
    facts |= {name: np.full(sum(sizes), each) for name, each in same.items()}
    return made_up(facts, {"a": 1, "b": 1}, list(learning))


def findings(calls, outcome, last):
    return Findings(Stated(outcome, False, "b", ("a",), 1, {"a": last, "b": last}), calls)


def means(calls, key):
    return [mean_row(name, calls.of_arm(name), key)["mean"] for name in "ab"]


@pytest.mark.parametrize("world", ["50_to_92_in_one_learner", "three_learners_that_differ"])
def test_twenty_looks_give_no_more_false_findings_than_promised(world):
    found = with_curves(CURVES[world], 2000, np.random.default_rng(0))
    assert 0.02 < found["false_findings"] <= 0.055
    assert found["in_version_1"] > 0.07


def test_an_early_look_allows_for_any_result_in_a_learning_arms_missing_calls():
    a, b = {"rating": [1, 0, 0, 0] * 45}, {"rating": [1, 1, 1, 0] * 45}
    fixed, learning = (findings(two_arms(a, b, e), "rated", 200).rows()[0] for e in ((), "a"))
    assert learning["difference_low"] == pytest.approx(fixed["difference_low"] - 0.1 * 25)
    assert learning["difference_high"] == pytest.approx(fixed["difference_high"] + 0.1 * 75)
    assert learning["difference_high"] < 0


def test_a_walk_out_with_no_rating_is_no_success_and_a_hang_up_with_none_is_missing():
    reasons = ["hung_up", "hung_up", "page_closed", "caller_silent", "caller_silent"]
    a = {"rating": [1, NAN, NAN, NAN, 1], "end_reason": reasons}
    calls = two_arms(a, {"rating": [1, 1, 0, 0, 0], "end_reason": ["goodbye"] * 5})
    assert means(calls, "rated") == [50, 40]
    assert means(calls.as_in_version(1), "rated") == [100, 40]
    own, _ = account_rows(calls)
    assert (own["share_rated"], own["walked_out"], own["missing_ratings"]) == (40, 2, 1)


def test_walk_outs_weigh_the_same_in_an_arm_that_is_only_spot_checked():
    reasons = ["hung_up"] * 8 + ["page_closed"] * 2
    always = {"rating": [1] * 8 + [NAN] * 2, "rating_is_unbiased": [1] * 10, "end_reason": reasons}
    # The arm itself asked about its third call, which it doubted.
    some = {"rating": [1, 1, 0] + [NAN] * 7, "rating_is_unbiased": [1, 1] + [0] * 8}
    assert means(two_arms(always, always | some), "rated") == [80, 80]


def test_walk_outs_alone_give_no_rate_where_no_call_is_drawn_for_a_rating():
    own = {"rating": [1, NAN], "end_reason": ["hung_up", "page_closed"]}
    assert two_arms(own, own, rating_is_unbiased=0).of_arm("a").count("rated") == 0


def test_missing_ratings_are_read_at_their_worst_and_best_for_the_arm():
    calls = two_arms({"rating": [1, 1, 0, NAN]}, {"rating": [1, 0, NAN, NAN]})
    rows = {row["reading"]: row for row in findings(calls, "rated", 4).readings()}
    assert rows["missing_at_worst"]["difference"] == 50 - 75
    assert rows["missing_at_best"]["difference"] == 75 - 25


def test_an_outage_counts_only_in_the_reading_that_takes_it_as_a_failure():
    reasons = ["hung_up", "outage", "connection", "hung_up", "outage"]
    a = {"rating": [1, NAN, NAN, 1, NAN], "end_reason": reasons, "counted": [1, 0, 0, 1, 0]}
    b = {"rating": [1, 0], "end_reason": ["hung_up"] * 2, "counted": [1, 1]}
    found = findings(two_arms(a, b), "rated", 2)
    assert found.rows()[0]["mean"] == 100
    # The last outage came after the range was full.
    assert found.readings()[-1]["mean"] == pytest.approx(200 / 3, abs=1e-3)


def test_a_broken_call_never_looks_efficient():
    a = {"turn_count": [1, 6], "end_reason": ["arm_failure", "goodbye"]}
    a |= {"objective_success": [0, 1], "reply_secs": [0.1, 1]}
    calls = two_arms(a, a | {"end_reason": ["goodbye"] * 2})
    assert means(calls, "turns") == [18, 3.5]
    assert means(calls, "return") == [(-30 + 14) / 2, (-1 + 14) / 2]
    assert means(calls, "reply_time") == [(calls.measures["reply_time"].worst + 1) / 2, 0.55]


def test_two_scorers_are_never_pooled():
    own = {"objective_success": [1, 1, 0, 1], "scorer": ["text/1"] * 2 + ["note/1"] * 2}
    calls = two_arms(own, own, turn_count=5)
    assert (means(calls, "objective"), means(calls, "objective-text-1")) == ([50, 50], [100, 100])
    assert (means(calls, "return"), means(calls, "return-text-1")) == ([5, 5], [15, 15])
    assert findings(calls.as_in_version(1), "objective", 4).rows()[0]["mean"] == 100


def test_forty_of_forty_gets_the_exact_interval_and_so_does_a_difference_of_two_such():
    own = {"rating": [1] * 40}
    row, _ = findings(two_arms(own, own), "rated", 40).rows()
    exact = stats.binomtest(40, 40).proportion_ci()
    assert (row["low"], row["high"]) == pytest.approx((100 * exact.low, 100), abs=1e-3)
    assert -10 < row["difference_low"] < 0 < row["difference_high"] < 10


def test_a_rates_interval_is_near_wilsons_where_calls_are_independent():
    sample = Sample.of(100.0 * (np.arange(400) < 392), np.zeros(400), np.arange(400))
    wilson, found = stats.binomtest(392, 400).proportion_ci(method="wilson"), of_mean(sample, True)
    assert (found.low, found.high) == pytest.approx((100 * wilson.low, 100 * wilson.high), abs=0.03)


def test_no_interval_runs_below_zero_turns():
    own = {"turn_count": [1, 1, 12]}
    assert mean_row("a", two_arms(own, own).of_arm("a"), "turns")["low"] == 0


def test_with_a_score_from_each_worker_for_each_arm_the_difference_is_the_paired_t():
    first, second = np.random.default_rng(0).normal(size=(2, 12)) + np.arange(12)
    samples = [Sample.of(each, np.zeros(12), np.arange(12)) for each in (first, second)]
    found = of_difference(*samples)
    paired = stats.ttest_rel(first, second).confidence_interval()
    assert (found.low, found.high) == pytest.approx(paired)


def test_answering_the_same_again_changes_neither_alpha_nor_its_interval():
    rng = np.random.default_rng(0)
    points, times = rng.normal(size=(30, 1)) + rng.normal(size=(30, 4)), rng.integers(1, 9, 30)
    once = alpha(points, np.arange(30))
    again = alpha(points.repeat(times, axis=0), np.arange(30).repeat(times))
    assert vars(again) == pytest.approx(vars(once))


def test_alphas_interval_covers_the_truth_when_workers_answer_several_times():
    rng, callers = np.random.default_rng(0), np.arange(40).repeat(6)
    # Each question has a variance of 2, of which 1 is common to all four.
    truth, held = 4 / 3 * (1 - 8 / 20), []
    for _ in range(400):
        own = (rng.normal(size=(40, 1)) + rng.normal(size=(40, 4)))[callers] * 0.8**0.5
        points = own + (rng.normal(size=(240, 1)) + rng.normal(size=(240, 4))) * 0.2**0.5
        found = alpha(points, callers)
        held.append(found.low <= truth <= found.high)
    assert 0.92 < np.mean(held) < 0.98
