"""The network: from the evidence of a turn to the chance of each role of each candidate.

An LSTM reads the words, with their states in the encoder. Each candidate then meets each word,
together with the links between them, and keeps the strongest of what it finds. Last, it looks at
the candidates that share its words or its column. No weight belongs to any one table.

It is trained with and without the encoder, so the same weights serve where none is downloaded.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dialogue.arrays import Arrays, nest, pack, part, unpack

SHIPPED_NETWORK = Path(__file__).parent / "trained" / "network.npz"
LAYERS = 2
_FORMAT = ("understanding network", 1)


class Forward:
    """The one forward pass. Training swaps numpy for torch, by way of `xp`."""

    xp: Any = np

    def __init__(self, weights: Mapping[str, Any]) -> None:
        self.weights = weights

    def logits(self, batch: Mapping[str, Any]) -> Any:
        """By turn, candidate and role."""
        xp, layer, relu, present = self.xp, self.layer, self.relu, batch["present"]
        inputs, own = layer("tags", batch["tags"]), layer("features", batch["features"])
        own = own + layer("text", self.embedded(batch["text_ids"]).sum(axis=2))
        if "states" in batch:
            inputs = inputs + layer("states", batch["states"])
            own = own + layer("meanings", batch["meanings"])
        own = relu(own + layer("column", batch["column"] @ relu(own)))
        read = self.recurrent(
            xp.concatenate([self.embedded(batch["ids"]), inputs], axis=2), present
        )
        words = layer("words", read)
        if "states" in batch:
            words = words + layer("word_states", batch["states"])
        words = relu(words) * present
        gist = xp.concatenate([xp.amax(words, axis=1), words.sum(axis=1) / present.sum(axis=1)], 1)

        pairs = layer("word_gate", words)[:, None] * layer("own_gate", own)[:, :, None]
        pairs = pairs + layer("word", words)[:, None] + layer("own", own)[:, :, None]
        pairs = relu(layer("pairs", relu(pairs + layer("links", batch["links"]))))
        found = [xp.amax(pairs * present[:, None], axis=2), batch["placed"] @ words, own]
        alone = relu(layer("alone", xp.concatenate(found, axis=2)) + layer("gist", gist)[:, None])

        shown = relu(layer("shown", alone)) * batch["real"]
        around = xp.concatenate([alone, batch["rivals"] @ shown, batch["kin"] @ shown], axis=2)
        among = relu(layer("among", around) + layer("all", xp.amax(shown, axis=1))[:, None])
        return layer("roles", alone + among)

    def layer(self, name: str, inputs: Any) -> Any:
        flat = inputs.reshape(-1, inputs.shape[-1]) @ self.weights[f"{name}.weight"].T
        return (flat + self.weights[f"{name}.bias"]).reshape(*inputs.shape[:-1], -1)

    def relu(self, inputs: Any) -> Any:
        return np.maximum(inputs, 0)

    def embedded(self, ids: Any) -> Any:
        return self.weights["entries.weight"][ids]

    def recurrent(self, inputs: Any, present: Any) -> Any:
        for depth in range(LAYERS):
            backwards = self._lstm(f"l{depth}_reverse", inputs[:, ::-1], present[:, ::-1])
            inputs = np.concatenate(
                [self._lstm(f"l{depth}", inputs, present), backwards[:, ::-1]], 2
            )
        return inputs

    def _lstm(self, name: str, inputs: np.ndarray, present: np.ndarray) -> np.ndarray:
        from_input, recurrent, *biases = (
            self.weights[f"lstm.{each}_{name}"]
            for each in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        turns, length, width = inputs.shape
        driven = (inputs.reshape(-1, width) @ from_input.T + sum(biases)).reshape(turns, length, -1)
        outputs = np.zeros((turns, length + 1, recurrent.shape[1]), dtype=np.float32)
        cell = outputs[:, 0]
        for step in range(length):
            gates = (driven[:, step] + outputs[:, step] @ recurrent.T).reshape(turns, 4, -1)
            opened = sigmoid(gates)
            cell = (opened[:, 1] * cell + opened[:, 0] * np.tanh(gates[:, 2])) * present[:, step]
            outputs[:, step + 1] = opened[:, 3] * np.tanh(cell)
        return outputs[:, 1:]


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


@dataclass(frozen=True, eq=False)
class Network:
    # Any other word has the embedding in row 0.
    vocabulary: tuple[str, ...]
    weights: Arrays

    @cached_property
    def rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.vocabulary, start=1)}

    def to_arrays(self) -> Arrays:
        halved = nest("weights", {k: each.astype(np.float16) for k, each in self.weights.items()})
        return halved | {"vocabulary": np.frombuffer(" ".join(self.vocabulary).encode(), np.uint8)}

    @staticmethod
    def from_arrays(arrays: Arrays) -> "Network":
        weights = {name: each.astype(np.float32) for name, each in part("weights", arrays).items()}
        return Network(tuple(arrays["vocabulary"].tobytes().decode().split()), weights)

    def to_bytes(self) -> bytes:
        return pack(*_FORMAT, self.to_arrays())

    @staticmethod
    def from_bytes(content: bytes) -> "Network":
        return Network.from_arrays(unpack(*_FORMAT, content))
