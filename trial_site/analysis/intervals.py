"""Intervals for an arm's mean, and for the difference between two arms.

The estimate is the mean of the L learners' means. Learners differ, and the same callers reach
several of them, so calls are clustered both ways (Cameron, Gelbach and Miller, 2011):

    variance = s² / L  +  the covariance that shared callers put between learners

s² is the variance of the learners' means, with L − 1 degrees of freedom. The covariance comes
from each caller's residuals. Each of the two parts takes its own t (Banerjee, 1961): with one t for
both, three learners that differ give 8% false findings. In a difference, each part has
Satterthwaite's degrees of freedom over the two arms. It is paired over the callers who met both;
where none did, it is Welch's comparison of two groups.

A few learners may agree by luck. So, after the rule of MacKinnon, Nielsen and Webb (2024), the
interval that is clustered by caller alone is worked out too, and the wider of the two is used.

Where a study has scenarios, the result is to hold for others like them. The covariance that a
shared scenario puts between calls is then a third part, with its own t, and a difference is paired
over scenarios too. The interval that is clustered by scenario alone is the least that is given.

A rate's interval is Wilson's, for the number of independent calls that would give that width
(after Korn and Graubard, 1998). Where the calls show no spread, nothing says how alike one caller's
are, so each caller (or scenario) counts once, in Clopper and Pearson's interval. A difference with
no spread joins two of those (Newcombe, 1998).

A rate that is corrected by a sample (`corrected.py`) rests on a few wrong predictions, each of
great weight, and the sample may hold none of them. So, as in Jeffreys's interval for a count, half
a wrong prediction is added each way, and the ends lean as a gamma distribution's do, by the
expansion of Cornish and Fisher (1938).

`benchmark intervals` measures the coverage. This file needs only numpy and scipy, since every
report carries a copy of it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betaincinv, ndtr, ndtri, stdtrit

# How often an interval may miss the truth.
MISS = 0.05
# The part of that which pays for all the looks before a study's end.
FOR_LOOKS = 0.1
_NOTHING = 1e-6
_UNSEEN = 0.5

# One number; or one for each study, where `plan` analyses many simulated studies at once.
Numbers = Any
# Variances, each with its degrees of freedom.
_Parts = list[tuple[Numbers, int]]


@dataclass(frozen=True)
class Interval:
    mean: Numbers
    # NaN where there are too few learners and callers to say.
    low: Numbers
    high: Numbers

    @property
    def half_width(self) -> float | None:
        return None if np.isnan(self.low) else float(self.high - self.low) / 2

    @property
    def excludes_zero(self) -> Numbers:
        return (self.low > 0) | (self.high < 0)

    def ends(self, least: float, most: float) -> dict[str, object]:
        """Its `mean`, `low` and `high`, within what the measure can be."""
        low = high = None
        if self.half_width:
            low, high = np.clip([self.low, self.high], least, most).round(4).tolist()
        return {"mean": round(float(np.clip(self.mean, least, most)), 4), "low": low, "high": high}


@dataclass(frozen=True)
class Skew:
    """What the wrong predictions that a sample may have missed add to a mean's first cumulants."""

    shift: Numbers = 0.0
    variance: Numbers = 0.0
    # Of those that it saw as well.
    third: Numbers = 0.0

    @staticmethod
    def of(pulls: np.ndarray, down: Numbers, up: Numbers) -> "Skew":
        """From each call's part in the error, and how far one more would move the mean."""
        third = 2 * (pulls**3).sum(axis=0) + 2 * _UNSEEN * (up**3 - down**3)
        return Skew(_UNSEEN * (up - down), _UNSEEN * (up**2 + down**2), third)

    def __sub__(self, other: "Skew") -> "Skew":
        variance = self.variance + other.variance
        return Skew(self.shift - other.shift, variance, self.third - other.third)

    def times(self, factor: float) -> "Skew":
        return Skew(factor * self.shift, factor**2 * self.variance, factor**3 * self.third)

    def reach(self, width: Numbers, miss: float) -> tuple[Numbers, Numbers]:
        """How far the interval runs below the estimate and above it, from its plain half-width."""
        z = -ndtri(max(miss, 1e-100) / 2)
        variance = np.maximum(_NOTHING**2, (width / z) ** 2 + self.variance)
        lean = self.shift + (z**2 - 1) / 6 * self.third / variance
        half = z * np.sqrt(variance)
        # Far out, the expansion would turn the short side back.
        return np.maximum(half - lean, half / 2), np.maximum(half + lean, half / 2)


