"""The reward models' kernels."""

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


@dataclass(frozen=True)
class TrendKernel:
    """For a point (d, t, c): a call's embedding, the off-line RNN's score, and the caller.

    k = amplitude² exp(−‖d − d'‖² / 2 lengthscale²) + trend² t t' + caller² δ(c, c') + offset²

    The mean is lean · t, so the score's weight has the prior N(lean, trend²), which ratings can
    overturn. With no lean, lenient yeses to a young policy's failures can teach it the wrong sign.
    """

    lengthscale: float = 1.5
    amplitude: float = 1.8
    trend: float = 0.08
    caller: float = 0.7
    offset: float = 1.2
    noise: float = 0.01
    lean: float = 0.25

    def mean(self, points: np.ndarray) -> np.ndarray:
        return self.lean * points[:, -2]

    def covariance(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return (
            self.amplitude**2 * _closeness(rows[:, :-2], columns[:, :-2], self.lengthscale)
            + self.trend**2 * rows[:, -2, None] * columns[:, -2]
            + self.caller**2 * (rows[:, -1, None] == columns[:, -1])
            + self.offset**2
        )


def _closeness(rows: np.ndarray, columns: np.ndarray, lengthscale: float) -> np.ndarray:
    exponent = rows @ columns.T
    exponent -= np.einsum("ij,ij->i", rows, rows)[:, None] / 2
    exponent -= np.einsum("ij,ij->i", columns, columns) / 2
    return np.exp(exponent / lengthscale**2)
