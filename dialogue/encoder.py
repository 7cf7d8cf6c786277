"""A small pretrained sentence encoder, MiniLM (Wang et al., 2020; Reimers and Gurevych, 2019)."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from dialogue.onnx import onnx_session

WIDTH = 384
_LONGEST = 256


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._session = onnx_session(str(folder / "model.onnx"))
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_LONGEST)

    def states(self, words: Sequence[str]) -> np.ndarray:
        """A row for each word, in its context. Sentences go singly: a batch would change them."""
        pieces = self._tokenizer.encode(list(words), is_pretokenized=True)
        ids = np.array([pieces.ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        (states,) = self._session.run(None, inputs)[0]
        owners = np.array(pieces.word_ids[1:-1])[None] == np.arange(len(words))[:, None]
        return (owners / np.maximum(owners.sum(1, keepdims=True), 1)).astype("f") @ states[1:-1]

    def meaning(self, phrase: str) -> np.ndarray:
        """A unit vector. The product of two says how alike their phrases are."""
        mean = self.states(phrase.split() or ["."]).mean(axis=0)
        return mean / (np.linalg.norm(mean) or 1)


@cache
def encoder_in(folder: Path) -> Encoder:
    return Encoder(folder)
