"""Training a policy on simulated callers, from their objective success."""

from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from random import Random

from dialogue.domains.domain import Domain
from dialogue.pipeline.simulation.calls import SimulatedCall, Simulator
from dialogue.pipeline.state import TrackerPart
from policy.learning import Episode, LearningPolicy

# `shared_gp` after `pretrain` on the demo's domain, so that a new site need not wait for it.
SHIPPED_START = Path(__file__).with_name("trained") / "restaurants_shared_gp.npz"
# Real recognisers range from nearly perfect to poor.
ERROR_RATES = (0.15, 0.0, 0.3, 0.05, 0.15)


def while_learning(
    policy: LearningPolicy, simulator: Simulator, rng: Random
) -> Iterator[SimulatedCall]:
    """Calls to a policy that learns from their objective success."""
    for number in count():
        call = simulator.call(policy, rng)
        if not call.failure:
            policy.learn(Episode.of(call.exchanges, call.objective, number))
        yield call


def pretrain(policy: LearningPolicy, domain: Domain, tracker: TrackerPart, seed: int) -> None:
    rng = Random(seed)
    for error_rate in ERROR_RATES * 12:
        list(islice(while_learning(policy, Simulator(domain, tracker, error_rate), rng), 100))
