"""GP-SARSA with weights that slots and actions share, and a prior from simulation.

    Q(s, a) = m(s, a) + w · φ(s, a)        w ~ N(0, S)

m is the prior's mean over its kinds of caller. φ is `kernel_features`, and then how far each kind
of caller's Q is from m: so a few calls that look like one kind bring in all that is known of it.

Q is regressed on λ-returns, which lean on Q itself and so vary less than a call's whole return.
The mean that agrees with its own targets is that of LSTD(λ) (Boyan, 2002):

    P = (σ² S⁻¹ + Σ z (φ − φ')ᵀ)⁻¹        μ = P Σ z (r + m' − m)

A prime marks the next turn, and is zero after the last. z = φ + λ · (the last turn's z). With
λ = 1 this is exactly the GP's posterior, and σ² P its covariance; below 1 that is an estimate.
Both sums run over turns, so a call costs the same however many came before, their order does not
matter, and one that is left out leaves no trace.
"""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from random import Random

import numpy as np
from scipy.linalg.blas import dgemm
from scipy.linalg.lapack import dgesv

from dialogue.acts import Action
from dialogue.arrays import Arrays, by_name, named, nest, part
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.pipeline.loop import Decision
from dialogue.pipeline.state import Situation
from policy.choice_features import NAMES, ChoiceFeatures, kind_numbers
from policy.learning import SUCCESS_REWARD, Episode
from policy.prior import Prior, shipped_prior
from policy.shared_kernel import ADVANTAGE_COLUMNS, SITUATION_COLUMNS, kernel_features


@dataclass(frozen=True)
class SharedSettings:
    # σ and λ of the formula above.
    noise: float = 2.5
    trace: float = 0.4
    # The prior deviations of w: for a situation's value, an action's advantage, a kind of caller.
    situation_scale: float = 0.2
    advantage_scale: float = 0.07
    caller_scale: float = 0.6
    # Posterior deviations count for this much when it explores. Zero is greedy.
    exploration: float = 0.6
    # This share of choices is made evenly at random, for a corpus that can evaluate any policy.
    random_share: float = 0.0


WITHOUT_PRIOR = SharedSettings(trace=0.1, situation_scale=0.3, advantage_scale=0.7, exploration=0.7)


