"""A GP classifier by expectation propagation (Su et al., 2018, section 5.2).

    p(success | d) = Φ(μ / √(1 + σ²))

GPyTorch has no EP, so EP's sites go to an `ExactGP` as observations with fixed noise. At EP's
fixed point that model has the same predictions and the same gradients as the classifier.
"""

from dataclasses import astuple, dataclass, field, replace
from functools import cached_property

import gpytorch
import numpy as np
import torch
from scipy.special import ndtr

from dialogue.arrays import Arrays
from reward.expectation_propagation import Sites, cavities, propagate
from reward.kernels import Kernel, log_scale
from reward.likelihood import Flips, estimate_flips

# GPyTorch's settings are global to the process, and judging and learning share one in threads.
# Set once and never restored, they make it keep a Cholesky factor and use no stochastic solver.
gpytorch.settings.max_cholesky_size(2**31).__enter__()
gpytorch.settings.fast_pred_var(True).__enter__()
gpytorch.settings.debug(False).__enter__()


class SiteRegression(gpytorch.models.ExactGP):
    def __init__(self, points: np.ndarray, sites: Sites, kernel: Kernel) -> None:
        likelihood = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(
            torch.tensor(1 / sites.precision),
            learn_additional_noise=True,
            noise_constraint=log_scale(),
        ).double()
        likelihood.second_noise_covar.raw_noise.data.fill_(2 * np.log(kernel.noise))
        targets = torch.tensor(sites.shift / sites.precision)
        super().__init__(torch.tensor(points), targets, likelihood)
        self.covariance = kernel.module()

    def forward(self, points: torch.Tensor) -> gpytorch.distributions.MultivariateNormal:
        mean = torch.zeros(len(points), dtype=points.dtype)
        return gpytorch.distributions.MultivariateNormal(mean, self.covariance(points))


@dataclass(frozen=True)
class Classifier:
    kernel: Kernel
    flips: Flips = field(default_factory=Flips)
    points: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    # +1 for yes and −1 for no.
    labels: np.ndarray = field(default_factory=lambda: np.zeros(0))
    sites: Sites = field(default_factory=lambda: Sites.flat(0))

    @cached_property
    def prior(self) -> np.ndarray:
        """The covariance of the latent function at the labelled points."""
        points = torch.tensor(self.points)
        with torch.no_grad():
            covariance = self.kernel.module().forward(points, points).numpy()
        return covariance + self.kernel.noise**2 * np.eye(len(points))

    @cached_property
    def _posterior(self) -> SiteRegression:
        return SiteRegression(self.points, self.sites, self.kernel).eval()

    def probability(self, points: np.ndarray) -> np.ndarray:
        """Of success itself, before any rater's mistakes."""
        if not len(self.labels):
            return np.full(len(points), 0.5)
        with torch.no_grad():
            latent = self._posterior(torch.tensor(points))
            mean, variance = latent.mean.numpy(), latent.variance.numpy()
        return ndtr(
            (self.kernel.mean(points) + mean) / np.sqrt(1 + variance + self.kernel.noise**2)
        )

    def with_label(
        self, point: np.ndarray, rating: bool, learn_flips: bool = False
    ) -> "Classifier":
        grown = replace(
            self,
            points=np.vstack([self.points.reshape(-1, len(point)), point]),
            labels=np.append(self.labels, 1.0 if rating else -1.0),
            sites=self.sites.with_one_more(),
        )
        return grown.settled(learn_flips)

    def without(self, index: int) -> "Classifier":
        """The other sites stay as they are until it next settles."""
        kept = np.arange(len(self.labels)) != index
        sites = Sites(self.sites.precision[kept], self.sites.shift[kept])
        return replace(self, points=self.points[kept], labels=self.labels[kept], sites=sites)

    def settled(self, learn_flips: bool = False) -> "Classifier":
        flips, means = self.flips, self.kernel.mean(self.points)
        if learn_flips:
            mean, variance = cavities(self.prior, self.sites)
            flips = estimate_flips(self.labels, ndtr((means + mean) / np.sqrt(1 + variance)))
        return replace(
            self, flips=flips, sites=propagate(self.prior, self.labels, flips, self.sites, means)
        )

    def to_arrays(self) -> Arrays:
        return {
            "kernel": np.array(list(vars(self.kernel).values())),
            "flips": np.array(astuple(self.flips)),
            "points": self.points,
            "labels": self.labels,
            "site_precision": self.sites.precision,
            "site_shift": self.sites.shift,
        }

    def restored(self, arrays: Arrays) -> "Classifier":
        """A stored classifier with this one's kind of kernel."""
        return Classifier(
            type(self.kernel)(*arrays["kernel"].tolist()),
            Flips(*arrays["flips"].tolist()),
            arrays["points"],
            arrays["labels"],
            Sites(arrays["site_precision"], arrays["site_shift"]),
        )
