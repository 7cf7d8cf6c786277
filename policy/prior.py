"""What simulation says of Q before any call: a small network, with an output for each of several
kinds of caller. `callroom/lab/policy_prior.py` fits it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from dialogue.arrays import pack, unpack
from policy.choice_features import KINDS, NAMES
from policy.learning import SUCCESS_REWARD

SHIPPED_PRIOR = Path(__file__).with_name("trained") / "prior.npz"
_FORMAT = ("policy-prior", 1)
# About the middle of its values.
USUAL_RETURN = 12.0


@dataclass(frozen=True)
class Prior:
    # By feature and hidden unit. The feature "one" carries the biases.
    hidden: np.ndarray
    # By kind of action, kind of caller and hidden unit.
    outputs: np.ndarray

    @staticmethod
    def hopeful() -> "Prior":
        """No knowledge: every action is worth a success. With less hope it may learn to hang up."""
        one = np.eye(len(NAMES))[:, [NAMES.index("one")]]
        return Prior(one, np.full((len(KINDS), 1, 1), float(SUCCESS_REWARD)))

    @property
    def callers(self) -> int:
        """How many kinds it knows."""
        return self.outputs.shape[1]

    def values(self, rows: np.ndarray, kinds: Sequence[int]) -> np.ndarray:
        """Q for each row of features, and each kind of caller."""
        return self.values_of(self.units(rows), kinds)

    def units(self, rows: np.ndarray) -> np.ndarray:
        return np.maximum(rows.dot(self.hidden), 0)

    def values_of(self, units: np.ndarray, kinds: Sequence[int]) -> np.ndarray:
        return (self.outputs.take(kinds, 0) @ units[:, :, None])[:, :, 0]

    def to_bytes(self) -> bytes:
        return pack(*_FORMAT, {name: each.astype(np.float32) for name, each in vars(self).items()})

    @staticmethod
    def from_bytes(content: bytes) -> "Prior":
        arrays = unpack(*_FORMAT, content)
        return Prior(arrays["hidden"].astype(float), arrays["outputs"].astype(float))


@cache
def shipped_prior() -> Prior:
    return Prior.from_bytes(SHIPPED_PRIOR.read_bytes())
