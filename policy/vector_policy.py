"""A policy from any function of the vectors that the Gymnasium environment shows."""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from dialogue.domains.domain import Domain
from dialogue.pipeline.actions import Action, all_actions
from dialogue.pipeline.loop import Decision
from dialogue.pipeline.state import Situation
from policy.features import state_features


def observation_of(situation: Situation) -> np.ndarray:
    return state_features(situation).astype(np.float32).clip(0, 1)


def mask_of(actions: Sequence[Action], allowed: Sequence[Action]) -> np.ndarray:
    return np.array([each in allowed for each in actions], dtype=np.int8)


class VectorPolicy:
    def __init__(self, domain: Domain, act: Callable[[np.ndarray, np.ndarray], int]) -> None:
        """`act` takes an observation and an action mask, and gives an action's number."""
        self._actions, self._act = all_actions(domain), act

    def choose(self, situation: Situation, allowed: Sequence[Action], rng: Random) -> Decision:
        number = self._act(observation_of(situation), mask_of(self._actions, allowed))
        return Decision(self._actions[int(number)])
