"""Whisper's encoder and decoder as ONNX graphs, built from the weights that CTranslate2 stored.

ONNX Runtime lays each matrix out for the processor once. CTranslate2 does so at every step of a
search, which takes longer than the step itself.
"""

import struct
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from dialogue.errors import InputError
from dialogue.onnx import onnx_session

Weights = dict[str, np.ndarray]
_FORMAT = 6
_TYPES = ("<f4", "i1", "<i2", "<i4", "<f2")
_OWN_OPERATORS = ("DynamicQuantizeMatMul", "MultiHeadAttention")


def read_weights(file: Path) -> Weights:
    """Each is a view of the file, so only what is used takes memory."""
    content, at = np.memmap(file, mode="r").view(np.ndarray), 0

    def take(size: int) -> np.ndarray:
        nonlocal at
        return content[at : (at := at + size)]

    def number(kind: str) -> int:
        return struct.unpack(kind, take(struct.calcsize(kind)).data)[0]

    def text() -> str:
        return take(number("H")).tobytes()[:-1].decode()

    if (number("I"), text()) != (_FORMAT, "WhisperSpec"):
        raise InputError(f"{file} is not a Whisper model that this release can read.")
    number("I")
    weights = {}
    for _ in range(number("I")):
        name, shape = text(), [number("I") for _ in range(number("B"))]
        kind = _TYPES[number("B")]
        weights[name] = take(number("I")).view(kind).reshape(shape)
    return weights


def layers_of(weights: Weights, half: str) -> list[str]:
    count = sum(name.startswith(half) and name.endswith("ffn/layer_norm/beta") for name in weights)
    return [f"{half}/layer_{number}" for number in range(count)]


class _Graph:
    def __init__(self, weights: Weights, is_signed: bool) -> None:
        self._weights, self._is_signed = weights, is_signed
        operators = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        self._model = helper.make_model(
            helper.make_graph([], "whisper", [], []), opset_imports=operators, ir_version=9
        )
        self._graph = self._model.graph

    def given(self, name: str, kind: int = TensorProto.FLOAT) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, None))
        return name

    def finish(self, *outputs: str) -> bytes:
        for name in outputs:
            self._graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        return self._model.SerializeToString()

    def nodes(self, kind: str, count: int, *inputs: str | np.ndarray, **options: Any) -> list[str]:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        outputs = [f"{kind}_{len(self._graph.node)}_{number}" for number in range(count)]
        domain = "com.microsoft" if kind in _OWN_OPERATORS else ""
        self._graph.node.append(helper.make_node(kind, names, outputs, domain=domain, **options))
        return outputs

    def node(self, kind: str, *inputs: str | np.ndarray, **options: Any) -> str:
        return self.nodes(kind, 1, *inputs, **options)[0]

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def product(self, rows: str, matrix: np.ndarray, scales: np.ndarray, *bias: np.ndarray) -> str:
        """In 8 bits."""
        zero = np.array(0, "i1") if self._is_signed else np.array(128, "u1")
        matrix = matrix.T.view(zero.dtype) ^ zero
        return self.node("DynamicQuantizeMatMul", rows, matrix, 1 / scales, zero, *bias)

    def linear(self, rows: str, name: str, parts: int = 1) -> list[str]:
        own = (self._weights[f"{name}/{each}"] for each in ("weight", "weight_scale", "bias"))
        result = self.product(rows, *own)
        return (
            self.nodes("Split", parts, result, axis=-1, num_outputs=parts)
            if parts > 1
            else [result]
        )

    def normalised(self, rows: str, name: str) -> str:
        scale, shift = (self._weights[f"{name}/layer_norm/{each}"] for each in ("gamma", "beta"))
        return self.node("LayerNormalization", rows, scale, shift)

    def added(self, rows: str, change: str, name: str) -> str:
        return self.node("Add", rows, *self.linear(change, name))

    def fed_forward(self, rows: str, layer: str) -> str:
        wide = self.linear(self.normalised(rows, f"{layer}/ffn"), f"{layer}/ffn/linear_0")
        return self.added(rows, self.node("Gelu", *wide), f"{layer}/ffn/linear_1")


@cache
def _adds_signed_bytes_exactly() -> bool:
    """Signed weights are twice as quick, but overflow on an x86 processor that lacks VNNI."""
    graph, width = _Graph({}, is_signed=True), 64
    matrix = np.full((width, width), 127, "i1")
    total = graph.product(graph.given("rows"), matrix, np.full(width, 127, "f"))
    (found,) = onnx_session(graph.finish(total)).run(None, {"rows": np.ones((8, width), "f")})
    return bool(np.allclose(found, width, rtol=0.01))


def encoder(weights: Weights) -> bytes:
    """From a spectrogram to the keys and the values that each layer of the decoder attends to."""
    graph, heads = _Graph(weights, _adds_signed_bytes_exactly()), int(weights["encoder/num_heads"])
    rows = graph.given("spectrogram")
    for name, stride in (("encoder/conv1", 1), ("encoder/conv2", 2)):
        kernel = weights[f"{name}/weight"] / weights[f"{name}/weight_scale"][:, None, None]
        bias = weights[f"{name}/bias"]
        rows = graph.node(
            "Gelu", graph.node("Conv", rows, kernel, bias, pads=[1, 1], strides=[stride])
        )
    rows = graph.node("Add", graph.node("Transpose", rows, perm=[0, 2, 1]), graph.given("places"))
    for layer in layers_of(weights, "encoder"):
        name = f"{layer}/self_attention"
        own = graph.linear(graph.normalised(rows, name), f"{name}/linear_0", 3)
        attended = graph.node("MultiHeadAttention", *own, num_heads=heads)
        rows = graph.fed_forward(graph.added(rows, attended, f"{name}/linear_1"), layer)
    rows, by_head = graph.normalised(rows, "encoder"), np.array([0, 0, heads, -1])
    return graph.finish(
        *(
            graph.node("Transpose", graph.node("Reshape", each, by_head), perm=[0, 2, 1, 3])
            for layer in layers_of(weights, "decoder")
            for each in graph.linear(rows, f"{layer}/attention/linear_1", 2)
        )
    )


def decoder(weights: Weights) -> bytes:
    """From new tokens to the logits of those that follow, and to the keys and values of all so far.

    `hidden` is added to the attention of each new token to each token, so they need not be a row.
    """
    graph, heads = _Graph(weights, _adds_signed_bytes_exactly()), int(weights["decoder/num_heads"])
    rows, hidden, kept = graph.given("tokens"), graph.given("hidden"), list[str]()
    for number, layer in enumerate(layers_of(weights, "decoder")):
        past, sound = (
            [graph.given(f"{kind}_{2 * number + each}") for each in range(2)]
            for kind in ("past", "sound")
        )
        name = f"{layer}/self_attention"
        own = graph.linear(graph.normalised(rows, name), f"{name}/linear_0", 3)
        attended, *present = graph.nodes(
            "MultiHeadAttention", 3, *own, "", "", hidden, *past, num_heads=heads
        )
        rows, kept = graph.added(rows, attended, f"{name}/linear_1"), kept + present
        name = f"{layer}/attention"
        query = graph.linear(graph.normalised(rows, name), f"{name}/linear_0")
        attended = graph.node("MultiHeadAttention", *query, *sound, num_heads=heads)
        rows = graph.fed_forward(graph.added(rows, attended, f"{name}/linear_2"), layer)
    words = (weights[f"decoder/embeddings/{each}"] for each in ("weight", "weight_scale"))
    return graph.finish(graph.product(graph.normalised(rows, "decoder"), *words), *kept)
