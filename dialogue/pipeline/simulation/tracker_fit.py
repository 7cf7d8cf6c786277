"""Fitting the tracker to simulated calls, where there are too few real ones."""

from collections.abc import Iterator, Sequence
from random import Random

from dialogue.acts import ActHypothesis
from dialogue.domains.domain import Domain
from dialogue.pipeline.loop import Policy
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.tracker import Belief, Tracker
from dialogue.pipeline.understanding.teaching.tracker_training import TrackedTurn, fit_tracker


def simulated_tracker(domain: Domain, policy: Policy, seed: int) -> Tracker:
    return fit_tracker(_simulated(domain, policy, seed), shrinkage=20.0)


def pooled_tracker(domains: Sequence[Domain], policy: Policy, seed: int) -> Tracker:
    """For a table that has none of its own."""
    calls = (call for domain in domains for call in _simulated(domain, policy, seed))
    return fit_tracker(calls, shrinkage=20.0 * len(domains))


def _simulated(domain: Domain, policy: Policy, seed: int) -> Iterator[list[TrackedTurn]]:
    """The label is the goal that a tracker would hold if it had heard every turn perfectly."""
    rng, perfect = Random(seed), Tracker()
    for _ in range(400):
        call = Simulator(domain, perfect).call(policy, rng)
        truth, turns = Belief(), []
        for said, exchange in zip(call.said, call.exchanges, strict=True):
            system_acts = exchange.situation.state.system_acts
            truth = perfect.update(truth, system_acts, [ActHypothesis(said, 1.0)])
            turns.append(TrackedTurn(system_acts, exchange.caller, truth.likeliest_wishes()))
        yield turns