@dataclass(frozen=True)
class ScenarioPulls:
    """Each scenario's part in the error of a mean."""

    names: np.ndarray
    pulls: np.ndarray
    # The variance that they would give if every call had a scenario of its own.
    if_unshared: Numbers

    @staticmethod
    def of(residuals: np.ndarray, scenarios: np.ndarray, shares: np.ndarray) -> "ScenarioPulls":
        names, scenario = np.unique(scenarios, return_inverse=True)
        shares = shares / np.sqrt(np.maximum(_NOTHING, 1 - np.bincount(scenario, shares)))[scenario]
        own = _sums(residuals, np.arange(len(scenario)), shares)
        return ScenarioPulls(names, _sums(residuals, scenario, shares), _dot(own, own))

    def __sub__(self, other: "ScenarioPulls") -> "ScenarioPulls":
        names, scenario = np.unique([*self.names, *other.names], return_inverse=True)
        pulls = _sums(np.concatenate([self.pulls, -other.pulls]), scenario, np.ones(len(scenario)))
        return ScenarioPulls(names, pulls, self.if_unshared + other.if_unshared)

    def widened(self, width: Numbers, miss: float) -> Numbers:
        """One scenario says nothing of how they differ, and the result is about that one."""
        if not (freedom := len(self.names) - 1):
            return width
        alone, t = _dot(self.pulls, self.pulls), _t(freedom, miss)
        return np.maximum(
            np.sqrt(width**2 + t**2 * np.maximum(0, alone - self.if_unshared)), t * np.sqrt(alone)
        )


