"""How much an outcome varies between workers, learners and calls.

A call's value is the sum of independent normal parts: the worker's, the worker's on that arm, the
learner's, the call's own, and with scenarios the scenario's and the scenario's on that arm. A yes
or no is whether that sum passes a threshold (a probit model), so the shares of the parts stay the
same at any rate of success.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, owens_t

from dialogue.errors import InputError
from trial_site.analysis.counting import CallColumns
from trial_site.studies.measure import Measure

_FEWEST_WORKERS, _FEWEST_CALLS, _FEWEST_BLOCKS = 10, 50, 20
_SHARES = np.linspace(0, 0.95, 951)


@dataclass(frozen=True)
class Variation:
    source: str
    # Of the better arm. A yes counts as 1.
    mean: float
    # Of one call. None for a yes or no.
    deviation: float | None
    # Shares of the variance. The rest is the call's own.
    by_worker: float
    by_worker_on_arm: float
    by_learner: float
    # The share of the values asked for that are given.
    answered: float = 1.0
    # Further shares, in a study with scenarios.
    by_scenario: float = 0.0
    by_scenario_on_arm: float = 0.0
    scenario_source: str = ""

    def with_scenarios(self, share: float, on_arm: float, source: str) -> "Variation":
        """They take their shares from the call's own, and never all of that."""
        free = 0.95 - self.by_worker - self.by_worker_on_arm - self.by_learner
        kept = min(1, max(0, free) / max(1e-9, share + on_arm))
        own, other = round(kept * share, 4), round(kept * on_arm, 4)
        return replace(self, by_scenario=own, by_scenario_on_arm=other, scenario_source=source)


# From DSTC2 train and dev, whose four systems stand in for learners. `benchmark power` fits them.
_RATED = Variation("DSTC2", 0.9259, None, 0.2317, 0.0, 0.008)
FROM_DSTC2 = {
    "rated": _RATED,
    # The rate at which DSTC2's lenient raters would say yes as often as they did.
    "objective": replace(_RATED, mean=0.8),
    "turns": Variation("DSTC2", 7.3706, 3.614, 0.1087, 0.0182, 0.0471),
}


# In τ-bench's airline calls, 59% of the variation behind success is the task's. That is of what
# workers leave, since its callers were one model. One system cannot show how much is its own.
USUAL_SCENARIOS = (0.35, 0.1, "τ-bench's airline tasks, with a guess at how much suits one arm")


def without_a_pilot(measure: Measure, deviation: float | None) -> Variation:
    """What DSTC2 did not measure borrows its shares: from ratings if workers give it."""
    if measure.key in FROM_DSTC2:
        return FROM_DSTC2[measure.key]
    if not (deviation := deviation or measure.assumed_deviation):
        raise InputError(
            f"Only a pilot study, or its deviation, can tell how {measure.name} varies."
        )
    like = "rated" if measure.given_with else "turns"
    source = f"DSTC2's {'ratings' if measure.given_with else like}"
    return replace(FROM_DSTC2[like], source=source, mean=0.0, deviation=deviation)


def covariance_of_yeses(rate: float, share: float | np.ndarray) -> np.ndarray:
    """Between two calls whose hidden sums have this share in common (Owen, 1956)."""
    return rate * (1 - rate) - 2 * owens_t(ndtri(rate), np.sqrt((1 - share) / (1 + share)))


