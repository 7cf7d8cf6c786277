"""A stream of 16-bit sound at another sample rate, or as a telephone carries it.

The streams of soxr hold back 20 to 170 ms, which a call cannot spare. These hold back about 2 ms.
"""

import io
import math
from functools import cache

import numpy as np
import soundfile

SAMPLE_RATES = (
    *(8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000),
    *(44_100, 48_000, 88_200, 96_000, 176_400, 192_000),
)
TELEPHONE_RATE = 8000
# The filter's reach to each side, in samples at the lower rate; its cutoff; and Kaiser's β.
_REACH, _CUTOFF, _BETA = 16, 0.93, 7.0
_RAW = {"format": "RAW", "subtype": "ULAW", "samplerate": TELEPHONE_RATE}


class Resampler:
    def __init__(self, from_rate: int, to_rate: int) -> None:
        self._is_needed = from_rate != to_rate
        self._step, self._weights = _filter(from_rate, to_rate)
        self._held = np.zeros(len(self._weights) - self._step, dtype=np.float32)

    def convert(self, pcm: bytes) -> bytes:
        if not self._is_needed:
            return pcm
        samples = np.concatenate([self._held, np.frombuffer(pcm, "<i2")])
        step, width = self._step, len(self._weights)
        blocks = (len(samples) - width) // step + 1
        self._held = samples[blocks * step :]
        windows = np.ndarray((blocks, width), np.float32, samples, strides=(4 * step, 4))
        made = windows.copy() @ self._weights
        return np.maximum(np.minimum(made, 32767), -32768).astype("<i2").tobytes()


class Channel:
    """One direction of a call."""

    def __init__(self, from_rate: int, to_rate: int, is_telephone: bool) -> None:
        self.from_rate, self._is_telephone = from_rate, is_telephone
        between = TELEPHONE_RATE if is_telephone else to_rate
        self._first, self._second = Resampler(from_rate, between), Resampler(between, to_rate)

    def carry(self, pcm: bytes) -> bytes:
        pcm = self._first.convert(pcm)
        return self._second.convert(from_mu_law(to_mu_law(pcm))) if self._is_telephone else pcm


def to_mu_law(pcm: bytes) -> bytes:
    return _mu_law_tables()[0].take(np.frombuffer(pcm, "<u2")).tobytes()


def from_mu_law(codes: bytes) -> bytes:
    return _mu_law_tables()[1].take(np.frombuffer(codes, np.uint8)).tobytes()


@cache
def _mu_law_tables() -> tuple[np.ndarray, np.ndarray]:
    """G.711's code for each sample, and its sample for each code."""
    every_sample = np.maximum(np.arange(2**16, dtype="<u2").view("<i2"), -32767)
    soundfile.write(coded := io.BytesIO(), every_sample, **_RAW)
    samples, _ = soundfile.read(io.BytesIO(bytes(range(256))), dtype="int16", channels=1, **_RAW)
    return np.frombuffer(coded.getvalue(), np.uint8), samples


@cache
def _filter(from_rate: int, to_rate: int) -> tuple[int, np.ndarray]:
    """A windowed sinc, as the length of a block of input, and each input's weight in each output.

    A block is the shortest that has a whole number of outputs, but not under a millisecond.
    """
    blocks_a_sec = math.gcd(from_rate, to_rate, 1000)
    step, outputs = from_rate // blocks_a_sec, to_rate // blocks_a_sec
    share = min(1.0, to_rate / from_rate)
    reach = math.ceil(_REACH / share)
    apart = np.arange(step + 2 * reach)[:, None] - reach - np.arange(outputs) * step / outputs
    window = np.i0(_BETA * np.sqrt(np.maximum(0, 1 - (apart / reach) ** 2)))
    weights = np.sinc(_CUTOFF * share * apart) * window * (np.abs(apart) <= reach)
    return step, (weights / weights.sum(axis=0)).astype(np.float32)
