"""The off-line RNN (Su et al., 2018, section 4), which reads a call's turns to one prediction.

The classifier's last hidden state is also the supervised embedding of section 5.1.1.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional

from reward.networks import CLASSIFIER_FORMAT
from reward.sequence_model import SequenceModel, padded

_HIDDEN = 32
# Returns run from −30 to 19, and the network's output from about −3 to 2.
_RETURN_SCALE = 10.0


class _Estimator(SequenceModel):
    def __init__(self, features: int) -> None:
        super().__init__(features, _HIDDEN)
        self.recurrence = nn.GRU(features, _HIDDEN, batch_first=True)
        self.output = nn.Linear(_HIDDEN, 1)

    def encode(self, turns: Tensor, lengths: Tensor) -> Tensor:
        return self.recurrence(turns)[0][torch.arange(len(turns)), lengths - 1]

    def forward(self, turns: Tensor, lengths: Tensor) -> Tensor:
        return self.output(self.encode(turns, lengths))[:, 0]


class SuccessClassifier(_Estimator):
    """log odds of success = output(last state) + Σ share_weights × each feature's mean"""

    format = CLASSIFIER_FORMAT
    share_weights: Tensor

    def __init__(self, features: int) -> None:
        super().__init__(features)
        self.register_buffer("share_weights", torch.zeros(features))

    def loss(self, turns: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(self(turns, lengths), targets)

    def probability(self, calls: Sequence[np.ndarray]) -> np.ndarray:
        return expit(self.embed_and_score(calls)[1])

    @torch.inference_mode()
    def embed_and_score(self, calls: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The embedding and the log odds of success, in one pass."""
        states = self.encode(*padded(calls))
        weights = self.share_weights.numpy()
        plain = [float((call @ weights).sum()) / len(call) for call in calls]
        return self.standardised(states), self.output(states).numpy()[:, 0] + np.array(plain)

    @torch.no_grad()
    def blend(self, own_weight: float, share_weights: np.ndarray, intercept: float) -> None:
        """Scale the trained network's log odds, and add a linear model's."""
        self.share_weights.copy_(torch.tensor(share_weights))
        self.output.weight.mul_(own_weight)
        self.output.bias.mul_(own_weight).add_(intercept)


class ReturnRegressor(_Estimator):
    format = ("return-regressor", 1)

    def loss(self, turns: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        return functional.mse_loss(self(turns, lengths), targets / _RETURN_SCALE)

    @torch.no_grad()
    def returns(self, calls: Sequence[np.ndarray]) -> np.ndarray:
        return _RETURN_SCALE * self(*padded(calls)).double().numpy()
