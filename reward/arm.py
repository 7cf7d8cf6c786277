"""What every arm is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from dialogue.arrays import Arrays
from dialogue.responder import ModelRequest


@dataclass(frozen=True)
class Observation:
    """A finished call as an arm sees it."""

    # One row of turn features for each turn.
    features: np.ndarray
    # The same number for all of one caller's calls.
    caller: int = 0
    # None unless the arm declares `sees_objective`.
    objective: bool | None = None
    # Who spoke, and their words. Empty unless the arm declares `reads_transcript`.
    transcript: tuple[tuple[str, str], ...] = ()
    # Such an arm adds each request that it makes to an endpoint.
    requests: list[ModelRequest] = field(default_factory=list)


@dataclass(frozen=True)
class Verdict:
    """What an arm decided before any rating. An arm that makes no prediction leaves it out."""

    asked: bool
    probability: float | None = None
    # Why it asked, in words for the dashboard.
    reason: str = field(default="", compare=False)

    @property
    def success(self) -> bool | None:
        return None if self.probability is None else self.probability >= 0.5


class Arm(ABC):
    sees_objective = False
    # Such an arm judges each call once: a rebuild takes its stored verdict.
    reads_transcript = False
    # Whether it asks about every call, so that its ratings are a fair sample.
    always_asks = False

    @abstractmethod
    def judge(self, call: Observation) -> Verdict:
        """Decide about a call, changing nothing."""

    @abstractmethod
    def learn(self, call: Observation, verdict: Verdict, rating: bool | None) -> float | None:
        """Learn from a judged call. `rating` is None unless the arm asked and got an answer.

        Returns how much of the reward for success the call earns, from 0 to 1, or None to skip it.
        """

    def to_arrays(self) -> Arrays:
        return {}

    def restore(self, arrays: Arrays) -> None:  # noqa: B027 (most arms have no state)
        """Take back the state that `to_arrays` gave."""


class NoReward(Arm):
    """For a system that learns nothing."""

    def judge(self, call: Observation) -> Verdict:
        return Verdict(asked=False)

    def learn(self, call: Observation, verdict: Verdict, rating: bool | None) -> None:
        return None