def fit(
    source: str,
    values: np.ndarray,
    workers: np.ndarray,
    arms: np.ndarray,
    systems: np.ndarray,
    kin: np.ndarray,
) -> Variation:
    """By moments. Systems with the same `kin` differ by chance, as the learners of an arm do."""
    _, first, system, sizes = np.unique(
        systems, return_index=True, return_inverse=True, return_counts=True
    )
    means = np.bincount(system, values) / sizes
    residuals = values - means[system]
    variance = residuals @ residuals / (len(values) - len(sizes))
    same_worker, same_arm = _pairs(residuals, workers), _pairs(residuals, workers, arms)
    across = same_worker - same_arm
    on_arm = same_arm[0] / same_arm[1] if same_arm[1] else across[0] / max(1, across[1])
    by_worker = across[0] / across[1] if across[1] else on_arm

    families = [kin[first] == each for each in np.unique(kin)]
    noise = (variance - max(0, by_worker)) / sizes
    excess = [
        (own.sum() - 1, means[own].var(ddof=1) - noise[own].mean())
        for own in families
        if own.sum() > 1
    ]
    by_learner = sum(n * each for n, each in excess) / max(1, sum(n for n, _ in excess))

    is_binary, total = np.isin(values, (0, 1)).all(), variance + max(0, by_learner)
    # The rate whose variance this is, since a pilot's arms may have very different ones.
    rate = (1 + np.sqrt(max(0, 1 - 4 * total))) / 2
    covariances = covariance_of_yeses(rate, _SHARES) if is_binary else total * _SHARES
    worker, worker_on_arm, learner = np.interp(
        [by_worker, on_arm, by_learner], covariances, _SHARES
    )
    worker_on_arm = max(0, worker_on_arm - worker)
    shares = (worker, worker_on_arm, min(learner, 0.99 - worker - worker_on_arm))
    deviation = None if is_binary else round(float(np.sqrt(total)), 3)
    by_worker, on_arm, by_learner = (round(float(each), 4) for each in shares)
    return Variation(
        source, round(float(values.mean()), 4), deviation, by_worker, on_arm, by_learner
    )


def _pairs(residuals: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """The sum of the products over pairs of calls that share the keys, and how many there are."""
    _, group, sizes = np.unique(np.stack(keys), axis=1, return_inverse=True, return_counts=True)
    sums = np.bincount(group.ravel(), residuals)
    return np.array([sums @ sums - residuals @ residuals, sizes @ (sizes - 1)])


def from_pilot(name: str, counted: CallColumns, outcome: str, evaluation: bool) -> Variation:
    """From the same phase, if the pilot has reached it."""
    if not (measure := counted.measures.get(outcome)):
        raise InputError(f"The pilot '{name}' does not measure the outcome '{outcome}'.")
    in_phase = counted["evaluation"] == evaluation
    phase = counted.where(in_phase) if in_phase.any() else counted
    # Ratings that follow a model's doubt vary more than ratings do.
    phase = phase.where(phase["rating_is_unbiased"]) if measure.fact == "rating" else phase
    phase = phase.where(phase.asked_for(outcome)) if measure.given_with else phase
    known = phase.where(~np.isnan(phase[outcome]))
    values, workers = known[outcome] / measure.scale, len(np.unique(known["caller"]))
    fewest, noun = (
        (_FEWEST_CALLS, "calls") if measure.about == "call" else (_FEWEST_BLOCKS, "answers")
    )
    if len(values) < fewest or workers < _FEWEST_WORKERS or not values.std():
        raise InputError(
            f"A pilot needs {fewest} {noun} from {_FEWEST_WORKERS} workers with a value for "
            f"“{measure.name}”, not all the same. '{name}' has {len(values)} from {workers}."
        )
    arms = known["arm"]
    systems = known["system"] * (measure.about == "call") * len(counted.arms) + arms
    found = fit(f"the pilot '{name}'", values, known["caller"], arms, systems, arms)
    if known.has_scenarios and measure.about == "call":
        scenarios = np.unique(known["scenario"], return_inverse=True)[1]
        theirs = fit(found.source, values, scenarios, arms, systems, arms)
        on_arm = theirs.by_worker_on_arm if len(np.unique(arms)) > 1 else USUAL_SCENARIOS[1]
        found = found.with_scenarios(theirs.by_worker, on_arm, found.source)
    if len(np.unique(systems)) - len(np.unique(arms)) < 2:
        # It has too few learners to say how they differ.
        usual = FROM_DSTC2.get(outcome, _RATED).by_learner
        found = replace(found, by_learner=usual, source=f"{found.source}, and DSTC2 for learners")
    best = max(values[arms == each].mean() for each in np.unique(arms))
    return replace(
        found,
        mean=float(np.clip(best, 0.01, 0.99) if measure.is_rate else best),
        answered=len(known) / len(phase),
    )
