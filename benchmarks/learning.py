"""How far each learner gets past the rules in 500 calls, in each shipped domain and environment."""

from collections.abc import Mapping

import numpy as np

from benchmarks.against_rules import (
    CALLS,
    SEEDS,
    Lives,
    Setting,
    interval,
    lives_in,
    rules_in,
)
from callroom.lab.workbench import assembler_for, simulator_of
from dialogue.pipeline.simulation.environments import FAMILIAR

DOMAINS = ("restaurants", "city_restaurants", "hotels", "laptops")
_BLOCK = 50
_SEEDS = {"shared_gp": SEEDS, "shared_gp_without_prior": 5, "gp_sarsa": 5}


def run(seed: int) -> dict[str, object]:
    settings = {
        (domain, environment): simulator_of(assembler_for(domain), environment)
        for domain in DOMAINS
        for environment in FAMILIAR
    }
    rules = rules_in(settings, seed)
    own = {" ".join(setting): interval(returns, "") for setting, returns in rules.items()}
    learned = {
        name: figures(lives_in(settings, name, seed, n), rules) for name, n in _SEEDS.items()
    }
    return {"return_of_the_rules": own, **learned}


def figures(lives: Mapping[Setting, Lives], rules: Mapping[Setting, np.ndarray]) -> object:
    gains = {s: own.tested - rules[s][: len(own.tested)] for s, own in lives.items()}
    masked = [setting for setting in lives if setting[1] != "unmasked"]
    late = [lives[domain, "standard"].successes[:, -100:].mean(1) for domain in DOMAINS]

    def while_learning(settings: list[Setting]) -> dict[str, object]:
        each_call = np.mean([lives[s].returns.mean(0) - rules[s].mean() for s in settings], axis=0)
        blocks = each_call.reshape(-1, _BLOCK).mean(1)
        matched = (_BLOCK * (place + 1) for place, gain in enumerate(blocks) if gain >= 0)
        return {
            f"gain_in_each_{_BLOCK}_calls": blocks.round(2).tolist(),
            "matches_the_rules_by_call": next(matched, f"over {CALLS}"),
        }

    return {
        "gain": interval(np.mean(list(gains.values()), axis=0)),
        "gain_by_environment": {
            name: interval(np.mean([gains[domain, name] for domain in DOMAINS], axis=0))
            for name in FAMILIAR
        },
        "gain_by_setting": {" ".join(setting): interval(each) for setting, each in gains.items()},
        "while_learning": while_learning(list(lives)),
        "while_learning_with_the_mask": while_learning(masked),
        "success_over_the_last_100_in_standard": interval(100 * np.mean(late, axis=0), ""),
    }