@dataclass(frozen=True)
class Sample:
    mean: Numbers
    size: int
    learners: int
    # s² / L, and how much a caller's share in different learners adds to it.
    between: Numbers
    shared: Numbers
    # Each caller's part in the error of the mean, and the variance that these alone give.
    callers: np.ndarray
    pulls: np.ndarray
    by_callers: Numbers
    # Only where predictions stand in for some of the values.
    skew: Skew | None = None
    scenarios: ScenarioPulls | None = None

    @staticmethod
    def of(
        values: np.ndarray,
        learners: np.ndarray,
        callers: np.ndarray,
        weights: np.ndarray | None = None,
        scenarios: np.ndarray | None = None,
    ) -> "Sample":
        """`values` has a row for each call, and may have a column for each of many studies.

        A call's weight is how many of its learner's calls it stands for.
        """
        size, learner = len(values), np.unique(learners, return_inverse=True)[1]
        ids, caller = np.unique(callers, return_inverse=True)
        weights = np.ones(size) if weights is None else weights
        totals = np.bincount(learner, weights)
        count = len(totals)
        cells, cell = np.unique(caller * count + learner, return_inverse=True)
        means = _sums(values, learner, weights / totals[learner])
        weights, residuals = weights / (count * totals[learner]), values - means[learner]
        met = None if scenarios is None else ScenarioPulls.of(residuals, scenarios, weights)
        # A caller draws the mean towards their own calls, which shrinks their residuals
        # (Bell and McCaffrey, 2002).
        weights /= np.sqrt(np.maximum(_NOTHING, 1 - np.bincount(caller, weights)))[caller]
        parts = _sums(residuals, cell, weights)
        pulls = _sums(parts, cells // count, np.ones(len(cells)))
        by_callers = _dot(pulls, pulls)
        if count == 1:
            return Sample(means[0], size, 1, 0.0, by_callers, ids, pulls, by_callers, None, met)
        shared = (by_callers - _dot(parts, parts)) * count / (count - 1)
        between = means.var(axis=0, ddof=1) / count
        return Sample(
            means.mean(axis=0), size, count, between, shared, ids, pulls, by_callers, None, met
        )


def _sums(values: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    kind = np.result_type(values, np.float32)
    return csr_array((weights.astype(kind), (groups, np.arange(len(groups))))) @ values


def _dot(first: np.ndarray, second: np.ndarray) -> Numbers:
    return np.einsum("i...,i...->...", first, second).astype(float)


def miss_at(share: float, comparisons: int = 1, for_looks: float = FOR_LOOKS) -> float:
    """How often each interval may miss, for all to hold together however often they are looked at.

    `share` is how much of the planned data is in. Bonferroni's rule divides MISS among the
    comparisons. Before the end, an interval spans c / √share standard errors (O'Brien and Fleming,
    1979), and at the end z. The sum of the errors is a Brownian motion, and by its reflection at c,
    the chance of a miss on the way but none at the end is at most 2 Φ(z − 2c). That fixes c.
    """
    each = MISS / comparisons
    at_the_end = each * (1 - for_looks)
    if share >= 1:
        return at_the_end
    boundary = -(ndtri(at_the_end / 2) + ndtri(each * for_looks / 2)) / 2
    miss = float(2 * ndtr(-boundary / np.sqrt(share))) if share > 0 else 0.0
    # So early, an interval would hold every possible value.
    return miss if miss > _NOTHING**2 else 0.0


def of_mean(sample: Sample, is_rate: bool = False) -> Interval:
    """A rate is in per cent."""
    width = width_of_mean(sample)
    if sample.skew:
        below, above = sample.skew.reach(width, MISS)
        leaning = Interval(sample.mean, sample.mean - below, sample.mean + above)
        if not is_rate:
            return leaning
        # It claims no more than if every call had been rated.
        whole = _wilson(sample, np.where(width > _NOTHING, 2 * _NOTHING, 0))
        low, high = np.fmin(leaning.low, whole.low), np.fmax(leaning.high, whole.high)
        return Interval(sample.mean, low, high)
    return _wilson(sample, width) if is_rate else around(sample.mean, width)


def _wilson(sample: Sample, width: Numbers) -> Interval:
    rate, z = np.clip(sample.mean / 100, 0, 1), -ndtri(MISS / 2)
    spread = np.maximum(_NOTHING, rate * (1 - rate))
    # z² / n, for n independent calls. Those are never more than there are calls.
    pull = np.maximum((width / 100) ** 2 / spread, z**2 / sample.size)
    middle = (rate + pull / 2) / (1 + pull)
    half = np.sqrt(pull * spread + pull**2 / 4) / (1 + pull)
    wilson = Interval(sample.mean, 100 * (middle - half), 100 * (middle + half))
    return _where(width > _NOTHING, wilson, _by_callers_alone(sample, MISS))


def _by_callers_alone(sample: Sample, miss: float) -> Interval:
    count = len(sample.callers)
    if sample.scenarios and len(sample.scenarios.names) > 1:
        count = min(count, len(sample.scenarios.names))
    yes = count * np.clip(sample.mean / 100, 0, 1)
    no = count - yes
    low = np.where(yes > _NOTHING, betaincinv(yes, no + 1, miss / 2), 0)
    high = np.where(no > _NOTHING, 1 - betaincinv(no, yes + 1, miss / 2), 1)
    return Interval(sample.mean, 100 * low, 100 * high)


def width_of_mean(sample: Sample) -> Numbers:
    freedom = len(sample.callers) - 1
    parts = [*_between([sample]), (np.maximum(0.0, sample.shared), freedom)]
    both_ways = np.sqrt(sum(_t(degrees, MISS) ** 2 * variance for variance, degrees in parts))
    if not freedom:
        return np.nan
    width = np.maximum(both_ways, _width([(sample.by_callers, freedom)], MISS))
    return sample.scenarios.widened(width, MISS) if sample.scenarios else width


def of_difference(
    first: Sample, second: Sample, miss: float = MISS, is_rate: bool = False
) -> Interval:
    gap = first.mean - second.mean
    usual = around(gap, width := width_of_difference(first, second, miss))
    if first.skew or second.skew:
        below, above = ((first.skew or Skew()) - (second.skew or Skew())).reach(width, miss)
        # At an early look nothing may be narrower than it would be without the lean.
        usual = Interval(gap, gap - np.maximum(below, width), gap + np.maximum(above, width))
    if not (is_rate and miss and np.isnan(usual.low).any()):
        return usual
    one, other = (_by_callers_alone(each, miss) for each in (first, second))
    below = np.hypot(one.mean - one.low, other.high - other.mean)
    above = np.hypot(one.high - one.mean, other.mean - other.low)
    return _where(np.isnan(usual.low), Interval(gap, gap - below, gap + above), usual)


def with_calls_to_come(
    difference: Interval,
    means: tuple[Numbers, Numbers],
    unseen: tuple[float, float],
    ends: tuple[float, float],
) -> Interval:
    """For the whole planned range, when a share of each arm's calls is still `unseen`.

    An arm that learns may do quite otherwise in those than it has so far, so they are given both
    of the `ends` of the measure (Manski, 1989). For an arm that cannot change, pass a share of 0.
    """
    least, most = sorted(ends)
    fall = [share * np.maximum(0, mean - least) for mean, share in zip(means, unseen, strict=True)]
    rise = [share * np.maximum(0, most - mean) for mean, share in zip(means, unseen, strict=True)]
    low, high = difference.low - fall[0] - rise[1], difference.high + rise[0] + fall[1]
    return Interval(difference.mean, low, high)


def width_of_difference(first: Sample, second: Sample, miss: float, one_t: bool = False) -> Numbers:
    """Half of the interval's width, or NaN where there is none. Version 1 took `one_t`."""
    both, left, right = np.intersect1d(first.callers, second.callers, return_indices=True)
    samples = [first, second]
    if len(both):
        # A caller who lifts both arms does not change their difference.
        common = 2 * _dot(first.pulls[left], second.pulls[right])
        freedom = len(first.callers) + len(second.callers) - len(both) - 1
        shared = [(first.shared + second.shared - common, freedom)]
        by_callers = [(first.by_callers + second.by_callers - common, freedom)]
    else:
        shared = [(each.shared, len(each.callers) - 1) for each in samples]
        by_callers = [(each.by_callers, len(each.callers) - 1) for each in samples]
    groups = [_between(samples) + shared] if one_t else [_between(samples), shared]
    both_ways = np.sqrt(sum(_width(parts, miss) ** 2 for parts in groups))
    width = np.maximum(both_ways, _width(by_callers, miss))
    if first.scenarios and second.scenarios:
        width = (first.scenarios - second.scenarios).widened(width, miss)
    known = miss > 0 and min(len(each.callers) for each in samples) > 1
    return np.where(known & (width > _NOTHING), width, np.nan)


def _between(samples: list[Sample]) -> _Parts:
    return [(each.between, each.learners - 1) for each in samples if each.learners > 1]


def _width(parts: _Parts, miss: float) -> Numbers:
    parts = [(np.maximum(0.0, part, dtype=float), max(1, degrees)) for part, degrees in parts]
    variance = sum(part for part, _ in parts)
    spread = sum(part**2 / degrees for part, degrees in parts)
    return _t(variance**2 / np.maximum(_NOTHING**4, spread), miss) * np.sqrt(variance)


def _t(freedom: Numbers, miss: float) -> Numbers:
    return -stdtrit(np.maximum(1.0, freedom), max(miss, 1e-100) / 2)


def around(mean: Numbers, width: Numbers) -> Interval:
    width = np.where(width > _NOTHING, width, np.nan)
    return Interval(mean, mean - width, mean + width)


def _where(holds: Numbers, this: Interval, other: Interval) -> Interval:
    low, high = np.where(holds, this.low, other.low), np.where(holds, this.high, other.high)
    return Interval(this.mean, low, high)
