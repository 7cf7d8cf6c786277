"""Learners against the rules, with tables and callers that the prior never met.

These callers share their code with the ones that it did meet. PyDial's do not: see `pydial`.
"""

from benchmarks.against_rules import (
    LEARNERS,
    interval,
    lives_in,
    returns_in,
    rules_in,
)
from callroom.lab.corpora import real_domain
from dialogue.pipeline.simulation.caller import BRUSQUE
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.simulation.environments import UNFAMILIAR, simulator_in
from dialogue.pipeline.tracker import Tracker
from policy.shared_gp import shared_gp


def run(seed: int) -> dict[str, object]:
    restaurants, laptops = real_domain("SFRestaurants"), real_domain("Laptops11")
    settings = {
        (domain.name, "brusque, 40% errors"): Simulator(domain, Tracker(), 0.4, BRUSQUE)
        for domain in (restaurants, laptops)
    }
    settings |= {(restaurants.name, e): simulator_in(e, restaurants, Tracker()) for e in UNFAMILIAR}
    rules = rules_in(settings, seed)
    returns = {"shared_gp_before_learning": returns_in(settings, shared_gp, seed)}
    for learner in LEARNERS:
        returns[learner] = {s: each.tested for s, each in lives_in(settings, learner, seed).items()}
    return {
        " ".join(setting): {"return_of_the_rules": interval(rules[setting], "")}
        | {f"gain_of_{name}": interval(r[setting] - rules[setting]) for name, r in returns.items()}
        for setting in settings
    }
