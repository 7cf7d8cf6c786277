"""Expectation propagation for a GP classifier (Rasmussen and Williams, 2006, section 3.6).

Each label's likelihood is replaced by a Gaussian *site*, chosen so that the posterior
has the mean and variance that it would have with the true likelihood in that site's place.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from reward.likelihood import Flips

# A likelihood with flips is not log-concave, so a site's precision would sometimes go negative.
# Such a site keeps this precision and matches only the mean.
_MIN_PRECISION = 1e-6
_DAMPING = 0.7
_TOLERANCE = 1e-3
_MAX_SWEEPS = 40


@dataclass(frozen=True)
class Sites:
    precision: np.ndarray
    # Precision times mean.
    shift: np.ndarray

    @staticmethod
    def flat(count: int) -> "Sites":
        return Sites(np.full(count, _MIN_PRECISION), np.zeros(count))

    def with_one_more(self) -> "Sites":
        return Sites(np.append(self.precision, _MIN_PRECISION), np.append(self.shift, 0.0))


def marginals(prior: np.ndarray, sites: Sites) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean and variance at each labelled point."""
    root = np.sqrt(sites.precision)
    scaled = root[:, None] * prior
    factor = cholesky(np.eye(len(root)) + scaled * root, lower=True, check_finite=False)
    half = solve_triangular(factor, scaled, lower=True, check_finite=False)
    mean = prior @ sites.shift - half.T @ (half @ sites.shift)
    return mean, np.diag(prior) - np.einsum("ij,ij->j", half, half)


def cavities(prior: np.ndarray, sites: Sites) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance at each labelled point, with its own site left out."""
    mean, variance = marginals(prior, sites)
    cavity_variance = 1 / (1 / variance - sites.precision)
    return cavity_variance * (mean / variance - sites.shift), cavity_variance


def propagate(prior: np.ndarray, labels: np.ndarray, flips: Flips, sites: Sites) -> Sites:
    """Update all sites in parallel, with damping, from a warm start until they settle."""
    for _ in range(_MAX_SWEEPS):
        cavity_mean, cavity_variance = cavities(prior, sites)
        _, mean, variance = flips.tilted_moments(labels, cavity_mean, cavity_variance)
        precision = np.maximum(1 / variance - 1 / cavity_variance, _MIN_PRECISION)
        shift = mean * (precision + 1 / cavity_variance) - cavity_mean / cavity_variance
        steps = precision - sites.precision, shift - sites.shift
        sites = Sites(sites.precision + _DAMPING * steps[0], sites.shift + _DAMPING * steps[1])
        if np.abs(steps).max() < _TOLERANCE:
            break
    return sites


def log_site_scales(prior: np.ndarray, labels: np.ndarray, flips: Flips, sites: Sites) -> float:
    """What EP's log marginal likelihood adds to that of the sites as Gaussian observations."""
    mean, variance = cavities(prior, sites)
    log_normaliser, _, _ = flips.tilted_moments(labels, mean, variance)
    spread = variance + 1 / sites.precision
    misfit = (mean - sites.shift / sites.precision) ** 2 / spread
    return float(np.sum(log_normaliser + 0.5 * (np.log(2 * np.pi * spread) + misfit)))
