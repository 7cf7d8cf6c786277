"""A small pretrained encoder, MiniLM (Wang et al., 2020; Reimers and Gurevych, 2019)."""

from collections.abc import Sequence
from functools import cache, lru_cache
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
        self.meaning = lru_cache(maxsize=10_000)(self._meaning)

    def states(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """For each sentence, a row for each word in its context: the mean of its pieces."""
        split = [self._tokenizer.encode(list(each), is_pretokenized=True) for each in sentences]
        ids = np.zeros((len(split), max(len(each.ids) for each in split)), dtype=np.int64)
        owners = np.full(ids.shape, -1)
        for row, each in enumerate(split):
            ids[row, : len(each.ids)] = each.ids
            owners[row, 1 : len(each.ids) - 1] = each.word_ids[1:-1]
        owned = owners[:, None] == np.arange(max(map(len, sentences)))[:, None]
        shares = (owned / np.maximum(owned.sum(2, keepdims=True), 1)).astype(np.float32)
        inputs = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": ids * 0}
        return shares @ self._session.run(None, inputs)[0]

    def _meaning(self, phrase: str) -> np.ndarray:
        """A unit vector. Phrases go singly, since in 8 bits a batch would change each a little."""
        mean = self.states([[phrase]])[0, 0]
        return mean / (np.linalg.norm(mean) or 1)


@cache
def encoder_in(folder: Path) -> Encoder:
    return Encoder(folder)
