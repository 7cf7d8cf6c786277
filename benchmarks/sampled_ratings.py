"""Rated success where about one call in ten is rated: its coverage, and false findings.

Calls and models are made up. Chances follow `active_gp`'s rule, without its credit.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

from benchmarks.false_findings import (
    LOOKS,
    MEASURES,
    Arm,
    World,
    curve,
    finds,
    fixed,
    hidden_sums,
    made_up,
)
from reward.arm import LEAST_CHANCE
from reward.query_rule import QueryRule
from trial_site.analysis.corrected import Corrected
from trial_site.analysis.counting import VERSION, Columns
from trial_site.analysis.intervals import Sample, miss_at, of_difference, of_mean
from trial_site.analysis.results import Findings, Stated, at_a_look
from trial_site.analysis.simulated_studies import Calls

_A_LAYOUT = 250
# How closely a good model follows what decides a call. Its AUC is then about 0.91.
_INSIGHT = 0.75
# The model of the first arm and of the second. A blind one takes half the failures for successes.
MODELS = {
    "good": ("good", "good"),
    "useless": ("useless", "useless"),
    "wrong_for_one_arm": ("blind", "good"),
}
FLAT = {
    "as_dstc2": World((fixed(0.926), fixed(0.926)), calls=2000),
    "five_learners": World((Arm(0.926, 0.926), Arm(0.926, 0.926)), calls=2500),
    "fixed_at_80": World((fixed(0.8), fixed(0.8))),
    "fixed_at_80_between": World((fixed(0.8), fixed(0.8)), between=True),
    "fixed_at_50": World((fixed(0.5), fixed(0.5)), calls=1000),
    "small": World((fixed(0.9), fixed(0.9)), calls=150),
}
WATCHED = {name: FLAT[name] for name in ("as_dstc2", "fixed_at_80", "small")}
WATCHED["70_to_95"] = World((Arm(0.7, 0.95), fixed(0.825)))
WALK_OUTS = World((fixed(0.75, 0.2), fixed(0.75, 0.02)))
_DEFAULT_DESIGN = World((Arm(0.926, 0.926), Arm(0.876, 0.876)), calls=2500)


def figures(studies: int, rng: np.random.Generator) -> dict[str, object]:
    def by_model(measure: Callable[..., object], worlds: dict[str, World]) -> dict[str, object]:
        return {
            name: {model: measure(world, pair, studies, rng) for model, pair in MODELS.items()}
            for name, world in worlds.items()
        }

    looks = by_model(false_findings, WATCHED)
    looks["against_an_arm_that_always_asks"] = {
        name: false_findings(world, ("blind", "always"), studies, rng)
        for name, world in WATCHED.items()
    }
    looks["walk_outs"] = with_walk_outs(WALK_OUTS, MODELS["wrong_for_one_arm"], studies // 4, rng)
    powers = {
        model: power(_DEFAULT_DESIGN, (model, model), studies, rng) for model in ("always", "good")
    }
    return {
        "coverage": by_model(coverage, FLAT),
        f"false_findings_over_{LOOKS}_looks": looks,
        "power_of_the_default_design": powers,
    }


def _rated(
    arm: Arm, model: str, hidden: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The arguments of `Corrected.of`."""
    threshold, rest = ndtri(curve(arm, len(hidden)))[:, None], (1 - _INSIGHT**2) ** 0.5
    yes = hidden < threshold
    seen = _INSIGHT * hidden + rest * rng.standard_normal(hidden.shape)
    if model == "useless":
        seen = rng.standard_normal(hidden.shape)
    if model == "blind":
        seen = np.where(~yes & (rng.random(yes.shape) < 0.5), -np.abs(seen), seen)
    predictions, rule = ndtr((threshold - _INSIGHT * seen) / rest), QueryRule()
    doubt = np.sqrt(predictions * (1 - predictions))
    share = rule.evenly + (1 - rule.evenly) * doubt / doubt.mean()
    chances = np.clip(rule.rate * share, LEAST_CHANCE, 1)
    chances[: len(yes) if model == "always" else int(rule.warm_up) * (arm.learners or 1)] = 1
    return yes.astype(float), predictions, chances, rng.random(yes.shape) < chances


