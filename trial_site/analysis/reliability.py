"""A questionnaire's score by arm, and its reliability, with each worker counted once.

Every report carries a copy of this file, so it needs only numpy and scipy.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

_NOTHING = 1e-9


@dataclass(frozen=True)
class Alpha:
    value: float | None = None
    # Of its 95% interval.
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class ArmScore:
    arm: str
    workers: int
    answer_sets: int
    # Of the workers' own means.
    mean: float
    # Between workers, and half the width of Student's 95% interval. None with one worker.
    deviation: float | None
    half_width: float | None
    alpha: float | None
    alpha_low: float | None
    alpha_high: float | None


def arm_score(arm: str, callers: np.ndarray, scores: np.ndarray, points: np.ndarray) -> ArmScore:
    _, worker, sizes = np.unique(callers, return_inverse=True, return_counts=True)
    means, workers = np.bincount(worker, scores) / sizes, len(sizes)
    deviation = float(means.std(ddof=1)) if workers > 1 else None
    half_width = float(_t(workers) * deviation / np.sqrt(workers)) if deviation else None
    own = alpha(points, callers)
    mean = float(means.mean())
    return ArmScore(
        arm, workers, len(scores), mean, deviation, half_width, own.value, own.low, own.high
    )


def alpha(points: np.ndarray, callers: np.ndarray) -> Alpha:
    """Cronbach (1951), over the rows with no gap: k / (k − 1) · (1 − Σ s²ᵢ / s²).

    k is the number of questions, s²ᵢ the variance of each, and s² that of their sum. A worker's
    rows share one weight. The interval is a jackknife of log(1 − α), the scale of Bonett (2002),
    that leaves out one worker at a time.
    """
    sums, questions = points.sum(axis=1), points.shape[1]
    whole = ~np.isnan(sums)
    _, worker, sizes = np.unique(callers[whole], return_inverse=True, return_counts=True)
    if questions < 2 or (workers := len(sizes)) < 2:
        return Alpha()
    columns = (*(points if whole.all() else points[whole]).T, sums[whole])
    # Each worker's mean and mean square: of every question, and last of the sum.
    own = np.array([[np.bincount(worker, each**n) / sizes for each in columns] for n in (1, 2)])
    total = own.sum(axis=2, keepdims=True)

    def shortfall(moments: np.ndarray) -> np.ndarray:
        variances = moments[1] - moments[0] ** 2
        of_sum = np.where(variances[-1] > _NOTHING, variances[-1], np.nan)
        return 1 - questions / (questions - 1) * (1 - variances[:-1].sum(axis=0) / of_sum)

    (found,), without_each = shortfall(total / workers), shortfall((total - own) / (workers - 1))
    if np.isnan(found):
        return Alpha()
    if not (without_each > _NOTHING).all():
        return Alpha(float(1 - found))
    reach = np.exp(min(20, _t(workers) * np.log(without_each).std() * np.sqrt(workers - 1)))
    return Alpha(float(1 - found), float(1 - found * reach), float(1 - found / reach))


def _t(workers: int) -> float:
    return float(stdtrit(workers - 1, 0.975))
