"""`plan`'s power beside that of a plain simulation, call by call, and its figures from DSTC2."""

import math
import time
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from random import Random
from statistics import NormalDist
from typing import Any

import numpy as np
from pydantic_core import from_json

from callroom.lab.corpora import unpacked
from dialogue.corpora.dstc2 import call_folders, read_rating
from dialogue.errors import InputError
from trial_site.analysis.intervals import Sample, miss_at, of_difference
from trial_site.analysis.simulated_studies import AT_ONCE
from trial_site.analysis.variation import FROM_DSTC2, Variation, fit
from trial_site.design.forecast import Assumptions, Forecast
from trial_site.studies.plan import parse_plan
from trial_site.studies.plan_settings import StudyPlan

_STUDIES = 2000
_LEARNING, _FIXED = ["active_gp", "objective"], ["hand_written", "eager"]
# Each with the difference to find.
CASES: dict[str, tuple[dict[str, Any], float]] = {
    "defaults": ({"arms": _LEARNING}, 4),
    "few_spot_checks": ({"arms": _LEARNING, "spot_check_rate": 0.1}, 10),
    "between": ({"arms": _LEARNING, "assignment": "between", "quota": 200}, 7),
    "fixed_in_blocks": ({"arms": _FIXED, "block_calls": 5, "quota": 50}, 10),
    "fixed_between": ({"arms": _FIXED, "assignment": "between", "quota": 50}, 15),
    "late_calls": ({"arms": _LEARNING, "quota": 300, "first_call": 201, "balanced": False}, 8),
    "three_arms": ({"arms": [*_LEARNING, "subjective"], "learners": 5, "quota": 100}, 7),
    "large": ({"arms": _LEARNING, "learners": 10, "quota": 600}, 2),
}


def run(seed: int) -> dict[str, object]:
    results: dict[str, object] = {}
    for name, (settings, difference) in CASES.items():
        plan = parse_plan({"name": name, "consent": ""} | settings)
        started = time.process_time()
        power = Forecast(plan, Assumptions(difference, seed=seed)).as_json()["power"]
        secs = round(time.process_time() - started, 1)
        plain = call_by_call(plan, difference, _STUDIES, Random(seed))
        results[name] = {"power": power, "call_by_call": plain, "cpu_secs_of_plan": secs}
    with suppress(InputError):
        results["dstc2"] = {name: asdict(each) for name, each in fitted_to_dstc2().items()}
    return results


def call_by_call(plan: StudyPlan, difference: float, studies: int, rng: Random) -> float:
    """For arms of one size, of which the first is the worse. It shares only the analysis."""
    found, miss = 0, miss_at(1, len(plan.arms) - 1)
    for _ in range(studies):
        worse, better = (np.array(rows).T for rows in _one_study(plan, difference / 100, rng)[:2])
        gap = of_difference(Sample.of(*better), Sample.of(*worse), miss)
        found += gap.mean > (gap.half_width or math.inf)
    return round(found / studies, 3)


def _one_study(plan: StudyPlan, difference: float, rng: Random) -> list[list[tuple[int, int, int]]]:
    """For each arm, its ratings with their learners and workers."""
    given, arms = FROM_DSTC2["rated"], range(len(plan.arms))
    bars = [NormalDist().inv_cdf(given.mean - difference * (arm == 0)) for arm in arms]
    by_learner = [given.by_learner * (arm.label not in _FIXED) for arm in plan.arms]
    skills = [[rng.gauss(0, share**0.5) for _ in range(plan.learners)] for share in by_learner]
    made, calls_of = [0 for _ in arms], Counter[int]()
    rows: list[list[tuple[int, int, int]]] = [[] for _ in arms]
    workers = -(-len(arms) * plan.learners * plan.quota // plan.calls_per_worker)
    moods = [rng.gauss(0, given.by_worker**0.5) for _ in range(workers)]
    at_work, waiting = list(range(workers))[:AT_ONCE], list(range(workers))[AT_ONCE:][::-1]
    while at_work:
        worker = rng.choice(at_work)
        if plan.assignment == "between":
            arm = worker % len(arms)
        elif plan.fixes_order:
            arm = (worker + calls_of[worker] // plan.block_calls) % len(arms)
        else:
            arm = min(arms, key=lambda each: (made[each], rng.random()))
        before, learner = divmod(made[arm], plan.learners)
        made[arm] += 1
        if plan.first_call <= before + 1 <= plan.quota and rng.random() < plan.spot_check_rate:
            luck = rng.gauss(0, (1 - given.by_worker - by_learner[arm]) ** 0.5)
            rating = moods[worker] + skills[arm][learner] + luck < bars[arm]
            rows[arm].append((rating, learner * bool(by_learner[arm]), worker))
        calls_of[worker] += 1
        if calls_of[worker] == plan.calls_per_worker:
            at_work.remove(worker)
            at_work += [waiting.pop()] if waiting else []
    return rows


def fitted_to_dstc2() -> dict[str, Variation]:
    rows = []
    for folder in (f for split in ("train", "dev") for f in call_folders(unpacked("dstc2", split))):
        log = from_json((folder / "log.json").read_bytes())
        rows.append((*read_rating(folder), len(log["turns"]), str(log["system-specific"])))
    callers, ratings, turns, setups = zip(*rows, strict=True)
    workers, systems = (np.unique(each, return_inverse=True)[1] for each in (callers, setups))
    return {
        name: fit("DSTC2", np.array(values, float), workers, systems, systems, 0 * systems)
        for name, values in (("rated", ratings), ("turns", turns))
    }
