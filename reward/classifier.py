"""A GP classifier by expectation propagation (Su et al., 2018, section 5.2).

p(success | d) = Φ(μ / √(1 + σ²))
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from dialogue.arrays import Arrays, by_name, named
from reward.expectation_propagation import MOST_SWEEPS, Posterior, Sites, cavities, propagate
from reward.kernels import Kernel
from reward.likelihood import Flips, estimate_flips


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
        prior = self.kernel.covariance(self.points, self.points)
        prior.flat[:: len(prior) + 1] += self.kernel.noise**2
        return prior

    @cached_property
    def _posterior(self) -> Posterior:
        return Posterior.of(self.prior, self.sites)

    def probability(self, points: np.ndarray) -> np.ndarray:
        """Of success itself, before any rater's mistakes."""
        kernel, mean = self.kernel, np.zeros(len(points))
        variance = kernel.covariance(points, points).diagonal() + kernel.noise**2
        if len(self.labels):
            mean, explained = self._posterior.at(kernel.covariance(self.points, points))
            variance -= explained
        return ndtr((kernel.mean(points) + mean) / np.sqrt(1 + variance))

    def with_label(
        self, point: np.ndarray, rating: bool, learn_flips: bool = False, sweeps: int = MOST_SWEEPS
    ) -> "Classifier":
        grown = replace(
            self,
            points=np.vstack([self.points.reshape(-1, len(point)), point]),
            labels=np.append(self.labels, 1.0 if rating else -1.0),
            sites=self.sites.with_one_more(),
        )
        return grown.settled(learn_flips, sweeps)

    def without(self, index: int) -> "Classifier":
        """The other sites stay as they are until it next settles."""
        kept = np.arange(len(self.labels)) != index
        sites = Sites(self.sites.precision[kept], self.sites.shift[kept])
        return replace(self, points=self.points[kept], labels=self.labels[kept], sites=sites)

    def settled(self, learn_flips: bool = False, sweeps: int = MOST_SWEEPS) -> "Classifier":
        flips, means = self.flips, self.kernel.mean(self.points)
        if learn_flips:
            mean, variance = cavities(self.prior, self.sites)
            flips = estimate_flips(self.labels, ndtr((means + mean) / np.sqrt(1 + variance)))
        sites = propagate(self.prior, self.labels, flips, self.sites, means, sweeps)
        settled = replace(self, flips=flips, sites=sites)
        # Only the sites have moved, so the copy may keep the cached prior.
        vars(settled)["prior"] = self.prior
        return settled

    def to_arrays(self) -> Arrays:
        return {
            "kernel": named(vars(self.kernel)),
            "flips": named(vars(self.flips)),
            "points": self.points,
            "labels": self.labels,
            "site_precision": self.sites.precision,
            "site_shift": self.sites.shift,
        }

    def restored(self, arrays: Arrays) -> "Classifier":
        """A stored classifier with this one's kind of kernel."""
        return Classifier(
            type(self.kernel)(**by_name(arrays["kernel"])),
            Flips(**by_name(arrays["flips"])),
            arrays["points"],
            arrays["labels"],
            Sites(arrays["site_precision"], arrays["site_shift"]),
        )
