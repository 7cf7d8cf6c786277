"""How a rating follows from the latent function f, for a rater who may answer wrongly.

    p(yes | f) = α + (1 − α − β) Φ(f)

α is the chance of a yes to a failure and β of a no to a success. With both at 0 it is the probit.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, softmax

# The rates that are weighed. Real raters mostly err by saying yes.
_YES_TO_FAILURE = np.array([0.02, 0.08, 0.15, 0.3, 0.5, 0.7, 0.85])[:, None]
_NO_TO_SUCCESS = np.array([0.005, 0.02, 0.06, 0.15, 0.25])[None, :]
_LOG_PRIOR = np.where(
    _YES_TO_FAILURE + _NO_TO_SUCCESS < 0.9, -2 * _YES_TO_FAILURE - 8 * _NO_TO_SUCCESS, -np.inf
)


@dataclass(frozen=True)
class Flips:
    yes_to_failure: float = 0.0
    no_to_success: float = 0.0

    @property
    def fidelity(self) -> float:
        return 1 - self.yes_to_failure - self.no_to_success

    def chance_of_yes(self, success: float) -> float:
        return self.yes_to_failure + self.fidelity * success

    def success_given(self, rating: bool, success: float) -> float:
        """Bayes' rule for one call, from the probability of success before it was rated."""
        if rating:
            return success * (1 - self.no_to_success) / self.chance_of_yes(success)
        return success * self.no_to_success / (1 - self.chance_of_yes(success))

    def tilted_moments(
        self, labels: np.ndarray, mean: np.ndarray, variance: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Log normaliser, mean and variance of p(y | f) N(f | mean, variance), for y = ±1."""
        scale = np.sqrt(1 + variance)
        z = labels * mean / scale
        with np.errstate(divide="ignore"):
            by_mistake = np.log(np.where(labels > 0, self.yes_to_failure, self.no_to_success))
        log_normaliser = np.logaddexp(by_mistake, np.log(self.fidelity) + log_ndtr(z))
        ratio = self.fidelity * np.exp(-0.5 * z**2 - 0.5 * np.log(2 * np.pi) - log_normaliser)
        tilted_mean = mean + labels * variance * ratio / scale
        tilted_variance = variance - variance**2 * ratio * (z + ratio) / scale**2
        return log_normaliser, tilted_mean, tilted_variance


def estimate_flips(labels: np.ndarray, successes: np.ndarray) -> Flips:
    """The posterior mean rates, given each call's probability of success without its own label."""
    alpha, beta = _YES_TO_FAILURE[..., None], _NO_TO_SUCCESS[..., None]
    yes = np.clip(alpha + (1 - alpha - beta) * successes, 1e-3, 1 - 1e-3)
    weights = softmax(np.log(np.where(labels > 0, yes, 1 - yes)).sum(axis=2) + _LOG_PRIOR)
    return Flips(float((weights * _YES_TO_FAILURE).sum()), float((weights * _NO_TO_SUCCESS).sum()))
