"""The reward is the hard label of an RNN that was trained on simulated calls. It never asks."""

from reward.arm import Arm, Observation, Verdict
from reward.trained_models import TrainedModels


class OfflineRNN(Arm):
    needs_features = True

    def __init__(self, models: TrainedModels) -> None:
        self._rnn = models.offline_rnn

    def judge(self, call: Observation) -> Verdict:
        return Verdict(False, float(self._rnn.probability([call.features])[0]))

    def learn(self, call: Observation, verdict: Verdict, rating: bool | None) -> float | None:
        return verdict.success


def make(models: TrainedModels) -> Arm:
    return OfflineRNN(models)
