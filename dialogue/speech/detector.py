"""Silero's voice detector: the probability of speech in each 32 ms frame."""

from functools import cache
from importlib.metadata import distribution
from typing import TYPE_CHECKING

import numpy as np

from dialogue.onnx import onnx_session
from dialogue.speech.audio import SAMPLE_RATE

if TYPE_CHECKING:
    import onnxruntime

FRAME = 512
FRAME_SECS = FRAME / SAMPLE_RATE
# Speech begins above the first probability, and goes on until it falls below the second.
SPEECH, SILENCE = 0.5, 0.35
_CONTEXT = 64


def frames_of(samples: np.ndarray) -> np.ndarray:
    """The last is filled up with silence."""
    lacking = -len(samples) % FRAME
    return (np.pad(samples, (0, lacking)) if lacking else samples).reshape(-1, FRAME)


@cache
def _session() -> "onnxruntime.InferenceSession":
    # Found by path, because importing the package would load torch.
    path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")
    return onnx_session(str(path))


class VoiceDetector:
    def __init__(self) -> None:
        self._state = np.zeros((2, 1, 128), dtype=np.float32)
        self._context = np.zeros(_CONTEXT, dtype=np.float32)

    def probability(self, frame: np.ndarray) -> float:
        window = np.concatenate([self._context, frame])
        inputs = {"input": window[None], "state": self._state, "sr": np.array(SAMPLE_RATE)}
        output, self._state = _session().run(None, inputs)
        self._context = frame[-_CONTEXT:]
        return float(output[0, 0])
