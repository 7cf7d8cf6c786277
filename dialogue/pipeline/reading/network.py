"""The reader's network: a two-layer bidirectional LSTM over a turn's words. It needs only numpy.

A word's input is its tags, its own embedding, and its state in the encoder. It is trained with
and without that state, so the same weights read a turn where no encoder has been downloaded.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from dialogue.arrays import pack, unpack
from dialogue.pipeline.reading.labels import LABELS, ROLES

_FORMAT = ("reader", 1)
LAYERS = 2
# Added to the labels' logits. On wordings that are new to it, the network errs by saying nothing.
_BOLDNESS = 0.5


@dataclass(frozen=True)
class Reading:
    # A row for each word, over ROLES.
    roles: np.ndarray
    labels: dict[str, float]

    def of_span(self, start: int, end: int, sure: bool = False) -> dict[str, float]:
        """A `sure` phrase takes the role of its most telling word: "north" in "north side"."""
        rows = self.roles[start:end]
        row = rows[rows[:, 0].argmin()] if sure else rows.mean(axis=0)
        return dict(zip(ROLES, row.tolist(), strict=True))


@dataclass(frozen=True)
class ReaderNetwork:
    # Commonest first. Any other word has the embedding in row 0.
    vocabulary: tuple[str, ...]
    # Named as in the torch module that trained them.
    weights: dict[str, np.ndarray]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.vocabulary, start=1)}

    def read(self, words: list[str], tags: np.ndarray, states: np.ndarray | None) -> Reading:
        own = self.weights["words.weight"][[self._rows.get(word, 0) for word in words]]
        inputs = self._linear("tags", tags)
        if states is not None:
            inputs = inputs + self._linear("states", states)
        hidden = np.hstack([own, inputs])
        for layer in range(LAYERS):
            hidden = self._both_ways(layer, hidden)
        logits = self._linear("labels", self._pooled("summary", hidden))
        if states is not None:
            # The encoder alone is the better at paraphrase, and the LSTM at exact wording.
            gist = self._linear("gist_labels", self._pooled("gist", states))
            logits = (logits + gist) / 2
        labels = scipy.special.expit(logits + _BOLDNESS).tolist()
        roles = scipy.special.softmax(self._linear("roles", hidden), axis=1)
        return Reading(roles, dict(zip(LABELS, labels, strict=True)))

    def _pooled(self, name: str, rows: np.ndarray) -> np.ndarray:
        return self._linear(name, np.concatenate([rows.max(axis=0), rows.mean(axis=0)])).clip(0)

    def _linear(self, name: str, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def _both_ways(self, layer: int, inputs: np.ndarray) -> np.ndarray:
        forwards = self._lstm(f"l{layer}", inputs)
        return np.hstack([forwards, self._lstm(f"l{layer}_reverse", inputs[::-1])[::-1]])

    def _lstm(self, name: str, inputs: np.ndarray) -> np.ndarray:
        from_input, recurrent, *biases = (
            self.weights[f"lstm.{part}_{name}"]
            for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        size = recurrent.shape[1]
        outputs = np.zeros((len(inputs) + 1, size), dtype=np.float32)
        cell = outputs[0]
        for step, driven in enumerate(inputs @ from_input.T + sum(biases)):
            gates = (driven + recurrent @ outputs[step]).reshape(4, size)
            opened = scipy.special.expit(gates)
            cell = opened[1] * cell + opened[0] * np.tanh(gates[2])
            outputs[step + 1] = opened[3] * np.tanh(cell)
        return outputs[1:]

    def to_bytes(self) -> bytes:
        halved = {name: each.astype(np.float16) for name, each in self.weights.items()}
        return pack(*_FORMAT, halved | {"vocabulary": np.array(self.vocabulary)})

    @staticmethod
    def from_bytes(content: bytes) -> "ReaderNetwork":
        arrays = unpack(*_FORMAT, content)
        vocabulary = tuple(arrays.pop("vocabulary").tolist())
        return ReaderNetwork(vocabulary, {k: each.astype(np.float32) for k, each in arrays.items()})
