"""Many made-up runs of one comparison, put through the dashboard's own intervals."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from trial_site.analysis.intervals import Sample, miss_at, width_of_difference
from trial_site.analysis.variation import Variation, covariance_of_yeses
from trial_site.studies.orders import balanced_orders

AT_ONCE = 10
# A larger study is simulated by a smaller one, whose calls and workers vary that much less.
_MOST_VALUES, _FEWEST_WORKERS, _MOST_CALLS = 4000, 100, 100_000
_STUDIES_A_LAYOUT = 250


@dataclass(frozen=True)
class ArmSize:
    learners: int
    # Of each learner: its quota, and how many of those are compared.
    quota: int
    compared: int
    learns: bool
    # The share of its calls that give a value.
    measured: float


@dataclass(frozen=True)
class Design:
    # The first is the better arm and the second the worse. Any others only take calls.
    arms: tuple[ArmSize, ...]
    calls_per_worker: int
    between: bool = False
    # Within workers, the calls in a row on one arm. Zero if each goes to the least filled arm.
    block_calls: int = 1
    comparisons: int = 1
    # How many of a worker's calls to an arm one value is about.
    calls_a_value: int = 1
    # How many there are, where a value is about one of them.
    scenarios: int = 0


@dataclass(frozen=True)
class Calls:
    """Those of one arm that give a value, in the order in which they are made."""

    workers: np.ndarray
    learners: np.ndarray
    scenarios: np.ndarray | None = None


def lay_out(design: Design, rng: np.random.Generator) -> list[Calls]:
    """Who makes which calls of the two arms. AT_ONCE workers are at work at a time."""
    each, count = design.calls_per_worker, len(design.arms)
    sizes = np.array([arm.learners * arm.quota for arm in design.arms])
    if design.between:
        arms = np.repeat(_dealt(-(-sizes // each), rng), each)
    elif design.block_calls:
        orders, workers = np.array(balanced_orders(count)), -(-sizes.sum() // each)
        rows = _dealt(np.full(len(orders), -(-workers // len(orders))), rng)[:workers]
        arms = orders[rows][:, np.arange(each) // design.block_calls % count].ravel()
    else:
        arms = _dealt(sizes, rng)
    callers = np.arange(len(arms)) // each
    in_time = np.argsort(callers // AT_ONCE + rng.random(len(arms)))
    callers = callers[in_time]
    if design.between or design.block_calls:
        arms = arms[in_time]
    laid_out = []
    for place, arm in enumerate(design.arms[:2]):
        own = np.flatnonzero(arms == place)[: arm.learners * arm.compared]
        learners = _dealt(np.full(arm.learners, arm.compared), rng)[: len(own)] * arm.learns
        known = rng.random(len(own)) < arm.measured
        known &= _places_among_own(callers[own]) % design.calls_a_value == 0
        scenarios = None
        if design.scenarios:
            rounds = np.full(design.scenarios, -(-len(own) // design.scenarios))
            scenarios = _dealt(rounds, rng)[: len(own)][known]
        laid_out.append(Calls(callers[own][known], learners[known], scenarios))
    return laid_out


def _places_among_own(callers: np.ndarray) -> np.ndarray:
    order, places = np.argsort(callers, kind="stable"), np.empty(len(callers), int)
    places[order] = np.arange(len(callers)) - np.searchsorted(callers[order], callers[order])
    return places


def _dealt(sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each index as often as its size, the least filled first and equals in random order."""
    filled = np.concatenate([np.arange(size) / size for size in sizes])
    return np.repeat(np.arange(len(sizes)), sizes)[np.lexsort((rng.random(len(filled)), filled))]


