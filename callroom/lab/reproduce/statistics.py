"""The figures that the reports give."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

_RESAMPLES = 1000
ENOUGH_TO_TELL = 5


def mean_and_error(values: np.ndarray, scale: float = 100, digits: int = 1) -> str:
    """The mean over seeds and its standard error."""
    values = scale * values[~np.isnan(values)]
    if not len(values):
        return "–"
    error = f" ± {stats.sem(values):.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{error}"


def p_value(first: np.ndarray, second: np.ndarray) -> str:
    """Welch's two-tailed t-test, with a seed as the unit."""
    if np.ptp(first) == np.ptp(second) == 0:
        return "–"
    summaries = [(each.mean(), each.std(ddof=1), len(each)) for each in (first, second)]
    value = stats.ttest_ind_from_stats(*summaries[0], *summaries[1], equal_var=False).pvalue
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def share(hits: np.ndarray, among: np.ndarray) -> float:
    return float(hits[among].mean()) if among.any() else float("nan")


def locked_in(truth: np.ndarray, rewarded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of calls: whether it gets under 20% of successes right, and of failures."""

    def misses(kind: np.ndarray) -> np.ndarray:
        count = kind.sum(axis=1)
        return (count >= ENOUGH_TO_TELL) & ((kind & (truth == rewarded)).sum(axis=1) < 0.2 * count)

    return misses(truth), misses(~truth)


@dataclass(frozen=True)
class ClassScores:
    precision: float
    recall: float
    count: int

    @staticmethod
    def of(truth: np.ndarray, predicted: np.ndarray) -> "ClassScores":
        """For the class that True stands for."""
        return ClassScores(share(truth, predicted), share(predicted, truth), int(truth.sum()))

    @property
    def f_measure(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total > 0 else 0.0


def auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """scikit-learn's takes 17 times as long, and an interval needs a thousand."""
    yes, no = int(truth.sum()), int((~truth).sum())
    if not (yes and no):
        return float("nan")
    return float((stats.rankdata(scores)[truth].sum() - yes * (yes + 1) / 2) / (yes * no))


def interval_by_caller(
    figures: Callable[[np.ndarray], list[float]], callers: np.ndarray, seed: int
) -> np.ndarray:
    """95% intervals of figures over call indices, by resampling whole callers."""
    rng = np.random.default_rng(seed)
    groups = [np.flatnonzero(callers == caller) for caller in np.unique(callers)]
    samples = [
        figures(np.concatenate([groups[i] for i in rng.integers(len(groups), size=len(groups))]))
        for _ in range(_RESAMPLES)
    ]
    return np.nanpercentile(samples, [2.5, 97.5], axis=0).T


def moving_average(values: np.ndarray, window: int) -> np.ndarray:
    """Along each row, over as many calls as there have been, up to the window."""
    return pd.DataFrame(values.T, dtype=float).rolling(window, min_periods=1).mean().to_numpy().T
