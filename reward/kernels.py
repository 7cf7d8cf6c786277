"""The reward models' kernels, as settings that make a GPyTorch module."""

from dataclasses import dataclass
from typing import Any, Protocol

import gpytorch
import numpy as np
import torch
from torch import Tensor


class Kernel(Protocol):
    def module(self) -> gpytorch.kernels.Kernel: ...

    def mean(self, points: np.ndarray) -> np.ndarray:
        """The prior mean of the latent function."""

    @property
    def noise(self) -> float:
        """The deviation of the latent function's white noise."""


def log_scale() -> gpytorch.constraints.Positive:
    """Under this constraint, a raw parameter is the log of its value."""
    return gpytorch.constraints.Positive(torch.exp, torch.log)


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

    def module(self) -> gpytorch.kernels.ScaleKernel:
        shape = gpytorch.kernels.RBFKernel(lengthscale_constraint=log_scale())
        kernel = gpytorch.kernels.ScaleKernel(shape, outputscale_constraint=log_scale()).double()
        shape.raw_lengthscale.data.fill_(np.log(self.lengthscale))
        kernel.raw_outputscale.data.fill_(2 * np.log(self.amplitude))
        return kernel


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

    def module(self) -> gpytorch.kernels.Kernel:
        return _TrendModule(self)


class _TrendModule(gpytorch.kernels.Kernel):
    def __init__(self, settings: TrendKernel) -> None:
        super().__init__()
        self.settings = settings

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **params: Any) -> Tensor:
        kernel = self.settings
        distances = self.covar_dist(x1[:, :-2], x2[:, :-2], square_dist=True, diag=diag)
        rows = x1[:, -2:] if diag else x1[:, None, -2:]
        return (
            kernel.amplitude**2 * torch.exp(distances / (-2 * kernel.lengthscale**2))
            + kernel.trend**2 * rows[..., 0] * x2[:, -2]
            + kernel.caller**2 * (rows[..., 1] == x2[:, -1]).double()
            + kernel.offset**2
        )
