"""GP-SARSA with weights that slots and actions share, and a prior from simulation.

`policy.shared_designs` builds Q on the prior, and `policy.traced_posterior` learns its weights.
All that is kept are sums over turns. So a call costs the same however many came before, their
order does not matter, and one that is left out leaves no trace.
"""

import math
from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import cache
from random import Random
from typing import Any

import numpy as np
from scipy.linalg.blas import dgemm

from dialogue.acts import Action
from dialogue.arrays import Arrays, by_name, named, nest, part
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.pipeline.loop import Decision
from dialogue.pipeline.state import Situation
from policy.choice_features import NAMES, ChoiceFeatures, kind_numbers
from policy.learning import SUCCESS_REWARD, Episode
from policy.prior import Prior, shipped_prior
from policy.shared_designs import (
    RETIRED,
    STORED_COLUMNS,
    Plain,
    PlainSettings,
    Wary,
    WarySettings,
    with_favourite,
)
from policy.traced_posterior import TracedPosterior


class SharedGP:
    def __init__(self, features: ChoiceFeatures, prior: Prior, settings: PlainSettings) -> None:
        self._features = features
        self._begin(prior, settings, {})

    def _begin(self, prior: Prior, settings: PlainSettings, stored: Arrays) -> None:
        self.prior, self.settings = prior, settings
        self._design = (
            Wary(prior, settings) if isinstance(settings, WarySettings) else Plain(prior, settings)
        )
        size = len(self._design.covariances[0])
        # A beside b. BLAS updates it in place in this order only.
        self._sums = np.zeros((size, size + 1), order="F")
        if stored:
            self._sums[:] = np.c_[stored["trace_sums"], stored["return_sums"]]
        # Σ (λ-return − m)², and the number of turns.
        self._error_sums = stored.get("error_sums", np.zeros(2))
        self._accounts = [
            TracedPosterior(covariance, settings.noise, self._sums[:, :-1])
            for covariance in self._design.covariances
        ]
        self._weigh_accounts()

    def choose(self, situation: Situation, allowed: Sequence[Action], rng: Random) -> Decision:
        rows = self._rows(situation, allowed)
        prior, points = self._design.points(rows, kind_numbers(allowed))
        means = (prior + points.dot(self._weights)).tolist()
        covariance = points.dot(self._inverse).dot(points.T).tolist()
        chances = self._chances(means, covariance)
        is_sure = max(chances) == 1
        taken = chances.index(1) if is_sure else rng.choices(range(len(allowed)), chances)[0]
        deviation = self._noise * abs(covariance[taken][taken]) ** 0.5
        return Decision(allowed[taken], means[taken], deviation, chances[taken], rows[taken])

    def value(self, features: np.ndarray, action: Action) -> float:
        """The mean of Q for a stored decision."""
        prior, points = self._design.points(features[None], kind_numbers([action]))
        return (prior + points.dot(self._weights)).item()

    def _rows(self, situation: Situation, allowed: Sequence[Action]) -> np.ndarray:
        rows, kinds = self._features(situation, allowed), kind_numbers(allowed)
        favourite = self.prior.values(rows, kinds).sum(1).argmax()
        return with_favourite(rows, rows[favourite], kinds[favourite])

    def _chances(self, means: list[float], covariance: list[list[float]]) -> list[float]:
        """Each action's odds against the best are its odds of really being better.

        Between two actions that is Thompson sampling. Unlike it, the chances are known exactly.
        """
        settings, best = self.settings, means.index(max(means))
        scale, with_best = settings.exploration * self._noise * 2**0.5, covariance[best]
        odds = []
        for other, own in enumerate(covariance):
            spread = scale * abs(own[other] + with_best[best] - own[best] - with_best[other]) ** 0.5
            better = math.erfc((means[best] - means[other]) / spread) / 2 if spread else 0.0
            odds.append(1.0 if other == best else better / (1 - better))
        share, even = (1 - settings.random_share) / sum(odds), settings.random_share / len(odds)
        return [each * share + even for each in odds]

    def learn(self, episode: Episode) -> None:
        prior, points = self._design.points(self.rows_of(episode), kind_numbers(episode.actions))
        traces, less_next = _over_turns(len(points), self.settings.trace)
        rewards = -1 - less_next.dot(prior)
        rewards[-1] += SUCCESS_REWARD * episode.success
        traced, steps = traces.dot(points).T, less_next.dot(points)
        dgemm(1, traced, np.column_stack((steps, rewards)), 1, self._sums, overwrite_c=True)
        errors = rewards.dot(traces)
        self._error_sums = self._error_sums + np.array((errors.dot(errors), len(errors)))
        for account in self._accounts:
            account.add(traced, steps)
        self._weigh_accounts()

    def rows_of(self, episode: Episode) -> np.ndarray:
        """Its features, where it has them. Another policy's call has others, and one that the
        retired design stored lacks the prior's favourites."""
        given = episode.features
        is_own = given.shape[1] == len(NAMES)
        if given.shape[1] == STORED_COLUMNS or (is_own and isinstance(self._design, Plain)):
            return given
        turns = zip(episode.situations, episode.allowed, episode.actions, strict=True)
        rows = np.array([self._rows(s, each)[each.index(taken)] for s, each, taken in turns])
        return np.hstack((given, rows[:, len(NAMES) :])) if is_own else rows

    def _weigh_accounts(self) -> None:
        """Bayesian model averaging, from even odds."""
        self._noise = self._design.noise(*self._error_sums)
        # A turn's error is passed back to the one before. Taken as independent, the errors of
        # familiar callers would often pass for evidence of strangers.
        variance = (1 + self.settings.trace) * self._noise**2
        found = (each.given(self._sums[:, -1], variance) for each in self._accounts)
        means, evidence = zip(*found, strict=True)
        odds = np.exp(np.subtract(evidence, max(evidence)))
        self.account_chances = odds / odds.sum()
        weighed = list(zip(self.account_chances, means, self._accounts, strict=True))
        self._weights = sum(p * self._design.bounded(w, each.inverse) for p, w, each in weighed)
        self._inverse = sum(p * each.inverse for p, _, each in weighed)

    def greedy(self) -> "SharedGP":
        """A copy that does not explore."""
        policy = copy(self)
        policy.settings = replace(self.settings, exploration=0.0, random_share=0.0)
        policy._sums, policy._accounts = self._sums.copy("F"), deepcopy(self._accounts)
        return policy

    def to_arrays(self) -> Arrays:
        """With the prior, so that a later release's changes no learner."""
        arrays = nest("prior", vars(self.prior)) | {
            "settings": named(vars(self.settings)),
            "trace_sums": self._sums[:, :-1],
            "return_sums": self._sums[:, -1],
        }
        is_plain = isinstance(self._design, Plain)
        return arrays if is_plain else arrays | {"error_sums": self._error_sums}

    def restore(self, arrays: Arrays) -> None:
        self._begin(Prior(**part("prior", arrays)), _settings_in(arrays), arrays)


