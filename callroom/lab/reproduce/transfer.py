"""Policies that learn from a reward model made in other domains."""

from collections.abc import Callable
from itertools import repeat

from callroom.lab.pretraining import train_reward_networks
from callroom.lab.reproduce.classifiers import all_but, pooled
from callroom.lab.reproduce.paper_domains import KEYS, Plan, simulator_in
from callroom.lab.reproduce.runs import NO_LEAN, VARIANTS, as_columns
from callroom.lab.simulation import learn_from_simulation
from callroom.learner import LearnerParts
from policy.gp_sarsa import GPSarsa
from reward.arm import Arm
from reward.arms import active_gp_informed, make_arm
from reward.arms.active_gp import ActiveGP
from reward.trained_models import TrainedModels

# Figures 1 and 2: for each domain, the pools that its rewards come from.
_REWARDS: dict[str, dict[str, tuple[str, ...]]] = {
    "SFR": {"in-domain RNN": ("SFR",), "TT RNN": ("TT",)},
    "SFH": {"in-domain RNN": ("SFH",), "TT RNN": ("TT",)},
    "LAP": {"pool3 RNN": KEYS[:3], "pool4 RNN": KEYS},
}
STARTS: dict[str, Callable[[TrainedModels], Arm]] = {
    "active_gp_informed": active_gp_informed.make,
    "active_gp": ActiveGP,
    "active_gp, no lean on the RNN": VARIANTS["no lean on the RNN"],
    "no lean, on the informed allowance": lambda models: ActiveGP(
        models, kernel=NO_LEAN, rule=active_gp_informed.RULE
    ),
    "offline_rnn": lambda models: make_arm("offline_rnn", models),
}

Runs = list[dict[str, list[object]]]


def policies(job: tuple[Plan, str]) -> dict[str, Runs]:
    plan, key = job

    def runs(arm: str, networks: Callable[[int], TrainedModels]) -> Runs:
        return [
            _run(plan, key, make_arm(arm, networks(n)), "honest", plan.learning_calls, n)
            for n in range(plan.learners)
        ]

    def classifier(keys: tuple[str, ...]) -> Callable[[int], TrainedModels]:
        return lambda n: TrainedModels(lambda _: pooled(plan, keys, n % plan.networks).to_bytes())

    rewards = _REWARDS.get(key, {})
    return {"objective": runs("objective", lambda _: TrainedModels())} | {
        name: runs("offline_rnn", classifier(keys)) for name, keys in rewards.items()
    }


def informed_start(job: tuple[Plan, str]) -> dict[str, dict[str, Runs]]:
    """The networks are trained as the shipped ones are, but never on this domain."""
    plan, key = job
    others = [simulator_in(each, plan.real) for each in all_but(key)]
    networks = TrainedModels(train_reward_networks(others, 9 * plan.calls, plan.seed).__getitem__)
    calls = plan.learning_calls // 5
    return {
        raters: {
            name: [_run(plan, key, start(networks), raters, calls, n) for n in range(plan.learners)]
            for name, start in STARTS.items()
        }
        for raters in ("honest", "noisy", "lenient")
    }


def _run(
    plan: Plan, key: str, arm: Arm, raters: str, calls: int, number: int
) -> dict[str, list[object]]:
    simulator = simulator_in(key, plan.real)
    learner, seed = (
        LearnerParts(GPSarsa.empty(simulator.domain), arm),
        1_000_000 * plan.seed + number,
    )
    return as_columns(learn_from_simulation(learner, repeat(simulator, calls), raters, seed))
