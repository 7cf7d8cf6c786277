"""One simulated learner's life, as columns with an entry for each call."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, repeat

from callroom.lab.simulation import LearnedCall, learn_from_simulation
from callroom.learner import LearnerParts, counts_as_success
from callroom.parts import catalogue
from dialogue.pipeline.simulation.caller import BRUSQUE, PAPERS_HABITS
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.simulation.environments import simulator_in
from policy.gp_sarsa import GPSarsa
from reward.arm import Arm
from reward.arms import make_arm
from reward.arms.active_gp import ActiveGP, ActiveSettings
from reward.kernels import TrendKernel
from reward.query_rule import QueryRule
from reward.trained_models import TrainedModels

CALLERS = {"usual": PAPERS_HABITS, "brusque": BRUSQUE}
DISAPPOINTED_SHARE = 0.15
NO_LEAN = TrendKernel(trend=0.7, offset=1.2, lean=0)

# `active_gp` with one of its departures from the paper undone.
VARIANTS: dict[str, Callable[[TrainedModels], Arm]] = {
    "no learned flip rates": lambda models: ActiveGP(models, ActiveSettings(learns_flips=False)),
    "hard rewards": lambda models: ActiveGP(models, ActiveSettings(soft_reward=False)),
    "unsupervised embedding only": lambda models: ActiveGP(
        models,
        ActiveSettings(supervised=0, unsupervised=1, counts=0),
        TrendKernel(lengthscale=1.5, amplitude=3, trend=0, offset=1.2, lean=0),
        view=None,
    ),
    "no lean on the RNN": lambda models: ActiveGP(models, kernel=NO_LEAN),
    "no words": lambda models: ActiveGP(models, view=None),
    "asks at random": lambda models: ActiveGP(models, rule=QueryRule(evenly=1)),
    "asks every time": lambda models: ActiveGP(models, rule=QueryRule(warm_up=float("inf"))),
}


@dataclass(frozen=True)
class Run:
    # An arm or one of VARIANTS.
    arm: str
    raters: str
    calls: int
    callers: str = "usual"
    trained_start: bool = False
    # After this many calls, some callers start to fail in a way that no model has seen.
    new_failure_after: int | None = None
    # A named environment, in place of `callers`.
    environment: str = ""
    seed: int = 0


@cache
def _simulator() -> Simulator:
    domain = catalogue.find_domain(catalogue.DEFAULT_DOMAIN)
    return Simulator(domain, catalogue.find_tracker(domain))


def simulator_for(callers: str) -> Simulator:
    return replace(_simulator(), habits=CALLERS[callers])


def arm_or_variant(name: str, models: TrainedModels) -> Arm:
    return VARIANTS[name](models) if name in VARIANTS else make_arm(name, models)


def simulate(run: Run) -> dict[str, list[object]]:
    early = simulator_for(run.callers)
    if run.environment:
        early = simulator_in(run.environment, early.domain, early.tracker)
    late = replace(early, habits=replace(early.habits, disappointed=DISAPPOINTED_SHARE))
    onset = run.new_failure_after or run.calls
    policy = GPSarsa.empty(early.domain)
    if run.trained_start:
        policy = GPSarsa.from_bytes(catalogue.SHIPPED_POLICY.read_bytes())
    learner = LearnerParts(policy, arm_or_variant(run.arm, catalogue.trained_models()))
    simulators = chain(repeat(early, onset), repeat(late, run.calls - onset))
    return as_columns(learn_from_simulation(learner, simulators, run.raters, run.seed))


def as_columns(life: Iterable[LearnedCall]) -> dict[str, list[object]]:
    outcomes = list(life)
    return {
        "objective": [each.objective for each in outcomes],
        "turns": [each.turns for each in outcomes],
        "answer": [each.answer for each in outcomes],
        "asked": [each.verdict.asked for each in outcomes],
        "predicted": [each.verdict.success for each in outcomes],
        "rewarded": [counts_as_success(each.reward) for each in outcomes],
    }
