"""The off-line RNN (Su et al., 2018, section 4), which reads a call's turns to one prediction.

The classifier's last hidden state is also the supervised embedding of section 5.1.1.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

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
    format = ("success-classifier", 1)

    def loss(self, turns: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(self(turns, lengths), targets)

    @torch.no_grad()
    def probability(self, calls: Sequence[np.ndarray]) -> np.ndarray:
        return torch.sigmoid(self(*padded(calls)).double()).numpy()

    @torch.no_grad()
    def embed_and_score(self, calls: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The embedding and the log odds of success, in one pass."""
        states = self.encode(*padded(calls))
        return self.standardised(states), self.output(states)[:, 0].double().numpy()


class ReturnRegressor(_Estimator):
    format = ("return-regressor", 1)

    def loss(self, turns: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        return functional.mse_loss(self(turns, lengths), targets / _RETURN_SCALE)

    @torch.no_grad()
    def returns(self, calls: Sequence[np.ndarray]) -> np.ndarray:
        return _RETURN_SCALE * self(*padded(calls)).double().numpy()
