"""Simulated workers' preferences: false findings over 20 looks, power, and a ranking's coverage.

Each study is made pair by pair, and goes through the code that the dashboard uses.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, ndtri

from benchmarks.false_findings import LOOKS, made_up
from trial_site.analysis.results import Findings, Stated
from trial_site.analysis.variation import FROM_DSTC2
from trial_site.design.forecast import Assumptions, Forecast
from trial_site.preferences.choices import Pair, Preferred
from trial_site.preferences.ranking import ranking_rows
from trial_site.studies.orders import paired_orders
from trial_site.studies.plan import parse_plan

_STUDIES = 1000
_SIDES = ("first", "second")
_RATED = FROM_DSTC2["rated"]


@dataclass(frozen=True)
class World:
    workers: int = 60
    pairs_each: int = 5
    arms: int = 2
    # Of each arm. With none, it is a fixed system.
    learners: int = 0
    # Shares of the variance behind a choice.
    taste: float = _RATED.by_worker
    by_learner: float = _RATED.by_learner
    # In standard deviations: the pull of whichever came later, and the margin for neither.
    recency: float = 0.3
    indifference: float = 0.25
    # Each suits each arm to its own degree.
    scenarios: int = 0
    # The second arm's lead in its first pair and in its last.
    lead: tuple[float, float] = (0, 0)


NO_DIFFERENCE = {
    "fixed": World(),
    "twelve_workers": World(12),
    "one_pair_each": World(100, 1),
    "strong_tastes": World(30, taste=0.8),
    "mostly_neither": World(40, indifference=1.8),
    "three_learners_that_differ": World(learners=3, by_learner=0.1),
    "one_overtakes_the_other": World(100, learners=5, lead=(-1, 1)),
    "four_arms": World(72, arms=4),
}
# Each with the difference to find.
POWER = {
    "fixed": (World(100, recency=0, indifference=0), 15),
    "five_learners": (World(100, learners=5, recency=0, indifference=0), 20),
    "three_arms": (World(90, arms=3, recency=0, indifference=0), 25),
}


def run(seed: int) -> dict[str, object]:
    rng = np.random.default_rng(seed)
    return {
        "false_findings": {
            name: findings(world, LOOKS, _STUDIES, rng) for name, world in NO_DIFFERENCE.items()
        },
        "power": {name: _power(*case, rng) for name, case in POWER.items()},
        "ranking": {
            f"{workers}_workers": ranking_coverage(workers, _STUDIES, rng) for workers in (12, 60)
        },
        "false_findings_with_scenarios": with_scenarios(seed),
    }


def with_scenarios(seed: int) -> float:
    return findings(World(scenarios=12), LOOKS, _STUDIES // 2, np.random.default_rng(seed))


def findings(
    world: World, looks: int, studies: int, rng: np.random.Generator, only: str = ""
) -> float:
    """The share of studies with a finding at any look, about any arm or `only` one."""
    names, size = list("abcd"[: world.arms]), world.learners or 1
    quota = 2 * world.workers * world.pairs_each // (world.arms * size)
    stated = Stated("preference", False, "a", tuple(names[1:]), 1, dict.fromkeys(names, quota))
    learners = np.tile([100 * a + n for n in range(size) for a in range(world.arms)], quota)
    states = []
    for look in range(1, looks + 1):
        made = learners[: len(learners) * look // looks]
        facts = {"learner": made, "caller": np.arange(len(made))}
        calls = made_up(facts, dict.fromkeys(names, size), names * bool(world.learners))
        states.append((len(made) // 2, Findings(stated, calls)))
    found = 0
    for _ in range(studies):
        pairs = _pairs(world, rng)
        rows = (row for seen, state in states for row in Preferred(state, pairs[:seen]).main_rows())
        found += any(
            row["difference_low"] is not None and row["difference_low"] * row["difference_high"] > 0
            for row in rows
            if only in ("", row["arm"])
        )
    return round(found / studies, 4)


def _pairs(world: World, rng: np.random.Generator) -> list[Pair]:
    """In the order in which they are made, by ten workers at a time."""
    orders, count = np.array(paired_orders(world.arms)), world.workers * world.pairs_each
    workers, places = np.divmod(np.arange(count), world.pairs_each)
    in_time = np.argsort(workers // 10 + (places + rng.random(count)) / world.pairs_each)
    workers, places = workers[in_time], places[in_time]
    columns = (2 * places[:, None] + [0, 1]) % orders.shape[1]
    arms = orders[workers[:, None] % len(orders), columns]
    learners = rng.integers(world.learners or 1, size=arms.shape)
    by_learner = world.by_learner * bool(world.learners)
    merits = rng.normal(0, by_learner**0.5, (world.arms, world.learners or 1))[arms, learners]
    tastes = rng.normal(0, (world.taste / 2) ** 0.5, (world.workers, world.arms))
    merits += (
        tastes[workers[:, None], arms] + (arms == 1) * np.linspace(*world.lead, count)[:, None]
    )
    luck = rng.normal(-world.recency, (1 - world.taste - 2 * by_learner) ** 0.5, count)
    met = np.full(arms.shape, "")
    if world.scenarios:
        drawn = rng.integers(world.scenarios, size=arms.shape)
        merits += rng.normal(0, 0.5, (world.arms, world.scenarios))[arms, drawn]
        met = drawn.astype(str)
    leads = merits[:, 0] - merits[:, 1] + luck
    choices = np.where(abs(leads) < world.indifference, "neither", np.where(leads > 0, *_SIDES))
    return list(map(_pair, workers, choices, arms, learners.tolist(), met.tolist()))


def _pair(
    worker: int, choice: str, arms: np.ndarray, learners: list[int], met: Sequence[str] = ("", "")
) -> Pair:
    first, second = ("abcd"[each] for each in arms)
    facts = ("", "", learners[0], learners[1], 1, 1, met[0], met[1])
    return Pair(str(worker), False, 1, "training", str(choice), "", first, second, *facts)


def _power(world: World, difference: float, rng: np.random.Generator) -> dict[str, float]:
    size, lead = world.learners or 1, float(ndtri(0.5 + difference / 200))
    kind = {"method": "objective"} if world.learners else {"policy": "hand_written"}
    settings = {"name": "x", "consent": "", "main_outcome": "preference", "learners": size}
    plan = parse_plan(
        settings
        | {"arms": [kind | {"name": name} for name in "abcd"[: world.arms]]}
        | {"quota": 2 * world.workers * world.pairs_each // (world.arms * size)}
    )
    made = findings(replace(world, lead=(lead, lead)), 1, 2 * _STUDIES, rng, only="b")
    return {"power": Forecast(plan, Assumptions(difference)).power, "pair_by_pair": made}


def ranking_coverage(workers: int, studies: int, rng: np.random.Generator) -> dict[str, float]:
    """Four arms, whose choices follow Bradley and Terry's model over the crowd, but not in one."""
    strengths, orders = np.array([-0.6, -0.1, 0.1, 0.6]), np.array(paired_orders(4))
    callers = np.repeat(np.arange(workers), 10)
    arms = orders[np.arange(workers) % len(orders), :20].reshape(-1, 2)
    bars = ndtri(expit(strengths[arms[:, 0]] - strengths[arms[:, 1]]))
    found = []
    for _ in range(studies):
        tastes = rng.normal(0, 0.5, (workers, 4))[callers[:, None], arms]
        hidden = tastes[:, 0] - tastes[:, 1] + rng.normal(0, 0.5**0.5, len(arms))
        choices = np.where(hidden < bars, *_SIDES)
        pairs = list(map(_pair, callers.tolist(), choices, arms, [[0, 0]] * len(arms)))
        rows = sorted(ranking_rows(pairs, "abcd", withheld=False), key=lambda row: row["arm"])
        holds = [e["low"] <= true <= e["high"] for e, true in zip(rows, strengths, strict=True)]
        ranked = all(e["best_rank"] <= 4 - n <= e["worst_rank"] for n, e in enumerate(rows))
        found.append((np.mean(holds), ranked))
    coverage, all_ranks = np.mean(found, axis=0).round(4).tolist()
    return {"coverage": coverage, "all_ranks_hold": all_ranks}