class SharedGP:
    def __init__(self, features: ChoiceFeatures, prior: Prior, settings: SharedSettings) -> None:
        self._features, self.prior, self.settings = features, prior, settings
        size = SITUATION_COLUMNS + ADVANTAGE_COLUMNS + prior.outputs.shape[1]
        # Σ z (φ − φ')ᵀ beside Σ z (r + m' − m). BLAS updates it in place in this order only.
        self._sums = np.zeros((size, size + 1), order="F")
        self._solve()

    def choose(self, situation: Situation, allowed: Sequence[Action], rng: Random) -> Decision:
        rows = self._features(situation, allowed)
        prior, points = self._points(rows, allowed)
        means = (prior + points.dot(self._weights)).tolist()
        covariance = points.dot(self._inverse).dot(points.T).tolist()
        chances = self._chances(means, covariance)
        is_sure = max(chances) == 1
        taken = chances.index(1) if is_sure else rng.choices(range(len(allowed)), chances)[0]
        deviation = self.settings.noise * abs(covariance[taken][taken]) ** 0.5
        return Decision(allowed[taken], means[taken], deviation, chances[taken], rows[taken])

    def value(self, features: np.ndarray, action: Action) -> float:
        """The mean of Q for a stored decision."""
        prior, points = self._points(features[None], [action])
        return (prior + points.dot(self._weights)).item()

    def _points(self, rows: np.ndarray, actions: Sequence[Action]) -> tuple[np.ndarray, np.ndarray]:
        """m and φ."""
        kinds = kind_numbers(actions)
        by_caller = self.prior.values(rows, kinds).dot(_centring(self.prior.outputs.shape[1]))
        return by_caller[:, 0], np.concatenate((kernel_features(rows, kinds), by_caller[:, 1:]), 1)

    def _chances(self, means: list[float], covariance: list[list[float]]) -> list[float]:
        """Each action's odds against the best are its odds of really being better.

        Between two actions that is Thompson sampling. Unlike it, the chances are known exactly.
        """
        settings, best = self.settings, means.index(max(means))
        scale, with_best = settings.exploration * settings.noise * 2**0.5, covariance[best]
        odds = []
        for other, own in enumerate(covariance):
            spread = scale * abs(own[other] + with_best[best] - own[best] - with_best[other]) ** 0.5
            better = math.erfc((means[best] - means[other]) / spread) / 2 if spread else 0.0
            odds.append(1.0 if other == best else better / (1 - better))
        share, even = (1 - settings.random_share) / sum(odds), settings.random_share / len(odds)
        return [each * share + even for each in odds]

    def learn(self, episode: Episode) -> None:
        prior, points = self._points(self._rows_of(episode), episode.actions)
        traces, less_next = _over_turns(len(points), self.settings.trace)
        rewards = -1 - less_next.dot(prior)
        rewards[-1] += SUCCESS_REWARD * episode.success
        traced, steps = traces.dot(points).T, less_next.dot(points)
        dgemm(1, traced, np.column_stack((steps, rewards)), 1, self._sums, overwrite_c=True)
        # Woodbury's identity. Only the sums are stored.
        gains = self._inverse.dot(traced)
        inner = steps.dot(gains)
        inner.flat[:: len(inner) + 1] += 1
        solved = dgesv(inner, steps.dot(self._inverse))[2]
        dgemm(-1, gains, solved, 1, self._inverse, overwrite_c=True)
        self._weights = self._inverse.dot(self._sums[:, -1])

    def _rows_of(self, episode: Episode) -> np.ndarray:
        """A call that another policy took has other features."""
        if episode.features.shape[1] == len(NAMES):
            return episode.features
        turns = zip(episode.situations, episode.allowed, episode.actions, strict=True)
        return np.array([self._features(s, each)[each.index(taken)] for s, each, taken in turns])

    def _solve(self) -> None:
        settings = self.settings
        scales = np.repeat(
            [settings.situation_scale, settings.advantage_scale, settings.caller_scale],
            [SITUATION_COLUMNS, ADVANTAGE_COLUMNS, self.prior.outputs.shape[1]],
        )
        # Calls of any kind may go far better or worse than was thought.
        scales[NAMES.index("one")] *= 5
        precision = np.diag((settings.noise / scales) ** 2) + self._sums[:, :-1]
        self._inverse = np.asfortranarray(np.linalg.inv(precision))
        self._weights = self._inverse.dot(self._sums[:, -1])

    def greedy(self) -> "SharedGP":
        """A copy that does not explore."""
        policy = copy(self)
        policy.settings = replace(self.settings, exploration=0.0, random_share=0.0)
        policy._sums, policy._inverse = self._sums.copy("F"), self._inverse.copy("F")
        return policy

    def to_arrays(self) -> Arrays:
        """With the prior, so that a later release's changes no learner."""
        return nest("prior", vars(self.prior)) | {
            "settings": named(vars(self.settings)),
            "trace_sums": self._sums[:, :-1],
            "return_sums": self._sums[:, -1],
        }

    def restore(self, arrays: Arrays) -> None:
        self.prior = Prior(**part("prior", arrays))
        self.settings = SharedSettings(**by_name(arrays["settings"]))
        self._sums = np.asfortranarray(np.c_[arrays["trace_sums"], arrays["return_sums"]])
        self._solve()


@cache
def _centring(count: int) -> np.ndarray:
    """Turns a row into its mean, and then each number less that mean."""
    return np.column_stack([np.full(count, 1 / count), np.eye(count) - 1 / count])


@cache
def _over_turns(turns: int, trace: float) -> tuple[np.ndarray, np.ndarray]:
    """The matrices that turn a call's φ into z, and into φ − φ'."""
    back = np.subtract.outer(np.arange(turns), np.arange(turns))
    return np.tril(trace ** np.abs(back)), np.eye(turns) - np.eye(turns, k=1)


def shared_gp(domain: Domain, prior: bool = True, **settings: float) -> SharedGP:
    """With `prior = false` it knows nothing from simulation."""
    if not isinstance(prior, bool):
        raise InputError(f"shared_gp's prior must be true or false, not {prior!r}.")
    usual = SharedSettings() if prior else WITHOUT_PRIOR
    for name, number in settings.items():
        if name not in vars(usual):
            raise InputError(f"shared_gp has no '{name}'. It has: prior, {', '.join(vars(usual))}.")
        least = 0 if name in ("trace", "exploration", "random_share") else 0.001
        most = 1 if name in ("trace", "random_share") else 1000
        if not (isinstance(number, int | float) and least <= number <= most):
            raise InputError(f"shared_gp's {name} must be from {least} to {most}, not {number!r}.")
    known = shipped_prior() if prior else Prior.hopeful()
    return SharedGP(ChoiceFeatures(domain), known, replace(usual, **settings))
