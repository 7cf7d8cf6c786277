"""Learning from callers who share no code with ours: PyDial's, scored by its own evaluator."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

import numpy as np
from django.conf import settings

from benchmarks.against_rules import (
    Setting,
    interval,
    lives_in,
    returns_in,
    rules_in,
)
from benchmarks.pydial.callers import PyDialCallers
from policy.shared_gp import shared_gp

# Environments 3 and 6 of Casanueva et al. (2017), with the name of PyDial's file for each.
SETTINGS = {
    ("CamRestaurants", "15% errors"): "env3-hdc-CR",
    ("CamRestaurants", "30% errors"): "env6-hdc-CR",
    ("SFRestaurants", "15% errors"): "env3-hdc-SFR",
    ("SFRestaurants", "30% errors"): "env6-hdc-SFR",
}
_EARLY = 100
_Result = TypeVar("_Result")
# Mean returns, with one for each seed.
Returns = dict[str, np.ndarray]


def run(seed: int) -> dict[str, object]:
    copy = Path(settings.CALLROOM_PYDIAL).expanduser().resolve()
    if not (settings.CALLROOM_PYDIAL and (copy / "usersimulator").is_dir()):
        return {"skipped": "Set CALLROOM_PYDIAL to the folder of a copy of PyDial for Python 3."}
    found = {" ".join(each): in_own_process(_measure, copy, each, seed) for each in SETTINGS}
    names = next(iter(found.values()))
    found["all"] = {name: np.mean([each[name] for each in found.values()], 0) for name in names}
    return {setting: _figures(returns) for setting, returns in found.items()}


def in_own_process(work: Callable[..., _Result], *arguments: object) -> _Result:
    """PyDial draws from sets of words, so a seed repeats its calls only if hashing is fixed."""
    with (
        patch.dict(os.environ, PYTHONHASHSEED="0"),
        ProcessPoolExecutor(1, get_context("spawn")) as process,
    ):
        return process.submit(work, *arguments).result()


def _measure(copy: Path, setting: Setting, seed: int) -> Returns:
    callers = {setting: PyDialCallers(copy, SETTINGS[setting], setting[0])}
    returns = {
        "rules": rules_in(callers, seed)[setting],
        "before": returns_in(callers, shared_gp, seed)[setting],
    }
    for name in ("shared_gp", "gp_sarsa"):
        lives = lives_in(callers, name, seed)[setting]
        returns |= {name: lives.tested, f"{name} early": lives.returns[:, :_EARLY].mean(1)}
    return returns


def _figures(returns: Returns) -> dict[str, str]:
    learned, early = returns["shared_gp"], returns["shared_gp early"]
    return {
        "return_of_the_rules": interval(returns["rules"], ""),
        "return_before_learning": interval(returns["before"], ""),
        "return_after_learning": interval(learned, ""),
        "less_its_own_before_learning": interval(learned - returns["before"]),
        "less_the_rules": interval(learned - returns["rules"]),
        "less_gp_sarsa": interval(learned - returns["gp_sarsa"]),
        f"less_the_rules_over_calls_1_to_{_EARLY}": interval(early - returns["rules"]),
        f"less_gp_sarsa_over_calls_1_to_{_EARLY}": interval(early - returns["gp_sarsa early"]),
    }