def _batch(
    world: World, models: tuple[str, str], size: int, rng: np.random.Generator
) -> list[tuple[Calls, tuple[np.ndarray, ...]]]:
    arms = zip(world.arms, models, *hidden_sums(world, size, rng), strict=True)
    return [(calls, _rated(arm, model, hidden, rng)) for arm, model, calls, hidden in arms]


def _sample(calls: Calls, rated: tuple[np.ndarray, ...], made: int | None = None) -> Sample:
    found = Corrected.of(*(each[:made] for each in rated))
    return found.sample(calls.learners[:made], calls.workers[:made])


def coverage(
    world: World, models: tuple[str, str], studies: int, rng: np.random.Generator
) -> dict[str, float]:
    held, truth = [], 100 * world.arms[0].first
    for _ in range(studies // _A_LAYOUT):
        first, second = (_sample(*arm) for arm in _batch(world, models, _A_LAYOUT, rng))
        mean, gap = of_mean(first, is_rate=True), of_difference(first, second, is_rate=True)
        held.append([(mean.low <= truth) & (truth <= mean.high), ~gap.excludes_zero])
    return dict(zip(("mean", "difference"), np.mean(held, (0, 2)).round(3).tolist(), strict=True))


def false_findings(
    world: World, models: tuple[str, str], studies: int, rng: np.random.Generator
) -> float:
    found = []
    for _ in range(studies // _A_LAYOUT):
        arms, looks = _batch(world, models, _A_LAYOUT, rng), []
        for share in np.arange(1, LOOKS + 1) / LOOKS:
            first, second = (_sample(*arm, round(share * world.calls)) for arm in arms)
            own, other = ((1 - share) * bool(arm.learners) for arm in world.arms)
            look = at_a_look(first, second, MEASURES["rated"], share, (own, other), 1, VERSION)
            looks.append(look.excludes_zero)
        found.append(np.any(looks, axis=0))
    return round(float(np.mean(found)), 4)


def power(world: World, models: tuple[str, str], studies: int, rng: np.random.Generator) -> float:
    found = []
    for _ in range(studies // _A_LAYOUT):
        first, second = (_sample(*arm) for arm in _batch(world, models, _A_LAYOUT, rng))
        found.append(of_difference(first, second, miss_at(1), is_rate=True).low > 0)
    return round(float(np.mean(found)), 3)


def with_walk_outs(
    world: World, models: tuple[str, str], studies: int, rng: np.random.Generator
) -> float:
    """One study at a time, from its calls' facts, as the dashboard goes."""
    stated = Stated("rated", False, "b", ("a",), 1, dict.fromkeys("ab", world.calls))
    found = 0
    for _ in range(studies):
        facts = _one_study(world, models, rng)
        so_far = (
            {name: each[: 2 * look * world.calls // LOOKS] for name, each in facts.items()}
            for look in range(1, LOOKS + 1)
        )
        found += any(finds(Findings(stated, made_up(e, {"a": 1, "b": 1}, []))) for e in so_far)
    return round(found / studies, 4)


def _one_study(world: World, models: tuple[str, str], rng: np.random.Generator) -> Columns:
    """The arms' calls alternate. The model knows nothing of who walks out."""
    of_arms = []
    for place, (calls, rated) in enumerate(_batch(world, models, 1, rng)):
        arm, (yes, predictions, chances, drawn) = world.arms[place], (e[:, 0] for e in rated)
        walks_out = (yes == 0) & (rng.random(len(yes)) < arm.walk_outs / (1 - arm.first))
        of_arms.append(
            {
                "learner": 100 * place + calls.learners,
                "caller": calls.workers,
                "end_reason": np.where(walks_out, "page_closed", "hung_up"),
                "rating_is_unbiased": np.zeros(len(yes)),
                "predicted_rating": predictions,
                "rating_chance": chances,
                "asked": drawn,
                "rating": np.where(drawn & ~walks_out, yes, np.nan),
            }
        )
    return {name: np.stack([each[name] for each in of_arms], 1).ravel() for name in of_arms[0]}
