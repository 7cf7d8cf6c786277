"""The off-line RNN by training size and error rate (section 6.2), and the embeddings' maps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from random import Random

import numpy as np
from sklearn.manifold import TSNE

from callroom.lab.pretraining import balanced_calls, portable_features
from callroom.lab.reproduce.paper_domains import TEST_B_ERROR_RATES
from callroom.lab.reproduce.runs import simulator_for
from callroom.lab.reproduce.statistics import ClassScores
from dialogue.pipeline.simulation.calls import SimulatedCall
from policy.gp_sarsa import GPSarsa
from policy.learning import call_return
from policy.training import while_learning
from reward.features import TurnView, full_features
from reward.networks import Embeds
from reward.rnn import ReturnRegressor, SuccessClassifier
from reward.sequence_model import Labelled, SequenceModel
from reward.trained_models import TrainedModels


@dataclass(frozen=True)
class OfflinePlan:
    training_sizes: tuple[int, ...]
    # Of the validation set and of test A. Test B has three times as many at each error rate.
    test_size: int
    seed: int


@dataclass(frozen=True)
class _Call:
    features: dict[str, np.ndarray]
    success: bool

    @property
    def total_return(self) -> float:
        return call_return(self.success, len(self.features["full"]))


def _described(calls: Iterable[SimulatedCall]) -> list[_Call]:
    def describe(call: SimulatedCall) -> _Call:
        full = np.array([full_features(TurnView.of(each)) for each in call.exchanges])
        return _Call({"portable": portable_features(call), "full": full}, call.objective)

    return [describe(call) for call in calls]


def accuracy(plan: OfflinePlan) -> list[dict[str, object]]:
    rng, simulator = Random(f"offline {plan.seed}"), simulator_for("usual")
    training = _described(balanced_calls(simulator, max(plan.training_sizes), rng))
    rng.shuffle(training)
    validation = _described(balanced_calls(simulator, plan.test_size, rng))
    tests = {"A": _described(balanced_calls(simulator, plan.test_size, rng))}
    for rate in TEST_B_ERROR_RATES:
        noisy = replace(simulator, error_rate=rate)
        policies = (while_learning(GPSarsa.empty(simulator.domain), noisy, rng) for _ in range(3))
        calls = (call for each in policies for call in islice(each, plan.test_size))
        tests[f"B {rate:.0%}"] = _described(calls)

    rows = []
    for size in plan.training_sizes:
        for kind, view in (
            ("classifier", "portable"),
            ("classifier", "full"),
            ("regressor", "full"),
        ):
            examples = [_labelled(calls, kind, view) for calls in (training[:size], validation)]
            model = (SuccessClassifier if kind == "classifier" else ReturnRegressor).trained(
                examples[0], examples[1], plan.seed
            )
            name = f"{kind}, {view} features ({model.features})"
            rows += [
                {"model": name, "training calls": size, "test": test, **_scores(model, calls, view)}
                for test, calls in tests.items()
            ]
    return rows


def _labelled(calls: Sequence[_Call], kind: str, view: str) -> list[Labelled]:
    return [
        (c.features[view], c.success if kind == "classifier" else c.total_return) for c in calls
    ]


def _scores(model: SequenceModel, calls: Sequence[_Call], view: str) -> dict[str, object]:
    features, truth = [call.features[view] for call in calls], np.array([c.success for c in calls])
    error = None
    if isinstance(model, ReturnRegressor):
        returns = model.returns(features)
        error = round(float(np.sqrt(np.mean((returns - [c.total_return for c in calls]) ** 2))), 2)
        # Nearer to the return of a success of this length than to that of a failure.
        predicted = returns > [call_return(0.5, len(each)) for each in features]
    else:
        assert isinstance(model, SuccessClassifier)
        predicted = model.probability(features) >= 0.5
    return {
        "F-measure": round(ClassScores.of(truth, predicted).f_measure, 3),
        "F if always success": round(ClassScores.of(truth, np.ones_like(truth)).f_measure, 3),
        "failure recall": round(ClassScores.of(~truth, ~predicted).recall, 3),
        "return RMSE": error,
    }


def simulated_maps(plan: OfflinePlan) -> dict[str, object]:
    calls = list(
        balanced_calls(simulator_for("usual"), plan.test_size, Random(f"maps {plan.seed}"))
    )
    features, models = [portable_features(call) for call in calls], TrainedModels()
    successes = [call.objective for call in calls]
    return {
        "Supervised, simulated calls": embedding_map(models.offline_rnn, features, successes),
        "Unsupervised, simulated calls": embedding_map(models.embedding, features, successes),
    }


def embedding_map(
    model: Embeds, calls: Sequence[np.ndarray], successes: Sequence[bool]
) -> dict[str, object]:
    x, y = TSNE(random_state=0).fit_transform(model.embed(calls)).round(2).T.tolist()
    return {"x": x, "y": y, "turns": [len(call) for call in calls], "success": list(successes)}
