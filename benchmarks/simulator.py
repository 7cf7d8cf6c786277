"""Simulated calls a second on one core, with a learning policy and without."""

import time
from collections.abc import Callable
from itertools import product, repeat
from random import Random

from callroom.lab.reproduce.runs import simulator_for
from callroom.lab.simulation import learn_from_simulation
from callroom.learner import LearnerParts
from dialogue.domains.domain import Domain
from dialogue.pipeline.loop import Policy
from policy.baselines import HandWritten
from policy.gp_sarsa import gp_sarsa
from policy.shared_gp import shared_gp
from reward.arms import make_arm
from reward.trained_models import TrainedModels

_CALLS = 2000
_POLICIES: dict[Callable[[Domain], Policy], str] = {shared_gp: "", gp_sarsa: "gp_sarsa_"}


def run(seed: int) -> dict[str, object]:
    simulator, rng = simulator_for("usual"), Random(seed)
    streams: dict[str, object] = {}
    start = time.process_time()
    for _ in range(_CALLS):
        simulator.call(HandWritten(), rng)
    streams["hand_written"] = round(_CALLS / (time.process_time() - start))
    for (make, prefix), arm in product(_POLICIES.items(), ("objective", "active_gp")):
        learner = LearnerParts(make(simulator.domain), make_arm(arm, TrainedModels()))
        start = time.process_time()
        list(learn_from_simulation(learner, repeat(simulator, _CALLS), "honest", seed))
        streams[f"{prefix}learning_with_{arm}"] = round(_CALLS / (time.process_time() - start))
    return {"calls_per_second": streams}
