"""Monte Carlo GP-SARSA (Engel, 2005; Su et al., 2018, section 3) in its weight-space form.

The kernel k((b, a), (b', a')) = s² ⟨b, b'⟩ δ(a, a') is linear, so Q(b, a) = w_a · b, and the
GP's posterior is exactly that of Bayesian linear regression on each turn's remaining return G:

    Σ_a = (I / s² + Σ b bᵀ / σ²)⁻¹        μ_a = Σ_a Σ b G / σ²

The sums run over the turns that took action a. No dictionary is needed, a call costs the same
however many came before, and their order does not matter.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from scipy.linalg.blas import ddot, dger

from dialogue.acts import Action
from dialogue.arrays import Arrays, by_name, named, pack, unpack
from dialogue.domains.domain import Domain
from dialogue.pipeline.actions import ADDED_ACTIONS, all_actions
from dialogue.pipeline.loop import Decision
from dialogue.pipeline.state import Situation
from policy.features import ADDED_FEATURES, feature_count, state_features
from policy.learning import Episode, call_return
from policy.thompson import chance_of_highest

_FORMAT = ("policy", 2)


@dataclass(frozen=True)
class SarsaSettings:
    # σ and s of the formula above.
    noise: float = 5.0
    prior_scale: float = 1.0
    # Q is sampled with its posterior deviation times this. Zero is greedy.
    exploration: float = 0.6


class GPSarsa:
    def __init__(self, actions: Sequence[str], features: int, settings: SarsaSettings) -> None:
        self.settings = settings
        self.actions = tuple(actions)
        # For each action, Σ b bᵀ above Σ b G, and Σ_a above μ_a: one BLAS call updates both parts.
        self._sums = np.zeros((len(actions), features + 1, features))
        self._posteriors = np.zeros_like(self._sums)
        self._posteriors[:, :-1] = np.eye(features) * settings.prior_scale**2
        # BLAS works in place only on the transposes.
        self._by_action = {
            action: (sums.T, posterior.T)
            for action, sums, posterior in zip(actions, self._sums, self._posteriors, strict=True)
        }

    @staticmethod
    def empty(domain: Domain, settings: SarsaSettings | None = None) -> "GPSarsa":
        actions = [str(action) for action in all_actions(domain)]
        return GPSarsa(actions, feature_count(domain), settings or SarsaSettings())

    def posterior(
        self, features: np.ndarray, actions: Sequence[str]
    ) -> tuple[list[float], list[float]]:
        """The mean and standard deviation of Q for each of the actions."""
        means, deviations = [], []
        for action in actions:
            product = features.dot(self._by_action[action][1])
            means.append(product.item(-1))
            deviations.append(abs(ddot(features, product)) ** 0.5)
        return means, deviations

    def value(self, features: np.ndarray, action: Action) -> float:
        """The mean of Q for a stored decision, which may be from before a feature was added."""
        padded = np.pad(features, (0, self._sums.shape[2] - len(features)))
        return self.posterior(padded, [str(action)])[0][0]

    def choose(self, situation: Situation, allowed: Sequence[Action], rng: Random) -> Decision:
        features = state_features(situation)
        means, deviations = self.posterior(features, list(map(str, allowed)))
        spreads = [self.settings.exploration * each for each in deviations]
        samples = list(map(rng.gauss, means, spreads))
        best = samples.index(max(samples))
        chance = chance_of_highest(best, means, spreads)
        return Decision(allowed[best], means[best], deviations[best], chance, features)

    def learn(self, episode: Episode) -> None:
        self.add(episode.features, list(map(str, episode.actions)), episode.success)

    def add(self, features: np.ndarray, actions: Sequence[str], success: float) -> None:
        """Add one call: a row of features and an action for each turn.

        The posterior follows by rank-one updates (Sherman-Morrison). Only the sums are stored.
        """
        if missing := self._sums.shape[2] - features.shape[1]:
            # A call that was stored before a feature was added had none of it.
            features = np.pad(features, ((0, 0), (0, missing)))
        matrices = [self._by_action[action] for action in actions]
        remaining, noise = call_return(success, len(actions)), self.settings.noise**2
        with_return = np.empty(self._sums.shape[1])
        for row, (sums, posterior) in zip(features, matrices, strict=True):
            gain = row.dot(posterior)
            gain[-1] -= remaining
            dger(-1 / (noise + ddot(row, gain)), gain[:-1], gain, 1, 1, posterior, 1, 1, 1)
            with_return[:-1], with_return[-1] = row, remaining
            dger(1.0, row, with_return, 1, 1, sums, 1, 1, 1)
            remaining += 1

    def greedy(self) -> "GPSarsa":
        """A copy that does not explore."""
        policy = GPSarsa.from_arrays(self.to_arrays())
        policy.settings = replace(self.settings, exploration=0.0)
        return policy

    def _solve(self) -> None:
        noise, prior = self.settings.noise**2, self.settings.prior_scale**2
        identity = np.eye(self._sums.shape[2])
        covariances = np.linalg.inv(identity / prior + self._sums[:, :-1] / noise)
        self._posteriors[:, :-1] = covariances
        self._posteriors[:, -1] = np.einsum("aij,aj->ai", covariances, self._sums[:, -1]) / noise

    def to_arrays(self) -> Arrays:
        return {
            "actions": np.array(self.actions),
            "settings": named(vars(self.settings)),
            "outer_sums": self._sums[:, :-1],
            "return_sums": self._sums[:, -1],
        }

    @staticmethod
    def from_arrays(arrays: Arrays) -> "GPSarsa":
        actions, settings = arrays["actions"].tolist(), SarsaSettings(**by_name(arrays["settings"]))
        stored, features = arrays["return_sums"].shape
        # One from before the added actions and features has seen none of them: their sums are zero.
        added = [action for action in ADDED_ACTIONS if action not in actions]
        policy = GPSarsa(actions + added, features + ADDED_FEATURES * bool(added), settings)
        policy._sums[:stored, :features, :features] = arrays["outer_sums"]
        policy._sums[:stored, -1, :features] = arrays["return_sums"]
        policy._solve()
        return policy

    def restore(self, arrays: Arrays) -> None:
        vars(self).update(vars(GPSarsa.from_arrays(arrays)))

    def to_bytes(self) -> bytes:
        return pack(*_FORMAT, self.to_arrays())

    @staticmethod
    def from_bytes(content: bytes) -> "GPSarsa":
        return GPSarsa.from_arrays(unpack(*_FORMAT, content))


def gp_sarsa(domain: Domain, **settings: float) -> GPSarsa:
    return GPSarsa.empty(domain, SarsaSettings(**settings))
