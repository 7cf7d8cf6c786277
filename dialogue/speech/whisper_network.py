"""What Whisper's network makes of a sound: how likely each token is, after any tokens before it."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from tokenizers import Tokenizer

from dialogue.onnx import onnx_session
from dialogue.speech import whisper_graphs
from dialogue.speech.audio import SAMPLE_RATE

Tokens = tuple[int, ...]
_FRAME, _HOP = 400, 160
_WINDOW = np.hanning(_FRAME + 1)[:-1].astype(np.float32)


class Network:
    def __init__(self, folder: Path) -> None:
        file = folder / "model.bin"
        self.encoder = onnx_session(whisper_graphs.encoder(whisper_graphs.read_weights(file)))
        self.decoder = onnx_session(whisper_graphs.decoder(whisper_graphs.read_weights(file)))
        # Mapped afresh, so that the pages which the graphs have copied are given back.
        self._weights = whisper_graphs.read_weights(file)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        self.never, self.never_first = config["suppress_ids"], config["suppress_ids_begin"]
        self.is_multilingual = bool(config["lang_ids"])
        self.most_tokens = len(self._weights["decoder/position_encodings/encodings"])
        self._filters = _mel_filters(self._weights["encoder/conv1/weight"].shape[1])

    def hear(self, samples: np.ndarray, window_secs: int) -> "Hearing":
        spectrogram = self.log_mel(samples, window_secs)[None]
        places = self._weights["encoder/position_encodings/encodings"][: spectrogram.shape[2] // 2]
        inputs = {"spectrogram": spectrogram, "places": places.copy()}
        return Hearing(self, self.encoder.run(None, inputs))

    def embedded(self, rows: Sequence[Tokens]) -> np.ndarray:
        """The last token of each, in its place."""
        own, last = self._weights, [each[-1] for each in rows]
        scales = own["decoder/embeddings/weight_scale"][last, None]
        places = own["decoder/position_encodings/encodings"][[len(each) - 1 for each in rows]]
        return own["decoder/embeddings/weight"][last] / scales + places

    def log_mel(self, samples: np.ndarray, window_secs: int) -> np.ndarray:
        padded = np.pad(np.pad(samples, (0, _FRAME)), _FRAME // 2, "reflect")
        power = np.abs(fft.rfft(sliding_window_view(padded, _FRAME)[::_HOP] * _WINDOW)) ** 2
        logs = np.log10(np.maximum(self._filters @ power.T, 1e-10))
        # The rest is silence, which needs no transform.
        whole = np.full((len(logs), window_secs * SAMPLE_RATE // _HOP), logs.max() - 8, np.float32)
        frames = min(logs.shape[1], whole.shape[1])
        whole[:, :frames] = np.maximum(logs[:, :frames], logs.max() - 8)
        return (whole + 4) / 4


@cache
def network_in(folder: Path) -> Network:
    """All studies share it."""
    return Network(folder)


class Hearing:
    """Of one sound. The rows of tokens that are tried form a tree, so they share their work."""

    def __init__(self, network: Network, sound: list[np.ndarray]) -> None:
        self._network = network
        self._sound = {f"sound_{number}": each for number, each in enumerate(sound)}
        self._past = [each[:, :, :0] for each in sound]
        # For each row, where the keys and values of its tokens are.
        self._places: dict[Tokens, list[int]] = {(): []}

    def logits(self, rows: Sequence[Tokens]) -> np.ndarray:
        """Of the token after each row. A row less its last token must have come earlier."""
        known = self._past[0].shape[2]
        hidden = np.full((len(rows), known + len(rows)), -1e9, np.float32)
        for number, row in enumerate(rows):
            self._places[row] = [*self._places[row[:-1]], known + number]
            hidden[number, self._places[row]] = 0
        inputs = {"tokens": self._network.embedded(rows)[None], "hidden": hidden[None, None]}
        inputs |= {f"past_{number}": each for number, each in enumerate(self._past)}
        logits, *self._past = self._network.decoder.run(None, inputs | self._sound)
        return logits[0]


def beginnings(row: Tokens) -> list[Tokens]:
    return [row[:end] for end in range(1, len(row) + 1)]


def log_chances(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def _mel_filters(count: int) -> np.ndarray:
    """Slaney's: triangles of equal area, evenly spaced up to 1 kHz and by ratio above."""
    ratio = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / ratio, count + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(ratio * (mels - 15)))
    pitches = np.fft.rfftfreq(_FRAME, 1 / SAMPLE_RATE)
    triangles = (edges[at : at + 3] for at in range(count))
    return np.array([np.interp(pitches, e, [0, 2 / (e[2] - e[0]), 0]) for e in triangles], "f")
