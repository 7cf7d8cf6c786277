"""A caller with no browser, in a call that streams. It speaks and listens in real time."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from dialogue.responder import Audio, End, Hush, Said, SystemEvent
from dialogue.speech.audio import SAMPLE_RATE, from_pcm, to_pcm
from dialogue.turn_taking.playout import Frame

FRAME_SECS = 0.04
# As the page's jitter buffer has it.
_CUSHION_SECS = 0.06
_AUDIBLE, _HISS = 0.01, 5e-4
# A reply is over after this much quiet.
_PAUSE_SECS = 2.0


class Earpiece:
    """It plays what comes, and says in each frame what it played, as the page does."""

    def __init__(self, sample_rate: int) -> None:
        self._rate, self._waiting, self._position = sample_rate, bytearray(), 0
        # Within the present frame: when what is waiting begins, and what was played and dropped.
        self._starts_in = 0
        self._run: tuple[int, int, bytes] | None = None

    def add(self, pcm: bytes, secs_into_frame: float) -> None:
        now, cushion = round(secs_into_frame * self._rate), round(_CUSHION_SECS * self._rate)
        if self._starts_in + len(self._waiting) // 2 < now or not self._waiting:
            self._play_until(now)
            self._starts_in = now + cushion
        self._waiting += pcm
        if len(self._waiting) >= 2 * cushion:
            self._starts_in = min(self._starts_in, now)

    def drop(self, secs_into_frame: float) -> None:
        self._play_until(round(secs_into_frame * self._rate))
        self._position += len(self._waiting) // 2
        self._waiting.clear()

    def frame(self, pcm: bytes) -> tuple[Frame, bytes]:
        """For this sound of the microphone's, and what was played meanwhile."""
        self._play_until(len(pcm) // 2)
        (position, offset, played), self._run = self._run or (0, 0, b""), None
        self._starts_in = max(0, self._starts_in - len(pcm) // 2)
        return Frame(pcm, self._rate, position, offset, len(played) // 2), played

    def _play_until(self, sample: int) -> None:
        size = 2 * max(0, min(sample, round(FRAME_SECS * self._rate)) - self._starts_in)
        if size and self._waiting and not self._run:
            self._run = self._position, self._starts_in, bytes(self._waiting[:size])
            self._position += len(self._run[2]) // 2
            del self._waiting[:size]


@dataclass
class Answer:
    """What the system did since the last one."""

    pcm: bytes = b""
    words: list[str] = field(default_factory=list)
    # From the end of the caller's speech to its first sound.
    delay_secs: float | None = None

    @property
    def samples(self) -> np.ndarray:
        return from_pcm(self.pcm)


class StreamingCaller:
    def __init__(
        self, send: Callable[[Frame], None], receive: Callable[[float], SystemEvent | None]
    ) -> None:
        """`receive` waits for up to so many seconds."""
        self._send, self._receive, self._earpiece = send, receive, Earpiece(SAMPLE_RATE)
        self._size, self._rng = round(FRAME_SECS * SAMPLE_RATE), np.random.default_rng(0)
        self._answer, self._frame_at = Answer(), time.monotonic()
        self._quiet_secs = self._since_speech = 0.0
        self.is_over = False

    def say(self, samples: np.ndarray) -> None:
        for frame in np.pad(samples, (0, -len(samples) % self._size)).reshape(-1, self._size):
            self._pass(frame)
        self._since_speech, self._answer.delay_secs = 0.0, None

    def wait(self, secs: float) -> None:
        for _ in range(round(secs / FRAME_SECS)):
            self._pass(np.zeros(self._size))

    def listen(self, patience_secs: float, longest_secs: float = 120.0) -> Answer:
        """Until the system has spoken and stopped, or has been silent for too long."""
        answer, self._quiet_secs = self._answer, 0.0
        while not self.is_over and self._since_speech < longest_secs:
            if self._quiet_secs >= (patience_secs if answer.delay_secs is None else _PAUSE_SECS):
                break
            self.wait(FRAME_SECS)
        self._answer = Answer()
        return answer

    def _pass(self, samples: np.ndarray) -> None:
        # Whoever stopped to think goes on from now, as a microphone would.
        if time.monotonic() - self._frame_at > 5 * FRAME_SECS:
            self._frame_at = time.monotonic()
        while not self.is_over and (left := self._frame_at + FRAME_SECS - time.monotonic()) > 0:
            self._take(self._receive(left))
        self._frame_at += FRAME_SECS
        if self.is_over:
            return
        hiss = self._rng.normal(0, _HISS, self._size)
        frame, played = self._earpiece.frame(to_pcm(samples + hiss))
        self._send(frame)
        is_loud = bool(played) and np.abs(from_pcm(played)).max() > _AUDIBLE
        if is_loud and self._answer.delay_secs is None:
            self._answer.delay_secs = self._since_speech + frame.offset / SAMPLE_RATE
        self._answer.pcm += played * bool(is_loud or self._answer.pcm)
        self._quiet_secs = 0.0 if is_loud else self._quiet_secs + FRAME_SECS
        self._since_speech += FRAME_SECS

    def _take(self, event: SystemEvent | None) -> None:
        secs = max(0.0, time.monotonic() - self._frame_at)
        match event:
            case Audio(pcm):
                self._earpiece.add(pcm, secs)
            case Hush():
                self._earpiece.drop(secs)
            case Said(text):
                self._answer.words.append(text)
            case End():
                self.is_over = True