class Studies:
    """Their chance parts are drawn once, so that any difference can be tried on the same ones."""

    def __init__(self, design: Design, variation: Variation, count: int, seed: int) -> None:
        self._variation, self._miss = variation, miss_at(1, design.comparisons)
        self._design, self._scales = _shrunk(design)
        self._rng = np.random.default_rng(seed)
        self._batches = [self._draw() for _ in range(max(1, count // _STUDIES_A_LAYOUT))]
        self._better: dict[tuple[int, float], Sample] = {}

    def _draw(self) -> list[tuple[Calls, list[np.ndarray]]]:
        def normal(rows: int) -> np.ndarray:
            return self._rng.standard_normal((rows, _STUDIES_A_LAYOUT), np.float32)

        pair = lay_out(self._design, self._rng)
        workers = normal(max(calls.workers.max(initial=0) for calls in pair) + 1)
        scenarios, drawn = normal(self._design.scenarios), []
        for calls, arm in zip(pair, self._design.arms, strict=False):
            own = map(normal, (len(workers), arm.learners, len(calls.workers), len(scenarios)))
            drawn.append((calls, [workers, *own, scenarios]))
        return drawn

    def needs(self, difference: float) -> np.ndarray:
        """For each study, the least true difference that its error and its interval would show."""
        better = self._variation.mean
        if self._variation.deviation is None:
            better = max(better, (1 + difference) / 2)
        needed = []
        for number, (first, second) in enumerate(self._batches):
            if not (len(first[0].workers) and len(second[0].workers)):
                needed.append(np.full(_STUDIES_A_LAYOUT, np.inf))
                continue
            if (number, better) not in self._better:
                self._better[number, better] = self._sample(0, better, *first)
            samples = self._better[number, better], self._sample(1, better - difference, *second)
            error = samples[0].mean - samples[1].mean - difference
            width = width_of_difference(*samples, self._miss)
            needed.append(np.where(np.isnan(width), np.inf, width - error))
        return np.concatenate(needed)

    def power(self, difference: float) -> float:
        """The share whose interval lies wholly on the true side of zero."""
        return float(np.mean(self.needs(difference) < difference))

    def _sample(self, place: int, mean: float, calls: Calls, parts: list[np.ndarray]) -> Sample:
        given, scale = self._variation, self._scales[place]
        by_learner = given.by_learner * self._design.arms[place].learns
        worker, on_arm, total = given.by_worker, given.by_worker + given.by_worker_on_arm, 1.0
        met = np.array([given.by_scenario, given.by_scenario + given.by_scenario_on_arm])
        shares = np.array([worker, on_arm, by_learner, *met * bool(self._design.scenarios)])
        by_threshold = given.deviation is None and scale == 1
        if given.deviation is not None:
            total = given.deviation**2
            shares *= total
        elif not by_threshold:
            total, shares = mean * (1 - mean), covariance_of_yeses(mean, shares)
        worker, on_arm, by_learner, scenario, scenario_on_arm = shares.tolist()
        own = total - on_arm - by_learner - scenario_on_arm
        # More calls bring no more learners, and no more scenarios.
        variances = [worker, on_arm - worker, by_learner / scale, own]
        variances += [(scenario_on_arm - scenario) / scale, scenario / scale]
        sizes = [math.sqrt(max(0, each * scale)) for each in variances]
        values = (sizes[0] * parts[0] + sizes[1] * parts[1])[calls.workers]
        values += (sizes[2] * parts[2])[calls.learners]
        values += sizes[3] * parts[3]
        if calls.scenarios is not None:
            values += (sizes[4] * parts[4] + sizes[5] * parts[5])[calls.scenarios]
        values = (values < float(ndtri(mean))).astype(np.float32) if by_threshold else values + mean
        return Sample.of(values, calls.learners, calls.workers, None, calls.scenarios)


def _shrunk(design: Design) -> tuple[Design, list[float]]:
    """With the share of its calls that each arm keeps."""
    values = sum(arm.learners * arm.compared * arm.measured for arm in design.arms[:2])
    values /= design.calls_a_value
    calls = sum(arm.learners * arm.quota for arm in design.arms)
    most = max(_MOST_VALUES, _FEWEST_WORKERS * design.calls_per_worker)
    share = min(1, most / max(1, values), _MOST_CALLS / calls)
    arms = [
        replace(arm, quota=math.ceil(arm.quota * share), compared=math.ceil(arm.compared * share))
        for arm in design.arms
    ]
    scales = [new.compared / old.compared for new, old in zip(arms, design.arms, strict=True)]
    return replace(design, arms=tuple(arms)), scales
