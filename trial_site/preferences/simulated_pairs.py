"""Many made-up runs of a comparison by preference, put through the dashboard's own interval.

A choice goes by the sum of a worker's taste for the one arm and the pair's own luck, as a rating
does in `analysis/variation.py`. Each learner and each scenario then adds its own part.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from dialogue.errors import InputError
from trial_site.analysis.intervals import miss_at
from trial_site.analysis.simulated_studies import Design
from trial_site.analysis.variation import FROM_DSTC2, Variation, covariance_of_yeses, fit
from trial_site.preferences.choices import share_chosen
from trial_site.preferences.pairs import load_pairs
from trial_site.studies.models import Study
from trial_site.studies.orders import paired_orders

# A larger study is simulated by a smaller one, whose pairs vary that much less.
_MOST_PAIRS, _FEWEST_WORKERS = 1000, 100
_FEWEST_IN_A_PILOT, _FEWEST_PILOT_WORKERS = 20, 10


@dataclass(frozen=True)
class Tastes(Variation):
    """How choices vary. A worker's taste is `by_worker_on_arm`."""

    neither: float = 0.0

    @property
    def in_words(self) -> str:
        scenarios = f" Scenarios vary as in {self.scenario_source}." * bool(self.scenario_source)
        return (
            f"Workers have no preference in {self.neither:.0%} of pairs. Their tastes and the "
            f"learners vary as in {self.source}.{scenarios} Every worker finishes."
        )


def tastes_of(pilot: Study | None) -> Tastes:
    """Without a pilot everyone chooses, which gives the least power."""
    rated = FROM_DSTC2["rated"]
    source = "DSTC2's ratings, which is a guess that a pilot would replace"
    usual = Tastes(source, 0.5, None, 0.0, rated.by_worker, rated.by_learner)
    if not pilot:
        return usual
    pairs = load_pairs(pilot)
    given = [each for each in pairs if each.choice]
    sided = [each for each in given if each.choice != "neither"]
    workers = np.unique([each.participant for each in sided], return_inverse=True)[1]
    if len(sided) < _FEWEST_IN_A_PILOT or len(set(workers)) < _FEWEST_PILOT_WORKERS:
        raise InputError(
            f"A pilot needs {_FEWEST_IN_A_PILOT} choices of an arm from {_FEWEST_PILOT_WORKERS} "
            f"workers. '{pilot}' has {len(sided)} from {len(set(workers))}."
        )
    found = replace(usual, neither=round(1 - len(sided) / len(given), 4))
    found = replace(found, answered=round(len(given) / len(pairs), 4))
    kinds = np.unique([" ".join(sorted(each.arms)) for each in sided], return_inverse=True)[1]
    values = np.array([each.share_of(min(each.arms)) for each in sided]) / 100
    # Only a worker who chose twice between the same arms shows a taste.
    if len(set(zip(workers, kinds, strict=True))) == len(sided) or not values.std():
        return found
    shares = fit("", values, workers, kinds, kinds, kinds)
    taste = round(shares.by_worker + shares.by_worker_on_arm, 4)
    source = f"the pilot '{pilot}', and DSTC2 for learners"
    return replace(found, source=source, by_worker_on_arm=taste)


class PairStudies:
    """As `Studies` is for any other outcome. A difference of 0.1 is 55% against 45%."""

    def __init__(self, design: Design, tastes: Tastes, count: int, seed: int) -> None:
        rng, self._neither = np.random.default_rng(seed), tastes.neither
        self._miss = miss_at(1, design.comparisons)
        self._callers, self._kept = _lay_out(design, rng)
        size, taste = len(self._callers), tastes.by_worker_on_arm

        def normal(rows: int, variance: float) -> np.ndarray:
            return math.sqrt(max(0, variance)) * rng.standard_normal((rows, count), np.float32)

        workers = normal(self._callers.max(initial=0) + 1, taste)
        self._hidden = workers[self._callers] + normal(size, 1 - taste)
        sizes = [arm.learners for arm in design.arms[:2] if arm.learns]
        self._learners = [rng.permutation(size) % each for each in sizes]
        by_learner = float(covariance_of_yeses(0.5, tastes.by_learner)) * (1 - tastes.neither)
        self._shifts = np.zeros_like(self._hidden)
        for each, own in zip(sizes, self._learners, strict=True):
            self._shifts += normal(each, by_learner)[own]
        # A pair's luck is that of two calls, so each side's scenario has half of its share.
        halves = np.array([0, tastes.by_scenario_on_arm]) / 2 + tastes.by_scenario / 2
        common, on_arm = covariance_of_yeses(0.5, halves) * (1 - tastes.neither)
        self._scenarios, self._luck = [], self._kept
        if design.scenarios:
            self._scenarios = [rng.permutation(size) % design.scenarios for _ in range(2)]
            self._luck *= 1 - 8 * on_arm / (1 - tastes.neither)
            ease = normal(design.scenarios, common)
            for sign, own in zip((1, -1), self._scenarios, strict=True):
                self._shifts += (sign * ease + normal(design.scenarios, on_arm - common))[own]

    def needs(self, difference: float) -> np.ndarray:
        """For each study, the least true difference that its error and its interval would show."""
        if not len(self._callers):
            return np.full(self._hidden.shape[1], np.inf)
        neither = min(self._neither, 1 - difference)
        share = np.float32((1 + difference) / 2)
        chosen, not_rejected = (self._hidden < ndtri(share + e * neither / 2) for e in (-1, 1))
        luck = (chosen.astype(np.float32) + not_rejected) / 2 - share
        values = 100 * (share + math.sqrt(self._luck) * luck + self._shifts)
        found = share_chosen(
            values, self._callers, self._learners, self._miss, self._scenarios, self._kept
        )
        return np.nan_to_num(2 * (share - found.low / 100), nan=np.inf)

    def power(self, difference: float) -> float:
        return float(np.mean(self.needs(difference) < difference))


def _lay_out(design: Design, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Whose are the answered pairs of the two arms; and what share of the study's those are."""
    arms, each = design.arms, max(1, design.calls_per_worker // (2 * design.block_calls))
    compared = min(arm.compared / arm.quota for arm in arms[:2])
    workers = compared * sum(arm.learners * arm.quota for arm in arms) / design.calls_per_worker
    sequence = np.reshape(paired_orders(len(arms))[0], (-1, 2))
    most = max(_FEWEST_WORKERS * len(sequence) // 2, _MOST_PAIRS * len(sequence) // (2 * each))
    kept = min(round(workers), most)
    met = sequence[(np.arange(kept)[:, None] + np.arange(each)) % len(sequence)]
    is_theirs = (met.max(axis=2) == 1) & (rng.random((kept, each)) < arms[0].measured)
    return np.nonzero(is_theirs)[0], kept / max(1, round(workers))
