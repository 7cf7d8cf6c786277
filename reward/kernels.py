"""The reward models' kernels, each with the few numbers that define it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


class Kernel(Protocol):
    def covariance(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Between two sets of points, without the white noise."""

    def mean(self, points: np.ndarray) -> np.ndarray:
        """The prior mean of the latent function."""

    @property
    def noise(self) -> float:
        """The deviation of the latent function's white noise."""


@dataclass(frozen=True)
class PaperKernel:
    """Su et al. (2018), equation 8.

    k(d, d') = amplitude² exp(−‖d − d'‖² / 2 lengthscale²) + noise² δ(d, d')
    """

    lengthscale: float = 1.0
    amplitude: float = 1.0
    noise: float = 0.3

    def mean(self, points: np.ndarray) -> np.ndarray:
        return np.zeros(len(points))

    def covariance(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.amplitude**2 * _closeness(rows, columns, self.lengthscale)

    def gradients(self, points: np.ndarray) -> list[np.ndarray]:
        """Of the covariance with its noise, in the log of each field."""
        shape = self.covariance(points, points)
        by_length = shape * _squared_distances(points, points) / self.lengthscale**2
        return [by_length, 2 * shape, 2 * self.noise**2 * np.eye(len(points))]


@dataclass(frozen=True)
class TrendKernel:
    """For a point (d, t, c): a call's embedding, the score that it has before any rating, and
    the caller.

    k = amplitude² exp(−‖d − d'‖² / 2 lengthscale²) + trend² t t' + caller² δ(c, c') + offset²

    The mean is lean · t, so the score's weight has the prior N(lean, trend²), which ratings can
    overturn. With no lean, lenient yeses to a young policy's failures can teach it the wrong sign.
    """

    lengthscale: float = 1.2
    amplitude: float = 1.2
    trend: float = 0.25
    # Only learners from releases up to 0.2.0 give each caller an offset.
    caller: float = 0.0
    offset: float = 0.5
    noise: float = 0.01
    lean: float = 0.7

    def mean(self, points: np.ndarray) -> np.ndarray:
        return self.lean * points[:, -2]

    def covariance(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        total = self.amplitude**2 * _closeness(rows[:, :-2], columns[:, :-2], self.lengthscale)
        total += self.trend**2 * np.outer(rows[:, -2], columns[:, -2]) + self.offset**2
        if self.caller:
            total += self.caller**2 * (rows[:, -1:] == columns[:, -1])
        return total


def _closeness(rows: np.ndarray, columns: np.ndarray, lengthscale: float) -> np.ndarray:
    return np.exp(_squared_distances(rows, columns) / (-2 * lengthscale**2))


def _squared_distances(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """By one product of matrices, which is many times quicker than scipy's `cdist`."""
    own, other = (np.einsum("ij,ij->i", each, each) for each in (rows, columns))
    return np.maximum(0, own[:, None] + other - 2 * (rows @ columns.T))
