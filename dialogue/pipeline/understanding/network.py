"""A network over named, sparse features: a linear model plus one hidden layer.

The linear part lets acts combine in ways that training never showed. Using one needs only numpy.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dialogue.arrays import Arrays
from dialogue.pipeline.understanding.features import Features

_LEVELS = 127


@dataclass(frozen=True)
class Network:
    names: tuple[str, ...]
    # A row for each name: its weights to the hidden units, then straight to the outputs.
    input_weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray
    temperature: float = 1.0

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    def logits(self, features: Features) -> np.ndarray:
        known = [name for name in features if name in self._rows]
        amounts = np.array([features[name] for name in known], dtype=np.float32)
        summed = amounts @ self.input_weights[[self._rows[name] for name in known]]
        units = len(self.hidden_bias)
        hidden = np.maximum(summed[:units] + self.hidden_bias, 0)
        return (hidden @ self.output_weights + summed[units:] + self.output_bias) / self.temperature

    def to_arrays(self) -> Arrays:
        """Input weights are stored in 8 bits, which keeps the file small."""
        step = np.abs(self.input_weights).max() / _LEVELS
        return {
            "names": np.frombuffer("\n".join(self.names).encode(), dtype=np.uint8),
            "input_levels": np.round(self.input_weights / step).astype(np.int8),
            "input_step": np.array(step),
            "hidden_bias": self.hidden_bias,
            "output_weights": self.output_weights,
            "output_bias": self.output_bias,
            "temperature": np.array(self.temperature),
        }

    @staticmethod
    def from_arrays(arrays: Arrays) -> "Network":
        return Network(
            tuple(arrays["names"].tobytes().decode().split("\n")),
            arrays["input_levels"].astype(np.float32) * arrays["input_step"],
            arrays["hidden_bias"],
            arrays["output_weights"],
            arrays["output_bias"],
            float(arrays["temperature"]),
        )
