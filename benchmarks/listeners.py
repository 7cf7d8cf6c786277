"""How often the interval of a listeners' rate holds the truth, with models good and bad.

The calls and the listeners are simulated; or the calls are DSTC2's, whose ratings stand in for
labels. The models are stand-ins too. The draw and the intervals are the site's own.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic_core import from_json
from scipy.special import ndtr, ndtri
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from callroom.lab.corpora import unpacked
from dialogue.corpora.dstc2 import call_folders, read_rating
from dialogue.errors import InputError
from trial_site.analysis.intervals import of_difference, of_mean
from trial_site.listening.chances import chances_for, draw
from trial_site.listening.rates import Judged

_STUDIES = 2000
MODELS = ("none", "good", "useless", "wrong_for_one_arm")
_BY_CALLER, _BY_LEARNER, _SEEN_BY_MODEL, _CALLS_EACH = 0.23, 0.02, 0.8, 5


@dataclass(frozen=True)
class Calls:
    """Of one arm."""

    true: np.ndarray
    # By a good model.
    predictions: np.ndarray
    callers: np.ndarray
    learners: np.ndarray


@dataclass(frozen=True)
class Case:
    rates: tuple[float, float]
    make: Callable[[np.random.Generator], list[Calls]]
    sample: int = 100
    # Of the sample, the share that listeners get through; and of their labels, the slips.
    reached: float = 1
    slips: float = 0.03


def run(seed: int) -> dict[str, object]:
    cases = {
        "100_of_1000": simulated((0.8, 0.7), 1000, 100),
        "30_of_300": simulated((0.8, 0.7), 300, 30),
        "rare_yes": simulated((0.02, 0.08), 1000, 100, slips=0),
        "five_learners": simulated((0.8, 0.7), 1000, 100, learners=5),
        "half_labelled": simulated((0.8, 0.7), 1000, 100, reached=0.5),
    }
    with suppress(InputError):
        cases["dstc2"] = _from_dstc2()
    rng = np.random.default_rng(seed)
    return {
        name: {model: coverage(case, model, _STUDIES, rng) for model in MODELS}
        for name, case in cases.items()
    }


def coverage(case: Case, model: str, studies: int, rng: np.random.Generator) -> dict[str, float]:
    """For the second arm, which is the one that a model may be wrong about, and the difference."""
    first, second = (100 * (case.slips + (1 - 2 * case.slips) * each) for each in case.rates)
    found = []
    for _ in range(studies):
        arms = [_judged(case, each, model, n, rng) for n, each in enumerate(case.make(rng))]
        baseline, own = (each.sample for each in arms)
        assert baseline and own
        rate, gap = of_mean(own, is_rate=True), of_difference(own, baseline, is_rate=True)
        alone = 100 * np.mean(arms[1].predictions >= 0.5) - second
        holds = rate.low <= second <= rate.high, gap.low <= second - first <= gap.high
        found.append((*holds, min(100, rate.high) - max(0, rate.low), alone))
    names = ("coverage", "of_the_difference", "width", "error_of_the_model_alone")
    means = np.mean(found, axis=0).round(4).tolist()
    return dict(zip(names[: 3 if model == "none" else 4], means, strict=False))


def _judged(case: Case, calls: Calls, model: str, arm: int, rng: np.random.Generator) -> Judged:
    size, predictions = len(calls.true), calls.predictions
    if model == "none":
        predictions = np.full(size, np.nan)
    elif model == "useless":
        predictions = rng.beta(0.3, 0.3, size)
    elif model == "wrong_for_one_arm" and arm:
        # It is sure of the usual answer in half of the calls that have the other, and elsewhere.
        usual = case.rates[arm] > 0.5
        is_fooled = (calls.true == usual) | (rng.random(size) < 0.5)
        predictions = np.where(is_fooled, float(usual), predictions)
    chances = chances_for(predictions[:, None], case.sample)
    drawn = rng.permutation(np.flatnonzero(draw(chances, rng)))
    done, labels = drawn[: round(case.reached * len(drawn))], np.full((size, 2), np.nan)
    for column, own in enumerate((done, done[: len(done) // 5])):
        labels[own, column] = calls.true[own] ^ (rng.random(len(own)) < case.slips)
    chances = chances * len(done) / len(drawn)
    labelled = ~np.isnan(labels[:, 0])
    groups = (calls.callers, calls.learners, np.full(size, ""))
    return Judged(predictions, labelled, chances, labels, *groups)


def simulated(
    rates: tuple[float, float], size: int, sample: int, learners: int = 1, **options: float
) -> Case:
    return Case(rates, partial(_made_up, rates, size, learners), sample, **options)


def _made_up(
    rates: tuple[float, float], size: int, learners: int, rng: np.random.Generator
) -> list[Calls]:
    callers, by_learner = np.arange(size) // _CALLS_EACH, _BY_LEARNER * (learners > 1)
    moods, arms = rng.normal(0, _BY_CALLER**0.5, size)[callers], []
    for rate in rates:
        own = rng.permutation(size) % learners
        hidden = moods + rng.normal(0, by_learner**0.5, learners)[own]
        hidden += rng.normal(0, (1 - _BY_CALLER - by_learner) ** 0.5, size)
        unseen = 1 - _SEEN_BY_MODEL
        seen = _SEEN_BY_MODEL * hidden + rng.normal(0, (_SEEN_BY_MODEL * unseen) ** 0.5, size)
        predictions = ndtr((ndtri(rate) - seen) / unseen**0.5)
        arms.append(Calls(hidden < ndtri(rate), predictions, callers, own))
    return arms


def _from_dstc2() -> Case:
    """Train and dev are the two arms. A study draws their callers anew, with all their calls."""
    rows = []
    for arm, split in enumerate(("train", "dev")):
        for folder in call_folders(unpacked("dstc2", split)):
            turns = from_json((folder / "log.json").read_bytes())["turns"]
            said = " ".join(turn["output"].get("transcript", "") for turn in turns)
            rows.append((arm, *read_rating(folder), said))
    arms, names, true, texts = (np.array(each) for each in zip(*rows, strict=True))
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=5, norm=None, sublinear_tf=True)
    features, model = words.fit_transform(texts), LogisticRegression(C=0.003)
    predictions = cross_val_predict(
        model, features, true, groups=names, cv=GroupKFold(), method="predict_proba"
    )[:, 1]
    by_caller = [np.flatnonzero(names == each) for each in np.unique(names)]

    def make(rng: np.random.Generator) -> list[Calls]:
        chosen = [by_caller[each] for each in rng.integers(len(by_caller), size=len(by_caller))]
        calls = np.concatenate(chosen)
        callers = np.repeat(np.arange(len(chosen)), list(map(len, chosen)))
        return [
            Calls(true[calls[own]], predictions[calls[own]], callers[own], 0 * callers[own])
            for own in (arms[calls] == 0, arms[calls] == 1)
        ]

    return Case((true[arms == 0].mean(), true[arms == 1].mean()), make, slips=0)
