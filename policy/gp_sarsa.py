"""Monte Carlo GP-SARSA (Engel, 2005; Su et al., 2018, section 3) in its weight-space form.

The kernel k((b, a), (b', a')) = s² ⟨b, b'⟩ δ(a, a') is linear, so Q(b, a) = w_a · b, and the
GP's posterior is exactly that of Bayesian linear regression on each turn's remaining return G:

    Σ_a = (I / s² + Σ b bᵀ / σ²)⁻¹        μ_a = Σ_a Σ b G / σ²

The sums run over the turns that took action a. No dictionary is needed, a call costs the same
however many came before, and their order does not matter.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from random import Random

import numpy as np
from scipy.linalg.blas import ddot, dger, dsymv

from dialogue.actions import Action, all_actions
from dialogue.arrays import Arrays, pack, unpack
from dialogue.domains.domain import Domain
from dialogue.loop import Decision
from dialogue.state import Situation
from policy.features import feature_count, state_features

SUCCESS_REWARD = 20
_FORMAT = ("policy", 1)


def call_return(success: float, turns: int) -> float:
    return SUCCESS_REWARD * success - turns


@dataclass(frozen=True)
class Settings:
    # σ and s of the formula above.
    noise: float = 5.0
    prior_scale: float = 1.0
    # Q is sampled with its posterior deviation times this. Zero is greedy.
    exploration: float = 0.8


class GPSarsa:
    def __init__(self, actions: Sequence[str], features: int, settings: Settings) -> None:
        self.settings = settings
        self.actions = tuple(actions)
        self._index = {action: index for index, action in enumerate(actions)}
        self._outer_sums = np.zeros((len(actions), features, features))
        self._return_sums = np.zeros((len(actions), features))
        self._means = np.zeros_like(self._return_sums)
        self._covariances = np.tile(
            np.eye(features) * settings.prior_scale**2, (len(actions), 1, 1)
        )

    @staticmethod
    def empty(domain: Domain, settings: Settings | None = None) -> "GPSarsa":
        actions = [str(action) for action in all_actions(domain)]
        return GPSarsa(actions, feature_count(domain), settings or Settings())

    def posterior(
        self, features: np.ndarray, actions: Sequence[str]
    ) -> tuple[list[float], list[float]]:
        """The mean and standard deviation of Q for each of the actions."""
        indices, means = (
            [self._index[action] for action in actions],
            (self._means @ features).tolist(),
        )
        variances = [ddot(features, dsymv(1.0, self._covariances[i].T, features)) for i in indices]
        return [means[i] for i in indices], [abs(variance) ** 0.5 for variance in variances]

    def choose(self, situation: Situation, allowed: Sequence[Action], rng: Random) -> Decision:
        means, deviations = self.posterior(state_features(situation), list(map(str, allowed)))
        scale = self.settings.exploration
        samples = [rng.gauss(m, scale * d) for m, d in zip(means, deviations, strict=True)]
        best = samples.index(max(samples))
        return Decision(allowed[best], means[best], deviations[best])

    def learn(self, features: np.ndarray, actions: Sequence[str], success: float) -> None:
        """Add one call: a row of features and an action for each turn.

        The posterior follows by rank-one updates (Sherman-Morrison). Only the sums are stored.
        """
        indices = [self._index[action] for action in actions]
        for turn, (row, index) in enumerate(zip(features, indices, strict=True)):
            remaining = call_return(success, len(actions) - turn)
            gain = self._covariances[index] @ row
            variance = self.settings.noise**2 + gain @ row
            self._means[index] += gain * ((remaining - self._means[index] @ row) / variance)
            self._return_sums[index] += row * remaining
            # BLAS adds an outer product in place. It wants the transposes, which are the same.
            dger(-1 / variance, gain, gain, a=self._covariances[index].T, overwrite_a=True)
            dger(1.0, row, row, a=self._outer_sums[index].T, overwrite_a=True)

    def _solve(self) -> None:
        noise, prior = self.settings.noise**2, self.settings.prior_scale**2
        identity = np.eye(self._means.shape[1])
        self._covariances[:] = np.linalg.inv(identity / prior + self._outer_sums / noise)
        self._means[:] = np.einsum("aij,aj->ai", self._covariances, self._return_sums) / noise

    def to_arrays(self) -> Arrays:
        return {
            "actions": np.array(self.actions),
            "settings": np.array(astuple(self.settings)),
            "outer_sums": self._outer_sums,
            "return_sums": self._return_sums,
        }

    @staticmethod
    def from_arrays(arrays: Arrays) -> "GPSarsa":
        actions, settings = arrays["actions"].tolist(), Settings(*arrays["settings"].tolist())
        policy = GPSarsa(actions, arrays["return_sums"].shape[1], settings)
        policy._outer_sums[:] = arrays["outer_sums"]
        policy._return_sums[:] = arrays["return_sums"]
        policy._solve()
        return policy

    def to_bytes(self) -> bytes:
        return pack(*_FORMAT, self.to_arrays())

    @staticmethod
    def from_bytes(content: bytes) -> "GPSarsa":
        return GPSarsa.from_arrays(unpack(*_FORMAT, content))
