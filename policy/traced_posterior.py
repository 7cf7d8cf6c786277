"""The posterior of Q = m + w · φ, where w ~ N(0, S), from λ-returns.

λ-returns lean on Q itself, and so vary less than a call's whole return. The mean that agrees with
its own targets is that of LSTD(λ) (Boyan, 2002):

    A = Σ z (φ − φ')ᵀ        b = Σ z (r + m' − m)        P = (σ² S⁻¹ + A)⁻¹        μ = P b

A prime marks the next turn, and is zero after the last. z = φ + λ · (the last turn's z). The log
of the evidence for S is, but for a term that is the same for every S:

    (b · μ / v − log |I + S A / σ²|) / 2

v is the variance of the returns in these calls. It stands in for σ², and S is scaled along with it,
which leaves μ as it is. With λ = 1 these are exactly the GP's mean and evidence, and σ² P is its
covariance. Below 1 the last two are estimates. For any λ the symmetric part of A is positive
semi-definite, so P exists.
"""

import numpy as np
from scipy.linalg.blas import dgemm
from scipy.linalg.lapack import dgesv


class TracedPosterior:
    def __init__(self, covariance: np.ndarray, noise: float, trace_sums: np.ndarray) -> None:
        """From S, σ and A."""
        scaled = covariance / noise**2
        ratio = np.eye(len(scaled)) + scaled @ trace_sums
        self._log_ratio = np.linalg.slogdet(ratio)[1]
        # P. BLAS updates it in place in this order only.
        self.inverse = np.asfortranarray(np.linalg.solve(ratio, scaled))

    def add(self, traced: np.ndarray, steps: np.ndarray) -> None:
        """A grows by `traced @ steps`: Woodbury's identity, and the determinant lemma."""
        gains = self.inverse.dot(traced)
        inner = steps.dot(gains)
        inner.flat[:: len(inner) + 1] += 1
        factors, _, solved, _ = dgesv(inner, steps.dot(self.inverse))
        dgemm(-1, gains, solved, 1, self.inverse, overwrite_c=True)
        self._log_ratio += np.log(np.abs(factors.diagonal())).sum()

    def given(self, return_sums: np.ndarray, variance: float) -> tuple[np.ndarray, float]:
        """μ and the log of the evidence, from b and v."""
        mean = self.inverse.dot(return_sums)
        return mean, (return_sums.dot(mean) / variance - self._log_ratio) / 2
