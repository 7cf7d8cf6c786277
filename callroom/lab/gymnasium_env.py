"""The simulator as a Gymnasium environment."""

from random import Random
from typing import Any

import gymnasium
import numpy as np

from callroom.lab.workbench import assembler_for, simulator_of
from callroom.parts.catalogue import DEFAULT_DOMAIN
from dialogue.domains.domain import Domain
from dialogue.errors import PartFailure
from dialogue.pipeline.actions import all_actions
from dialogue.pipeline.loop import Decision, OpenTurn
from dialogue.pipeline.simulation.calls import OngoingCall
from dialogue.pipeline.simulation.environments import DEFAULT_ENVIRONMENT
from policy.features import feature_count
from policy.learning import call_return
from policy.vector_policy import mask_of, observation_of

ENV_ID = "Callroom-v0"


class DialogueEnv(gymnasium.Env[np.ndarray, np.integer[Any]]):
    """An episode is a call. A turn earns -1, and the last 20 more if the call was a success.

    As in a live call, an action that the mask forbids ends it as a failure.
    """

    def __init__(
        self,
        domain: Domain | str = DEFAULT_DOMAIN,
        environment: str = DEFAULT_ENVIRONMENT,
        tracker: object = None,
        decoder: object = None,
    ) -> None:
        assembler = assembler_for(domain)
        self.domain, self.actions = assembler.domain, all_actions(assembler.domain)
        self._simulator = simulator_of(assembler, environment, tracker, decoder)
        self.observation_space = gymnasium.spaces.Box(0, 1, (feature_count(self.domain),))
        self.action_space = gymnasium.spaces.Discrete(len(self.actions))
        self._turn: OpenTurn | None = None
        self._is_over = True

    @property
    def turn(self) -> OpenTurn:
        """Its `situation` and `allowed` are what a policy would get."""
        if not self._turn:
            raise gymnasium.error.ResetNeeded("Call reset() first.")
        return self._turn

    def action_masks(self) -> np.ndarray:
        return mask_of(self.actions, self.turn.allowed).astype(bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._turn, self._is_over = None, False
        while not self._turn:
            self._call = OngoingCall(self._simulator, Random(int(self.np_random.integers(2**63))))
            self._turn = self._call.next_turn()
        return observation_of(self.turn.situation), self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self._is_over:
            raise gymnasium.error.ResetNeeded("The call is over. Call reset().")
        following, failure = None, ""
        try:
            self._call.answer(self.turn, Decision(self.actions[int(action)]))
            following = self._call.next_turn()
        except PartFailure as error:
            failure = str(error)
        self._turn, self._is_over = following or self.turn, following is None
        success = self._is_over and self._call.result(failure).objective
        info = self._info() | ({"success": success, "failure": failure} if self._is_over else {})
        observation = observation_of(self.turn.situation)
        return observation, float(call_return(success, 1)), self._is_over, False, info

    def _info(self) -> dict[str, Any]:
        return {"action_mask": mask_of(self.actions, self.turn.allowed)}


gymnasium.register(ENV_ID, f"{__name__}:DialogueEnv")
