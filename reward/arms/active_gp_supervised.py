"""The published active GP on the supervised embedding: the off-line RNN's last hidden state."""

from reward.arm import Arm
from reward.arms.active_gp_paper import PublishedGP
from reward.trained_models import TrainedModels


def make(models: TrainedModels) -> Arm:
    return PublishedGP(models.offline_rnn)
