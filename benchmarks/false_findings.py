"""How often the main comparison finds a difference at any of 20 looks, where there is none.

Each figure stands beside that of version 1 of the analysis, on the same studies.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from trial_site.analysis.counting import CallColumns, Columns, Setting, counted_calls
from trial_site.analysis.intervals import Sample
from trial_site.analysis.results import Findings, Stated, at_a_look
from trial_site.analysis.simulated_studies import ArmSize, Calls, Design, lay_out
from trial_site.analysis.variation import FROM_DSTC2
from trial_site.report.recompute import NUMBERS
from trial_site.studies.outcomes import measures_of
from trial_site.studies.plan import parse_plan

LOOKS = 20
_A_LAYOUT = 250
MEASURES = measures_of(parse_plan({"name": "made-up", "consent": ""}))


@dataclass(frozen=True)
class Arm:
    # Its rate of success at its first call and at its last.
    first: float
    last: float
    # With none, it is a fixed system.
    learners: int = 5
    # The shares of calls that are walked out of, all of them failures, and drawn for a rating.
    walk_outs: float = 0
    drawn: float = 1


def fixed(rate: float, walk_outs: float = 0, drawn: float = 1) -> Arm:
    return Arm(rate, rate, 0, walk_outs, drawn)


@dataclass(frozen=True)
class World:
    arms: tuple[Arm, Arm]
    # Of each arm.
    calls: int = 500
    between: bool = False
    # Shares of the variance behind a call's success.
    by_caller: float = FROM_DSTC2["rated"].by_worker
    by_learner: float = FROM_DSTC2["rated"].by_learner


CURVES = {
    "flat_and_fixed": World((fixed(0.8), fixed(0.8))),
    "flat_and_fixed_between": World((fixed(0.8), fixed(0.8)), between=True),
    "flat_and_small": World((fixed(0.8), fixed(0.8)), calls=100),
    "flat_and_nearly_all_succeed": World((fixed(0.97), fixed(0.97)), calls=100),
    "flat_learners": World((Arm(0.8, 0.8), Arm(0.8, 0.8))),
    "five_learners_that_differ": World((Arm(0.8, 0.8), fixed(0.8)), by_learner=0.1),
    "three_learners_that_differ": World((Arm(0.8, 0.8, 3), fixed(0.8)), 450, by_learner=0.1),
    "70_to_95": World((Arm(0.7, 0.95), fixed(0.825)), calls=2500),
    "50_to_92": World((Arm(0.5, 0.92), fixed(0.71)), calls=2500),
    "50_to_92_between": World((Arm(0.5, 0.92), fixed(0.71)), calls=2500, between=True),
    "50_to_92_in_one_learner": World((Arm(0.5, 0.92, 1), fixed(0.71)), by_learner=0),
    "50_to_92_against_65_to_77": World((Arm(0.5, 0.92), Arm(0.65, 0.77)), calls=2500),
}
WALK_OUTS = {
    "walk_outs": World((fixed(0.75, 0.2), fixed(0.75, 0.02))),
    "walk_outs_and_spot_checks": World((fixed(0.75, 0.2, drawn=0.3), fixed(0.75, 0.02))),
    "walk_outs_and_70_to_95": World((Arm(0.7, 0.95, 5, 0.05, drawn=0.3), fixed(0.825, 0.15))),
}


def with_curves(world: World, studies: int, rng: np.random.Generator) -> dict[str, float]:
    """Many studies at once, through the function that gives the main comparison's interval."""
    found = []
    for _ in range(studies // _A_LAYOUT):
        pair, hidden = hidden_sums(world, _A_LAYOUT, rng)
        values = [
            100.0 * (own < ndtri(curve(arm, len(own)))[:, None])
            for arm, own in zip(world.arms, hidden, strict=True)
        ]
        looks = []
        for share in np.arange(1, LOOKS + 1) / LOOKS:
            made = round(share * world.calls)
            first, second = (
                Sample.of(own[:made], calls.learners[:made], calls.workers[:made])
                for calls, own in zip(pair, values, strict=True)
            )
            own, other = ((1 - share) * bool(arm.learners) for arm in world.arms)
            look = (first, second, MEASURES["rated"], share, (own, other), 1)
            looks.append([at_a_look(*look, version).excludes_zero for version in (2, 1)])
        found.append(np.any(looks, axis=0).mean(axis=1))
    return _shares(found)


def with_walk_outs(world: World, studies: int, rng: np.random.Generator) -> dict[str, float]:
    """One study at a time, from its calls' facts, as the dashboard goes."""
    sizes = {name: arm.learners or 1 for name, arm in zip("ab", world.arms, strict=True)}
    last = {name: world.calls // size for name, size in sizes.items()}
    stated, found = Stated("rated", False, "b", ("a",), 1, last), []
    learning = [name for name, arm in zip("ab", world.arms, strict=True) if arm.learners]
    for _ in range(studies):
        facts, looks = _one_study(world, rng), []
        for look in range(1, LOOKS + 1):
            made = 2 * round(look / LOOKS * world.calls)
            calls = made_up({name: each[:made] for name, each in facts.items()}, sizes, learning)
            looks.append([finds(Findings(stated, e)) for e in (calls, calls.as_in_version(1))])
        found.append(np.any(looks, axis=0))
    return _shares(found)


def finds(findings: Findings) -> bool:
    arms = findings.chosen
    has_values = all(arm.count("rated") for arm in arms.values())
    return has_values and bool(findings.difference("a", arms, "rated").excludes_zero)


def _one_study(world: World, rng: np.random.Generator) -> Columns:
    """The arms' calls alternate."""
    of_arms = []
    for place, (arm, calls, hidden) in enumerate(
        zip(world.arms, *hidden_sums(world, 1, rng), strict=True)
    ):
        size, luck = len(hidden), hidden[:, 0]
        walks_out, drawn = luck > ndtri(1 - arm.walk_outs), rng.random(size) < arm.drawn
        of_arms.append(
            {
                "learner": 100 * place + calls.learners,
                "caller": calls.workers,
                "end_reason": np.where(walks_out, "page_closed", "hung_up"),
                "rating_is_unbiased": drawn,
                "rating": np.where(drawn & ~walks_out, luck < ndtri(curve(arm, size)), np.nan),
            }
        )
    return {name: np.stack([each[name] for each in of_arms], 1).ravel() for name in of_arms[0]}


def made_up(given: Columns, learners: dict[str, int], learning: list[str]) -> CallColumns:
    """Calls that count, with these facts and no others. The nth arm's learners count from 100 n."""
    size = len(given["learner"])
    facts = dict.fromkeys(NUMBERS, np.full(size, np.nan))
    facts |= dict.fromkeys(("excluded", "fault", "evaluation", "got_no_answer"), np.zeros(size))
    facts |= dict.fromkeys(("counted", "credited", "rating_is_unbiased"), np.ones(size))
    facts |= dict.fromkeys(("scorer", "scenario"), np.full(size, ""))
    facts["end_reason"] = np.full(size, "hung_up")
    arms = {
        name: [100 * n + each for each in range(learners[name])] for n, name in enumerate(learners)
    }
    return counted_calls(facts | given, Setting(arms, learning, MEASURES))


def curve(arm: Arm, calls: int) -> np.ndarray:
    return np.linspace(arm.first, arm.last, calls)


def hidden_sums(
    world: World, studies: int, rng: np.random.Generator
) -> tuple[list[Calls], list[np.ndarray]]:
    """Standard normal, so that a threshold gives exactly the rate that is wanted."""
    quotas = [world.calls // (arm.learners or 1) for arm in world.arms]
    sizes = tuple(
        ArmSize(arm.learners or 1, quota, quota, bool(arm.learners), 1.0)
        for arm, quota in zip(world.arms, quotas, strict=True)
    )
    pair, sums = lay_out(Design(sizes, 10, world.between), rng), []
    workers = max(calls.workers.max() for calls in pair) + 1
    callers = rng.normal(0, world.by_caller**0.5, (workers, studies))
    for arm, calls in zip(world.arms, pair, strict=True):
        by_learner = world.by_learner * bool(arm.learners)
        learners = rng.normal(0, by_learner**0.5, (arm.learners or 1, studies))
        own = rng.normal(
            0, (1 - world.by_caller - by_learner) ** 0.5, (len(calls.workers), studies)
        )
        sums.append(callers[calls.workers] + learners[calls.learners] + own)
    return pair, sums


def _shares(found: list[np.ndarray]) -> dict[str, float]:
    shares = np.mean(found, axis=0).round(4).tolist()
    return dict(zip(("false_findings", "in_version_1"), shares, strict=True))
