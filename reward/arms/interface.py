"""What every arm is given, and what it gives back."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dialogue.arrays import Arrays


@dataclass(frozen=True)
class Observation:
    """A finished call as an arm sees it."""

    # One row of turn features for each turn.
    features: np.ndarray
    # None unless the arm declares `sees_objective`.
    objective: bool | None = None


@dataclass(frozen=True)
class Verdict:
    """What an arm decided before any rating."""

    success: bool
    probability: float
    asked: bool


class Arm(Protocol):
    sees_objective: bool

    def judge(self, call: Observation) -> Verdict:
        """Decide about a call, changing nothing."""

    def learn(self, call: Observation, verdict: Verdict, rating: bool | None) -> bool | None:
        """Learn from a judged call. Returns the success to reward, or None to skip the call."""

    def to_arrays(self) -> Arrays: ...

    def restore(self, arrays: Arrays) -> None: ...
