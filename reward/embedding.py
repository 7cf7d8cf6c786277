"""The unsupervised call embedding: a BLSTM encoder-decoder (Su et al., 2018, section 5.1.2).

The embedding d is the mean of the encoder's states. The decoder gets d at every turn and must
give back that turn's features.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from reward.networks import EMBEDDING_FORMAT
from reward.sequence_model import SequenceModel

_HIDDEN = 32


class Embedding(SequenceModel):
    format = EMBEDDING_FORMAT

    def __init__(self, features: int) -> None:
        super().__init__(features, 2 * _HIDDEN)
        self.encoder = nn.LSTM(features, _HIDDEN, batch_first=True, bidirectional=True)
        self.decoder = nn.LSTM(2 * _HIDDEN, _HIDDEN, batch_first=True)
        self.output = nn.Linear(_HIDDEN, features)

    def encode(self, turns: Tensor, lengths: Tensor) -> Tensor:
        if int(lengths.min()) == turns.shape[1]:
            return self.encoder(turns)[0].mean(dim=1)
        packed = pack_padded_sequence(turns, lengths, batch_first=True, enforce_sorted=False)
        states, _ = pad_packed_sequence(self.encoder(packed)[0], batch_first=True)
        return states.sum(dim=1) / lengths[:, None]

    def loss(self, turns: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        """Squared reconstruction error, summed over a call and averaged over calls."""
        repeated = self.encode(turns, lengths)[:, None].expand(-1, turns.shape[1], -1)
        errors = (self.output(self.decoder(repeated)[0]) - turns).square().sum(dim=2)
        return errors[torch.arange(turns.shape[1]) < lengths[:, None]].sum() / len(turns)


def train_embedding(calls: Sequence[np.ndarray], seed: int, epochs: int = 30) -> Embedding:
    """It needs no labels. A tenth of the calls decide when to stop."""
    shuffled = [
        (calls[index], 0.0) for index in np.random.default_rng(seed).permutation(len(calls))
    ]
    apart = max(1, len(calls) // 10)
    return Embedding.trained(shuffled[apart:], shuffled[:apart], seed, epochs)
