"""Migrating a learner from its first format, whose settings had no names."""

import numpy as np

from dialogue.arrays import named

_POLICY = "noise prior_scale exploration"
_ACTIVE_GP = (
    "supervised unsupervised counts learns_flips soft_reward novel_distance most_labels "
    "refused not_understood no_details"
)
_RULE = "warm_up rate most_credit least_doubt most_doubt ample longest_gap spare credit calls gap"
_TREND_KERNEL = "lengthscale amplitude trend caller offset noise lean"
_PAPER_KERNEL, _FLIPS = "lengthscale amplitude noise", "yes_to_failure no_to_success"


def with_names(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    orders = {"policy.settings": _POLICY}
    if "arm.classifier.kernel" in arrays:
        orders |= {"arm.classifier.kernel": _PAPER_KERNEL, "arm.classifier.flips": _FLIPS}
        if "arm.rule" in arrays:
            orders |= {"arm.classifier.kernel": _TREND_KERNEL, "arm.rule": _RULE}
            orders |= {"arm.settings": _ACTIVE_GP}
    return arrays | {key: _named(order.split(), arrays[key]) for key, order in orders.items()}


def _named(names: list[str], values: np.ndarray) -> np.ndarray:
    """A setting that 0.1.0 lacked is off."""
    return named(dict.fromkeys(names, 0.0) | dict(zip(names, values.tolist(), strict=False)))
