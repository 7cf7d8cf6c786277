"""The probit GP classifier of Su et al. (2018), section 5.2.

    k(d, d') = amplitude² exp(−‖d − d'‖² / 2 lengthscale²) + noise² δ(d, d')
    p(success | d) = Φ(μ / √(1 + σ²))

GPyTorch has no EP, so EP's sites go to an `ExactGP` as observations with fixed noise. At EP's
fixed point that model has the same predictions and the same gradients as the classifier.
"""

from dataclasses import astuple, dataclass, replace

import gpytorch
import numpy as np
import torch
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from dialogue.arrays import Arrays
from reward.expectation_propagation import Sites, log_site_scales, propagate

# Of the lengthscale, amplitude and noise. Separable labels would drive the first two to infinity.
_BOUNDS = ((0.1, 10.0), (0.3, 10.0), (0.01, 3.0))
_MAX_EVALUATIONS = 15


@dataclass(frozen=True)
class Kernel:
    lengthscale: float = 1.0
    amplitude: float = 3.0
    noise: float = 0.1

    def matrix(self, points: np.ndarray) -> np.ndarray:
        shape = np.exp(-cdist(points, points, "sqeuclidean") / (2 * self.lengthscale**2))
        return self.amplitude**2 * shape + self.noise**2 * np.eye(len(points))


class _SiteRegression(gpytorch.models.ExactGP):
    def __init__(self, points: np.ndarray, sites: Sites, kernel: Kernel) -> None:
        # With exp as the transform, each raw parameter is the log of its value.
        logarithmic = gpytorch.constraints.Positive(torch.exp, torch.log)
        likelihood = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(
            torch.tensor(1 / sites.precision),
            learn_additional_noise=True,
            noise_constraint=logarithmic,
        )
        targets = torch.tensor(sites.shift / sites.precision)
        super().__init__(torch.tensor(points), targets, likelihood)
        self.covariance = gpytorch.kernels.ScaleKernel(
            gpytorch.kernels.RBFKernel(lengthscale_constraint=logarithmic),
            outputscale_constraint=logarithmic,
        )
        self.double()
        self.logs = (
            self.covariance.base_kernel.raw_lengthscale,
            self.covariance.raw_outputscale,
            likelihood.second_noise_covar.raw_noise,
        )
        values = (kernel.lengthscale, kernel.amplitude**2, kernel.noise**2)
        for parameter, value in zip(self.logs, values, strict=True):
            parameter.data.fill_(np.log(value))

    def forward(self, points: torch.Tensor) -> gpytorch.distributions.MultivariateNormal:
        mean = torch.zeros(len(points), dtype=points.dtype)
        return gpytorch.distributions.MultivariateNormal(mean, self.covariance(points))


# GPyTorch's settings are global to the process, and judging and learning share one in threads.
# Set once and never restored, they force Cholesky in place of its stochastic solvers.
gpytorch.settings.max_cholesky_size(2**31).__enter__()
gpytorch.settings.debug(False).__enter__()


@dataclass(frozen=True)
class Classifier:
    points: np.ndarray
    # +1 for success and −1 for failure.
    labels: np.ndarray
    sites: Sites
    kernel: Kernel

    @staticmethod
    def empty(dimensions: int) -> "Classifier":
        return Classifier(np.zeros((0, dimensions)), np.zeros(0), Sites.flat(0), Kernel())

    def latent(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The posterior mean and variance of the latent function at new points."""
        if not len(self.labels):
            variance = self.kernel.amplitude**2 + self.kernel.noise**2
            return np.zeros(len(points)), np.full(len(points), variance)
        with torch.no_grad():
            posterior = self._regression().eval()(torch.tensor(points))
            return posterior.mean.numpy(), posterior.variance.numpy() + self.kernel.noise**2

    def probability(self, points: np.ndarray) -> np.ndarray:
        mean, variance = self.latent(points)
        return ndtr(mean / np.sqrt(1 + variance))

    def with_label(self, point: np.ndarray, success: bool) -> "Classifier":
        labels = np.append(self.labels, 1.0 if success else -1.0)
        points = np.vstack([self.points, point])
        return Classifier(points, labels, self.sites.with_one_more(), self.kernel)._settled()

    def with_kernel(self, kernel: Kernel) -> "Classifier":
        return replace(self, kernel=kernel)._settled()

    def fitted(self) -> "Classifier":
        """With the kernel that maximises EP's marginal likelihood."""
        latest = self

        def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal latest
            latest = latest.with_kernel(Kernel(*np.exp(logs).tolist()))
            evidence, gradient = latest.log_evidence()
            return -evidence, -gradient

        result = minimize(
            loss,
            np.log(astuple(self.kernel)),
            jac=True,
            method="L-BFGS-B",
            bounds=np.log(_BOUNDS),
            options={"maxfun": _MAX_EVALUATIONS, "ftol": 1e-3},
        )
        return latest.with_kernel(Kernel(*np.exp(result.x).tolist()))

    def log_evidence(self) -> tuple[float, np.ndarray]:
        """EP's log marginal likelihood, and its gradient in the logs of the kernel's fields."""
        model = self._regression()
        gaussian = model.likelihood(model(*model.train_inputs)).log_prob(model.train_targets)
        gradients = [each.item() for each in torch.autograd.grad(gaussian, model.logs)]
        scales = log_site_scales(self.kernel.matrix(self.points), self.labels, self.sites)
        return gaussian.item() + scales, np.array(gradients) * (1, 2, 2)

    def _settled(self) -> "Classifier":
        prior = self.kernel.matrix(self.points)
        return replace(self, sites=propagate(prior, self.labels, self.sites))

    def _regression(self) -> _SiteRegression:
        return _SiteRegression(self.points, self.sites, self.kernel)

    def to_arrays(self) -> Arrays:
        return {
            "points": self.points,
            "labels": self.labels,
            "site_precision": self.sites.precision,
            "site_shift": self.sites.shift,
            "kernel": np.array(astuple(self.kernel)),
        }

    @staticmethod
    def from_arrays(arrays: Arrays) -> "Classifier":
        sites = Sites(arrays["site_precision"], arrays["site_shift"])
        kernel = Kernel(*arrays["kernel"].tolist())
        return Classifier(arrays["points"], arrays["labels"], sites, kernel)
