import subprocess
import sys
from random import Random

import numpy as np
import pytest
import torch

from callroom.lab.pretraining import balanced_calls, portable_features
from callroom.learner import CallRecord
from dialogue.pipeline.simulation.calls import Simulator
from policy.baselines import AtRandom
from reward.embedding import Embedding, train_embedding
from reward.rnn import ReturnRegressor, SuccessClassifier
from reward.sequence_model import padded
from reward.trained_models import TrainedModels


@pytest.fixture(scope="module")
def calls(domain, understanding):
    simulator, rng = Simulator(domain, understanding.tracker), Random(0)
    made = (simulator.call(AtRandom(), rng) for _ in range(200))
    return [CallRecord.of(call.exchanges, None).reward_features for call in made]


@pytest.fixture(scope="module")
def embedding():
    return Embedding.from_bytes(TrainedModels().read("embedding"))


def test_a_calls_point_does_not_depend_on_the_calls_beside_it(embedding, calls):
    together = embedding.embed(calls[:8])
    assert together.shape == (8, 64)
    assert np.vstack([embedding.embed([call]) for call in calls[:8]]) == pytest.approx(
        together, abs=1e-5
    )


@torch.no_grad()
def error_of(embedding, calls):
    return float(embedding.loss(*padded(calls), None))


def test_training_improves_the_reconstruction_of_unseen_calls(embedding, calls):
    untrained = error_of(Embedding(calls[0].shape[1]), calls[150:])
    brief = error_of(train_embedding(calls[:150], seed=0, epochs=10), calls[150:])
    assert error_of(embedding, calls[150:]) < brief < 0.7 * untrained


def test_the_rnns_learn_success_and_return_from_balanced_calls(domain, understanding):
    made = list(balanced_calls(Simulator(domain, understanding.tracker), 700, Random(0)))
    features, success = (
        list(map(portable_features, made)),
        np.array([call.objective for call in made]),
    )
    returns = 20 * success - np.array(list(map(len, features)))
    assert success.sum() == 350

    def trained(kind, targets):
        examples = list(zip(features, targets, strict=True))
        return kind.from_bytes(kind.trained(examples[:500], examples[500:600], seed=0).to_bytes())

    predicted = trained(SuccessClassifier, success).probability(features[600:]) > 0.5
    assert np.mean(predicted == success[600:]) > 0.85
    errors = trained(ReturnRegressor, returns).returns(features[600:]) - returns[600:]
    assert np.sqrt(np.mean(errors**2)) < 0.6 * returns[600:].std()


def test_one_call_in_numpy_equals_the_networks_in_torch(embedding, calls):
    models = TrainedModels()
    rnn = SuccessClassifier.from_bytes(models.read("offline_rnn"))
    points, scores = zip(*map(models.offline_rnn.embed_and_score, calls[:20]), strict=True)
    found = (points, scores, models.embedding.embed(calls[:20]))
    expected = (*rnn.embed_and_score(calls[:20]), embedding.embed(calls[:20]))
    for ours, torchs in zip(found, expected, strict=True):
        assert np.array(ours) == pytest.approx(torchs, abs=1e-4)


def test_no_reward_needs_torch_to_judge():
    program = (
        "import sys, callroom.learner, reward.arms as a, reward.trained_models as m\n"
        "[a.make_arm(name, m.TrainedModels()) for name in a.ARMS]\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
