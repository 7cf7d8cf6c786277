"""Learners against the rules, with tables, callers and a tracker that the prior never met."""

from benchmarks.against_rules import LEARNERS, interval, lives_in, rules_in
from callroom.lab.corpora import real_domain
from dialogue.pipeline.simulation.caller import BRUSQUE
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.tracker import Tracker


def run(seed: int) -> dict[str, object]:
    settings = {
        (name, "brusque, 40% errors"): Simulator(real_domain(name), Tracker(), 0.4, BRUSQUE)
        for name in ("SFRestaurants", "Laptops11")
    }
    rules = rules_in(settings, seed)
    figures: dict[str, object] = {
        "return_of_the_rules": {name: interval(each, "") for (name, _), each in rules.items()}
    }
    for learner in LEARNERS:
        lives = lives_in(settings, learner, seed)
        figures[f"gain_of_{learner}"] = {s[0]: interval(lives[s].tested - rules[s]) for s in lives}
    return figures
