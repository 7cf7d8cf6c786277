"""The trained networks in numpy, so that only training needs torch.

The gates are those of `torch.nn.GRU` and `torch.nn.LSTM`, in torch's order.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit

from dialogue.arrays import unpack_any

# Each kind of file, and its latest version.
CLASSIFIER_FORMAT, EMBEDDING_FORMAT = ("success-classifier", 2), ("embedding", 1)


class Embeds(Protocol):
    def embed(self, calls: Sequence[np.ndarray]) -> np.ndarray:
        """One point for each call."""


class TrainedRNN:
    def __init__(self, content: bytes) -> None:
        weights = _weights_in(content, *CLASSIFIER_FORMAT)
        # The first format had no share weights.
        self._weights = {"share_weights": np.zeros(weights["features"], np.float32)} | weights

    def embed(self, calls: Sequence[np.ndarray]) -> np.ndarray:
        return np.array([self.embed_and_score(call)[0] for call in calls], float)

    def probability(self, calls: Sequence[np.ndarray]) -> np.ndarray:
        return expit([self.embed_and_score(call)[1] for call in calls])

    def embed_and_score(self, turns: np.ndarray) -> tuple[np.ndarray, float]:
        weights = self._weights
        recurrent, bias = weights["recurrence.weight_hh_l0"], weights["recurrence.bias_hh_l0"]
        size = recurrent.shape[1]
        state = np.zeros(size, np.float32)
        for given in (
            turns @ weights["recurrence.weight_ih_l0"].T + weights["recurrence.bias_ih_l0"]
        ):
            recalled = recurrent.dot(state) + bias
            gates = expit(given + recalled)
            new = np.tanh(given[-size:] + gates[:size] * recalled[-size:])
            state = new + gates[size:-size] * (state - new)
        score = weights["output.weight"][0].dot(state) + weights["output.bias"][0]
        score += turns.dot(weights["share_weights"]).sum() / len(turns)
        return (state - weights["centre"]) / weights["radius"], float(score)


class TrainedEmbedding:
    """Both directions step together, as one LSTM of twice the size."""

    def __init__(self, content: bytes) -> None:
        weights = _weights_in(content, *EMBEDDING_FORMAT)
        self._centre, self._radius = weights["centre"], weights["radius"]

        def both(name: str) -> list[np.ndarray]:
            return [weights[f"encoder.{name}_l0{way}"] for way in ("", "_reverse")]

        # From direction and then gate, to gate and then direction.
        order = np.arange(4 * len(self._centre)).reshape(2, 4, -1).swapaxes(0, 1).ravel()
        self._input = block_diag(*both("weight_ih"))[order].T.copy()
        self._recurrent = block_diag(*both("weight_hh"))[order]
        self._bias = (np.concatenate(both("bias_ih")) + np.concatenate(both("bias_hh")))[order]

    def embed(self, calls: Sequence[np.ndarray]) -> np.ndarray:
        return np.array(list(map(self.point, calls)), float)

    def point(self, turns: np.ndarray) -> np.ndarray:
        size = len(self._centre)
        state = cell = total = np.zeros(size, np.float32)
        for given in np.concatenate([turns, turns[::-1]], axis=1).dot(self._input) + self._bias:
            raw = given + self._recurrent.dot(state)
            gates = expit(raw)
            cell = gates[size : 2 * size] * cell + gates[:size] * np.tanh(raw[2 * size : -size])
            state = gates[-size:] * np.tanh(cell)
            total = total + state
        return (total / len(turns) - self._centre) / self._radius


def _weights_in(content: bytes, kind: str, latest: int) -> dict[str, np.ndarray]:
    return unpack_any(kind, list(range(1, latest + 1)), content)[1]
