"""When there is speech on one channel.

The voice detector says what is speech, but its edges come up to 0.3 s late. So each edge is then
moved to where the level rises or falls.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

from dialogue.speech.audio import SAMPLE_RATE
from dialogue.speech.detector import FRAME, SILENCE, SPEECH, VoiceDetector, frames_of
from dialogue.speech.levels import SILENT_DB, level_of, speech_level

# Levels are taken every 4 ms, over 16 ms.
_HOP, _HOPS_IN_WINDOW = 64, 4
_HOP_SECS, _HOPS_IN_FRAME = _HOP / SAMPLE_RATE, FRAME // _HOP
# Below this lie hum and rumble, and little of a voice.
_HIGH_PASS = signal.butter(2, 120, "highpass", fs=SAMPLE_RATE, output="sos").astype(np.float32)
# In dB. Sound is speech's own while it is this near the voice's level, and this far over the room.
_UNDER_VOICE, _OVER_ROOM = 25, 4
# A voice that is this much fainter than the channel's own is someone else's.
_FAINT = 15
# No voice falls by this much in so short a time.
_SUDDEN = 35
# A stop consonant is silent for about this long. The detector misses no more than the second.
_CLOSURE_SECS, _REACH_SECS = 0.12, 0.3
# The start of any sound may pass for speech, for a frame or two.
_FEWEST_FRAMES, _SHORTEST_SECS = 3, 0.08


class Span(NamedTuple):
    """In seconds from the start of the recording."""

    start: float
    end: float

    @property
    def secs(self) -> float:
        return self.end - self.start

    def of(self, samples: np.ndarray, margin_secs: float = 0.0) -> np.ndarray:
        first, last = max(0.0, self.start - margin_secs), self.end + margin_secs
        return samples[round(first * SAMPLE_RATE) : round(last * SAMPLE_RATE)]


def speech_spans(samples: np.ndarray) -> list[Span]:
    """Of audio at 16 kHz, in order. Any pause divides two."""
    if not samples.any():
        return []
    frames = frames_of(samples)
    voiced, levels = np.repeat(_voiced(frames), _HOPS_IN_FRAME), _levels(frames.ravel())
    if not voiced.any():
        return []
    voice = _voice_level(levels[voiced])
    reach = round(_REACH_SECS / _HOP_SECS)
    rest = levels[~ndimage.maximum_filter1d(voiced, 2 * reach)]
    room = np.percentile(rest, 90) if len(rest) else SILENT_DB
    spans: list[Span] = []
    for first, last in _runs(voiced):
        own = _voice_level(levels[first:last])
        if own < voice - _FAINT:
            continue
        # Even in a room as loud as the voice, its peaks count.
        least = min(max(own - _UNDER_VOICE, room + _OVER_ROOM), own - _OVER_ROOM)
        begin = max(0, first - reach)
        loud = [
            (begin + start, begin + end)
            for start, end in _runs(levels[begin : last + reach] > least, _CLOSURE_SECS)
            if begin + end > first and begin + start < last
        ]
        if not loud:
            continue
        start, end = loud[0][0] * _HOP_SECS, min(loud[-1][1] * _HOP, len(samples)) / SAMPLE_RATE
        if spans and start <= spans[-1].end:
            start = spans.pop().start
        spans.append(Span(round(start, 3), round(end, 3)))
    return [each for each in spans if each.secs >= _SHORTEST_SECS]


def is_cut_off(samples: np.ndarray, secs: float) -> bool:
    """Whether the sound that ends then was stopped. Speech that is finished fades away."""
    near, far = 2 * _HOP_SECS, 8 * _HOP_SECS
    before, after = Span(secs - far, secs - near), Span(secs + near, secs + far)
    return level_of(before.of(samples)) - level_of(after.of(samples)) > _SUDDEN


def _voiced(frames: np.ndarray) -> np.ndarray:
    detector = VoiceDetector()
    chances = np.array([detector.probability(frame) for frame in frames])
    voiced = np.zeros(len(frames), bool)
    for first, last in _runs(chances > SILENCE):
        voiced[first:last] = last - first >= _FEWEST_FRAMES and chances[first:last].max() > SPEECH
    return voiced


def _voice_level(levels: np.ndarray) -> float:
    return speech_level(np.median(levels.reshape(-1, _HOPS_IN_FRAME), axis=1))


def _levels(samples: np.ndarray) -> np.ndarray:
    powers = np.square(signal.sosfilt(_HIGH_PASS, samples)).reshape(-1, _HOP).mean(axis=1)
    smooth = ndimage.uniform_filter1d(powers.astype(float), _HOPS_IN_WINDOW)
    return 10 * np.log10(np.maximum(smooth, 10 ** (SILENT_DB / 10)))


def _runs(flags: np.ndarray, bridged_secs: float = 0.0) -> list[tuple[int, int]]:
    """Where each run of true flags begins and ends. Holes of hops up to so long are filled."""
    runs: list[tuple[int, int]] = []
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2).tolist():
        is_near = runs and (start - runs[-1][1]) * _HOP_SECS <= bridged_secs
        runs.append((runs.pop()[0] if is_near else start, end))
    return runs
