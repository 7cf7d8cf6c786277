"""A policy update and a decision, beside the textbook dictionary form on the same calls."""

from itertools import islice
from random import Random

import numpy as np

from benchmarks.timing import median_ms
from callroom.lab.reproduce.runs import simulator_for
from dialogue.pipeline.actions import allowed_actions
from policy.dictionary_gp_sarsa import DictionaryGPSarsa
from policy.features import feature_count, state_features
from policy.gp_sarsa import GPSarsa, SarsaSettings
from policy.learning import Episode
from policy.training import while_learning

_CALLS, _TIMED = 1000, 200


def run(seed: int) -> dict[str, object]:
    simulator = simulator_for("usual")
    domain = simulator.domain
    calls = list(
        islice(while_learning(GPSarsa.empty(domain), simulator, Random(seed)), _CALLS + _TIMED)
    )
    episodes = [Episode.of(call.exchanges, call.objective) for call in calls]
    lessons = [(each.features, list(map(str, each.actions)), each.success) for each in episodes]
    situations = [exchange.situation for call in calls[_CALLS:] for exchange in call.exchanges]
    # A decision is the posterior of every allowed action. Both forms share the work around that.
    choices = [(state_features(each), list(map(str, allowed_actions(each)))) for each in situations]
    ours, textbook = (
        GPSarsa.empty(domain),
        DictionaryGPSarsa(feature_count(domain), SarsaSettings()),
    )

    def timed(policy: GPSarsa | DictionaryGPSarsa) -> dict[str, float]:
        return {
            "decision_ms": median_ms(lambda choice: policy.posterior(*choice), choices),
            "update_ms": median_ms(lambda lesson: policy.add(*lesson), lessons[_CALLS:]),
        }

    for lesson in lessons[:_CALLS]:
        ours.add(*lesson)
        textbook.add(*lesson)
    gaps = [np.subtract(ours.posterior(*each)[0], textbook.posterior(*each)[0]) for each in choices]
    size, young, baseline = len(textbook), timed(ours), timed(textbook)
    for lesson in lessons[:_CALLS] * 99:
        ours.add(*lesson)
    return {
        "after_1000_calls": young,
        "textbook_after_1000_calls": baseline | {"dictionary_size": size},
        "times_faster": {name[:-3]: round(baseline[name] / young[name]) for name in young},
        "after_100000_calls": timed(ours),
        "mean_difference_in_q": float(f"{np.abs(np.concatenate(gaps)).mean():.2g}"),
    }
