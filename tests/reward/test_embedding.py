from random import Random

import numpy as np
import pytest
import torch

from dialogue.simulation.calls import Simulator
from policy.baselines import AtRandom
from reward.embedding import Embedding, padded, train_embedding
from trial_site.learner import CallRecord


@pytest.fixture(scope="module")
def calls(domain, understanding):
    simulator, rng = Simulator(domain, understanding.tracker), Random(0)
    made = (simulator.call(AtRandom(), rng) for _ in range(200))
    return [CallRecord.of(call.exchanges, None).reward_features for call in made]


def test_a_calls_point_does_not_depend_on_the_calls_beside_it(embedding, calls):
    together = embedding.embed(calls[:8])
    assert together.shape == (8, 64)
    assert np.vstack([embedding.embed([call]) for call in calls[:8]]) == pytest.approx(
        together, abs=1e-5
    )


@torch.no_grad()
def error_of(embedding, calls):
    return float(embedding.loss(*padded(calls)))


def test_training_improves_the_reconstruction_of_unseen_calls(embedding, calls):
    untrained = error_of(Embedding(calls[0].shape[1]), calls[150:])
    brief = error_of(train_embedding(calls[:150], seed=0, max_epochs=10), calls[150:])
    assert error_of(embedding, calls[150:]) < brief < 0.7 * untrained
