"""Reward models from nothing over DSTC2's real ratings, train and then dev."""

import numpy as np

from callroom.lab.corpora import unpacked
from callroom.lab.replay import read_rated_calls
from callroom.lab.reproduce.real_ratings import rating_figures, replayed
from callroom.lab.reproduce.runs import arm_or_variant
from reward.trained_models import TrainedModels

_ARMS = (
    "offline_rnn",
    "active_gp",
    "active_gp_informed",
    "active_gp_paper",
    "active_gp_supervised",
    "equal doubt of failures",
    "no lean on the RNN",
)


def run(seed: int) -> dict[str, object]:
    train, dev = (read_rated_calls(unpacked("dstc2", split)) for split in ("train", "dev"))
    results: dict[str, object] = {
        "always_yes_agrees": {
            name: round(100 * float(np.mean([bool(call.rating) for call in calls])), 1)
            for name, calls in (("both", train + dev), ("dev", dev))
        }
    }
    for name in _ARMS:
        columns = replayed(arm_or_variant(name, TrainedModels()), train, dev)
        both = {key: np.array(values) for key, values in columns.items()}
        last = {key: values[both["is_dev"]] for key, values in both.items()}
        results[name] = {"both": rating_figures(both, seed), "dev": rating_figures(last, seed)}
    return results
