"""95% intervals for an arm's mean, and for the difference between two arms.

The estimate is the mean of the L learners' means. Learners differ, and the same callers reach
several of them, so calls are clustered both ways (Cameron, Gelbach and Miller, 2011):

    variance = s² / L  +  the covariance that shared callers put between learners

s² is the variance of the learners' means, with L − 1 degrees of freedom. The covariance comes
from each caller's residuals. Student's t takes Satterthwaite's degrees of freedom for the sum.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

_Z = 1.959964


@dataclass(frozen=True)
class Interval:
    mean: float
    # None where there are too few learners and callers to say.
    half_width: float | None


@dataclass(frozen=True)
class Sample:
    mean: float
    learners: int
    # s² / L, and how much a caller's share in different learners adds to it.
    between: float
    shared: float
    # Each caller's part in the error of the mean.
    callers: np.ndarray
    pulls: np.ndarray

    @staticmethod
    def of(values: np.ndarray, learners: np.ndarray, callers: np.ndarray) -> "Sample":
        _, learner, sizes = np.unique(learners, return_inverse=True, return_counts=True)
        ids, caller = np.unique(callers, return_inverse=True)
        count, means = len(sizes), np.bincount(learner, values) / sizes
        parts = (values - means[learner]) / (count * sizes[learner])
        # Residuals from a fitted mean are a little too small.
        parts *= np.sqrt(len(ids) / max(1, len(ids) - 1))
        pulls, cells = np.bincount(caller, parts), np.bincount(caller * count + learner, parts)
        if count == 1:
            return Sample(float(means[0]), 1, 0.0, float(pulls @ pulls), ids, pulls)
        shared = float(pulls @ pulls - cells @ cells) * count / (count - 1)
        return Sample(
            float(means.mean()), count, float(means.var(ddof=1)) / count, shared, ids, pulls
        )


def of_mean(sample: Sample) -> Interval:
    by_caller = (max(0.0, sample.shared), len(sample.callers) - 1)
    return _interval(sample.mean, [sample], by_caller, float(sample.pulls @ sample.pulls))


def of_difference(first: Sample, second: Sample) -> Interval:
    both, left, right = np.intersect1d(first.callers, second.callers, return_indices=True)
    common = 2 * float(first.pulls[left] @ second.pulls[right])
    freedom = len(first.callers) + len(second.callers) - len(both) - 1
    by_caller = (max(0.0, first.shared + second.shared - common), freedom)
    least = float(first.pulls @ first.pulls + second.pulls @ second.pulls) - common
    return _interval(first.mean - second.mean, [first, second], by_caller, least)


def _interval(
    mean: float, samples: list[Sample], by_caller: tuple[float, int], least: float
) -> Interval:
    """`least` is the variance if learners did not differ at all, which no luck can go below."""
    parts = [(each.between, each.learners - 1) for each in samples if each.learners > 1]
    parts.append(by_caller)
    variance = sum(part for part, _ in parts)
    if by_caller[1] < 1 or max(variance, least) < 1e-12:
        return Interval(mean, None)
    freedom = variance**2 / max(1e-300, sum(part**2 / degrees for part, degrees in parts))
    width = stdtrit(max(1, freedom), 0.975) * np.sqrt(variance)
    return Interval(mean, float(max(width, _FLOOR * _Z * np.sqrt(max(0.0, least)))))


_FLOOR = 1.0
