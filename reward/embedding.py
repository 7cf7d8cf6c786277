"""The unsupervised call embedding: a BLSTM encoder-decoder (Su et al., 2018, section 5.1.2).

The embedding d is the mean of the encoder's states. The decoder gets d at every turn and must
give back that turn's features.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from dialogue.arrays import pack, unpack

_HIDDEN = 32
_FORMAT = ("embedding", 1)


class Embedding(nn.Module):
    centre: Tensor
    radius: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.encoder = nn.LSTM(features, _HIDDEN, batch_first=True, bidirectional=True)
        self.decoder = nn.LSTM(2 * _HIDDEN, _HIDDEN, batch_first=True)
        self.output = nn.Linear(_HIDDEN, features)
        # Training calls end up around the origin at unit distance, so kernels start out sensibly.
        self.register_buffer("centre", torch.zeros(2 * _HIDDEN))
        self.register_buffer("radius", torch.ones(()))

    def encode(self, turns: Tensor, lengths: Tensor) -> Tensor:
        packed = pack_padded_sequence(turns, lengths, batch_first=True, enforce_sorted=False)
        states, _ = pad_packed_sequence(self.encoder(packed)[0], batch_first=True)
        return states.sum(dim=1) / lengths[:, None]

    def loss(self, turns: Tensor, lengths: Tensor) -> Tensor:
        """Squared reconstruction error, summed over a call and averaged over calls."""
        repeated = self.encode(turns, lengths)[:, None].expand(-1, turns.shape[1], -1)
        errors = (self.output(self.decoder(repeated)[0]) - turns).square().sum(dim=2)
        return errors[torch.arange(turns.shape[1]) < lengths[:, None]].sum() / len(turns)

    @torch.no_grad()
    def embed(self, calls: Sequence[np.ndarray]) -> np.ndarray:
        """One point for each call's matrix of turn features."""
        return ((self.encode(*padded(calls)) - self.centre) / self.radius).double().numpy()

    @torch.no_grad()
    def standardise(self, calls: Sequence[np.ndarray]) -> None:
        points = self.encode(*padded(calls))
        self.centre.copy_(points.mean(dim=0))
        self.radius.copy_(points.var(dim=0).sum().sqrt())

    def to_bytes(self) -> bytes:
        return pack(*_FORMAT, {name: value.numpy() for name, value in self.state_dict().items()})

    @staticmethod
    def from_bytes(content: bytes) -> "Embedding":
        weights = {name: torch.tensor(array) for name, array in unpack(*_FORMAT, content).items()}
        embedding = Embedding(len(weights["output.bias"]))
        embedding.load_state_dict(weights)
        return embedding


def padded(calls: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
    tensors = [torch.as_tensor(call, dtype=torch.float32) for call in calls]
    return pad_sequence(tensors, batch_first=True), torch.tensor([len(call) for call in calls])


def train_embedding(calls: Sequence[np.ndarray], seed: int, max_epochs: int = 30) -> Embedding:
    """Adam, with early stopping on a tenth of the calls."""
    rng = np.random.default_rng(seed)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        embedding = Embedding(calls[0].shape[1])
    order = rng.permutation(len(calls))
    held_out = padded([calls[index] for index in order[: len(calls) // 10]])
    # Calls of like length share a batch, to waste little on padding.
    training = sorted((calls[index] for index in order[len(calls) // 10 :]), key=len)
    batches = [padded(training[start : start + 32]) for start in range(0, len(training), 32)]
    optimiser = torch.optim.Adam(embedding.parameters(), lr=3e-3)
    best_loss, best_epoch, best = float("inf"), 0, b""
    for epoch in range(max_epochs):
        for index in rng.permutation(len(batches)):
            optimiser.zero_grad()
            embedding.loss(*batches[index]).backward()
            nn.utils.clip_grad_norm_(embedding.parameters(), 5.0)
            optimiser.step()
        with torch.no_grad():
            loss = float(embedding.loss(*held_out))
        if loss < best_loss:
            best_loss, best_epoch, best = loss, epoch, embedding.to_bytes()
        elif epoch - best_epoch >= 3:
            break
    embedding = Embedding.from_bytes(best)
    embedding.standardise(calls)
    return embedding
