"""How `shared_gp` builds Q = m + w · φ on its prior: the features φ, and what it expects of w."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import nnls

from policy.choice_features import NAMES, OF_SITUATION
from policy.prior import USUAL_RETURN, Prior
from policy.shared_kernel import ADVANTAGE_COLUMNS, SITUATION_COLUMNS, kernel_features

# A stored turn is the row of the action taken, and then the kind and the own features of the
# prior's favourite: the allowed action that the prior values most.
STORED_COLUMNS = 2 * len(NAMES) + 1 - len(OF_SITUATION)
_FAVOURITE_ROW = np.r_[: len(OF_SITUATION), len(NAMES) + 1 : STORED_COLUMNS]
# In the estimate of the noise, its setting counts for this many turns.
_GUESSED_TURNS = 10


def with_favourite(rows: np.ndarray, favourite: np.ndarray, kind: int) -> np.ndarray:
    stored = np.empty((len(rows), STORED_COLUMNS))
    stored[:, : len(NAMES)], stored[:, len(NAMES)] = rows, kind
    stored[:, len(NAMES) + 1 :] = favourite[len(OF_SITUATION) :]
    return stored


@dataclass(frozen=True)
class PlainSettings:
    # σ and λ of `policy.traced_posterior`.
    noise: float = 2.5
    trace: float = 0.1
    # The prior deviations of w: for a situation's value, an action's advantage, a kind of caller.
    situation_scale: float = 0.3
    advantage_scale: float = 0.7
    caller_scale: float = 0.6
    # Posterior deviations count for this much when it explores. Zero is greedy.
    exploration: float = 0.7
    # This share of choices is made evenly at random, for a corpus that can evaluate any policy.
    random_share: float = 0.0


RETIRED = PlainSettings(trace=0.4, situation_scale=0.2, advantage_scale=0.07, exploration=0.6)


class Plain:
    """φ is `kernel_features`, and how far each kind of caller's Q is from their mean, m.

    It serves a prior that knows nothing. With a fitted one it is retired, and only stored learners
    have it: an error in how well calls go then moves the kinds' weights, and so every choice.
    """

    def __init__(self, prior: Prior, settings: PlainSettings) -> None:
        self._prior, self._noise = prior, settings.noise
        others = [settings.advantage_scale] * ADVANTAGE_COLUMNS
        others += [settings.caller_scale] * prior.callers
        self.covariances = [np.diag(np.square([*_situation_scales(settings), *others]))]

    def points(self, stored: np.ndarray, kinds: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """m and φ."""
        rows = stored[:, : len(NAMES)]
        by_caller = self._prior.values(rows, kinds)
        mean = by_caller.mean(1)
        return mean, np.hstack((kernel_features(rows, kinds), by_caller - mean[:, None]))

    def bounded(self, weights: np.ndarray, inverse: np.ndarray) -> np.ndarray:
        return weights

    def noise(self, squared_errors: float, turns: float) -> float:
        return self._noise


@dataclass(frozen=True)
class WarySettings(PlainSettings):
    trace: float = 0.4
    situation_scale: float = 0.5
    advantage_scale: float = 0.4
    exploration: float = 0.45
    # If the callers are a mix of the prior's kinds, the other deviations are this share as large.
    familiar_share: float = 0.15


class Wary:
    """It learns how well calls go apart from which action is better.

        Q(s, a) = V(s) + Σₖ cₖ (mₖ(s, a) − mₖ(s, f)) + u · ψ(s, a)

    f is the prior's favourite action, mₖ is its Q for the k-th kind of caller, and ψ is the
    advantage part of `kernel_features`. V is m(s, f), corrected by all that is known of s and f.
    It moves no choice, so it is left free to take up calls that merely run longer or fail more.

    The shares c begin equal, are never negative, and add up to 1 at most. So the prior's opinions
    can be mixed and weakened, but neither amplified nor reversed.

    The calls weigh two accounts of the callers against each other. Familiar ones are a mix of the
    prior's kinds: V follows the same shares, and little else needs correcting. Of strangers, V
    says nothing about the shares, and every weight may be far out.
    """

    def __init__(self, prior: Prior, settings: WarySettings) -> None:
        self._prior, self._noise, callers = prior, settings.noise, prior.callers
        advantages = np.full(ADVANTAGE_COLUMNS, settings.advantage_scale)
        units = np.full(prior.hidden.shape[1], 2 * settings.situation_scale)
        others = np.concatenate((advantages, _situation_scales(settings), advantages, units))
        # The shares for the choice and those for V. Their sum is as unsure as an advantage.
        sums = np.kron(np.eye(2), np.full((callers, callers), 1 / callers**2))
        corrections = block_diag(settings.advantage_scale**2 * sums, np.diag(others**2))
        mixing = settings.caller_scale**2 * (np.eye(callers) - 1 / callers)
        familiar, strangers = settings.familiar_share**2 * corrections, corrections
        familiar[: 2 * callers, : 2 * callers] += np.kron(np.ones((2, 2)), mixing)
        strangers[: 2 * callers, : 2 * callers] += np.kron(np.eye(2), mixing)
        self.covariances = [familiar, strangers]

    def points(self, stored: np.ndarray, kinds: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """m and φ. The first weights are how far the shares are from equal."""
        count = len(stored)
        # The actions, and below them their favourites.
        rows = np.concatenate((stored[:, : len(NAMES)], stored.take(_FAVOURITE_ROW, 1)))
        kinds = kinds + stored[:, len(NAMES)].astype(int).tolist()
        units, linear = self._prior.units(rows), kernel_features(rows, kinds)
        by_caller = self._prior.values_of(units, kinds)
        own, favourite = by_caller[:count], by_caller[count:]
        shares = (own - favourite, favourite - USUAL_RETURN)
        others = (linear[:count, SITUATION_COLUMNS:], linear[count:], units[count:])
        return own.sum(1) / own.shape[1], np.concatenate((*shares, *others), 1)

    def bounded(self, weights: np.ndarray, inverse: np.ndarray) -> np.ndarray:
        """The likeliest shares within their bounds, and the other weights given those."""
        callers = self._prior.callers
        shares, spread = weights[:callers] + 1 / callers, inverse[:callers, :callers]
        if shares.min() >= 0 and shares.sum() <= 1:
            return weights
        move = np.linalg.solve(spread, _nearest_shares(shares, spread + spread.T) - shares)
        return weights + inverse[:, :callers].dot(move)

    def noise(self, squared_errors: float, turns: float) -> float:
        """How far λ-returns have been from m. Where that is little, little exploring is needed."""
        guessed = _GUESSED_TURNS * self._noise**2
        return ((squared_errors + guessed) / (turns + _GUESSED_TURNS)) ** 0.5


def _nearest_shares(shares: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """By Mahalanobis distance. They are a mix of the corners: each kind alone, and none.

    The mix of corners with the least norm is a non-negative least-squares solution, rescaled
    (Lawson and Hanson, 1974, chapter 23).
    """
    corners = np.eye(len(shares), len(shares) + 1)
    apart = np.linalg.solve(np.linalg.cholesky(covariance), corners - shares[:, None])
    mix = nnls(np.vstack((apart, np.ones(len(shares) + 1))), np.eye(len(shares) + 1)[-1])[0]
    return mix[:-1] / mix.sum()


def _situation_scales(settings: PlainSettings) -> np.ndarray:
    scales = np.full(SITUATION_COLUMNS, settings.situation_scale)
    # Calls of any kind may go far better or worse than was thought.
    scales[NAMES.index("one")] *= 5
    return scales
