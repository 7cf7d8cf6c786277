"""What a policy that learns is given, and what it must be able to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from dialogue.acts import Action
from dialogue.arrays import Arrays
from dialogue.pipeline.loop import Exchange, Policy
from dialogue.pipeline.state import Situation
from policy.features import state_features

SUCCESS_REWARD = 20


def call_return(success: float, turns: int) -> float:
    return SUCCESS_REWARD * success - turns


@dataclass(frozen=True)
class Episode:
    """A finished call. Each sequence has one entry for each turn. The task is not in it."""

    # Each decision's own features, or else `state_features` of its situation.
    features: np.ndarray
    actions: Sequence[Action]
    allowed: Sequence[Sequence[Action]]
    # Few policies need them, and a stored call's take time to work out.
    find_situations: Callable[[], Sequence[Situation]]
    # From 0 to 1, as the arm's reward has it.
    success: float = 0.0
    # For any random numbers that learning needs. A rebuild gives the same again.
    seed: int = 0

    @cached_property
    def situations(self) -> Sequence[Situation]:
        return self.find_situations()

    @property
    def returns(self) -> list[float]:
        """From each turn to the end: 20 for success, less 1 for each turn."""
        return [call_return(self.success, left) for left in range(len(self.actions), 0, -1)]

    @staticmethod
    def of(exchanges: Sequence[Exchange], success: float = 0.0, seed: int = 0) -> "Episode":
        return Episode(
            np.array([features_of(each) for each in exchanges]),
            [each.decision.action for each in exchanges],
            [each.allowed for each in exchanges],
            lambda: [each.situation for each in exchanges],
            success,
            seed,
        )


def features_of(exchange: Exchange) -> np.ndarray:
    given = exchange.decision.features
    return state_features(exchange.situation) if given is None else given


@runtime_checkable
class LearningPolicy(Policy, Protocol):
    def learn(self, episode: Episode) -> None: ...

    def to_arrays(self) -> Arrays:
        """All that it has learned."""

    def restore(self, arrays: Arrays) -> None:
        """Take back what `to_arrays` gave."""


@runtime_checkable
class ExploringPolicy(Policy, Protocol):
    def greedy(self) -> Policy:
        """The same policy without exploration, for evaluation."""


def without_exploration(policy: Policy) -> Policy:
    return policy.greedy() if isinstance(policy, ExploringPolicy) else policy