def _settings_in(arrays: Arrays) -> PlainSettings:
    stored = by_name(arrays["settings"])
    return WarySettings(**stored) if "familiar_share" in stored else PlainSettings(**stored)


def is_retired(arrays: Arrays) -> bool:
    """Whether these are of a `shared_gp` with the design that could amplify a wrong prior."""
    if not {"trace_sums", "prior.outputs"} <= arrays.keys():
        return False
    is_wary = isinstance(_settings_in(arrays), WarySettings)
    return not is_wary and Prior(**part("prior", arrays)).callers > 1


def as_retired(policy: SharedGP, options: Mapping[str, Any]) -> SharedGP:
    """What a policy with these options began as, before the design was mended."""
    own = {name: each for name, each in options.items() if name != "prior"}
    return SharedGP(policy._features, policy.prior, replace(RETIRED, **own))


@cache
def _over_turns(turns: int, trace: float) -> tuple[np.ndarray, np.ndarray]:
    """The matrices that turn a call's φ into z, and into φ − φ'."""
    back = np.subtract.outer(np.arange(turns), np.arange(turns))
    return np.tril(trace ** np.abs(back)), np.eye(turns) - np.eye(turns, k=1)


def shared_gp(domain: Domain, prior: bool = True, **settings: float) -> SharedGP:
    """With `prior = false` it knows nothing from simulation."""
    if not isinstance(prior, bool):
        raise InputError(f"shared_gp's prior must be true or false, not {prior!r}.")
    usual = WarySettings() if prior else PlainSettings()
    for name, number in settings.items():
        if name not in vars(usual):
            raise InputError(f"shared_gp has no '{name}'. It has: prior, {', '.join(vars(usual))}.")
        least = 0 if name in ("trace", "exploration", "random_share") else 0.001
        most = 1 if name in ("trace", "random_share", "familiar_share") else 1000
        if not (isinstance(number, int | float) and least <= number <= most):
            raise InputError(f"shared_gp's {name} must be from {least} to {most}, not {number!r}.")
    known = shipped_prior() if prior else Prior.hopeful()
    return SharedGP(ChoiceFeatures(domain), known, replace(usual, **settings))
