"""The reward is the objective check against the task. It never asks."""

from dialogue.arrays import Arrays
from reward.arms.interface import Observation, Verdict


class Objective:
    sees_objective = True

    def judge(self, call: Observation) -> Verdict:
        success = bool(call.objective)
        return Verdict(success, float(success), asked=False)

    def learn(self, call: Observation, verdict: Verdict, rating: bool | None) -> bool | None:
        return call.objective

    def to_arrays(self) -> Arrays:
        return {}

    def restore(self, arrays: Arrays) -> None:
        """There is nothing to restore."""
