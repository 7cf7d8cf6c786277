"""One more label beside a refit in GPy, and `active_gp` when it has been given 10,000 labels."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from random import Random

import numpy as np

from benchmarks.timing import median_ms
from callroom.lab.pretraining import balanced_calls, portable_features
from callroom.lab.reproduce.runs import simulator_for
from callroom.lab.simulated_words import in_words
from dialogue.pipeline.simulation.raters import RATERS
from reward.arm import Observation, Verdict
from reward.arms.active_gp import ActiveGP, ActiveSettings, label_to_forget
from reward.classifier import Classifier
from reward.expectation_propagation import Sites
from reward.kernels import PaperKernel
from reward.trained_models import TrainedModels

_DISTINCT, _HELD_OUT, _EXACT = 3000, 1000, 2000
_KERNEL = PaperKernel(1.0, 2.0, 0.3)


def run(seed: int) -> dict[str, object]:
    rng, models = Random(seed), TrainedModels()
    calls = list(balanced_calls(simulator_for("usual"), _DISTINCT + _HELD_OUT, rng))
    rng.shuffle(calls)
    seen = [
        Observation(portable_features(call), n // 10, turns=in_words(call.exchanges, n))
        for n, call in enumerate(calls)
    ]
    truth = np.array([call.objective for call in calls])
    # Calls recur among the 10,000, each time with a rating of its own.
    order = np.arange(10_000) % _DISTINCT
    labels = np.array([1.0 if RATERS["noisy"].rate(truth[index], rng) else -1.0 for index in order])

    arm = ActiveGP(models)
    points = np.array([arm.point(each) for each in seen])

    def taught(chosen: Sequence[int]) -> Classifier:
        return _fitted(arm.classifier, points[order[chosen]], labels[chosen], learn_flips=True)

    def accuracy(classifier: Classifier) -> float:
        predicted = classifier.probability(points[_DISTINCT:]) >= 0.5
        return round(float(np.mean(predicted == truth[_DISTINCT:])), 3)

    accuracies = {
        "exact_2000_labels": accuracy(taught(list(range(_EXACT)))),
        "bounded_2000_labels": accuracy(taught(_kept(labels[:_EXACT]))),
    }
    arm.classifier = taught(_kept(labels))
    accuracies["bounded_10000_labels"] = accuracy(arm.classifier)

    def first_verdict(call: Observation) -> None:
        """As on the site, where each verdict starts from a stored version."""
        arm.restore(arm.to_arrays())
        arm.judge(call)

    fresh = seen[_DISTINCT:][:30]
    embedded = models.embedding.embed([each.features for each in seen[:600]])
    return {
        "one_more_label_at_500": _beside_gpy(embedded, labels[:600]),
        "at_10000_labels": {
            "verdict_ms": median_ms(first_verdict, fresh),
            "update_ms": median_ms(lambda call: arm.learn(call, Verdict(True, 0.5), True), fresh),
        },
        "accuracy_with_noisy_labels": accuracies,
    }


def _kept(labels: np.ndarray) -> list[int]:
    """The labels that `active_gp` still holds after taking these one by one."""
    kept: list[int] = []
    for index in range(len(labels)):
        if len(kept) >= ActiveSettings().most_labels:
            del kept[label_to_forget(labels[kept])]
        kept.append(index)
    return kept


def _fitted(
    empty: Classifier, points: np.ndarray, labels: np.ndarray, learn_flips: bool
) -> Classifier:
    classifier = replace(
        empty, points=points, labels=labels, sites=Sites.flat(len(labels))
    ).settled()
    return classifier.settled(learn_flips).settled(learn_flips)


def _beside_gpy(points: np.ndarray, labels: np.ndarray) -> dict[str, object]:
    """Each is timed from the new label to a prediction."""
    before = _fitted(Classifier(_KERNEL), points[:499], labels[:499], learn_flips=False)

    def ours(last: int) -> np.ndarray:
        return before.with_label(points[last], labels[last] > 0).probability(points[520:])

    ours_ms = median_ms(ours, range(499, 520))
    if find_spec("GPy") is None:
        return {"ms": ours_ms, "gpy": "not installed"}
    import GPy

    def theirs(last: int) -> np.ndarray:
        chosen, width = [*range(499), last], points.shape[1]
        kernel = GPy.kern.RBF(width, _KERNEL.amplitude**2, _KERNEL.lengthscale)
        kernel += GPy.kern.White(width, _KERNEL.noise**2)
        targets = (labels[chosen, None] > 0).astype(float)
        return GPy.models.GPClassification(points[chosen], targets, kernel).predict(points[520:])[0]

    gpy_ms = median_ms(theirs, range(499, 502))
    return {
        "ms": ours_ms,
        "gpy_refit_ms": gpy_ms,
        "times_faster": round(gpy_ms / ours_ms),
        "largest_difference": float(f"{np.abs(ours(499) - theirs(499).ravel()).max():.2g}"),
    }
