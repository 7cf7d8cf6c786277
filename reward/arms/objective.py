"""The reward is the objective check against the task. It never asks."""

from reward.arm import Arm, Observation, Verdict
from reward.trained_models import TrainedModels


class Objective(Arm):
    sees_objective = True

    def judge(self, call: Observation) -> Verdict:
        return Verdict(False, None if call.objective is None else float(call.objective))

    def learn(self, call: Observation, verdict: Verdict, rating: bool | None) -> float | None:
        return verdict.probability


def make(models: TrainedModels) -> Arm:
    return Objective()
