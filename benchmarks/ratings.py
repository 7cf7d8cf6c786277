"""Reward models from nothing over real calls: DSTC2's train and then dev, and τ-bench's."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from callroom.lab.corpora import corpus_file, unpacked
from callroom.lab.replay import RatedCall, read_rated_calls
from callroom.lab.reproduce.real_ratings import rating_figures, rating_values, replayed
from callroom.lab.reproduce.runs import arm_or_variant
from callroom.lab.reproduce.statistics import auc, mean_and_error
from reward.arms.active_gp import ActiveGP
from reward.trained_models import TrainedModels
from trial_site.analysis.corrected import Corrected
from trial_site.analysis.intervals import of_mean

_WORDS_ONLY = "active_gp, words only"
# Those that draw their questions are run with several seeds.
_DRAWING = ("active_gp", _WORDS_ONLY, "active_gp_informed", "no words", "asks at random")
_CERTAIN = ("offline_rnn", "active_gp_paper", "active_gp_supervised")
_SEEDS, _REDRAWS = 10, 200
_RANDOM_SHARES = (0.04, 0.06, 0.09, 0.13, 0.18, 0.25, 0.35)
_TAU_LABELS, _TAU_SPLITS = 60, 30
_MODELS = TrainedModels()
_Columns = dict[str, np.ndarray]


def run(seed: int) -> dict[str, object]:
    train, dev = _dstc2(words_only=False)
    results: dict[str, object] = {
        "always_yes_agrees": {
            name: round(100 * float(np.mean([bool(call.rating) for call in calls])), 1)
            for name, calls in (("both", train + dev), ("dev", dev))
        }
    }
    for name in _CERTAIN:
        both = _replayed(name, (train, dev), seed)
        results[name] = {part: rating_figures(own, seed) for part, own in _parts(both).items()}
    for name in _DRAWING:
        calls = _dstc2(words_only=True) if name == _WORDS_ONLY else (train, dev)
        runs = [_parts(_replayed(name, calls, _SEEDS * seed + n)) for n in range(_SEEDS)]
        results[name] = {part: _over_seeds([e[part] for e in runs], seed) for part in runs[0]}
    return results | {"tau_bench": tau_figures(seed)}


def _dstc2(words_only: bool) -> tuple[list[RatedCall], list[RatedCall]]:
    train, dev = (
        read_rated_calls(unpacked("dstc2", split), words_only=words_only)
        for split in ("train", "dev")
    )
    return train, dev


def _replayed(name: str, calls: tuple[list[RatedCall], list[RatedCall]], seed: int) -> _Columns:
    arm = arm_or_variant(name.partition(",")[0], _MODELS)
    return {key: np.array(values) for key, values in replayed(arm, *calls, seed).items()}


def _parts(both: _Columns) -> dict[str, _Columns]:
    return {"both": both, "dev": {key: values[both["is_dev"]] for key, values in both.items()}}


def _over_seeds(runs: Sequence[_Columns], seed: int) -> dict[str, object]:
    """Means with their standard errors; and the first run's figures, with intervals by caller."""
    values = [rating_values(each) for each in runs]
    means = {
        name: mean_and_error(np.array([each[name] for each in values]), 1, 3) for name in values[0]
    }
    worth = mean_and_error(_worth(runs, np.random.default_rng(seed)), 1, 2)
    return means | {"random ratings for one": worth, "first run": rating_figures(runs[0], seed)}


def _worth(runs: Sequence[_Columns], rng: np.random.Generator) -> np.ndarray:
    """How many random ratings give as narrow an interval, for each that the model asked for.

    A width is the mean over fresh draws with that run's chances, since one draw says little.
    """
    ratings, callers = runs[0]["rating"].astype(float), runs[0]["caller"]

    def width(predictions: np.ndarray | float, chances: np.ndarray | float, draws: int) -> float:
        luck = rng.random((draws, len(ratings)))
        given = [each.T for each in np.broadcast_arrays(ratings, predictions, chances, luck)]
        drawn = given[3] < given[2]
        rated = drawn.any(axis=0)
        found = Corrected.of(*(each[:, rated] for each in (*given[:3], drawn)))
        shown = of_mean(found.sample(np.zeros(len(ratings)), callers), is_rate=True)
        return float(np.mean(np.minimum(100, shown.high) - np.maximum(0, shown.low)))

    at_random = [-np.log(width(0.5, share, 10 * _REDRAWS)) for share in _RANDOM_SHARES]
    own = [-np.log(width(each["prediction"], each["chance"], _REDRAWS)) for each in runs]
    equal = np.exp(np.interp(own, at_random, np.log(_RANDOM_SHARES)))
    return equal / [each["chance"].mean() for each in runs]


def tau_figures(seed: int) -> dict[str, str]:
    """The AUC on the calls that it was not told about, against τ-bench's own reward."""
    calls = read_rated_calls(corpus_file("tau/gpt-4o-airline.json.xz"))
    tasks = np.unique([call.session_id.rpartition("-")[0] for call in calls], return_inverse=True)[
        1
    ]
    truth, rng = np.array([call.rating for call in calls]), np.random.default_rng(seed)

    def tested(order: np.ndarray) -> float:
        arm, rest = ActiveGP(_MODELS), order[_TAU_LABELS:]
        for call in (calls[place] for place in order[:_TAU_LABELS]):
            arm.learn(call.observation, arm.judge(call.observation), call.rating)
        verdicts = [arm.judge(calls[place].observation).probability for place in rest]
        return auc(truth[rest], np.array(verdicts))

    def by_task() -> np.ndarray:
        return np.lexsort((rng.random(len(calls)), rng.permutation(tasks.max() + 1)[tasks]))

    def over_splits(order: Callable[[], np.ndarray]) -> str:
        return mean_and_error(np.array([tested(order()) for _ in range(_TAU_SPLITS)]), 1, 3)

    return {
        f"{_TAU_LABELS} labels at random": over_splits(partial(rng.permutation, len(calls))),
        f"{_TAU_LABELS} labels on other tasks": over_splits(by_task),
    }
