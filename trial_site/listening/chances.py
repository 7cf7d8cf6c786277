"""Drawing the calls that people label: more of those that the model doubts, and some of all."""

import numpy as np
from scipy.optimize import brentq

# Spread evenly, since a model may be sure and wrong.
_EVEN_SHARE = 0.5


def chances_for(predictions: np.ndarray, size: int) -> np.ndarray:
    """They add up to `size`. `predictions` has a column for each question, and NaN for none.

    The doubt √(p (1 − p)) is the best guide if the model is right (Zrnic and Candès, 2024).
    """
    if size >= len(predictions):
        return np.ones(len(predictions))
    known = np.nan_to_num(predictions, nan=0.5)
    doubts = np.sqrt((known * (1 - known)).mean(axis=1)) + 1e-9
    weights = _EVEN_SHARE + (1 - _EVEN_SHARE) * doubts / doubts.mean()
    scale = brentq(lambda each: np.minimum(1, each * weights).sum() - size, 0, 1 / _EVEN_SHARE + 1)
    return np.minimum(1, scale * weights)


def draw(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each with its own chance, and as many as those add up to (Madow, 1949), in a random order."""
    order = rng.permutation(len(chances))
    steps = np.floor(np.concatenate([[0], chances[order].cumsum()]) + rng.random())
    return (np.diff(steps) > 0)[np.argsort(order)]
