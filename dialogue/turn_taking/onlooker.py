"""Following a call by its sound alone, for a responder that tells nothing of its turns."""

import numpy as np

from dialogue.speech.audio import from_pcm, resample
from dialogue.speech.detector import FRAME_SECS, SPEECH, VoiceDetector, frames_of
from dialogue.turn_taking.silence import SilenceWatch

_PIECE_SECS = 0.2
# Peaks, of full scale: the faintest that may be a caller's voice, and that of an audible system.
_VOICE_PEAK, _SYSTEM_PEAK = 0.003, 0.01
_SPEECH_SECS = 0.15
# The voice detector costs more than all the rest of a call, so it gets only the loudest pieces.
_LOUDEST_PIECES = 2


class Onlooker:
    def __init__(self, sample_rate: int, now: float) -> None:
        self._rate, self._size = sample_rate, round(_PIECE_SECS * sample_rate)
        self.silence = SilenceWatch(now, typing=False)
        self.silence.reply_begun()
        self.has_spoken = self._is_system_speaking = False
        # When the caller spoke, if the system has made no sound since.
        self.unanswered_since: float | None = None

    def look(self, caller_pcm: bytes, system_pcm: bytes, now: float) -> None:
        """At both sides since the last look. It computes, so it runs in a thread."""
        caller, system = self._peaks(caller_pcm), self._peaks(system_pcm)
        times = now - _PIECE_SECS * np.arange(len(caller))[::-1]
        for peak, at in zip(caller[:, None], times.tolist(), strict=True):
            self.silence.audio(peak, at)
        sounded = np.flatnonzero(system > _SYSTEM_PEAK)
        if len(sounded):
            self.unanswered_since = None
        if (spoke := self._speech_in(caller_pcm, caller)) is not None:
            self.has_spoken = True
            self.silence.caller_acted(now, typed=False)
            # What is said over the system may be a nod, which needs no answer.
            if self.unanswered_since is None and not (sounded >= spoke - 1).any():
                self.unanswered_since = now
        was_speaking = self._is_system_speaking or len(sounded) or spoke is not None
        self._is_system_speaking = bool((sounded >= len(system) - 2).any())
        if self._is_system_speaking:
            self.silence.reply_begun()
        elif was_speaking and self.unanswered_since is None:
            self.silence.reply_played(now)

    def _peaks(self, pcm: bytes) -> np.ndarray:
        samples = np.frombuffer(pcm, "<i2")
        starts = np.arange(0, len(samples), self._size)
        highest, lowest = (each.reduceat(samples, starts) for each in (np.maximum, np.minimum))
        return np.maximum(highest / 32768, lowest / -32768)

    def _speech_in(self, pcm: bytes, peaks: np.ndarray) -> int | None:
        """The number of the loudest piece, if there is speech. The first is never missed."""
        if not len(peaks) or peaks.max() < _VOICE_PEAK:
            return None
        first = int(np.convolve(peaks, np.ones(_LOUDEST_PIECES), "valid").argmax())
        if self.has_spoken:
            pcm = pcm[2 * first * self._size : 2 * (first + _LOUDEST_PIECES) * self._size]
        detector, voiced_secs = VoiceDetector(), 0.0
        for frame in frames_of(resample(from_pcm(pcm), self._rate)):
            voiced_secs += FRAME_SECS * (detector.probability(frame) > SPEECH)
            if voiced_secs >= _SPEECH_SECS:
                return first
        return None
